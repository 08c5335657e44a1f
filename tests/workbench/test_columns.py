"""Which columns and flags count, and a word about each that does not."""

import csv
import json
import shutil

import pytest

from support.limits import capped
from support.media import SAMPLES
from support.results import answer, case, read_lines, write_lines, write_results
from support.running import SANITIZED, eligo, on_terminal, refusal, run
from support.scripted import decider
from support.server import SMALL, Server

QUESTIONS = {
    "urgent": {"type": "noul", "instructions": "Urgent?"},
    "change": {"type": "score", "instructions": "Change?", "criteria": ["-1 day", "+1 day"]},
}
NOUL = ["--noul", "Is it?"]


@pytest.fixture
def server():
    with decider() as running:
        yield running


@pytest.fixture
def asking(server, tmp_path):
    (tmp_path / "q.json").write_text(json.dumps(QUESTIONS))
    return ["-m", server.url, "-q", tmp_path / "q.json"]


def correct(path, change):
    """Rewrites each row of a CSV file, as a spreadsheet would."""
    with path.open(newline="") as file:
        rows = [change(row) for row in csv.DictReader(file)]
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def sorted_states(server):
    states = sorted(map(json.dumps, server.states))
    server.calls.clear()
    return states


# ---- The output of batch, corrected


@pytest.mark.parametrize(
    "change",
    [
        lambda row: row,
        lambda row: row | {"notes": "the model got this wrong"},
        lambda row: {k: v for k, v in row.items() if k not in ("error", "queue")},
        lambda row: {"urgent": row["urgent"]} | row,
        lambda row: {key.replace("_", " ").title(): value for key, value in row.items()},
        lambda row: {k: row[k] for k in [*list(row)[:1:-1], "action", "text"]},
    ],
)
def test_eval_reads_what_batch_read(server, asking, tmp_path, change):
    (tmp_path / "in.csv").write_text("action,text\nrefund,@shop it is late\ncall,- lost\n")
    (tmp_path / "rules.yaml").write_text("urgent: today\nelse: later")
    out = tmp_path / "out.csv"
    extras = ["--probabilities", "--act", 0.9, "--rules", tmp_path / "rules.yaml"]
    eligo("batch", *asking, *extras, tmp_path / "in.csv", "-o", out)
    asked = sorted_states(server)
    correct(out, lambda row: change(row | {"urgent": "yes" if row["action"] == "call" else "no"}))
    done = run("eval", *asking, out)
    assert sorted_states(server) == asked, done.stderr
    assert [json.loads(done.stdout)["answers"][k] for k in ("right", "count")] == [3, 4]
    assert 'the model reads the columns "action", "text"' in done.stderr.lower()
    assert "an answer that nobody corrected counts as right" in done.stderr


def test_the_answers_to_questions_that_are_not_asked_now_stay_out(server, asking, tmp_path):
    source = write_lines(tmp_path / "in.jsonl", [{"text": "late"}, {"text": ""}])
    assert run("batch", *asking, source, "-o", tmp_path / "out.jsonl").returncode == 2
    server.calls.clear()
    (tmp_path / "q.json").write_text(json.dumps({"urgent": QUESTIONS["urgent"]}))
    done = run("eval", *asking, tmp_path / "out.jsonl")
    assert (server.states, "1 rows are left out" in done.stderr) == (["late"], True)
    assert (
        "holds the answers of an earlier run"
        in run("batch", *asking, tmp_path / "out.jsonl").stderr
    )


def test_a_users_own_probability_is_part_of_the_state(server, tmp_path):
    (tmp_path / "in.csv").write_text("churn,churn_probability,q1\nhigh,0.9,yes\n")
    eligo("eval", "-m", server.url, *NOUL, tmp_path / "in.csv")
    assert server.states == [{"churn": "high", "churn_probability": "0.9"}]


def test_eval_sees_the_files_of_a_folders_output(server, asking, tmp_path):
    folder, out = tmp_path / "photos", tmp_path / "out.csv"
    (folder / "may").mkdir(parents=True)
    shutil.copy(SAMPLES / "small.png", folder / "may" / "a.png")
    (folder / "-b.txt").write_text("late")

    def sent(*words):
        server.calls.clear()
        eligo(*words)
        return sorted(call.body for call in server.calls)

    asked = sent("batch", *asking, folder, "-o", out)
    assert sum(b"data:image/png" in body for body in asked) == 1
    correct(out, lambda row: row | {"urgent": "yes"})
    assert sent("eval", *asking, out) == asked
    assert sent("eval", *asking, shutil.copy(out, folder / "inside.csv")) == asked
    copy = shutil.copy(out, tmp_path / "saved as.csv")
    assert "give --folder" in refusal(2, "eval", *asking, copy)
    assert sent("eval", *asking, copy, "--folder", folder) == asked


# ---- Notices


@pytest.mark.parametrize(
    ("name", "text"), [("in.csv", "text,q1\nx,yes\n"), ("in.jsonl", '{"text": "x", "Q1": "yes"}')]
)
def test_a_label_in_the_state_gets_a_notice(server, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    flags = ["-m", server.url, *NOUL, tmp_path / name]
    assert "has a question's name, and the model will read it" in run("batch", *flags).stderr
    assert "holds labels" in run("eval", *flags, "--columns", "text,q1").stderr


def test_a_misspelt_label_column_and_a_column_of_photos(asking, tmp_path):
    (tmp_path / "in.csv").write_text("photo,Urgnet,change\nIMG_1.JPG,yes,0\n")
    said = run("eval", *asking, tmp_path / "in.csv").stderr
    assert '"urgent" has no column of labels, so it is not scored; if "Urgnet" is' in said
    assert 'reads "photo" as text' in said


def test_a_log_is_asked_again_with_new_questions(server, tmp_path):
    log, labels = tmp_path / "log.jsonl", tmp_path / "labels.csv"
    with Server("-m", server.url, "--log-decisions", log) as serving:
        serving.ask(SMALL, headers={"X-Request-Id": "one"})
    labels.write_text("id,q,q1\none,yes,no\n")
    flags = ["eval", log, "--labels", labels, "--noul", "Reworded?"]
    assert eligo(*flags, "-m", server.url)["accuracy"] == 1
    assert server.calls[-1].json["questions"]["q1"]["instructions"] == "Reworded?"
    done = run(*flags)
    assert (json.loads(done.stdout)["accuracy"], "--noul is ignored" in done.stderr) == (0, True)


@pytest.mark.parametrize(
    ("words", "flag"),
    [
        ("eval r.jsonl --calibration c.json", "--calibration"),
        ("eval r.jsonl --precision f32", "--precision"),
        ("eval r.jsonl --noul x", "--noul"),
        ("eval -m URL cases.jsonl --columns x", "--columns"),
        ("eval -m URL cases.jsonl --delimiter ;", "--delimiter"),
        ("eval -m URL cases.jsonl --concurrency 8", "--concurrency"),
        ("eval -m URL cases.jsonl -o - --html page.html", "--html"),
        ("compare r.jsonl --calibration c.json", "--calibration"),
        ("compare r.jsonl --save kept", "--save"),
        ("compare -m URL --cases cases.jsonl --columns x", "--columns"),
        ("calibrate r.jsonl --confidence 0.9", "--confidence"),
        ("batch -m URL cases.jsonl --probabilities", "--probabilities"),
        ("batch -m URL cases.jsonl --image-column x", "--image-column"),
        ("batch -m URL cases.jsonl --noul x --confidence entropy", "--confidence"),
    ],
)
def test_a_flag_without_effect_gets_a_word(server, tmp_path, words, flag):
    write_results(tmp_path / "r.jsonl", [case(i, answer([0.9, 0.1], i % 2)) for i in range(30)])
    write_lines(tmp_path / "cases.jsonl", [SMALL | {"expected": "yes"}])
    done = run(*words.replace("URL", server.url).split(), cwd=tmp_path)
    said = [line for line in done.stderr.splitlines() if flag in line and " ignored" in line]
    assert (done.returncode, len(said)) == (0, 1), done.stderr


# ---- Guards


@pytest.mark.parametrize("command", ["batch", "eval"])
@pytest.mark.parametrize("path", ["../far.png", "link.png", "near.png"])
def test_a_photo_from_outside_goes_to_a_server_with_a_notice(server, tmp_path, command, path):
    (tmp_path / "job").mkdir()
    far = shutil.copy(SAMPLES / "small.png", tmp_path / "far.png")
    shutil.copy(far, tmp_path / "job" / "near.png")
    (tmp_path / "job" / "link.png").symlink_to(far)
    (tmp_path / "job" / "in.csv").write_text(f"photo,q1\n{path},yes\n{path},yes\n")
    flags = ["-m", server.url, *NOUL, "--image-column", "photo", "in.csv"]
    said = run(command, *flags, cwd=tmp_path / "job").stderr
    assert said.count("far.png is outside the input's folder") == (path != "near.png")


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_escape_codes_never_reach_a_terminal(server, tmp_path, flags):
    (tmp_path / "in.csv").write_text('te\033xt\n"a\033[2Jb\u009b1m\rc\x7f"\n', newline="")
    words = ["batch", "-m", server.url, *NOUL, tmp_path / "in.csv", *flags]
    assert not set(on_terminal(*words).replace("\r\033[K", "")) & set("\033\u009b\r\x7f")
    assert "\u009b1m" in run(*words).stdout.decode()


def test_numbers_with_exponents_are_no_formulas(server):
    numbers, formulas = ["-1.5e-3", "+2E10", "-1,5E+3"], ["-E3", "-1e", "-1e3+A1", "-1e-"]
    rows = "".join(f'"{cell}";x\n' for cell in ["a", *numbers, *formulas])
    done = run("batch", "-m", server.url, *NOUL, stdin=rows.encode())
    cells = [row[0] for row in csv.reader(done.stdout.decode().splitlines()[1:], delimiter=";")]
    assert cells == [*numbers, *(f"'{cell}" for cell in formulas)]


# ---- Growth. Each of these takes minutes if it is quadratic.

linear = pytest.mark.skipif(SANITIZED, reason="sanitizers add memory and time of their own")


@linear
@pytest.mark.parametrize("command", ["batch", "eval"])
def test_a_table_with_many_columns(server, tmp_path, command):
    header, row = ",".join(f"c{i}" for i in range(16_000)), "," * 16_000
    (tmp_path / "in.csv").write_text(f"{header},q1\n" + "".join(f"{i}{row}no\n" for i in range(20)))
    flags = ["-m", server.url, "-t", 1, *NOUL, tmp_path / "in.csv", "-o", tmp_path / "out.jsonl"]
    assert eligo(command, *flags, **capped(1000, 20))["failed"] == 0


@linear
@pytest.mark.parametrize("command", ["batch", "eval"])
def test_many_questions(make, tmp_path, command):
    only = {"type": "choice", "criteria": {"this": None}}  # which needs no pass
    questions = {f"q{i}": only | {"instructions": f"{i}?"} for i in range(10_000)}
    (tmp_path / "q.json").write_text(json.dumps(questions))
    labels = dict.fromkeys(questions, "this")
    write_lines(tmp_path / "in.jsonl", [{"text": i} | labels for i in range(20)])
    flags = ["-m", make("tiny-llama"), "-t", 1, "-q", "q.json", "--columns", "text", "in.jsonl"]
    report = eligo(command, *flags, "-o", "out.jsonl", cwd=tmp_path, **capped(1000, 20))
    assert (report["failed"], len(read_lines((tmp_path / "out.jsonl").read_text())) >= 20) == (0, 1)


@linear
def test_many_groups(tmp_path):
    cases = [case(i, answer([0.9, 0.1], i % 2), group=f"g{i // 2}") for i in range(100_000)]
    report = eligo("eval", write_results(tmp_path / "r.jsonl", cases), **capped(1000, 20))
    assert len(report["groups"]) == 50_000
