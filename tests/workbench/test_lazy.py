"""eligo batch --lazy gives the queues of an eager run, from fewer questions."""

import json
import random
from collections import defaultdict

import pytest

from oracle.cases import THREE, words
from support.results import read_lines, write_lines
from support.running import eligo, refusal, run
from support.scripted import Scripted, as_stated, decider, reply_of

QUESTIONS = {
    "a": {"type": "noul"},
    "b": {"type": "noul"},
    "c": {"type": "choice", "criteria": {"red": None, "green": None, "blue": None}},
    "d": {"type": "score", "criteria": ["low", "middle", "high"]},
}
TESTS = [
    "a",
    "a under 0.25",
    "a at least 0.75",
    "b over 0.5",
    "b is no",
    "c is red",
    "c is not blue",
    "c is green over 0.6",
    "c at most 0.5",
    "d over 1",
    "d is low",
]
SHARES = [[1, 0, 0], [0.25, 0.75, 0], [0.25, 0.5, 0.25], [0, 0.25, 0.75], [0.5, 0, 0.5]]


@pytest.fixture
def flags(tmp_path):
    def flags(rules, questions=QUESTIONS):
        (tmp_path / "questions.json").write_text(json.dumps(questions))
        (tmp_path / "rules.yaml").write_text("".join(f"- {rule}\n" for rule in rules))
        return ["batch", "-q", tmp_path / "questions.json", "--rules", tmp_path / "rules.yaml"]

    return flags


def condition(draw, depth):
    kind = draw.choice(["test", "not", "and", "or"]) if depth else "test"
    if kind == "test":
        return draw.choice(TESTS)
    parts = [f"({condition(draw, depth - 1)})" for _ in range(draw.randint(2, 3))]
    return f"not {parts[0]}" if kind == "not" else f" {kind} ".join(parts)


def record(n, a=0, b=0, c=SHARES[0], d=SHARES[0]):
    return {"state": json.dumps({"n": n, "a": a, "b": b, "c": c, "d": d})}


def asked_by_row(server):
    asked = defaultdict(str)
    for call in server.calls:
        asked[json.loads(call.json["state"])["n"]] += "".join(call.json["questions"])
    return asked


@pytest.mark.parametrize("seed", range(30))
def test_random_rules_give_the_queues_of_an_eager_run(flags, tmp_path, seed):
    draw = random.Random(seed)
    rules = [f"{condition(draw, 3)}: queue {i}" for i in range(draw.randint(1, 4))]
    records = [
        record(n, draw.randint(0, 4) / 4, draw.randint(0, 4) / 4, *draw.choices(SHARES, k=2))
        for n in range(24)
    ]
    with decider(as_stated) as server:
        given = [*flags(rules + ["else: rest"] * (seed % 2)), "-m", server.url, "--probabilities"]
        given.append(write_lines(tmp_path / "in.jsonl", records))
        eager = read_lines(run(*given).stdout)
        server.calls.clear()
        summary = eligo(*given, "--lazy", "-o", tmp_path / "out.jsonl")
        asked = asked_by_row(server)
    lazy = read_lines((tmp_path / "out.jsonl").read_text())
    for n, (got, wanted) in enumerate(zip(lazy, eager, strict=True)):
        assert len(set(asked[n])) == len(asked[n])
        spared = set(QUESTIONS) - set(asked[n])
        assert got == {k: None if k[0] in spared else value for k, value in wanted.items()}
    assert summary["spared_questions"] == 4 * 24 - len(server.calls)


def test_it_asks_in_the_order_of_the_rules_and_stops_when_it_can(flags, tmp_path):
    rules = ["b: first", "not (a or c is blue) and a under 0.1: second", "else: rest"]
    records = [record(0, b=1), record(1, a=1), record(2), record(3, c=SHARES[3])]
    with decider(as_stated) as server:
        source = write_lines(tmp_path / "in.jsonl", records)
        done = run(*flags(rules), "-m", server.url, "--lazy", source)
        assert asked_by_row(server) == {0: "b", 1: "ba", 2: "bac", 3: "bac"}
        assert ["".join(call.json["questions"]) for call in server.calls] == list("bbbbaaacc")
    assert [row["queue"] for row in read_lines(done.stdout)] == ["first", "rest", "second", "rest"]
    assert 'never asks what no rule names: "d"' in done.stderr
    assert "7 questions spared by --lazy" in done.stderr


def test_a_model_gives_the_same_bits(make, flags, tmp_path):
    source = write_lines(tmp_path / "in.jsonl", [{"text": words(9, i)} for i in range(12)])
    questions = THREE | {"again": THREE["urgent"]}
    given = [*flags(["urgent: x"], questions), "-m", make(), "--probabilities", source]
    middle = sorted(row["urgent:yes"] for row in read_lines(run(*given).stdout))[6]
    flags([f"again under {middle:.17f} and mood over 0: calm", "else: rest"], questions)
    eager, lazy = (read_lines(run(*given, *more).stdout) for more in ([], ["--lazy"]))
    assert [row["queue"] for row in lazy] == [row["queue"] for row in eager]
    assert {row["urgent"] for row in lazy} == {None}  # no rule names it, only its twin
    assert {row["mood"] is None for row in lazy} == {False, True}
    for got, wanted in zip(lazy, eager, strict=True):
        assert [key for key, value in got.items() if value not in (None, wanted[key])] == []


def test_twins_that_the_rules_name_are_asked_once(make, flags, tmp_path):
    given = flags(["x over 1 or y over 1: never"], dict.fromkeys("xy", THREE["urgent"]))
    summary = eligo(*given, "--lazy", "-m", make(), "-o", tmp_path / "out.csv", stdin=b"text\na\n")
    assert (summary["reused_questions"], summary["spared_questions"]) == (1, 0)


def test_a_row_that_fails_in_a_later_round_has_only_its_error(flags):
    def respond(http, call):
        http.reply(
            *(({}, 422) if "b" in call.json["questions"] else [reply_of(call.json, as_stated)])
        )

    with Scripted(respond) as server:
        lines = "".join(f"{json.dumps(record(n, a=n))}\n" for n in (0, 1)).encode()
        done = run(*flags(["a: x", "b: y"]), "-m", server.url, "--lazy", stdin=lines)
    failed, fine = read_lines(done.stdout)
    assert (failed["a"], failed["queue"], bool(failed["error"])) == (None, None, True)
    assert (fine["queue"], done.returncode) == ("x", 2)


def test_it_is_resumed_only_lazily(flags, tmp_path):
    lines = "".join(f"{json.dumps(record(n, a=n % 2))}\n" for n in range(30)).encode()
    refused = {20}

    def respond(http, call):
        refuse = json.loads(call.json["state"])["n"] in refused
        http.reply(*(({}, 401) if refuse else [reply_of(call.json, as_stated)]))

    with Scripted(respond) as server:
        given = [*flags(["a: x", "b or c is red or d is low: y"]), "-m", server.url]
        output = ["-o", tmp_path / "out.jsonl"]
        assert "stopped after 20 rows" in refusal(1, *given, "--lazy", *output, stdin=lines)
        refused.clear()
        assert "flags have changed" in refusal(2, *given, *output, "--resume", stdin=lines)
        summary = eligo(*given, "--lazy", *output, "--resume", stdin=lines)
        assert output[1].read_bytes() == run(*given, "--lazy", stdin=lines).stdout
    assert summary["spared_questions"] == 15 * 3 + 15 * 1


def test_what_it_refuses_before_a_model_loads(flags):
    rules, rows = flags(["a: x"]), {"stdin": b'{"text": "x"}\n'}
    assert "--lazy needs --rules" in refusal(2, *rules[:3], "--lazy", **rows)
    assert "the same questions for all rows" in refusal(2, "batch", *rules[3:], "--lazy", **rows)
    for flag in "--act", "--unsure":
        assert "depends on every answer" in refusal(2, *rules, "--lazy", flag, 0.9, **rows)
    assert "would ask nothing" in refusal(2, *flags(["else: x"]), "--lazy", **rows)


def test_it_refuses_deciders_for_which_it_is_not_exact(make, release, flags, tmp_path):
    calibration = {"format": "eligo-calibration", "version": 1, "temperatures": {"noul": 2}}
    (tmp_path / "c.json").write_text(json.dumps(calibration | {"threshold": 0.9}))
    stages = [{"decider": str(make()), "threshold": 0.9}, {"decider": str(make("tiny-llama"))}]
    (tmp_path / "config.json").write_text(json.dumps({"deciders": {"two": {"cascade": stages}}}))
    for model, cause in [
        ([release("clef")], "reads its questions together"),
        (["two", "--config", tmp_path / "config.json"], "has a cascade"),
        ([make(), "--calibration", tmp_path / "c.json"], "has a calibration's threshold"),
    ]:
        assert cause in refusal(2, *flags(["a: x"]), "--lazy", "-m", *model, stdin=b"text\nx\n")


def test_it_says_that_a_sentence_encoder_gains_nothing(fixed, flags):
    given = flags(["team is billing: x"], {"team": THREE["team"]})
    done = run(*given, "--lazy", "-m", fixed("tiny-bert"), stdin=b"text\norder\n")
    assert "faster without --lazy" in done.stderr
