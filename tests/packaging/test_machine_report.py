"""The report's steps, and its bundle on a machine that has no compiler and no GPU."""

import math
import os
import subprocess
import sys
import time

import pytest

from machine import journal
from machine.bundle import output
from machine.journal import Journal, NotRun, Step
from support.portable import OUTSIDE, built, unpacked

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


def take_all(folder, steps, seconds=math.inf):
    deadline, kept = time.monotonic() + seconds, Journal(folder / "work", folder / "report.md")
    (folder / "work").mkdir(exist_ok=True)
    return all(kept.take(step, deadline) for step in steps)


def lacking():
    raise NotRun("There is no card.")


def test_a_step_that_fails_stops_only_those_that_need_it(tmp_path):
    steps = [
        Step("Fails", lambda: output("sh", "-c", f"echo {tmp_path}/work/file; exit 3")),
        Step("Crashes", lambda: os._exit(5)),
        Step("Lacks", lacking),
        Step("Needs", lambda: "never", ["Fails"]),
        Step("Works", lambda: "a figure"),
    ]
    assert take_all(tmp_path, steps)
    report = (tmp_path / "report.md").read_text()
    headings = [line.split(",")[0] for line in report.splitlines() if line.startswith("## ")]
    assert [heading.split(": ")[1] for heading in headings] == [
        *["failed"] * 2,
        *["not run"] * 2,
        "done",
    ]
    assert "WORK/file" in report
    assert str(tmp_path) not in report


def test_it_goes_on_where_its_time_ran_out(tmp_path):
    def noting(name, then="true"):
        return Step(name, lambda: output("sh", "-c", f"echo {name} >>ran; {then}", cwd=tmp_path))

    steps = [noting("a"), noting("b", "test -e go || { echo $$ >pid; exec sleep 600; }")]
    assert not take_all(tmp_path, steps, seconds=3)
    state = subprocess.getoutput(f"cat /proc/{int((tmp_path / 'pid').read_text())}/stat")
    assert "(sleep) S" not in state
    (tmp_path / "go").touch()
    assert take_all(tmp_path, steps)
    assert (tmp_path / "ran").read_text().split() == ["a", "b", "b"]


@pytest.mark.parametrize(("resumes", "outcome"), [(True, "done"), (False, "failed")])
def test_only_a_build_outlasts_a_steps_limit(tmp_path, monkeypatch, resumes, outcome):
    monkeypatch.setattr(journal, "STEP_SECONDS", 2)
    script = "test -e begun || { touch begun; sleep 600; }"
    step = Step("Long", lambda: output("sh", "-c", script, cwd=tmp_path), resumes=resumes)
    assert take_all(tmp_path, [step])
    assert f"## Long: {outcome}" in (tmp_path / "report.md").read_text()


@pytest.mark.portable
def test_the_bundle(tmp_path):
    assert built("*-report-*.tar.xz").stat().st_size < 64 << 20
    top = unpacked("*-report-*.tar.xz", tmp_path)
    variables = {"PYTHON": sys.executable, "CXX": "no-compiler", "GGML_VK_VISIBLE_DEVICES": ""}
    command = [top / "report", "--cpu-shape", "tiny-wide", "--rounds", "1"]
    subprocess.run(command, check=True, env=OUTSIDE | variables)
    report = (top / "report.md").read_text()
    assert "## Building ggml: not run" in report
    assert "| 2048 tokens |" in report
    assert "| -t 1 |" in report
