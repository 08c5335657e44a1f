"""Small files that would ask for much memory or time are refused, and large real ones are not."""

import json

import pytest

from support.limits import capped
from support.results import read_lines
from support.running import SANITIZED, eligo, refusal, run
from support.scripted import decider

pytestmark = pytest.mark.skipif(SANITIZED, reason="sanitizers add memory and time of their own")

VALUES = 4_000_000
URL = "http://127.0.0.1:1"  # never asked


@pytest.fixture
def info(tmp_path):
    def info(lines, name="top"):
        (tmp_path / "eligo.yaml").write_text("\n".join(["deciders:", *lines]))
        return ["info", name, "--threads", 1, "--config", tmp_path / "eligo.yaml"]

    return info


def nest(count, entry):
    """Deciders d0 and up, of which each is `entry` with the one before it in the place of $."""
    above = [f"  d{i + 1}: {entry.replace('$', f'd{i}')}" for i in range(count)]
    return [f"  d0: {URL}", *above, f"  top: {{decider: d{count}}}"]


TWICE = "{cascade: [{decider: $, threshold: 0.5}, {decider: $}]}"
DEEPER = "{cascade: [{decider: $, threshold: 0.5}, {decider: d0}]}"


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize(
    ("entry", "most", "far", "message"),
    [
        (TWICE, 8, 18, "over 1000 parts"),
        (DEEPER, 18, 20_000, "more than 20 levels"),
        ("{decider: $}", 18, 50_000, "more than 20 levels"),
        ("{decider: $, orders: 10}", 4, 18, "over 10000 requests"),
    ],
)
def test_nesting_is_bounded_in_whichever_order_it_is_written(
    info, order, entry, most, far, message
):
    assert eligo(*info(order(nest(most, entry))), **capped(100))["remote"]
    for count in most + 1, far:
        said = refusal(2, *info(order(nest(count, entry))), **capped(100))
        assert (message in said, "eligo.yaml: line " in said) == (True, True), said


def test_a_stored_description_is_bounded_too(tmp_path):
    stored = {"format": "eligo-calibration", "decider": {"over": [{}] * 300_000}}
    (tmp_path / "c.json").write_text(json.dumps(stored))
    words = "info", URL, "--threads", 1, "--calibration", tmp_path / "c.json"
    assert "over 1000 parts" in refusal(2, *words, **capped(100))


def test_many_references_are_found_in_linear_time(info):
    lines = [f"  d{i}: {{decider: last}}" for i in range(100_000)]
    assert eligo(*info([*lines, f"  last: {URL}"], "d0"), **capped(200))["name"] == "last"


def state_sent(path):
    with decider() as server:
        words = "ask", "-m", server.url, "-t", 1, path
        assert run(*words, **capped(400)).returncode == 0
    return server.states[0]


def test_many_anchors_are_found_in_linear_time(tmp_path):
    count = 100_000
    lines = [f"- &a{i} {i}" for i in range(count)] + ["- &a1 again", "- *a1"] + ["- *a0"] * count
    (tmp_path / "r.yaml").write_text("questions: {q: {type: noul}}\nstate:\n" + "\n".join(lines))
    assert state_sent(tmp_path / "r.yaml") == [*range(count), "again", "again", *[0] * count]


def test_a_wide_merge_takes_linear_time(tmp_path):
    wide = {f"k{i}": i for i in range(100_000)}
    (tmp_path / "r.yaml").write_text(
        "questions: {q: {type: noul}}\nwide: &wide\n"
        + "".join(f"  {key}: {value}\n" for key, value in wide.items())
        + "state: {k1: own, <<: [{k1: first, k2: first}, *wide]}"
    )
    assert state_sent(tmp_path / "r.yaml") == wide | {"k1": "own", "k2": "first"}


@pytest.mark.parametrize(
    "text",
    [
        "a: &a [0]\n" + "".join(f"k{i}: &a [*a, *a]\n" for i in range(21)),
        "a: &a {"
        + ", ".join(f"k{i}" for i in range(50_000))
        + "}\nb: "
        + "{<<: " * 120
        + "*a"
        + "}" * 120,
    ],
    ids=["aliases", "merges"],
)
def test_yaml_is_bounded_by_the_values_that_it_expands_to(tmp_path, text):
    (tmp_path / "r.yaml").write_text(text)
    said = refusal(2, "ask", "-m", URL, tmp_path / "r.yaml", **capped(200, 10))
    assert f"more than {VALUES} values" in said


ZEROS = "[" + "0," * (2 * VALUES) + "0]"
LISTS = "[" + ",".join(["[" + "0," * 999 + "0]"] * (VALUES // 500)) + "]"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (lambda: f'{{"state": {ZEROS}}}', ["ask", "-"]),
        (lambda: LISTS, ["ask", "a.json"]),
        (lambda: LISTS, ["ask", "--state-file", "a.json", "--noul", "Is it?"]),
        (lambda: LISTS, ["ask", "-s", "x", "-q", "a.json"]),
        (lambda: ZEROS, ["bench", "a.json"]),
        (lambda: f"[\n{ZEROS}]", ["batch", "--noul", "Is it?", "a.json"]),
        (lambda: "[\n" + ZEROS[1:], ["batch", "--noul", "Is it?", "a.json"]),
    ],
)
def test_json_with_too_many_values_is_refused_before_it_is_parsed(tmp_path, text, words):
    (tmp_path / "a.json").write_text(text())
    given = {"stdin": (tmp_path / "a.json").read_bytes(), "cwd": tmp_path}
    said = refusal(2, *words, "-m", URL, "-t", 1, **given, **capped(150))
    assert f"more than {VALUES} values" in said


def test_a_line_with_too_many_values_fails_alone(tmp_path):
    (tmp_path / "a.jsonl").write_text(f'{{"a": 1}}\n{{"a": 2}}\n{{"a": {ZEROS}}}\n{{"a": 3}}\n')
    with decider() as server:
        done = run("batch", "-m", server.url, "--noul", "Is it?", tmp_path / "a.jsonl")
    errors = [row["error"] for row in read_lines(done.stdout)]
    assert f"more than {VALUES} values" in errors.pop(2)
    assert errors == [None] * 3


def test_a_list_of_rows_is_bounded_row_by_row(tmp_path):
    row = '{"state": "x", "mask": [' + "1," * 499_999 + "1]}"
    (tmp_path / "a.json").write_text("[\n" + ",\n".join([row] * 9) + "]")
    with decider() as server:
        done = run("batch", "-m", server.url, "--noul", "Is it?", tmp_path / "a.json")
    assert (done.returncode, done.stdout.count(b"\n")) == (0, 9), done.stderr


def test_a_list_of_rows_is_bounded_as_a_whole(tmp_path):
    row = '{"mask": [' + "1," * 999_999 + "1]}"
    (tmp_path / "a.json").write_text("[\n" + ",\n".join([row] * 41) + "]")
    words = ["batch", "-m", URL, "--noul", "Is it?", tmp_path / "a.json"]
    assert "40000000 values in all" in refusal(2, *words, **capped(400))


def test_commas_in_text_are_no_values(tmp_path):
    state = ["\\", '"' + "[{," * VALUES]
    request = {"state": state, "questions": {"q": {"type": "noul"}}}
    (tmp_path / "r.json").write_text(json.dumps(request))
    assert state_sent(tmp_path / "r.json") == state
