"""eligo review: what a project holds, and that none of it is lost."""

import json
import resource
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import openpyxl
import pytest

from support.lessons import label_of, messages, read_table, write_questions, write_table
from support.media import encoded, pattern
from support.review import Review
from support.running import eligo, refusal, run
from support.scripted import decider
from support.server import Server

COUNT = 400
RULES = "- team is billing: accounts\n- else: desk\n"


def truth(text):
    return {"team": label_of(text, "team")}


def guess(state, _name, keys):
    """It is wrong about every urgent message, and less sure of those."""
    text = state if isinstance(state, str) else state["text"]
    is_wrong = "late" in text
    top = (0.4 if is_wrong else 0.7) + int(text.split()[-1]) / 2000
    winner = (keys.index(label_of(text, "team")) + is_wrong) % 3
    return [top if k == winner else (1 - top) / 2 for k in range(3)]


@pytest.fixture
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_questions(tmp_path / "q.json", "team")
    rows = [{"text": f"{row['text']} {i}"} for i, row in enumerate(messages(COUNT))]
    write_table(tmp_path / "in.csv", rows)
    return rows


@pytest.fixture
def flags(rows):
    with decider(guess) as server:
        yield "-m", server.url, "-q", "q.json"


@pytest.fixture
def review(flags):
    with Review("in.csv", *flags) as running:
        running.answered(COUNT)
        yield running


def stored_labels():
    with closing(sqlite3.connect("in.review")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return {
            row: json.loads(a) for row, a in database.execute("SELECT row, answers FROM labels")
        }


def test_the_queue_is_least_sure_first_and_can_be_narrowed(review, rows):
    keys = ["billing", "shipping", "support"]
    chances = {row["text"]: guess(row["text"], "", keys) for row in rows}
    ordered = sorted(chances, key=lambda text: max(chances[text]))

    def texts(**filters):
        return [row["text"] for row in review.queue(**filters)]

    assert texts() == ordered[:30]
    assert texts(search="PARCEL") == [text for text in ordered if "parcel" in text][:30]
    assert texts(question=0, option=2) == [t for t in ordered if chances[t][2] > 0.39][:30]
    assert texts(search="' OR 1 --") == texts(search="%") == []


def test_the_figures_are_of_the_random_rows_alone(review):
    sample = review.label_many("random", 60, truth)
    picked = review.label_many("unsure", 40, truth)
    assert all("late" in row["text"] for row in picked)
    # A picked row that is next in the draw joins the sample.
    with closing(sqlite3.connect("in.review")) as database:
        drawn = database.execute("SELECT id, search FROM rows ORDER BY draw").fetchall()
    labelled = {row["id"] for row in sample + picked}
    size = next(i for i, (number, _) in enumerate(drawn) if number not in labelled)
    quality = review.api("GET", "quality")
    right = sum("late" not in text for _, text in drawn[:size])
    assert 60 <= size < 70
    assert (quality["report"]["cases"]["count"], quality["report"]["cases"]["right"]) == (
        size,
        right,
    )
    assert quality["more_for_interval"] > 200
    assert eligo("eval", "in.review", "--json")["cases"]["right"] == right


def test_the_table_is_that_of_batch_with_the_corrections(review, flags, tmp_path):
    [row] = review.label_many("unsure", 1, truth)
    assert run("batch", "in.csv", *flags, "-o", "batch.csv").returncode == 0
    expected = read_table(tmp_path / "batch.csv")
    table = read_table(review.download("sorted.csv", tmp_path))
    assert (
        table[row["id"] - 1]["team"]
        == truth(row["text"])["team"]
        != expected[row["id"] - 1]["team"]
    )
    sheet = openpyxl.load_workbook(review.download("sorted.xlsx", tmp_path)).active
    assert [cells[1] for cells in sheet.values][1:] == [line["team"] for line in table]
    del table[row["id"] - 1], expected[row["id"] - 1]
    assert [{key: line[key] for key in expected[0]} for line in table] == expected
    [case] = read_table(review.download("labels.csv", tmp_path))
    assert (case["text"], case["team"]) == (row["text"], truth(row["text"])["team"])


def test_learning_is_tried_kept_certified_and_taken_away(rows, fixed, tmp_path):
    base = fixed("tiny-bert")
    with Review("in.csv", "-m", base, "-q", "q.json") as review:
        review.answered(COUNT)
        review.label_many("random", 200, truth)
        review.label_many("unsure", 120, truth)
        review.api("POST", "learn", {"base": str(base)})
        changes = review.changes()
        assert changes["right_after"] > 0.8 * changes["sample"] > changes["right_before"]
        assert review.api("GET", "status")["current"] == 1
        review.api("PUT", "current", {"version": 2})
        review.answered(COUNT)
        review.api("POST", "certify", {"max_error": 0.15})
        assert review.answered(COUNT)["current"] == 3
        for name in "heads.learned", "calibration.json", "questions.json", "sorted.csv":
            review.download(name, tmp_path)
    taken = "-m", "heads.learned", "--calibration", "calibration.json", "-q", "questions.json"
    done = run("batch", "in.csv", *taken, "-o", "batch.csv")
    assert done.returncode == 0, done.stderr
    pairs = zip(
        read_table(tmp_path / "sorted.csv"), read_table(tmp_path / "batch.csv"), strict=True
    )
    unlabelled = [pair for i, pair in enumerate(pairs, 1) if i not in stored_labels()]
    assert len(unlabelled) == 80
    assert all({key: ours[key] for key in theirs} == theirs for ours, theirs in unlabelled)
    for words in ("learn", "-m", base), ("calibrate", "--max-error", "0.15"):
        done = run(*words, "in.review", "-o", f"{words[0]}.learned")
        assert done.returncode == 0, done.stderr


def test_opening_it_again_takes_in_only_new_rows(rows, tmp_path):
    with decider(guess) as server:
        flags = "in.csv", "-m", server.url, "-q", "q.json"
        with Review(*flags) as review:
            review.answered(COUNT)
            [row] = review.label_many("unsure", 1, truth)
        new = [{"text": "parcel 7"}, rows[0]]
        write_table(tmp_path / "in.csv", new + rows[::-1])
        server.calls.clear()
        with Review(*flags) as review:
            assert len(review.answered(COUNT + 2)["versions"]) == 1
            assert [(r["text"], r["label"]) for r in review.queue("labelled")] == [
                (row["text"], truth(row["text"]))
            ]
        assert len(server.calls) <= 2


def test_confirmed_labels_survive_a_kill(flags):
    review, confirmed = Review("in.csv", *flags), {}
    for _ in range(3):
        for row in review.queue("random"):
            review.label(row, truth(row["text"]))
            confirmed[row["id"]] = truth(row["text"])
        review.process.kill()
        review.process.wait()
        review.reader.join()
        review.process.stderr.close()
        review = Review("in.review")
    with review:
        review.answered(COUNT)
    assert stored_labels() == confirmed
    assert len(confirmed) == 90


def test_a_label_that_a_full_disk_cannot_take_is_not_confirmed(flags, tmp_path):
    with Review("in.csv", *flags) as review:
        review.answered(COUNT)
    limit = (tmp_path / "in.review").stat().st_size

    def fill_the_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    confirmed = {}
    with Review("in.review", preexec_fn=fill_the_disk) as review:
        for row in range(1, COUNT + 1):
            reply = review.request("PUT", f"rows/{row}/label", {"answers": {"team": "billing"}})
            if reply.status != 200:
                break
            confirmed[row] = {"team": "billing"}
        assert reply.status == 503
        assert "disk is full" in reply.message
        assert review.api("GET", "status")["labelled"] == len(confirmed) > 0
    assert stored_labels() == confirmed


def test_of_two_tabs_neither_overwrites_the_other(review):
    def label_all(team):
        body = {"answers": {"team": team}, "revision": 0}
        return [review.request("PUT", f"rows/{row}/label", body).status for row in range(1, 41)]

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(label_all, ["billing", "support"])
    assert all({*pair} == {200, 409} for pair in zip(first, second, strict=True))
    assert stored_labels() == {
        row: {"team": "billing" if status == 200 else "support"}
        for row, status in enumerate(first, 1)
    }


def test_a_later_project_or_another_file_is_refused_and_left_alone(flags, tmp_path):
    with Review("in.csv", *flags):
        pass
    with closing(sqlite3.connect("in.review")) as database:
        database.execute("PRAGMA user_version = 2")
    before = (tmp_path / "in.review").read_bytes()
    for words in ("review", "--no-open"), ("eval",), ("calibrate", "-o", "c.json"):
        assert "a later one needs a later Eligo" in run(*words, "in.review").stderr
    assert (tmp_path / "in.review").read_bytes() == before
    assert "is no project" in refusal(2, "review", "in.csv", "--project", "q.json")


def test_a_shadow_week(rows, tmp_path):
    questions = json.loads((tmp_path / "q.json").read_text())
    (tmp_path / "rules.yaml").write_text(RULES)
    with (
        decider(guess) as model,
        Server("-m", model.url, "--log-decisions", "week.jsonl") as server,
    ):
        for row in rows[:20]:
            server.ask({"state": row["text"], "questions": questions})
        with Review("week.jsonl", "--rules", "rules.yaml") as review:
            review.answered(20)
            for row in rows[20:40]:
                server.ask({"state": row["text"], "questions": questions})
            review.answered(40)
            assert len(model.calls) == 40
            review.label_many("random", 10, truth)
            for row in review.queue("random"):
                review.label(row, {}, queue="accounts" if "charge" in row["text"] else "desk")
            report = review.api("GET", "quality")["report"]
            assert (report["cases"]["count"], report["queues"]["count"]) == (10, 20)

            def right(state, _name, keys):
                return [0.8 if key == truth(state)["team"] else 0.1 for key in keys]

            questions["team"]["instructions"] = "Who takes it?"
            with decider(right) as better:
                review.new_version(model=better.url, source=json.dumps(questions))
                changes = review.changes()
            assert changes["right_after"] == changes["sample"] == 20
            assert changes["fixed"] > changes["broken"] == 0
            assert all(call.json["questions"] == questions for call in better.calls)


def test_it_has_the_servers_guards(review):
    label = "PUT", "rows/1/label", {"answers": {"team": "billing"}}
    for headers in {"Origin": "http://other.example"}, {"Host": "other.example"}:
        assert review.request(*label, headers).status == 403
        assert review.request("GET", "status", None, headers).status == 403
    assert review.api("GET", "status")["labelled"] == 0
    assert "listening on http://127.0.0.1:" in review.messages


def test_beyond_loopback_it_makes_a_key(flags):
    with Review("in.csv", *flags, "--host", "0.0.0.0") as review:
        key = review.said(r"#key=(\w{32}) ")[1]
        assert review.request("GET", "status").status == 401
        assert (
            review.request("GET", "status", None, {"Authorization": f"Bearer {key}"}).status == 200
        )


def test_it_neither_serves_nor_writes_a_file_outside_its_own(review, tmp_path):
    for name in "..%2Fx", "%2E%2E/%2E%2E/x", "%2Ftmp%2Fx", "a%5Cb", "a/../../x":
        assert review.request("PUT", f"uploads/{name}", b"text").status >= 400
    assert not list(tmp_path.rglob("x"))
    assert review.request("POST", "input", {"name": "../../in.csv"}).status >= 400
    for path in (
        "/in.csv",
        "/../in.csv",
        "/api/files/in.csv",
        "/api/files/..%2Fin.csv",
        "/api/rows/1/media/0",
    ):
        assert review.get(path).status >= 400


def test_a_table_cannot_show_a_photo_from_outside_its_folder(flags, tmp_path):
    inside = tmp_path / "input"
    inside.mkdir()
    for folder in tmp_path, inside:
        (folder / "a.png").write_bytes(encoded(pattern(32, 32)))
    (inside / "link.png").symlink_to(tmp_path / "a.png")
    names = "a.png", "../a.png", str(tmp_path / "a.png"), "link.png"
    table = write_table(inside / "t.csv", [{"text": "code 1", "photo": name} for name in names])
    with Review(table, *flags) as review:
        replies = [review.request("GET", f"rows/{row}/media/0") for row in range(1, 5)]
    assert [reply.status for reply in replies] == [200, 403, 403, 403]
    assert replies[0].headers["Content-Type"] == "image/webp"


def test_a_cell_that_a_rule_cannot_read_fails_its_row(flags, tmp_path):
    (tmp_path / "rules.yaml").write_text("- column amount over 100: manager\n- else: desk\n")
    rows = [{"text": "code 1", "amount": amount} for amount in ("1250.50", "1,250.50")]
    write_table(tmp_path / "in.csv", rows)
    with Review("in.csv", *flags, "--rules", "rules.yaml") as review:
        assert review.answered(2)["failed"] == 1
        review.label(*review.queue("failed"), {"team": "billing"})
        read, unread = read_table(review.download("sorted.csv", tmp_path))
    assert (read["queue"], unread["queue"]) == ("manager", "")
    assert 'holds "1,250.50"' in unread["error"]


def test_with_every_row_labelled_half_are_left_to_learn_from(rows, flags, tmp_path):
    write_table(tmp_path / "in.csv", rows[:50])
    with Review("in.csv", *flags) as review:
        review.answered(50)
        review.label_many("random", 50, truth)
        assert review.api("GET", "status")["drawn"] == 25
        assert review.api("GET", "quality")["report"]["cases"]["count"] == 25
