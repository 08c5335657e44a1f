"""What users type, and what they see."""

import json
import re
import subprocess

import pytest

from support.devices import DEVICES
from support.running import ROOT, ask, available_isas, command, eligo, on_terminal, refusal, run
from support.scripted import decider

FLAGS = ["--noul", "Urgent?", "--choice", "Team?", "a", "b=x=y", "--score", "How?", "-1", "+1"]
QUESTIONS = {
    "q1": {"type": "noul", "instructions": "Urgent?"},
    "q2": {"type": "choice", "instructions": "Team?", "criteria": {"a": None, "b": "x=y"}},
    "q3": {"type": "score", "instructions": "How?", "criteria": ["-1", "+1"]},
}
YAML = """\
# Dates and yes are text.
base: &base {type: noul, instructions: "Déjà vu – “yes”?"}
other:
  <<: *base
  type: choice
  criteria:
    yes: on
    no:
    007: 2026-12-25
    1.50: 1.50
"""
COMMANDS = ["ask", "serve", "watch", "pull", "models", "info", "bench", "batch", "eval"]
COMMANDS += ["compare", "calibrate", "route", "mcp", "generate"]


@pytest.fixture
def model(make, monkeypatch):
    monkeypatch.setenv("ELIGO_MODEL", str(make()))
    return make()


def answers(model, state, questions=QUESTIONS):
    return ask(model, [{"state": state, "questions": questions}])[0]["answers"]


def test_every_way_to_give_a_request(model, tmp_path):
    state = '--- a "diff"\n\\ é'
    request = json.dumps({"state": state, "questions": QUESTIONS}).encode()
    (tmp_path / "request.json").write_bytes(request)
    (tmp_path / "questions.json").write_text(json.dumps(QUESTIONS))
    (tmp_path / "state.txt").write_bytes(f"{state}\n".replace("\n", "\r\n").encode("utf-16"))
    replies = [
        eligo("ask", tmp_path / "request.json"),
        eligo("ask", "-", stdin=request),
        eligo("ask", "--state", state, *FLAGS),
        eligo("ask", *FLAGS, f"--state={state}"),
        eligo("ask", *FLAGS, stdin=f"{state}\n".encode()),
        eligo("ask", "--state-file", tmp_path / "state.txt", "-q", tmp_path / "questions.json"),
    ]
    assert [reply["answers"] for reply in replies] == [answers(model, state)] * 6
    assert list(replies[0]) == ["model", "answers", "usage"]


@pytest.mark.parametrize("text", [" a\rb\r", " a\r\nb \r\n\r\n", " a\nb\n \t\n"])
def test_an_editors_line_ends_do_not_reach_the_model(model, text):
    assert eligo("ask", *FLAGS, stdin=text.encode())["answers"] == answers(model, " a\nb")


def test_a_member_that_nothing_reads_gets_a_notice(model, tmp_path):
    (tmp_path / "q.yaml").write_text("q: {type: noul, instructions: Is it late, or lost}")
    done = run("ask", "-s", "x", "-q", tmp_path / "q.yaml")
    assert done.returncode == 0
    assert 'questions.q: "or lost" is ignored' in done.stderr


def test_a_json_state_file_is_a_json_state(model, tmp_path):
    (tmp_path / "state.json").write_text('{\n"a":1.50}')
    reply = eligo("ask", "--state-file", tmp_path / "state.json", *FLAGS)
    assert reply["answers"] == answers(model, {"a": 1.5})


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("ending", ["yaml", "json"])
def test_a_questions_file_as_people_save_it(model, tmp_path, ending, encoding, newline):
    base = {"type": "noul", "instructions": "Déjà vu – “yes”?"}
    criteria = {"yes": "on", "no": None, "007": "2026-12-25", "1.50": 1.5}
    questions = {"base": base, "other": base | {"type": "choice", "criteria": criteria}}
    text = YAML if ending == "yaml" else json.dumps(questions, ensure_ascii=False, indent=2)
    (tmp_path / f"q.{ending}").write_bytes(text.replace("\n", newline).encode(encoding))
    reply = eligo("ask", "-s", "x", "--questions", tmp_path / f"q.{ending}")
    assert reply["answers"] == answers(model, "x", questions)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("q:\n\ttype: noul\n", "line 2, column 1"),
        ("é:\r\n\ttype: noul\r\n", "not tabs"),
        ("q:\n  instructions: Is it: yes?\n", "in quotes"),
        ("q: {type: noul}\nq: {type: noul}\n", "repeats the key q"),
        ("q: *absent\n", "no anchor named absent"),
        ("a: &a [1]\n" + "".join(f"k{i}: &a [*a, *a]\n" for i in range(40)), "too large"),
    ],
)
def test_a_fault_in_yaml_is_placed(tmp_path, text, message):
    (tmp_path / "q.yaml").write_text(text)
    assert message in refusal(2, "ask", "-s", "x", "-q", tmp_path / "q.yaml")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["aks"], 'no command "aks"'),
        (["model"], "did you mean `eligo models`?"),
        (["ask", "--thraeds", "2"], "did you mean --threads?"),
        (["ask", "--threads"], "--threads needs a value"),
        (["ask", "--threads", "0"], "--threads cannot be"),
        (["ask", "--precision", "int4"], "int8, bf16, f32"),
        (["ask", "-s", "a", "-s", "b"], "--state is given twice"),
        (["ask", "-s", "a"], "there is no question"),
        (["ask", "--noul", "a"], "there is no state"),
        (["ask", "-s", "two", "words", "--noul", "a"], "in quotes"),
        (["ask", "-s", "a", "--choice", "Which?", "a,b"], "two or more options"),
        (["ask", "-s", "a", "--choice", "Which?", "a", "a"], '"a" is given twice'),
        (["ask", "-s", b"caf\xe9", "--noul", "a"], "--state: byte 3 is not UTF-8"),
        (["ask", "-s", "a", "--noul", "a", "-q", "q.yaml"], "not both"),
        (["ask", "-s", "a", "--noul", "a", "--image", "a.png"], "a.png: no such file"),
        (["ask", "absent.json"], "absent.json: no such file"),
        (["ask", "--state-file", "/dev/null", "--noul", "a"], "/dev/null is empty"),
        (["pull"], "name a model"),
        (["bench", "shrot"], "no workload"),
        (["bench", "--runs", "x"], "--runs cannot be"),
    ],
)
def test_wrong_usage(args, message):
    assert message in refusal(2, *args)


@pytest.mark.parametrize(
    ("words", "ignored"),
    [
        ("generate bash --json", "--json"),
        ("info --precision f32 --config c.yaml --threads 1", "--precision --config"),
        ("info URL --max-pixels 5000 --threads 1 --concurrency 2", "max-pixels"),
        ("info a --config c.yaml --confidence entropy", "--confidence"),
        ("info URL --config c.yaml", "--config"),
        ("ask -s x --noul y --config c.yaml", ""),
        ("ask -s x --noul y --config c.yaml -m URL --concurrency 2", "--config --concurrency"),
        ("bench five -m URL --concurrency 2 --confidence entropy", "--concurrency --confidence"),
        ("bench five -m URL --precision f32", "precision"),
    ],
)
def test_a_flag_takes_effect_or_gets_a_notice(tmp_path, words, ignored):
    with decider() as server:
        (tmp_path / "c.yaml").write_text(f"deciders: {{a: '{server.url}'}}")
        done = run(*words.replace("URL", server.url).split(), cwd=tmp_path)
    assert done.returncode == 0
    assert re.findall(r"^eligo: (\S+) is ignored", done.stderr, re.M) == ignored.split()


def test_what_this_machine_lacks_is_refused(model):
    lacking = "avx2" if "neon" in available_isas() else "neon"
    assert f"cannot run {lacking}" in refusal(1, "ask", "--isa", lacking, "-s", "x", *FLAGS)
    if all(device["kind"] == "software" for device in DEVICES):
        assert "no GPU" in refusal(1, "ask", "--device", "gpu", "-s", "x", *FLAGS)


def test_lost_output_is_a_failure(model):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            command("ask", "-s", "x", *FLAGS), stdout=full, stderr=subprocess.PIPE
        )
    assert (done.returncode, b"no space left" in done.stderr) == (1, True)


def test_a_terminal_gets_bars_in_line_and_no_control_characters(model, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    flags = ["ask", "-s", "x", "--choice", "Which?\x1b[2J", "日本語", "abcdef", "\x07"]
    shown = on_terminal(*flags)
    p = eligo(*flags)["answers"]["q1"]["probabilities"]
    for name, cells in ("日本語", "日本語"), ("abcdef", "abcdef"), ("\x07", "?     "):
        filled = round(24 * p[name])
        line = f"{'>' if p[name] == max(p.values()) else ' '} {cells}  {'█' * filled:·<24}"
        assert re.search(rf"^{re.escape(line)} +{100 * p[name]:.1f}%$", shown, re.MULTILINE), shown
    assert shown.startswith("q1: Which??[2J\n")
    assert json.loads(on_terminal(*flags, "--json")) == eligo(*flags)


def test_info_describes_a_model_and_the_machine(make):
    info = eligo("info", make("tiny-turbo"), "--threads", 3)
    assert (info["family"], info["attention"], info["layers"]) == ("d3", "prefix_bidir", 5)
    assert (info["runtime"]["threads"], info["runtime"]["isa"]) == (3, available_isas()[-1])
    assert info["identity"] != eligo("info", make("tiny-wide"))["identity"]
    assert re.search(r"^attention +prefix_bidir$", on_terminal("info", make("tiny-turbo")), re.M)


def test_bench_runs_the_token_counts_that_it_names(model):
    report = eligo("bench", "--runs", 3, "short", 500, "cached")
    short, own, cached = report["workloads"]
    assert (short["input_tokens"], own["input_tokens"]) == (256, 500)
    assert cached["cached_tokens"] > 1000 > 100 > short["cached_tokens"]
    assert short["fastest_seconds"] <= short["median_seconds"] <= short["slowest_seconds"]
    assert short["tokens_per_second"] == pytest.approx(256 / short["median_seconds"])
    assert re.search(r"^short +256 +0 ", on_terminal("bench", "--runs", 1, "short"), re.M)


def test_bench_runs_the_media_that_it_names(model):
    report = eligo("bench", "--runs", 1, "photo", "same-photo", "look", "next-look", "short")
    photo, same, look, following, text = report["workloads"]
    assert 300 < photo["input_tokens"] == same["input_tokens"] < 2 * 300
    assert 720 < look["input_tokens"] == following["input_tokens"] < 1000
    assert 0 < photo["media_seconds"] < photo["median_seconds"]
    assert "media_seconds" not in text


@pytest.mark.parametrize("name", COMMANDS)
def test_every_flag_is_in_the_manual(name):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    flags = re.findall(r"--[a-z-]+", run(name, "--help").stdout.decode())
    assert "--json" in flags
    assert [flag for flag in flags if f"`{flag}" not in manual] == []
