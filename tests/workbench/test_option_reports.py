"""Scores by option and by tag, mapped labels, wordings, and what a page leads with."""

import base64
import datetime
import io
import json
import re

import numpy as np
import openpyxl
import pytest
from PIL import Image
from sklearn.metrics import f1_score, precision_recall_fscore_support

from support.lessons import QUESTIONS, label_of, messages, read_table, write_questions, write_table
from support.media import scenery, write_clip
from support.results import answer, case, read_lines, write_results
from support.running import eligo, on_terminal, refusal, run
from support.scripted import Scripted, decider, reply_of


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sure(option, count, top=0.9):
    return [top if k == option else (1 - top) / (count - 1) for k in range(count)]


def results(path, expected, given, count, kind="choice"):
    pairs = enumerate(zip(expected, given, strict=True))
    return write_results(path, [case(i, answer(sure(g, count), e, kind)) for i, (e, g) in pairs])


def test_scores_by_option_equal_those_of_scikit_learn(tmp_path):
    rng = np.random.default_rng(0)
    expected = rng.integers(0, 77, 900)
    given = np.where(rng.random(900) < 0.7, expected, rng.integers(0, 70, 900))
    given[expected == 3], given[expected == 75] = 5, 0
    path = results(tmp_path / "r.jsonl", expected, given, 80)
    report = eligo("eval", path, "--html", "r.html")
    [matrix] = report["confusion"]
    wanted = precision_recall_fscore_support(
        expected, given, labels=range(80), zero_division=np.nan
    )
    for key, values in zip(["precision", "recall", "f1", "labelled"], wanted, strict=True):
        found = [np.nan if score[key] is None else score[key] for score in matrix["scores"]]
        assert found == pytest.approx(values, nan_ok=True)
    assert matrix["macro_f1"] == pytest.approx(f1_score(expected, given, average="macro"))
    assert report["lowest_recall"] == 0
    counts = sorted((n for i, r in enumerate(matrix["counts"]) for k, n in enumerate(r) if i != k))
    assert [pair["count"] for pair in matrix["most_confused"]] == counts[:-11:-1]
    assert {"expected": "o3", "answer": "o5", "count": sum(expected == 3)} in matrix[
        "most_confused"
    ]
    shown = on_terminal("eval", path)
    assert re.search(r"^o3 +\d+ +\d+ +\S+ +0\.0% +0\.0%$", shown, re.M)
    assert re.search(r"^o3 +o5 +\d+$", shown, re.M)
    assert "<tr><td>o79</td>" in (tmp_path / "r.html").read_text()


def test_tags_are_scored_one_by_one(tmp_path):
    rng = np.random.default_rng(1)
    expected = rng.random((200, 12)) < 0.2
    given = expected ^ (rng.random((200, 12)) < 0.1)
    cases = [
        case(i, *(answer(sure(g, 2), e, "noul") for e, g in zip(*row, strict=True)))
        for i, row in enumerate(zip(expected, given, strict=True))
    ]
    path = write_results(tmp_path / "r.jsonl", cases)
    tags = eligo("eval", path)["tags"]
    assert tags["f1"] == pytest.approx(f1_score(expected, given, average="micro"))
    assert tags["macro_f1"] == pytest.approx(f1_score(expected, given, average="macro"))
    f1 = f1_score(expected[:, 7], given[:, 7])
    row = rf"^q7 +{expected[:, 7].sum()} +{given[:, 7].sum()} .* {f1:.1%}$"
    assert re.search(row, on_terminal("eval", path), re.M)


def test_a_decider_that_gives_one_answer_is_named_and_fails_a_gate_on_recall(tmp_path):
    expected = [1] * 8 + [0] * 92
    lazy = results(tmp_path / "lazy.jsonl", expected, [1] + [0] * 99, 2, "noul")
    keen = results(tmp_path / "keen.jsonl", expected, [1] * 16 + [0] * 84, 2, "noul")
    assert (
        'one answer to q0: "no" in 99.0% of the cases, where 92.0%'
        in eligo("eval", lazy)["warnings"][0]
    )
    assert eligo("eval", keen)["warnings"] == []
    assert "lazy nearly always gives one answer" in on_terminal("compare", lazy, keen)
    for gate, reason in [
        ("80%", "lowest recall of an option: 12.5%"),
        ("{q0: {yes: 0.8}}", 'recall of "yes" for q0: 12.5%'),
    ]:
        (tmp_path / "gates.yaml").write_text(f"min_recall: {gate}")
        shown = on_terminal("compare", lazy, keen, "--gates", "gates.yaml")
        assert "Choose keen" in shown or "picks keen" in shown
        assert f"lazy is out: {reason}, under the limit of 80.0%" in shown
    (tmp_path / "gates.yaml").write_text("min_recall: {yes: 0.8}")
    assert "as in {urgent: {yes: 90%}}" in refusal(2, "compare", lazy, "--gates", "gates.yaml")


def test_a_failed_request_finds_nothing(tmp_path):
    cases = [case(i, answer(sure(i % 2, 2), i % 2)) for i in range(8)]
    del cases[1]["answers"]["q0"]["probabilities"]
    cases[1]["error"] = "too long"
    report = eligo("eval", write_results(tmp_path / "r.jsonl", cases))
    assert [score["recall"] for score in report["confusion"][0]["scores"]] == [1, 0.75]
    assert report["lowest_recall"] == 0.75


def by_rule(text, question, keys):
    names = ["no", "yes"] if question == "urgent" else keys
    return sure(names.index(label_of(text, question)), len(keys))


def test_label_columns_and_values_can_be_mapped(tmp_path):
    rows = [
        {
            "v1": "spam" if m["urgent"] == "yes" else "Ham",
            "v2": m["text"],
            "mark": "x" * (m["urgent"] == "yes"),
        }
        for m in messages(20)
    ]
    flags = [
        "-q",
        write_questions(tmp_path / "q.json", "urgent"),
        write_table(tmp_path / "sms.csv", rows),
    ]
    with decider(by_rule) as server:
        flags = ["eval", "-m", server.url, *flags]
        assert "--label-column" in refusal(2, *flags)
        assert "--label-value LABEL=ANSWER" in refusal(2, *flags, "--label-column", "v1")
        for more in [
            ["--label-column", "v1", "--label-value", "spam=yes", "--label-value", "ham=no"],
            ["--label-column", "urgent=mark", "--label-value", "x=yes", "--label-value", "=no"],
        ]:
            report = eligo(*flags, *more, "--columns", "v2")
            assert (report["cases"]["count"], report["accuracy"]) == (20, 1)
        assert 'the model reads the columns "v1", "v2"' in run(*flags, *more, "--limit", 1).stderr
        assert 'no column "v9"' in refusal(2, *flags, "--label-column", "v9")
        assert "none of the questions" in refusal(2, *flags, "--label-column", "v1=urgent")
        assert "no question's answer" in refusal(2, *flags, "--label-value", "yes=spam")


@pytest.mark.parametrize("cell", ["a; b", "B,a", "['a', 'b']", " a | b "])
def test_a_column_may_list_a_rows_tags(tmp_path, cell):
    write_questions(tmp_path / "q.json", questions={tag: {"type": "noul"} for tag in "abc"})
    write_table(tmp_path / "t.csv", [{"text": "x", "tags": cell}, {"text": "y", "tags": ""}])
    with decider() as server:
        flags = ["eval", "-m", server.url, "-q", "q.json", "t.csv", "--tag-column", "tags"]
        eligo(*flags, "-o", "r.jsonl")
        assert server.states == ["x", "y"]
        write_table(tmp_path / "t.csv", [{"text": "x", "tags": "a; d"}])
        assert 'the tag "d" is the id of no noul' in refusal(2, *flags)
    cases = read_lines((tmp_path / "r.jsonl").read_text())[1:-1]
    assert [[a["expected"][0] for a in c["answers"].values()] for c in cases] == [
        [1, 1, 0],
        [0, 0, 0],
    ]


def test_wordings_are_compared_on_the_same_cases(tmp_path):
    good = QUESTIONS["team"] | {"instructions": "Who <b>should</b> act?"}
    good["criteria"] = dict.fromkeys(["support", "billing", "shipping"], "Their own.")
    write_questions(tmp_path / "a.json", "team")
    write_questions(tmp_path / "b.json", questions={"team": good})
    write_questions(tmp_path / "c.json", "team", "urgent")
    rows = [{"text": m["text"], "team": m["team"]} for m in messages(40)]

    def respond(http, call):
        knows = call.json["questions"]["team"] == good
        http.reply(reply_of(call.json, by_rule if knows else lambda *_: sure(0, 3)))

    with Scripted(respond) as server:
        flags = ["compare", "-m", server.url, "--cases", write_table(tmp_path / "t.csv", rows)]
        said = refusal(2, *flags, "-q", "a.json", "-q", "c.json")
        assert ("c.json needs the ids" in said, server.calls) == (True, [])
        shown = on_terminal(
            *flags, "-q", "a.json", "-q", "b.json", "--save", "s", "--html", "c.html"
        )
    billing = sum(row["team"] == "billing" for row in rows)
    assert "Choose b.json: it is the most accurate (40 of 40 cases)" in shown
    assert re.search(rf"b.json +a.json +{billing} of 40", shown)
    assert "Who &#60;b&#62;should&#60;/b&#62; act?" in (tmp_path / "c.html").read_text()
    saved = sorted((tmp_path / "s").glob("*.jsonl"))
    assert [c.get("asked") for c in read_lines(saved[1].read_text())[1:3]] == [{"team": good}, None]
    assert "asks in other words than" in run("compare", *saved).stderr
    assert "another state, photo, clip, question" in refusal(2, "calibrate", *saved)


def test_a_page_leads_with_the_decision_and_a_table_of_thresholds(tmp_path):
    tops = [0.97] * 50 + [0.85] * 30 + [0.55] * 20
    wrong = {0, 50, 51, 52, *range(80, 90)}
    cases = [case(i, answer(sure(i % 2, 2, p), (i + (i in wrong)) % 2)) for i, p in enumerate(tops)]
    report = eligo(
        "eval", write_results(tmp_path / "r.jsonl", cases), "--threshold", 0.83, "--html", "r.html"
    )
    points = {
        point["threshold"]: (point["covered"], point["wrong"]) for point in report["thresholds"]
    }
    assert [points[t] for t in (0, 0.6, 0.83, 0.9, 0.99)] == [
        (100, 14),
        (80, 4),
        (80, 4),
        (50, 1),
        (0, 0),
    ]
    page = (tmp_path / "r.html").read_text()
    parts = [
        "r gets 86 of 100 cases right",
        "settle 80.0% of the cases without a person, and get 4 of",
    ]
    parts += ["automated", "<svg", "What the measures mean"]
    assert sorted(parts, key=page.index) == parts
    useless = results(tmp_path / "u.jsonl", [0] * 9 + [1], [0] * 10, 2)
    assert eligo("eval", useless)["summary"][0].startswith("Do not rely on it.")


def test_a_mistake_shows_its_picture_even_from_saved_results(tmp_path):
    photo, exif = Image.fromarray(scenery(640, 480)), Image.Exif()
    exif[0x0112] = 6
    photo.save("wrong.jpg", exif=exif)
    photo.save("right.png")
    write_clip(tmp_path / "clip.mp4", [scenery(320, 240)] * 10, 5, "-pix_fmt", "yuv420p")
    files = {"wrong.jpg": "yes", "right.png": "no", "clip.mp4": "yes"}
    table = write_table(
        tmp_path / "t.csv", [{"file": f, "q1": label} for f, label in files.items()]
    )
    days = [datetime.datetime.now(datetime.UTC).date()]
    with decider(lambda *_: [0.8, 0.2]) as server:
        eligo(
            "eval",
            "-m",
            server.url,
            "--noul",
            "Broken?",
            table,
            "--image-column",
            "file",
            "-o",
            "r.jsonl",
        )
    days.append(datetime.datetime.now(datetime.UTC).date())
    for name in files:
        (tmp_path / name).unlink()
    eligo("eval", "r.jsonl", "--html", "r.html")
    page = (tmp_path / "r.html").read_text()
    shown = [
        Image.open(io.BytesIO(base64.b64decode(t))) for t in re.findall(r'base64,([^"]+)', page)
    ]
    for picture, wanted in zip(shown, [photo.rotate(-90, expand=True), photo], strict=True):
        assert picture.width / picture.height == pytest.approx(
            wanted.width / wanted.height, rel=0.02
        )
        assert np.abs(np.asarray(wanted.resize(picture.size), float) - picture).mean() < 6
    assert any(f"Run on {day}" in page for day in days)
    assert (server.url in page, "Broken?" in page) == (True, True)


@pytest.mark.parametrize("name", ["m.csv", "m.xlsx", "m.jsonl"])
def test_all_mistakes_can_be_saved_as_a_table(tmp_path, name):
    cases = [
        case(i, answer(sure(0, 2, 0.6 + i / 1000), i % 4 > 0), state="=1+1") for i in range(300)
    ]
    eligo("eval", write_results(tmp_path / "r.jsonl", cases), "--mistakes", name)
    if name == "m.xlsx":
        head, *cells = openpyxl.load_workbook(name).active.values
        rows = [dict(zip(head, row, strict=True)) for row in cells]
    else:
        rows = (read_table if name == "m.csv" else lambda p: read_lines(p.read_text()))(
            tmp_path / name
        )
    assert [row["id"] for row in rows] == [f"c{i}" for i in range(299, 0, -1) if i % 4]
    first = rows[0]
    assert (first["answer"], first["expected"], float(first["probability"])) == (
        "o0",
        "o1",
        pytest.approx(0.899),
    )
    assert first["state"] == ("'=1+1" if name == "m.csv" else "=1+1")
    (tmp_path / name).write_bytes(b"someone's notes")
    assert "is kept as m.kept-1" in run("eval", "r.jsonl", "--mistakes", name).stderr
    assert json.loads(run("eval", "r.jsonl", "--mistakes", name).stdout)["cases"]["count"] == 300
    assert len(list(tmp_path.glob("m.*"))) == 2
