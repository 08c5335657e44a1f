"""What was written against a release, or stored with it, still works.

Each folder of tests/released is a release's own output on the tiny model. Never change one.
"""

import csv
import json
import math
import shutil

import pytest

from support import interface
from support.results import read_lines
from support.running import ROOT, chances, eligo

RELEASES = sorted(path for path in (ROOT / "tests" / "released").iterdir() if path.is_dir())
MODEL = ["-m", "tiny", "--precision", "f32"]


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, make, tmp_path, monkeypatch):
    """A copy of the release's files, beside their model, as the working folder."""
    folder = shutil.copytree(request.param, tmp_path / "stored")
    (folder / "tiny").symlink_to(make())
    monkeypatch.chdir(folder)
    return folder


def first_answers(path):
    return [next(iter(case["answers"].values())) for case in read_lines(path.read_text())[1:-1]]


def test_every_function_flag_route_and_member_is_still_there(stored):
    released = set((stored / "interface.txt").read_text().splitlines())
    assert {line.split()[0] for line in released} >= {"c", "flag", "route", "member", "python"}
    assert released - set(interface.current()) == set()


def test_results_are_scored_and_gated(stored):
    [report] = eligo("compare", "results.jsonl", "--gates", "gates.yaml")["candidates"]
    assert (report["cases"]["count"], report["cases"]["right"]) == (24, 7)
    assert (report["destructive"], report["missed_abstentions"]) == (1, 1)
    assert (report["order_changes"], report["peak_memory_bytes"]) == (1, 23564288)
    assert [gate["limit"] for gate in report["gates"]] == [0, 20e9, 0.01, 25]


def test_cases_give_results_that_pair_with_the_stored_ones(stored):
    eligo("eval", *MODEL, "cases.jsonl", "-o", "again.jsonl")
    [parity] = eligo("compare", "results.jsonl", "again.jsonl")["parity"]
    assert (parity["equal_answers"], parity["equal_tokens"]) == (25, 24)
    assert parity["largest_change"] < 1e-5


def test_a_configuration_applies_its_calibration_and_routes(stored):
    no, yes = first_answers(stored / "results.jsonl")[1]["probabilities"]
    temperature = json.loads((stored / "calibration.json").read_text())["temperatures"]["noul"]
    request = json.dumps({"state": "Order 1", "questions": {"late": {"type": "noul"}}}).encode()
    for name in "triage", "averaged":
        [[_, found]] = chances(eligo("ask", "--config", "config.yaml", "-m", name, stdin=request))
        assert found == pytest.approx(1 / (1 + math.pow(no / yes, 1 / temperature)), abs=1e-6)
    routed = eligo("route", "--config", "config.yaml", "--message", "Order 1")
    assert (routed["route"], routed["backends"]) == ("always", ["careful", "quick"])


def test_a_log_is_scored_and_asked_again_with_its_media(stored):
    for name, flags in ("logged.jsonl", []), ("again.jsonl", MODEL):
        report = eligo("eval", "log.jsonl", "--labels", "labels.csv", "-o", name, *flags)
        assert (report["cases"]["count"], report["cases"]["right"], report["failed"]) == (4, 1, 1)
    [parity] = eligo("compare", "logged.jsonl", "again.jsonl")["parity"]
    assert (parity["equal_tokens"], parity["largest_change"] < 1e-5) == (3, True)


def test_a_batch_is_resumed_with_its_rules(stored):
    begun = (stored / "sorted.csv").read_text()
    flags = [*MODEL, "-q", "questions.yaml", "--rules", "rules.yaml", "--act", 0.6, "rows.csv"]
    summary = eligo("batch", *flags, "-o", "sorted.csv", "--resume")
    whole = (stored / "sorted.csv").read_text()
    assert whole.startswith(begun)
    assert [row["text"] for row in csv.DictReader(whole.splitlines())] == [
        f"Order {i}" for i in range(12)
    ]
    assert summary["counts"]["(queue)"] == {"today": 0, "this week": 12, "never": 0}
