"""`eligo batch --agree`: a student answers for its teacher, within a promise."""

import json
import random
import subprocess
import threading
import zlib

import pytest
from scipy.stats import binom

from oracle.cases import choice
from support.lessons import QUESTIONS, label_of, messages, read_table, write_questions, write_table
from support.marks import thorough
from support.running import SANITIZED, command, eligo, on_terminal, outside, refusal, run
from support.scripted import Scripted, decider, reply_of
from support.server import wait_until


def names_of(question):
    return ["no", "yes"] if question == "urgent" else list(QUESTIONS[question]["criteria"])


def noisy(noise):
    """A teacher's answer: the label, but on that share of the messages a random one."""

    def answer(text, question):
        draw = random.Random(zlib.crc32(f"{question} {text}".encode()))
        return (
            draw.choice(names_of(question)) if draw.random() < noise else label_of(text, question)
        )

    return answer


def chances_of(answer):
    def chances(text, question, keys):
        rest = 0.1 / (len(keys) - 1)
        return [0.9 if name == answer(text, question) else rest for name in names_of(question)]

    return chances


def agreement(rows, answer, questions):
    return sum(all(r[q] == answer(r["text"], q) for q in questions) for r in rows) / len(rows)


@pytest.fixture
def words(fixed, tmp_path, monkeypatch):
    """words(teacher, rows, questions...) is the command for those, with the output out.csv."""
    monkeypatch.chdir(tmp_path)

    def words(teacher, rows, *ids):
        write_table(tmp_path / "in.csv", [{"text": row["text"]} for row in rows])
        given = ["-q", write_questions(tmp_path / "q.json", *ids), "in.csv", "-o", "out.csv"]
        return ["batch", "-m", teacher.url, "--student", fixed("tiny-bert"), *given]

    return words


def test_the_teacher_answers_the_unsure_rows_and_no_row_twice(words, tmp_path):
    answer = noisy(0.02)
    with decider(chances_of(answer)) as teacher:
        flags = [*words(teacher, messages(1500)), "--agree", "90%", "--keep-student", "s.learned"]
        said = eligo(*flags)["agreement"]
    rows = read_table(tmp_path / "out.csv")
    taught = [row for row in rows if row["answered_by"] == "teacher"]
    assert sorted(teacher.states) == sorted({row["text"] for row in taught})
    assert (said["teacher_rows"], said["student_rows"]) == (len(taught), 1500 - len(taught))
    assert (said["share"], said["confidence"], len(taught) < 600) == (0.9, 0.95, True)
    assert agreement(taught, answer, QUESTIONS) == 1
    assert {row["team_probability"] for row in taught} == {"0.900000"}
    assert agreement(rows, answer, QUESTIONS) >= 0.9
    eligo("batch", "-m", "s.learned", "-q", "q.json", "in.csv", "-o", "again.csv")
    for row, again in zip(rows, read_table(tmp_path / "again.csv"), strict=True):
        assert row["answered_by"] == "teacher" or again.items() <= row.items()
    assert sorted(path.name for path in tmp_path.glob("out*")) == ["out.csv"]
    done = run("eval", "-m", "s.learned", "-q", "q.json", "out.csv")
    assert 'the model reads the column "text"\n' in done.stderr


def in_order(seed):
    return sorted(messages(700, seed), key=lambda row: (row["team"], row["text"]))


def with_duplicates(seed):
    rows = messages(500, seed)
    return rows + random.Random(seed).choices(rows[:12], k=300)


SCENES = {
    "sorted": (in_order, ["team"], 0.27),
    "duplicates": (with_duplicates, ["team"], 0.27),
    "several questions": (lambda seed: messages(700, seed), list(QUESTIONS), 0.1),
    "no student can follow": (lambda seed: messages(700, seed), ["team"], 1),
}


@pytest.mark.parametrize("runs", [2 if SANITIZED else 8, thorough(150)])
@pytest.mark.parametrize("scene", SCENES)
def test_the_promise_is_broken_no_more_often_than_it_says(words, tmp_path, scene, runs):
    """The teachers are so noisy that a student that answered every row would break it."""
    rows_of, ids, noise = SCENES[scene]
    broken = helped = 0
    with decider(chances_of(noisy(noise))) as teacher:
        for seed in range(1, runs + 1):
            flags = ["--agree", "90%", "--agree-confidence", "80%", "--seed", seed]
            said = eligo(*words(teacher, rows_of(seed), *ids), *flags)["agreement"]
            helped += said["student_rows"] > 0
            broken += agreement(read_table(tmp_path / "out.csv"), noisy(noise), ids) < 0.9
    print(f"{scene}: a student helped in {helped} of {runs} runs, and {broken} broke the promise")
    assert broken <= binom.ppf(0.99, runs, 0.2)
    assert (helped == 0) if noise == 1 else (helped > 0)


@pytest.mark.parametrize(
    ("rows", "noise", "reason"),
    [
        (messages(900), 1, "follows it well enough on only about"),
        (messages(200), 0, "would take over half of the 200 rows"),
        (messages(30) * 30, 0, "900 sampled rows hold only 30 different requests"),
    ],
    ids=["random", "short", "repeated"],
)
def test_where_a_student_cannot_help_the_teacher_does_all(words, tmp_path, rows, noise, reason):
    with decider(chances_of(noisy(noise))) as teacher:
        done = run(*words(teacher, rows, "team"), "--agree", "95%", "--keep-student", "s.learned")
    assert "a student cannot help" in done.stderr
    assert reason in done.stderr
    assert "s.learned is not written" in done.stderr
    assert len(teacher.calls) == len({row["text"] for row in rows})
    assert agreement(read_table(tmp_path / "out.csv"), noisy(noise), ["team"]) == 1
    assert json.loads(done.stdout)["agreement"]["student_rows"] == 0


def test_a_rare_answer_that_the_student_loses_is_named(words):
    def answer(text, _question):
        return "yes" if zlib.crc32(text.encode()) % 100 < 6 else "no"

    with decider(chances_of(answer)) as teacher:
        shown = on_terminal(*words(teacher, messages(5000), "urgent"), "--agree", "85%")
    assert 'where the teacher gives "urgent" the answer "yes"' in shown
    assert "With 95% confidence, at least 85% of the rows have the teacher's answers" in shown
    assert "The student spared the teacher" in shown


@pytest.mark.parametrize("moment", [60, 220, 420], ids=["first sample", "certifying", "answering"])
def test_a_run_that_was_killed_asks_little_again(words, tmp_path, moment):
    chances, hold = chances_of(noisy(0.15)), threading.Event()

    def respond(http, call):
        if hold.is_set() and len(teacher.calls) > moment:
            http.hang()
        else:
            http.reply(reply_of(call.json, chances))

    with Scripted(respond) as teacher:
        flags = [*words(teacher, messages(1500), "team"), "--agree", "95%"]
        eligo(*flags)
        whole, calls = (tmp_path / "out.csv").read_bytes(), len(teacher.calls)
        (tmp_path / "out.csv").unlink()
        teacher.calls.clear()
        hold.set()
        with subprocess.Popen(command(*flags), stderr=subprocess.DEVNULL) as child:
            wait_until(lambda: len(teacher.calls) > moment)
            child.kill()
        hold.clear()
        with (tmp_path / "out.csv.taught").open("a") as notes:
            notes.write('\n{"row":"torn')
        assert eligo(*flags, "--resume")["rows"] == 1500
    assert (tmp_path / "out.csv").read_bytes() == whole
    # The answering goes back to its last checkpoint, as in any batch.
    assert len(teacher.calls) <= calls + (16 if moment < 400 else moment - 100)


def test_the_answers_of_a_teacher_that_stopped_are_kept_for_it_alone(words, tmp_path):
    def respond(http, call):
        if len(teacher.calls) > 40:
            http.reply({}, 500)
        else:
            http.reply(reply_of(call.json, chances_of(noisy(0))))

    with Scripted(respond) as teacher:
        said = refusal(1, *words(teacher, messages(900), "team"), "--agree", "95%")
    assert "stopped while teaching, and --resume goes on from there" in said
    assert len((tmp_path / "out.csv.taught").read_text().splitlines()) == 41
    with decider() as other:
        said = refusal(2, *words(other, messages(900), "team"), "--agree", "95%")
    assert "out.csv.taught holds the answers of another teacher" in said


def test_rows_that_the_student_cannot_read_go_to_the_teacher(words, tmp_path):
    rows, refused, answered = messages(900), "\u0e01\u0e03", "\u0e01\u0e02"
    rows[5]["text"], rows[6]["text"] = refused, answered

    def respond(http, call):
        if call.json["state"] == refused:
            http.reply({"detail": "no"}, 422)
        else:
            answer = (lambda *_: "support") if call.json["state"] == answered else noisy(0)
            http.reply(reply_of(call.json, chances_of(answer)))

    with Scripted(respond) as teacher:
        assert run(*words(teacher, rows, "team"), "--agree", "90%").returncode == 2
    out = read_table(tmp_path / "out.csv")
    assert [(r["team"], r["answered_by"]) for r in out[5:7]] == [("", ""), ("support", "teacher")]
    assert [i for i, row in enumerate(out) if row["error"]] == [5]


def test_a_folder_with_its_output_inside(fixed, tmp_path):
    for number, row in enumerate(messages(500)):
        (tmp_path / f"{number}.txt").write_text(row["text"])
    questions = write_questions(tmp_path.with_name("team.json"), "team")
    with decider(chances_of(noisy(0))) as teacher:
        flags = ["-m", teacher.url, "--student", fixed("tiny-bert"), "-q", questions, tmp_path]
        said = eligo("batch", *flags, "-o", tmp_path / "out.xlsx", "--agree", "90%")
    assert (said["rows"], said["skipped_files"], said["agreement"]["student_rows"] > 200) == (
        500,
        0,
        True,
    )


def test_flags_that_do_not_go_with_it(words):
    with decider() as teacher:
        flags = words(teacher, messages(3), "team")
        for more in ["100%"], ["0"], ["20%"], ["95%", "--agree-confidence", "1"]:
            assert "under 100%" in refusal(2, *flags, "--agree", *more)
        assert "--lazy does not go with --agree" in refusal(2, *flags, "--agree", "95%", "--lazy")
        piped = [word if word != "in.csv" else "-" for word in flags]
        assert "save it to a file first" in refusal(2, *piped, "--agree", "95%", stdin=b"text\na\n")
        assert "--student is ignored, since there is no --agree" in run(*flags).stderr
        assert "go by the student's own" in run(*flags, "--agree", "95%", "--act", 0.9).stderr


@pytest.mark.thorough
def test_memory_does_not_grow_with_the_table(words):
    peaks = []
    with decider(chances_of(noisy(0.01))) as teacher:
        for count in 250_000, 1_000_000:
            said = eligo(*words(teacher, messages(count), "team"), "--agree", "95%")
            print(said["rows"], said["agreement"], said["peak_memory_bytes"], said["seconds"])
            peaks.append(said["peak_memory_bytes"])
    assert peaks[1] < 1.25 * peaks[0]


@pytest.mark.real_weights
@pytest.mark.thorough
def test_a_student_spares_three_quarters_of_banking77(minilm, tmp_path):
    folder = outside("ELIGO_BANKING77")
    rows = read_table(folder / "train.csv") + read_table(folder / "test.csv")
    labels = {row["text"].strip(): row["category"] for row in rows}
    question = {"category": choice(sorted(set(labels.values())))}
    table = write_table(tmp_path / "in.csv", [{"text": row["text"]} for row in rows])
    flags = ["-q", write_questions(tmp_path / "q.json", questions=question), table]
    with decider(lambda text, _, keys: [float(key == labels[text]) for key in keys]) as teacher:
        flags += ["-m", teacher.url, "--student", minilm, "-o", tmp_path / "out.csv"]
        eligo("batch", *flags, "--agree", "95%")
    out = read_table(tmp_path / "out.csv")
    agreed = sum(row["category"] == labels[row["text"].strip()] for row in out) / len(out)
    print(f"the teacher saw {len(teacher.calls) / len(out):.1%}, and {agreed:.1%} agree")
    assert (len(out), len(teacher.calls) <= 0.25 * 13083, agreed >= 0.95) == (13083, True, True)
