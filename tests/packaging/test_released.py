"""What was written against a release, or stored with it, still works.

Each folder of tests/released is a release's own output on the tiny models. Never change one.
"""

import csv
import json
import math
import shutil

import openpyxl
import pytest

from support.lessons import read_table
from support.results import read_lines
from support.review import Review
from support.running import ROOT, SANITIZED, chances, eligo

RELEASES = sorted(path for path in (ROOT / "tests" / "released").iterdir() if path.is_dir())
MODEL = ["-m", "tiny", "--precision", "f32"]
BATCH = ["batch", *MODEL, "-q", "questions.yaml", "--rules", "rules.yaml", "--act", 0.6, "rows.csv"]
since_0_2 = pytest.mark.parametrize(
    "stored", RELEASES[1:], ids=lambda path: path.name, indirect=True
)


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def stored(request, make, fixed, tmp_path, monkeypatch):
    """A copy of the release's files, beside their models, as the working folder."""
    folder = shutil.copytree(request.param, tmp_path / "stored")
    (folder / "tiny").symlink_to(make())
    (folder / "tiny-bert").symlink_to(fixed("tiny-bert"))
    monkeypatch.chdir(folder)
    return folder


def first_answers(path):
    return [next(iter(case["answers"].values())) for case in read_lines(path.read_text())[1:-1]]


@pytest.mark.skipif(SANITIZED, reason="Python cannot load sanitized libraries")
def test_every_function_flag_route_and_member_is_still_there(stored):
    from support import interface

    released = set((stored / "interface.txt").read_text().splitlines())
    assert {line.split()[0] for line in released} >= {"c", "flag", "route", "member", "python"}
    assert released - set(interface.current()) == set()


def test_results_are_scored_and_gated(stored):
    [report] = eligo("compare", "results.jsonl", "--gates", "gates.yaml")["candidates"]
    assert (report["cases"]["count"], report["cases"]["right"]) == (24, 7)
    assert (report["destructive"], report["missed_abstentions"]) == (1, 1)
    release = json.loads((stored / "results.jsonl").read_text().splitlines()[0])["eligo"]
    peak = {"0.1.0": 23564288, "0.2.0": 31846400}[release]
    assert (report["order_changes"], report["peak_memory_bytes"]) == (1, peak)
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
    begun = (stored / "sorted.csv").read_text()[:486]  # the eight rows that the note counts
    summary = eligo(*BATCH, "-o", "sorted.csv", "--resume")
    whole = (stored / "sorted.csv").read_text()
    assert whole.startswith(begun)
    assert [row["text"] for row in csv.DictReader(whole.splitlines())] == [
        f"Order {i}" for i in range(12)
    ]
    assert summary["counts"]["(queue)"] == {"today": 0, "this week": 12, "never": 0}


@since_0_2
def test_a_workbook_is_resumed(stored):
    begun = (stored / "sorted.xlsx.partial").read_text().splitlines()[2:10]
    eligo(*BATCH, "-o", "sorted.xlsx", "--resume")
    _, *rows = openpyxl.load_workbook(stored / "sorted.xlsx").active.values
    assert [row[0] for row in rows] == [f"Order {i}" for i in range(12)]
    wanted = [json.loads(line)[2][0] for line in begun]
    assert [row[2] for row in rows[:8]] == pytest.approx(wanted, abs=1e-15)


@since_0_2
def test_a_receipt_shows_that_an_output_was_not_edited(stored):
    eligo(*BATCH, "-o", "whole.csv")
    assert list(stored.glob("whole.kept*")) == []


@since_0_2
def test_learned_heads_answer_as_they_did(stored):
    flags = ["-m", "heads.learned", "-q", "team.json", "--probabilities", "--columns", "text"]
    eligo("batch", *flags, "labelled.csv", "-o", "out.csv")
    found, wanted = (
        [float(row[key]) for row in read_table(stored / name) for key in row if ":" in key]
        for name in ("out.csv", "by-heads.csv")
    )
    assert (len(found), found) == (60 * 3, pytest.approx(wanted, abs=1e-4))


@since_0_2
def test_a_teachers_answers_are_not_asked_for_again(stored):
    notes = stored / "agreed.csv.taught"
    head, first, *others = notes.read_text().splitlines()
    marked = json.loads(first) | {"probabilities": [0.123456, 0.123456, 0.753088]}
    notes.write_text("\n".join([head, json.dumps(marked), *others]))
    flags = ["-m", "heads.learned", "--student", "tiny-bert", "--agree", "80%", "-q", "team.json"]
    assert eligo("batch", *flags, "more.csv", "-o", "agreed.csv", "--resume")["rows"] == 400
    assert "0.753088" in [row["team_probability"] for row in read_table(stored / "agreed.csv")]


@since_0_2
def test_a_review_project_has_its_rows_labels_answers_and_heads(stored):
    report = eligo("eval", "many.review")
    assert (report["cases"]["count"], report["cases"]["right"]) == (30, 30)
    assert report["log_loss"] == pytest.approx(0.04487106, abs=1e-8)
    with Review("many.review") as review:
        status = review.api("GET", "status")
        for name in "sorted.csv", "heads.learned":
            review.download(name, stored)
    assert (status["current"], status["answered"], status["labelled"]) == (2, 120, 60)
    texts = [[row["text"] for row in read_table(stored / n)] for n in ("sorted.csv", "many.csv")]
    assert texts[0] == texts[1]
    assert eligo("info", "heads.learned")["kind"] == "learned"
