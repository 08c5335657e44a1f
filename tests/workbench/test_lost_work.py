"""A finished file is replaced only by a finished one, and any run can be killed and resumed."""

import json
import os
import random
import signal
import subprocess
import threading

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from support.results import read_lines
from support.running import command, eligo, refusal, run
from support.scripted import Scripted, dead_url, decider, reply_of

ROWS = 60
NOUL = ["--noul", "Is it?"]
COMMANDS = ["batch", "eval"]


def by_number(state, _name, _keys):
    p = (int(state) if state.isdigit() else 0) % 97 / 97
    return [1 - p, p]


class Job:
    """One command on a table of numbers."""

    def __init__(self, name, folder):
        self.name, self.source = name, folder / "in.csv"
        self.output = folder / ("out.csv" if name == "batch" else "out.jsonl")
        labels = ["no", "yes"]
        self.source.write_text("n,q1\n" + "".join(f"{i},{labels[i % 2]}\n" for i in range(ROWS)))

    def words(self, model, *more):
        asked = [*NOUL, "--columns", "n", self.source]
        return [self.name, "-m", model, *asked, "-o", self.output, *more]

    def content(self):
        return self.output.read_text() if self.name == "batch" else timeless(self.output)

    def beside(self):
        own = self.source.name, self.output.name, f".{self.output.name}.eligo"
        return sorted(set(os.listdir(self.output.parent)) - set(own))


def timeless(path):
    """Results without what depends on the clock."""
    varying = "seconds", "checksum"
    return [{k: v for k, v in x.items() if k not in varying} for x in read_lines(path.read_text())]


@pytest.fixture(params=COMMANDS)
def job(request, tmp_path):
    return Job(request.param, tmp_path)


@pytest.fixture
def server():
    """It answers by the number, unless `fault` does something else and returns True."""

    def respond(http, call):
        if not running.fault(http, call):
            http.reply(reply_of(call.json, by_number))

    with Scripted(respond) as running:
        running.fault = lambda *_: False
        yield running


def test_a_wrong_port_changes_nothing(job, server):
    assert "stopped after 0" in run(*job.words(dead_url())).stderr
    assert (job.output.exists(), job.beside()) == (False, [])
    eligo(*job.words(server.url))
    finished = job.output.read_bytes()
    assert run(*job.words(dead_url())).returncode == 1
    assert (job.output.read_bytes(), job.beside()) == (finished, [])
    eligo(*job.words(server.url))


def test_an_edited_file_is_kept_and_an_untouched_one_is_not(job, server):
    eligo(*job.words(server.url))
    job.output.chmod(0o600)
    with decider() as other:
        eligo(*job.words(other.url))
    assert (job.beside(), job.output.stat().st_mode & 0o777) == ([], 0o600)
    for number in 1, 2:
        edited = job.output.read_text().replace("no", f"checked {number}", 1)
        job.output.write_text(edited)
        done = run(*job.words(server.url))
        kept = job.output.with_stem(f"out.kept-{number}")
        assert (done.returncode, kept.read_text()) == (0, edited)
        assert f"is kept as {kept}" in done.stderr
        assert "checked" not in job.output.read_text()


def test_an_output_that_is_a_link_stays_one(job, server, tmp_path):
    target = tmp_path / "far" / job.output.name
    target.parent.mkdir()
    target.touch()
    job.output.symlink_to(target)
    for _ in range(2):
        eligo(*job.words(server.url))
    assert (job.output.is_symlink(), len(target.read_text().splitlines()) > ROWS) == (True, True)


def fail_with_500(http, _call):
    http.reply({}, 500)


def send_no_json(http, _call):
    http.reply(b"<html>")


def hang(http, _call):
    http.hang()


@pytest.mark.parametrize("fault", [fail_with_500, send_no_json, hang])
def test_a_server_that_stops_working_stops_the_run(job, server, fault, tmp_path_factory):
    def through(**settings):
        config = tmp_path_factory.mktemp("config") / "eligo.json"
        entry = {"url": server.url, "concurrency": 32} | settings
        config.write_text(json.dumps({"deciders": {"far": entry}}))
        return job.words("far", "--config", config)

    patient, words = through(), through(timeout=0.5 if fault is hang else 600)
    eligo(*patient)
    whole, finished = job.content(), job.output.read_bytes()

    # Requests arrive in any order, so the outage is by row: the first 20 are answered, once each.
    first_rows = {str(i) for i in range(20)}

    def from_row_20(http, call):
        if call.json["state"] not in first_rows:
            return not fault(http, call)
        first_rows.discard(call.json["state"])
        return False

    server.fault = from_row_20
    done = run(*words)
    assert (done.returncode, job.output.read_bytes()) == (1, finished), done.stderr
    server.fault = lambda *_: False
    # A busy machine may miss even the first row's short timeout, which leaves nothing to resume.
    is_begun = fault is not hang or "stopped after 0 " not in done.stderr
    assert eligo(*patient, *["--resume"] * is_begun)["failed"] == 0
    assert (job.content(), job.beside()) == (whole, [])


def test_only_the_rows_after_the_stop_are_asked_again(job, server):
    def from_row_20(http, call):
        return call.json["state"] == "20" and not http.reply({}, 404)

    server.fault = from_row_20
    assert "and --resume goes on from there" in run(*job.words(server.url)).stderr
    server.fault = lambda *_: False
    assert "model or its settings have changed" in refusal(
        2, *job.words(f"{server.url}#other", "--resume")
    )
    server.calls.clear()
    eligo(*job.words(server.url, "--resume"))
    assert sorted(map(int, server.states)) == list(range(20, ROWS))


def test_a_row_that_always_gets_500_is_its_own_error(job, server):
    poisoned = {"0", "30", "31", "32", "33", str(ROWS - 1)}
    server.fault = lambda http, call: call.json["state"] in poisoned and not http.reply({}, 500)
    done = run(*job.words(server.url))
    assert (json.loads(done.stdout)["failed"], job.beside()) == (len(poisoned), [])
    assert (done.returncode, "HTTP 500" in done.stderr) == (2 if job.name == "batch" else 0, True)


def test_a_damaged_model_stops_the_run(job, make, tmp_path_factory):
    damaged = tmp_path_factory.mktemp("damaged") / "model"
    damaged.mkdir()
    for file in make("tiny-llama", dtype="F32").iterdir():
        (damaged / file.name).write_bytes(file.read_bytes())
    weights = load_file(damaged / "model.safetensors")
    weights["model.norm.weight"] = weights["model.norm.weight"] * np.float32("nan")
    save_file(weights, damaged / "model.safetensors")
    done = run(*job.words(damaged))
    assert (done.returncode, job.output.exists()) == (1, False)
    assert "its weights are corrupt" in done.stderr


def test_eval_without_resume_starts_again_and_keeps_what_was_done(server, tmp_path):
    job = Job("eval", tmp_path)
    for stop in "20", "5":
        server.fault = lambda http, c, stop=stop: (
            c.json["state"] == stop and not http.reply({}, 404)
        )
        done = run(*job.words(server.url))
    assert "20 cases of an unfinished run are now in" in done.stderr
    assert len((tmp_path / "out.jsonl.partial.old").read_text().splitlines()) == 1 + 20
    job.source.write_text(job.source.read_text().replace("59,yes", "59,no"))
    assert "labels have changed" in refusal(2, *job.words(server.url, "--resume"))


def kill_until_done(words, server, rng):
    """Kills the command and its children at a random request, and resumes it, until it ends."""
    for kills in range(200):
        left = [rng.randint(1, 45)]
        resume = ["--resume"] if kills else []
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started = threading.Event()

        def count_down(*_, left=left, started=started):
            left[0] -= 1
            if left[0] == 0 and started.wait():
                os.killpg(started.group, signal.SIGKILL)

        server.fault = count_down
        with subprocess.Popen(command(*words, *resume), start_new_session=True, **quiet) as process:
            started.group = process.pid
            started.set()
            report, messages = process.communicate()
        if process.returncode != -signal.SIGKILL:
            assert process.returncode == 0, messages
            return kills, json.loads(report)
    raise AssertionError("it never ended")


@pytest.mark.parametrize("seed", range(3))
def test_killed_runs_end_with_the_unbroken_file(job, server, seed):
    words = job.words(server.url, "--concurrency", 1)  # so that no request outlives its process
    eligo(*words)
    whole = job.content()
    if seed % 2:  # otherwise a finished file is in the way
        job.output.unlink()
    kills, _ = kill_until_done(words, server, random.Random(seed))
    assert (kills > 0, job.content(), job.beside()) == (True, whole, [])


@pytest.mark.parametrize("name", ["out.xlsx", "out.csv.gz"])
def test_so_do_those_whose_output_is_packed(server, tmp_path, name):
    job = Job("batch", tmp_path)
    job.output = tmp_path / name
    words = job.words(server.url, "--concurrency", 1)
    eligo(*words)
    whole = job.output.read_bytes()
    for seed in range(2):  # the first has a finished file in its way
        kills, _ = kill_until_done(words, server, random.Random(seed))
        assert (kills > 0, job.output.read_bytes(), job.beside()) == (True, whole, [])
        job.output.unlink()


@pytest.mark.parametrize("seed", range(3))
def test_a_killed_comparison_ends_with_the_unbroken_files(server, tmp_path, seed):
    models = ["-m", f"{server.url}#a", "-m", f"{server.url}#b"]
    words = ["compare", *models, *NOUL, "--cases", Job("eval", tmp_path).source, "--save"]
    unbroken = eligo(*words, tmp_path / "whole")
    kills, report = kill_until_done([*words, tmp_path / "killed"], server, random.Random(seed))
    whole, killed = (sorted((tmp_path / name).iterdir()) for name in ("whole", "killed"))
    assert (kills > 1, len(killed), report["parity"]) == (True, 2, unbroken["parity"])
    assert [timeless(path) for path in killed] == [timeless(path) for path in whole]
    server.calls.clear()
    assert (eligo(*words, tmp_path / "killed", "--resume"), server.calls) == (report, [])


@pytest.mark.parametrize("ending", ["parquet", "xlsx.gz", "jsonl.ZST", "xls", "db"])
def test_a_name_that_promises_another_format_is_refused(job, server, ending):
    job.output = job.output.with_name(f"out.{ending}")
    assert "end" in refusal(2, *job.words(server.url))
    assert (job.output.exists(), server.calls) == (False, [])


@pytest.mark.parametrize(
    ("flags", "gates", "message"),
    [
        (["--html", "in.csv/page.html"], "", "in.csv"),
        (["--html", "."], "", "is a folder"),
        (["--save", "in.csv/kept"], "", "in.csv"),
        (["--resume"], "", "needs the folder that --save named"),
        (["other.jsonl"], "", "both must answer the same"),
        ([], "incumbent: nobody", "is none of the candidates"),
        ([], "groups: {brwoser: {max_failed: 0}}", 'is in the group "brwoser"'),
        ([], "max_order_changes: 0.1", "needs --orders"),
    ],
)
def test_compare_checks_paths_and_gates_first(server, tmp_path, flags, gates, message):
    source = Job("eval", tmp_path).source
    (tmp_path / "few.csv").write_text("n,q1\n1,yes\n")
    eligo("eval", "-m", server.url, *NOUL, "few.csv", "-o", "other.jsonl", cwd=tmp_path)
    server.calls.clear()
    (tmp_path / "gates.yaml").write_text(gates or "max_failed: 0")
    words = ["-m", server.url, *NOUL, "--cases", source, "--gates", "gates.yaml", *flags]
    done = run("compare", *words, cwd=tmp_path)
    assert (done.returncode > 0, message in done.stderr, server.calls) == (True, True, []), done


@pytest.mark.parametrize("flag", ["-o", "--html"])
def test_eval_checks_its_paths_first(server, tmp_path, flag):
    source = Job("eval", tmp_path).source
    done = run("eval", "-m", server.url, *NOUL, source, flag, source / "out")
    assert (done.returncode, server.calls, ".tmp" in done.stderr) == (1, [], False)
