"""eligo batch: what it adds to rows, and how it fails and goes on."""

import csv
import io
import json
import shutil
import subprocess
import threading

import pytest

from oracle.cases import THREE, words
from support.media import SAMPLES
from support.results import read_lines, write_lines
from support.running import SANITIZED, chances, command, eligo, on_terminal, refusal, run
from support.scripted import Scripted, as_stated, decider, reply_of, uniform
from support.server import wait_until

TWO = ["--noul", "Is it?", "--noul", "And?"]


@pytest.fixture
def questions(tmp_path):
    (tmp_path / "questions.json").write_text(json.dumps(THREE))
    return ["--questions", tmp_path / "questions.json"]


@pytest.fixture
def stated():
    with decider(as_stated) as server:
        yield ["-m", server.url]


def table(*args, status=0, **options):
    done = run("batch", *args, **options)
    assert done.returncode == status, done.stderr
    return list(csv.DictReader(io.StringIO(done.stdout.decode(), newline="")))


def asked(model, state, *flags):
    return eligo(
        "ask", "-m", model, *flags, stdin=json.dumps({"state": state, "questions": THREE}).encode()
    )


def test_rows_keep_their_columns_and_get_the_answers_of_ask(make, questions, tmp_path):
    texts = [words(3 + i, i) for i in range(20)]
    rows = "".join(f"{i},{text}\n" for i, text in enumerate(texts))
    (tmp_path / "in.csv").write_text(f"n,Text\n{rows}")
    flags = ["-m", make(), *questions, tmp_path / "in.csv", "--columns", "text", "--probabilities"]
    summary = eligo("batch", *flags, "-o", tmp_path / "out.jsonl")
    out = read_lines((tmp_path / "out.jsonl").read_text())
    assert [(row["n"], row["Text"]) for row in out] == [(str(i), t) for i, t in enumerate(texts)]
    reply = asked(make(), texts[13])
    team, urgent, mood = chances(reply)
    assert [out[13][f"team:{key}"] for key in THREE["team"]["criteria"]] == team
    assert (out[13]["team"], out[13]["team_probability"]) == (
        reply["answers"]["team"]["choice"],
        max(team),
    )
    assert (out[13]["urgent:yes"], out[13]["mood:angry"]) == (urgent[1], mood[2])
    assert out[13]["mood_score"] == reply["answers"]["mood"]["score"]
    assert summary["counts"]["urgent"] == {
        k: [row["urgent"] for row in out].count(k) for k in ("no", "yes")
    }
    assert [float(row["team_probability"]) for row in table(*flags)] == [
        round(row["team_probability"], 6) for row in out
    ]


def test_records_and_whole_requests(make, questions):
    record = {"b": [1.5, None], "a": "x"}
    [out] = read_lines(
        run("batch", "-m", make(), *questions, stdin=json.dumps(record).encode()).stdout
    )
    assert out["mood_score"] == asked(make(), record)["answers"]["mood"]["score"]
    assert list(out)[:3] == ["b", "a", "team"]
    request = {"id": 7, "state": "x", "questions": THREE}
    [out] = read_lines(run("batch", "-m", make(), stdin=json.dumps(request).encode()).stdout)
    assert out == request | {"reply": asked(make(), "x"), "error": None}


def test_a_folder_and_columns_of_paths(make, questions, tmp_path):
    folder = tmp_path / "files"
    (folder / "in side").mkdir(parents=True)
    shutil.copy(SAMPLES / "small.png", folder / "in side" / "a.png")
    shutil.copy(SAMPLES / "clip.webm", folder / "b.webm")
    (folder / "c.txt").write_text("late\r\n", encoding="utf-16")
    (folder / ".DS_Store").write_bytes(b"\0")
    (folder / "d.bin").write_bytes(b"\0\1\2\3")
    wanted = [
        asked(make(), None, "--video", folder / "b.webm"),
        asked(make(), "late"),
        asked(make(), None, "--image", folder / "in side" / "a.png"),
    ]
    scores = [f"{reply['answers']['mood']['score']:.6f}" for reply in wanted]
    for _ in range(2):  # the second time, its own output is among the files
        assert (
            run("batch", "-m", make(), *questions, folder, "-o", folder / "out.csv").returncode == 2
        )
        out = list(csv.DictReader((folder / "out.csv").read_text().splitlines()))
        assert [row["file"] for row in out] == ["b.webm", "c.txt", "d.bin", "in side/a.png"]
        assert [row["mood_score"] for row in out] == [*scores[:2], "", scores[2]]
    (folder / "list.csv").write_text("photo,clip\n,b.webm\nin side\\a.png,\ngone.png,\n")
    out = table(
        "-m",
        make(),
        *questions,
        folder / "list.csv",
        "--image-column",
        "photo",
        "--video-column",
        "clip",
        status=2,
    )
    assert [row["mood_score"] for row in out] == [scores[0], scores[2], ""]
    assert "gone.png: no such file" in out[2]["error"]
    assert "one of the folder's files" in refusal(
        2, "batch", *questions, folder, "-o", folder / "c.txt"
    )


def test_actions_follow_the_least_sure_answer(stated):
    rows = b"q1,q2\n0.95,0.02\n0.95,0.3\n0.45,1\n0.9,0.9\n"
    out = table(*stated, *TWO, "--act", "90%", "--unsure", 0.6, stdin=rows)
    assert [row["action"] for row in out] == ["act", "review", "unsure", "act"]
    assert [row["eligo_q2"] for row in out] == ["no", "no", "yes", "yes"]
    assert "--unsure needs an --act" in refusal(
        2, "batch", *stated, *TWO, "--unsure", 0.6, "--columns", "q1", stdin=rows
    )


RULES = {
    "visible under 0.6": "ask again",
    "else flicker OVER 0.8 and not (part is 'the screen' or wear at least 1.5)": "bench",
    "part is not battery and part > 90% or wear is worn": "special",
    "else": "morning pile",
}
SHOP = {
    "visible": {"type": "noul"},
    "flicker": {"type": "noul"},
    "part": {"type": "choice", "criteria": {"the screen": None, "battery": None}},
    "wear": {"type": "score", "criteria": ["new", "used", "worn"]},
}


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "shop.json").write_text(json.dumps(SHOP))
    return ["--questions", tmp_path / "shop.json", "--rules", tmp_path / "rules.yaml"]


@pytest.mark.parametrize("dash", ["", "- "])
def test_rules_give_the_first_queue_that_fits(stated, shop, tmp_path, dash):
    (tmp_path / "rules.yaml").write_text("".join(f"{dash}{c}: {q}\n" for c, q in RULES.items()))
    rows = [
        (0.5, 0.9, 0.2, [1, 0, 0], "ask again"),
        (0.6, 0.9, 0.2, [1, 0, 0], "bench"),
        (0.6, 0.8, 0.2, [1, 0, 0], "morning pile"),
        (1, 0.9, 0.95, [1, 0, 0], "special"),
        (1, 0.9, 0.85, [1, 0, 0], "morning pile"),
        (1, 0.9, 0.2, [0, 0.5, 0.5], "morning pile"),
        (1, 0.9, 0.2, [0, 0.25, 0.75], "special"),
    ]
    records = [
        {"visible": v, "flicker": f, "part": [p, 1 - p], "wear": w} for v, f, p, w, _ in rows
    ]
    done = run("batch", *stated, *shop, write_lines(tmp_path / "in.jsonl", records))
    assert [row["queue"] for row in read_lines(done.stdout)] == [row[-1] for row in rows]
    assert "morning pile" in done.stderr


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("visible: a\nflickr over 0.8: b", 'line 2: there is no question "flickr", only visible'),
        ("part is scren: a", 'has no answer "scren", only the screen, battery'),
        ("visible under 0,6: a", 'a number such as 0.8 must come before "0,6"'),
        ("visible under 60: a", "is from 0 to 1"),
        ("(visible or flicker: a", '")" must come at the end'),
        ("part: a", "is a choice, so it needs one of its options"),
        ("else: a\nvisible: b", 'line 2: no row gets beyond "else"'),
        ("visible:", "a queue's name must follow"),
        ("version: 2\nelse: a", "needs a later Eligo"),
        ("just text", 'a rule is "CONDITION: QUEUE"'),
    ],
)
def test_faults_in_rules_show_before_any_model_is_opened(shop, tmp_path, rules, message):
    (tmp_path / "rules.yaml").write_text(rules)
    assert message in refusal(2, "batch", *shop, stdin=b"text\nx\n")


def test_formulas_stay_text():
    cells = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", " \t=1", "-12.5", "+49", "-", "a=b", "x;=1"]
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(
        [["=head", "b"], *([cell, "b"] for cell in cells)]
    )
    with decider() as server:
        out = table(
            "-m", server.url, "--choice", "Which?", "@evil()", "b", stdin=text.getvalue().encode()
        )
        assert {state["=head"] for state in server.states} == {cell.strip() for cell in cells}
    assert [row["'=head"] for row in out] == [*(f"'{c}" for c in cells[:5]), *cells[5:]]
    assert out[0]["q1"] == "'@evil()"


def test_a_bad_row_gets_its_error_and_the_run_goes_on(make):
    rows = ["a,b", "fine,x", "one,two,three", "x," + "0" * 9000, '"open,y,z', "fine,x"]
    out = table(
        "-m", make("tiny-llama"), "--noul", "Is it?", stdin="\n".join(rows).encode(), status=2
    )
    causes = ["", "more cells than the header", "context is 8192", "never closed", ""]
    assert [
        cause in row["error"] and bool(row["q1"]) != bool(cause)
        for row, cause in zip(out, causes, strict=True)
    ] == [True] * 5
    assert out[1]["b"] == "two,three"
    done = run("batch", "-m", make(), "--noul", "Is it?", stdin=b'{"a": 1}\n{"a": \n{"a": 1}\n')
    first, bad, last = read_lines(done.stdout)
    assert (first, bad["line"], done.returncode) == (last, '{"a": ', 2)
    assert "1 of 3 rows could not be answered" in done.stderr


def test_it_never_overwrites_an_input_and_a_full_disk_is_an_error(stated, questions, tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("q1,q2\n1,0\n")
    (tmp_path / "link.csv").symlink_to(source)
    for output in tmp_path / "link.csv", questions[1]:
        assert "would overwrite" in refusal(2, "batch", *stated, *questions, source, "-o", output)
    with source.open("a") as appended:
        done = subprocess.run(
            command("batch", *stated, *TWO, source), stdout=appended, stderr=subprocess.PIPE
        )
    assert (done.returncode, source.read_text()) == (2, "q1,q2\n1,0\n")
    assert "no space left" in refusal(1, "batch", *stated, *TWO, source, "-o", "/dev/full")


def by_number(state, _name, _keys):
    p = int(state) % 97 / 97
    return [1 - p, p]


def test_resuming_after_a_kill_gives_the_same_file(tmp_path):
    source, whole, out, stall = (
        tmp_path / "in.csv",
        tmp_path / "whole.csv",
        tmp_path / "out.csv",
        threading.Event(),
    )
    note, text = tmp_path / "out.csv.resume", "n\n" + "".join(f"{i}\n" for i in range(120))
    source.write_text(text)

    def respond(http, call):
        if stall.is_set() and call.json["state"] == "10":
            threading.Event().wait(1.1)  # so that a note is due
        if stall.is_set() and call.json["state"] == "100":
            return http.hang()
        return http.reply(reply_of(call.json, by_number))

    with Scripted(respond) as server:
        flags = ["batch", "-m", server.url, "--noul", "Is it?", source]
        counts = eligo(*flags, "-o", whole)["counts"]
        stall.set()
        with subprocess.Popen(command(*flags, "-o", out)) as process:
            wait_until(lambda: server.states.count("100") == 2)
            assert "another run is writing it" in refusal(1, *flags, "-o", out, "--resume")
            process.kill()
        stall.clear()
        done = json.loads(note.read_text())["rows"]
        assert 10 < done < 100
        broken = out.read_bytes() + b"101,half a li"
        out.write_bytes(broken)

        resume = [*flags, "-o", out, "--resume"]
        assert "go on with --resume" in refusal(2, *flags, "-o", out)
        assert "questions, rules or flags have changed" in refusal(2, *resume, "--noul", "And?")
        assert "the model or its settings" in refusal(
            2, "batch", "-m", server.url + "#other", *resume[3:]
        )
        source.write_text(text.replace("119", "118"))
        assert "the input has changed" in refusal(2, *resume)
        source.write_text(text)
        out.write_bytes(broken.replace(b"no", b"ok"))
        assert "the output has changed" in refusal(2, *resume)
        out.write_bytes(broken)

        server.calls.clear()
        assert eligo(*resume)["counts"] == counts
        assert len(server.calls) == 120 - done
        assert (out.read_bytes(), note.exists()) == (whole.read_bytes(), False)
        assert "no unfinished run" in refusal(2, *resume)


def test_a_server_that_goes_away_stops_the_run_where_it_can_be_resumed(tmp_path):
    rows, refused = b"n\n" + b"".join(b"%d\n" % i for i in range(30)), {"20"}

    def respond(http, call):
        http.reply(
            *(({}, 401) if call.json["state"] in refused else [reply_of(call.json, by_number)])
        )

    with Scripted(respond) as server:
        flags = ["batch", "-m", server.url, "--noul", "Is it?", "-o", tmp_path / "out.csv"]
        assert "stopped after 20 rows, and --resume goes on" in refusal(1, *flags, stdin=rows)
        refused.clear()
        assert "has changed" in refusal(
            2, *flags, "--resume", stdin=rows.replace(b"\n7\n", b"\n8\n")
        )
        assert eligo(*flags, "--resume", stdin=rows)["rows"] == 30
        assert (tmp_path / "out.csv").read_bytes() == run(*flags[:-2], stdin=rows).stdout


def test_a_pipe_gets_each_answer_as_its_line_comes():
    pipes = {
        "stdin": subprocess.PIPE,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
        "bufsize": 0,
    }
    with (
        decider(uniform) as server,
        subprocess.Popen(command("batch", "-m", server.url, *TWO), **pipes) as process,
    ):
        for number in range(3):
            process.stdin.write(b'{"n": %d}\n' % number)
            assert json.loads(process.stdout.readline())["n"] == number


@pytest.mark.skipif(SANITIZED, reason="sanitizers keep freed memory")
def test_memory_does_not_follow_the_rows(make, tmp_path):
    def peak(rows):
        (tmp_path / "in.csv").write_text("n,text\n" + f"1,{'x' * 200}\n" * rows)
        only = {"q": {"type": "choice", "criteria": {"this": None}}}  # which needs no pass
        (tmp_path / "q.json").write_text(json.dumps(only))
        return eligo(
            "batch",
            "-m",
            make("tiny-llama"),
            "--threads=1",  # with more, chance decides whose scratch pages the load touches
            "-q",
            tmp_path / "q.json",
            tmp_path / "in.csv",
            "-o",
            tmp_path / "out.csv",
        )["peak_memory_bytes"]

    assert peak(30_000) < peak(3_000) + 1_000_000


def test_progress_and_counts_on_a_terminal(stated, tmp_path):
    (tmp_path / "in.csv").write_text("q1,q2\n1,0\n1,1\n")
    shown = on_terminal("batch", *stated, *TWO, tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert " 0 rows" in shown
    assert [line.split()[-3:-1] for line in shown.splitlines()[-5:-1]] == [
        ["no", "0"],
        ["yes", "2"],
        ["no", "1"],
        ["yes", "1"],
    ]
