"""eligo batch answers identical rows and identical questions once, and writes the same bytes."""

import json
import shutil

import pytest

from oracle.cases import THREE, words
from support.media import SAMPLES
from support.results import read_lines, write_lines
from support.running import SANITIZED, ask, chances, eligo, refusal, run
from support.scripted import Scripted, as_stated, decider, reply_of

NOUL = ["--noul", "Is it?"]


def by_number(state, _name, _keys):
    return [1 - int(state) / 1000, int(state) / 1000]


def column(values):
    return "".join(f"{value}\n" for value in ["n", *values]).encode()


def batch(tmp_path, *flags, status=0, **options):
    """The summary and the rows."""
    done = run("batch", *flags, "-o", tmp_path / "out.jsonl", **options)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout), read_lines((tmp_path / "out.jsonl").read_text())


def test_a_row_is_asked_once_within_a_chunk_and_across_chunks():
    numbers = [1, 1, 2, 1, *range(300), *range(300)]
    with decider(by_number) as server:
        flags = ["batch", "-m", server.url, *NOUL, "--probabilities", "--act", 0.9]
        done = run(*flags, stdin=column(numbers))
        assert sorted(map(int, server.states)) == list(range(300))
        distinct = run(*flags, stdin=column(range(300)))
    header, *lines = distinct.stdout.splitlines(keepends=True)
    assert done.stdout == b"".join([header, *(lines[n] for n in numbers)])
    assert "304 rows reused the answers of an identical row" in done.stderr
    assert "reused" not in distinct.stderr


def test_only_what_the_model_reads_must_be_identical(make, tmp_path):
    for name in "a.png", "b.png":
        shutil.copy(SAMPLES / "small.png", tmp_path / name)
    (tmp_path / "in.csv").write_text("id,text,photo\n1,x,a.png\n2,x,b.png\n3,x,\n4,y,a.png\n5,x,\n")
    columns = ["--columns", "text", "--image-column", "photo"]
    summary, rows = batch(tmp_path, "-m", make(), *NOUL, tmp_path / "in.csv", *columns)
    p = [row["q1_probability"] for row in rows]
    assert ([p.index(each) for each in p], summary["reused_rows"]) == ([0, 0, 2, 3, 2], 2)
    assert [row["id"] for row in rows] == list("12345")


def test_whole_requests_share_a_reply_only_with_the_same_questions(make, tmp_path):
    renamed = {"other": THREE["urgent"]}
    requests = [{"state": "x", "questions": q} for q in (THREE, renamed, THREE)]
    summary, rows = batch(tmp_path, "-m", make(), write_lines(tmp_path / "in.jsonl", requests))
    assert [list(row["reply"]["answers"]) for row in rows] == [list(THREE), ["other"], list(THREE)]
    assert (rows[0], summary["reused_rows"]) == (rows[2], 1)


def test_a_lasting_failure_is_reused_unless_it_may_name_a_file(make, tmp_path):
    long = column(["0" * 9000] * 2)
    summary, rows = batch(tmp_path, "-m", make("tiny-llama"), *NOUL, stdin=long, status=2)
    assert (summary["failed"], summary["reused_rows"], rows[0]) == (2, 1, rows[1])
    (tmp_path / "photos").mkdir()
    whole = (SAMPLES / "small.png").read_bytes()
    for name in "a.png", "b.png":
        (tmp_path / "photos" / name).write_bytes(whole[: len(whole) // 2])
    _, rows = batch(tmp_path, "-m", make(), *NOUL, tmp_path / "photos", status=2)
    assert [row["file"] in row["error"] for row in rows] == [True, True]


@pytest.mark.parametrize("cascade", [False, True])
def test_a_passing_failure_is_not_reused(tmp_path, cascade):
    def respond(http, call):
        first = len(http.server.calls) == 1
        http.reply({"answers": {}} if first else reply_of(call.json, by_number))

    with decider() as unsure, Scripted(respond) as flaky:
        stages = [{"decider": unsure.url, "threshold": 0.9}, {"decider": flaky.url}]
        config = {"deciders": {"both": {"cascade": stages}}}
        (tmp_path / "config.json").write_text(json.dumps(config))
        model = ["both", "--config", tmp_path / "config.json"] if cascade else [flaky.url]
        flags = ["-m", *model, *NOUL]
        summary, rows = batch(tmp_path, *flags, stdin=column([7] * 600), status=0)
    failures = [bool(row["fallback" if cascade else "error"]) for row in rows]
    assert failures == [cascade] + [False] * 599  # alone, it is asked again
    checks = 0 if cascade else 2  # that the server answers, and the row again
    assert summary["reused_rows"] == 600 - len(flaky.calls) + checks > 300


def test_a_resumed_run_gives_the_same_file_and_goes_on_counting(tmp_path):
    rows, refused = column([*range(10), *range(20), *range(20)]), {"15"}

    def respond(http, call):
        http.reply(
            *(({}, 401) if call.json["state"] in refused else [reply_of(call.json, by_number)])
        )

    with Scripted(respond) as server:
        flags = ["batch", "-m", server.url, *NOUL, "-o", tmp_path / "out.csv"]
        assert "stopped after 25 rows" in refusal(1, *flags, stdin=rows)
        refused.clear()
        assert eligo(*flags, "--resume", stdin=rows)["reused_rows"] == 10 + 5
        assert (tmp_path / "out.csv").read_bytes() == run(*flags[:-2], stdin=rows).stdout


def test_the_cache_keeps_to_its_size_and_drops_the_least_recently_used():
    """Each reply has 100 kB, so 500 do not fit. State 0 recurs, and state 1 comes only twice."""
    questions = {"q": {"type": "choice", "criteria": {"x" * 50_000: None}}}
    states = [each for n in range(1, 500) for each in ([n, 0] if n % 50 == 1 else [n])]
    requests = [{"state": str(n), "questions": questions} for n in [*states, *[499] * 256, 0, 1]]
    with decider() as server:
        lines = "".join(f"{json.dumps(request)}\n" for request in requests).encode()
        eligo("batch", "-m", server.url, "-o", "/dev/null", stdin=lines)
        assert sorted(map(int, server.states)) == sorted([*range(500), 1])


@pytest.mark.skipif(SANITIZED, reason="sanitizers keep freed memory")
def test_different_rows_take_no_more_memory_than_the_cache(make, tmp_path):
    only = {"q": {"type": "choice", "criteria": {"this": None}}}  # which needs no pass
    (tmp_path / "q.json").write_text(json.dumps(only))

    def peak(rows):
        (tmp_path / "in.csv").write_bytes(column(range(rows)))
        flags = ["-m", make("tiny-llama"), "--threads=1", "-q", tmp_path / "q.json"]
        return eligo("batch", *flags, tmp_path / "in.csv", "-o", "/dev/null")["peak_memory_bytes"]

    assert peak(200_000) < peak(1_000) + (33 << 20)


def twins(tmp_path, question):
    questions = {"a": question, "team": THREE["team"], "b": question}
    (tmp_path / "questions.json").write_text(json.dumps(questions))
    return questions, ["--questions", tmp_path / "questions.json", "--probabilities"]


@pytest.mark.parametrize(
    ("family", "question", "reused"),
    [
        ("d3", {"type": "noul", "instructions": "Is it?"}, 2),
        ("lev", {"type": "noul", "instructions": "Is it?"}, 2),
        ("lev", {"type": "noul"}, 0),  # it reads the id instead
        ("clef", {"type": "noul", "instructions": "Is it?"}, 0),
        ("nimble", {"type": "noul", "instructions": "Is it?"}, 0),
    ],
)
def test_twins_are_asked_once_where_no_answer_changes(
    make, release, tmp_path, family, question, reused
):
    model = make() if family == "d3" else release(family)
    questions, flags = twins(tmp_path, question)
    summary, rows = batch(tmp_path, "-m", model, *flags, stdin=column(["x", "y", "x"]))
    request = json.dumps({"state": "y", "questions": questions}).encode()
    a, team, b = chances(eligo("ask", "-m", model, stdin=request))
    assert (rows[1]["a:yes"], rows[1]["team_probability"], rows[1]["b:yes"]) == (
        a[1],
        max(team),
        b[1],
    )
    assert (summary["reused_rows"], summary["reused_questions"]) == (1, reused)


def test_a_server_is_asked_both_twins(tmp_path):
    _, flags = twins(tmp_path, THREE["urgent"])
    state = {"a": 1, "b": 0, "team": [1] + [0] * (len(THREE["team"]["criteria"]) - 1)}
    with decider(as_stated) as server:
        _, [row] = batch(tmp_path, "-m", server.url, *flags, stdin=json.dumps(state).encode())
    assert (row["eligo_a"], row["eligo_b"]) == ("yes", "no")


@pytest.mark.parametrize("changes", [{}, {"mask": "causal"}, {"mask": "prefix_bidir"}])
def test_in_any_request_twins_are_one_prompt_of_a_pass(make, changes):
    one = {"state": words(30, 1), "questions": {"a": THREE["urgent"], "team": THREE["team"]}}
    two = one | {"questions": one["questions"] | {"b": THREE["urgent"]}}
    without, with_twin = ask(make(**changes), [one, two], cache_size=0)
    assert with_twin["multiply_adds"] == without["multiply_adds"]
