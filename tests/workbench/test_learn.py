"""`eligo learn`, and what it writes as a decider."""

import json
import random
import shutil
import struct
from collections import Counter

import numpy as np
import pytest
from PIL import Image, ImageDraw
from safetensors import safe_open
from safetensors.numpy import load_file
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from oracle.cases import choice
from support.lessons import QUESTIONS, messages, read_table, write_questions, write_table
from support.results import write_lines
from support.running import chances, eligo, on_terminal, outside, probe, refusal, run
from support.scripted import decider
from support.server import Server


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_questions(tmp_path / "q.json")


@pytest.fixture(scope="module")
def bert(fixed):
    return fixed("tiny-bert")


@pytest.fixture(scope="module")
def heads(bert, tmp_path_factory):
    """The file, and what `learn` said of it."""
    folder = tmp_path_factory.mktemp("heads")
    cases, path = write_table(folder / "cases.csv", messages(150)), folder / "triage.learned"
    return path, eligo(
        "learn", "-m", bert, "-q", write_questions(folder / "q.json"), cases, "-o", path
    )


@pytest.fixture
def learn(bert, tmp_path):
    def learn(rows, *flags, base=bert, status=0):
        cases = write_table(tmp_path / "cases.csv", rows)
        done = run("learn", "-m", base, "-q", "q.json", cases, "-o", "x.learned", *flags)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)["questions"] if status == 0 else None, done.stderr

    return learn


def asked(model, state, questions, *flags):
    request = json.dumps({"state": state, "questions": questions}).encode()
    return eligo("ask", "-m", model, "-", *flags, stdin=request)


def features_of(model, texts, questions=QUESTIONS):
    return np.array(probe("features", [{"state": t, "questions": questions} for t in texts], model))


# ---- What is learned ----


def test_all_three_types_are_learned_and_hold_on_new_cases(heads, tmp_path):
    path, said = heads
    labels = Counter(row["team"] for row in messages(150))
    assert said["questions"]["team"]["commonest"] == max(labels.values()) / 150
    assert [said["questions"][q]["before"] is None for q in QUESTIONS] == [False, True, True]
    assert min(score["after"] for score in said["questions"].values()) > 0.95
    assert said["questions"]["mood"]["level_error_after"] < 0.1
    report = eligo(
        "eval", "-m", path, "-q", "q.json", write_table(tmp_path / "t.csv", messages(100, 1))
    )
    assert report["accuracy"] > 0.95
    assert report["warnings"] == []


def test_before_is_what_eval_gives_the_base(heads, bert, tmp_path):
    flags = ["-q", write_questions(tmp_path / "team.json", "team"), "--columns", "text"]
    report = eligo("eval", "-m", bert, *flags, heads[0].with_name("cases.csv"))
    assert heads[1]["questions"]["team"]["before"] == report["accuracy"]


def test_probabilities_equal_those_of_scikit_learn(learn, bert, tmp_path):
    rng, rows = random.Random(1), messages(200)
    rows = [
        r | {"team": rng.choice(["billing", "support"])} if rng.random() < 0.3 else r for r in rows
    ]
    write_questions(tmp_path / "q.json", "team")
    fit = learn(rows, "--columns", "text")[0]["team"]
    names, new = list(QUESTIONS["team"]["criteria"]), [row["text"] for row in messages(12, 2)]
    x = features_of(bert, [row["text"] for row in rows] + names + new)
    x -= x[:200].mean(axis=0)
    x = np.c_[x / np.sqrt(np.square(x[:200]).sum(axis=1).mean()), np.ones(len(x))]
    peer = LogisticRegression(C=1 / fit["penalty"], fit_intercept=False, tol=1e-8, max_iter=1000)
    peer.fit(x[:203], [row["team"] for row in rows] + names)
    wanted = softmax(peer.decision_function(x[203:]) / fit["temperature"], axis=1)
    found = [chances(asked("x.learned", text, {"team": QUESTIONS["team"]}))[0] for text in new]
    assert 0.5 < wanted.max(axis=1).mean() < 0.95
    assert np.abs(found - wanted).max() < 0.01


@pytest.mark.parametrize("kind", ["encoder", "chat", "d3", "clef"])
def test_the_file_holds_the_formula_of_the_manual(learn, bert, make, release, kind):
    base = {"encoder": lambda: bert, "chat": lambda: make("tiny-llama"), "d3": make}.get(
        kind, lambda: release(kind)
    )()
    learn(messages(30), base=base)
    tensors, text = load_file("x.learned"), "charge late order"
    with safe_open("x.learned", "np") as file:
        assert (file.metadata()["format"], file.metadata()["version"]) == ("eligo-learned", "1")
        assert json.loads(file.metadata()["questions"]) == QUESTIONS
    rows = features_of(base, [text]).reshape(1 if kind == "encoder" else 4, -1)
    starts = None if kind == "encoder" else chances(asked(base, text, QUESTIONS))
    for i, found in enumerate(chances(asked("x.learned", text, QUESTIONS))):
        x = rows[0] if kind == "encoder" else np.r_[rows[0], rows[1 + i]]
        logits = x @ tensors[f"heads.{i}.weights"] + tensors[f"heads.{i}.bias"]
        if starts:
            logits += tensors[f"heads.{i}.reliance"] * np.log(np.maximum(starts[i], 1e-9))
        assert found == pytest.approx(softmax(logits), abs=1e-5)


def test_the_same_seed_gives_the_same_file_at_any_thread_count(learn, tmp_path):
    files = []
    for flags in ["--threads", 1], ["--threads", 2], ["--threads", 5], ["--seed", 2]:
        learn(messages(300), *flags)
        files.append((tmp_path / "x.learned").read_bytes())
    assert files[0] == files[1] == files[2] != files[3]


def test_random_labels_show_no_gain_though_each_comes_five_times(learn, tmp_path):
    """Were copies or a cluster split between folds, the head would know their labels."""
    rng = random.Random(0)
    write_questions(tmp_path / "q.json", "urgent")
    rows = [{"text": m["text"], "urgent": rng.choice(["yes", "no"])} for m in messages(60)]
    similar = [
        row | {"text": row["text"] + " " + "." * copy, "cluster": i}
        for i, row in enumerate(rows)
        for copy in range(5)
    ]
    for cases in rows * 5, similar:
        scores, said = learn(cases)
        assert (scores["urgent"]["labels"], scores["urgent"]["independent_labels"]) == (300, 60)
        assert scores["urgent"]["after"] < 0.7
        assert "gain: the head gets" in said


def test_too_few_labels_are_named(learn):
    rows = messages(40)
    assert "too few labels to learn from: 9 " in learn(rows[:9], status=2)[1]
    scores, said = learn([r | {"urgent": "yes" if r["urgent"] == "yes" else ""} for r in rows])
    assert list(scores) == ["team", "mood"]
    assert 'every label of "urgent" is "yes"' in said
    rare = [r for r in rows if r["team"] != "support"] + [
        r for r in rows if r["team"] == "support"
    ][:2]
    assert '"team" has too few labels for "support"' in learn(rare)[1]


def test_an_option_without_labels_can_still_be_chosen(learn, make, tmp_path):
    team = {"team": choice(["billing", "shipping"])}
    team["team"]["criteria"]["support"] = "code code the state"
    write_questions(tmp_path / "q.json", questions=team)
    rows = [row for row in messages(60) if row["team"] != "support"]
    assert 'no labels for "support"' in learn(rows, "--columns", "text")[1]
    assert (
        asked("x.learned", "the code code state it", team)["answers"]["team"]["choice"] == "support"
    )
    learn(rows, "--columns", "text", base=make())
    [ours], [its] = (chances(asked(model, "code", team)) for model in ("x.learned", make()))
    assert (ours[2], sum(ours)) == (its[2], pytest.approx(1))


def test_cases_with_their_own_questions_and_option_orders(bert, tmp_path):
    def case(number, row):
        names = sorted(QUESTIONS["team"]["criteria"], reverse=number % 2)
        return {"state": row["text"], "questions": {"team": choice(names)}, "expected": row["team"]}

    cases = write_lines(tmp_path / "c.jsonl", [case(i, row) for i, row in enumerate(messages(60))])
    assert eligo("learn", "-m", bert, cases, "-o", "x.learned")["questions"]["team"]["after"] > 0.95


def test_a_terminal_gets_a_table(bert, heads):
    cases = heads[0].with_name("cases.csv")
    shown = on_terminal("learn", "-m", bert, "-q", "q.json", cases, "-o", "x.learned")
    assert ["question", "labels", "commonest", "label", "before", "after"] in [
        line.split("\x1b[K")[-1].split()[:6] for line in shown.splitlines()
    ]
    assert "levels off" in shown


def test_what_cannot_be_learned_is_refused_by_its_cause(learn, bert, heads, tmp_path):
    rows, cases = messages(20), heads[0].with_name("cases.csv")
    assert "end the name in .learned" in refusal(2, "learn", "-q", "q.json", cases, "-o", "x.bin")
    assert "is a learned decider" in learn(rows, base=heads[0], status=2)[1]
    with decider() as server:
        assert "is a remote decider" in learn(rows, base=server.url, status=2)[1]
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png")
    pictured = [row | {"photo": "a.png"} for row in rows]
    assert "-m names another base" in learn(pictured, "--image-column", "photo", status=2)[1]
    said = learn([*rows, rows[0] | {"text": "\u0e01\u0e02"}])[1]
    assert "1 labelled cases are left out" in said


# ---- As a decider ----


def test_options_and_questions_may_come_in_any_order(learn, make):
    learn(messages(30), base=make())
    whole = asked("x.learned", "parcel late", QUESTIONS)["answers"]
    team = QUESTIONS["team"] | {"criteria": dict.fromkeys(["support", "billing", "shipping"])}
    other = {"type": "noul", "instructions": "Is it new?"}
    reply = asked(
        "x.learned", "parcel late", {"mood": QUESTIONS["mood"], "new": other, "team": team}
    )
    assert reply["answers"]["team"]["probabilities"] == whole["team"]["probabilities"]
    assert reply["answers"]["mood"] == whole["mood"]
    assert reply["answers"]["new"] == asked(make(), "parcel late", {"new": other})["answers"]["new"]


def test_another_wording_goes_to_the_base_with_a_word(heads, bert):
    reworded = {"team": QUESTIONS["team"] | {"instructions": "Who?"}}
    request = json.dumps({"state": "parcel", "questions": reworded}).encode()
    done = run("ask", "-m", heads[0], "-", stdin=request)
    assert chances(json.loads(done.stdout)) == chances(asked(bert, "parcel", reworded))
    assert "was learned for other questions or wording" in done.stderr
    with Server("-m", heads[0]) as server:
        reply = server.call({"state": "parcel", "questions": reworded})
        assert "heads were learned for other questions" in reply.headers["x-eligo-notice"]
        assert server.call({"state": "parcel", "questions": {"q": {"type": "noul"}}}).status == 422
    said = refusal(2, "ask", "-m", heads[0], "-s", "parcel", "--noul", "Is it urgent?")
    assert 'has learned no question "q1" in this wording' in said


def test_an_encoder_reads_a_state_once_for_all_questions(heads):
    usages = [
        asked(heads[0], "parcel late", questions)["usage"]["input_tokens"]
        for questions in (QUESTIONS, {"urgent": QUESTIONS["urgent"]})
    ]
    assert usages == [4, 4]


def test_tags_of_one_wording_keep_their_own_heads(learn, tmp_path):
    tag = {"type": "noul", "instructions": "Does the tag apply?"}
    write_questions(tmp_path / "q.json", questions={"billing": tag, "shipping": tag})
    rows = [{"text": m["text"], "tags": m["team"].replace("support", "")} for m in messages(60)]
    learn(rows, "--tag-column", "tags")
    eligo(
        "batch", "-m", "x.learned", "-q", "q.json", "cases.csv", "--columns", "text", "-o", "o.csv"
    )
    for row in read_table(tmp_path / "o.csv"):
        assert [row[t] == "yes" for t in ("billing", "shipping")] == [
            row["tags"] == t for t in ("billing", "shipping")
        ]


def test_it_is_served_and_is_a_stage(heads, tmp_path):
    wanted = asked(heads[0], "parcel late item", QUESTIONS)
    shutil.copy(heads[0], tmp_path)
    for flags in ["-m", heads[0]], ["--models-dir", tmp_path]:
        with Server(*flags) as server:
            reply = server.ask(
                {"model": "triage.learned", "state": "parcel late item", "questions": QUESTIONS}
            )
        assert (reply["model"], reply["answers"]) == ("triage.learned", wanted["answers"])
    with decider() as last:
        stages = [{"decider": "triage.learned", "threshold": 0.5}, {"decider": last.url}]
        (tmp_path / "c.json").write_text(json.dumps({"deciders": {"both": {"cascade": stages}}}))
        reply = asked("both", "parcel parcel late late item item", QUESTIONS, "--config", "c.json")
        assert (reply["answers"]["team"]["choice"], last.calls) == ("shipping", [])


def test_cases_that_it_learned_from_are_named_and_certify_nothing(heads, tmp_path):
    cases = write_table(tmp_path / "t.csv", messages(150) + messages(80, 1))
    done = run("eval", "-m", heads[0], "-q", "q.json", cases, "-o", "r.jsonl")
    assert "learned from 150 of these 230 cases" in done.stderr
    assert "learned from 150 of these cases" in json.loads(done.stdout)["warnings"][0]
    assert "40 independent cases are held out" in refusal(
        2, "calibrate", "r.jsonl", "--max-error", "5%"
    )
    eligo("calibrate", "r.jsonl", "--max-error", "20%", "-o", "c.json")
    flags = ["-m", heads[0], "--calibration", "c.json", "-q", "q.json", "--columns", "text"]
    assert eligo("batch", *flags, cases, "-o", "o.csv")["counts"]["(action)"]["act"] > 115


def test_it_is_bound_to_its_base(learn, make, tmp_path):
    shutil.copytree(make("tiny-llama"), tmp_path / "models" / "base")
    learn(messages(20), "--precision", "f32", base="models/base")
    wanted, flags = (
        asked("x.learned", "code", QUESTIONS),
        ["-m", "x.learned", "-q", "q.json", "-s", "code"],
    )
    done = run("ask", *flags, "--precision", "int8")
    assert (json.loads(done.stdout), "precision is ignored" in done.stderr) == (wanted, True)
    assert "learned on a base with the readout letters" in refusal(
        2, "ask", *flags, "--readout", "names"
    )
    (tmp_path / "models" / "base").rename(tmp_path / "base")
    assert asked("x.learned", "code", QUESTIONS) == wanted
    shutil.copy(make("tiny-llama", dtype="F32") / "model.safetensors", tmp_path / "base")
    assert "learned on a base with the identity" in refusal(2, "ask", *flags)


def with_checksum(content):
    value = 0xCBF29CE484222325
    for byte in content[:-8]:
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return content[:-8] + struct.pack("<Q", value)


def test_a_damaged_file_is_refused(heads, tmp_path):
    whole, rng = heads[0].read_bytes(), random.Random(0)

    def refused(content):
        (tmp_path / "d.learned").write_bytes(content)
        return refusal(1, "ask", "-m", "d.learned", "-q", "q.json", "-s", "code")

    for at in [0, 9, 30, len(whole) - 1, *rng.sample(range(len(whole)), 12)]:
        assert "d.learned: it is damaged" in refused(
            whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]
        )
        assert "d.learned: it is damaged" in refused(whole[:at])
    assert "damaged" in refused(whole + b"\n")
    assert "needs a later Eligo" in refused(
        with_checksum(whole.replace(b'"version":"1"', b'"version":"2"'))
    )
    assert "a tensor is missing" in refused(
        with_checksum(whole.replace(b"heads.1.bias", b"heads.1.bxas"))
    )
    assert "not a finite number" in refused(with_checksum(whole[:-40] + b"\xff" * 16 + whole[-24:]))
    assert "missing.learned" in refusal(
        1, "ask", "-m", "missing.learned", "-q", "q.json", "-s", "x"
    )


# ---- Real weights ----


def draw(rows, each):
    taken, drawn = Counter(), []
    for row in random.Random(0).sample(rows, len(rows)):
        taken[row["category"]] += 1
        drawn += [row] * (taken[row["category"]] <= each)
    return drawn


@pytest.mark.real_weights
@pytest.mark.parametrize(
    ("each", "floor"), [(10, 0.84), pytest.param(10**6, 0.925, marks=pytest.mark.thorough)]
)
def test_minilm_learns_banking77(learn, minilm, tmp_path, each, floor):
    folder = outside("ELIGO_BANKING77")
    train = read_table(folder / "train.csv")
    question = {"category": choice(sorted({row["category"] for row in train}))}
    write_questions(tmp_path / "q.json", questions=question)
    learn(draw(train, each), base=minilm)
    assert (
        eligo("eval", "-m", "x.learned", "-q", "q.json", folder / "test.csv")["accuracy"] >= floor
    )


def gauge(path, rng):
    """A dial whose needle is in the left, the middle or the right third."""
    reading = rng.choice(["low", "normal", "high"])
    angle = np.radians({"low": 150, "normal": 90, "high": 30}[reading] + rng.uniform(-20, 20))
    image = Image.new("RGB", (256, 256), tuple(rng.randrange(120, 256) for _ in range(3)))
    pen, radius = ImageDraw.Draw(image), rng.randrange(70, 100)
    x, y = rng.randrange(105, 150), rng.randrange(105, 150)
    pen.ellipse([x - radius, y - radius, x + radius, y + radius], "white", "black", 4)
    tip = x + 0.85 * radius * np.cos(angle), y - 0.85 * radius * np.sin(angle)
    pen.line([(x, y), tip], rng.choice(["red", "black", "navy"]), rng.randrange(4, 9))
    image.save(path)
    return {"photo": path.name, "reading": reading}


@pytest.mark.real_weights
@pytest.mark.thorough
def test_smolvlm_learns_to_read_a_gauge(learn, smolvlm, tmp_path):
    rng, flags = random.Random(0), ["--image-column", "photo"]
    rows = [gauge(tmp_path / f"{i}.png", rng) for i in range(60)]
    question = choice(["low", "normal", "high"]) | {"instructions": "What does the gauge read?"}
    write_questions(tmp_path / "q.json", questions={"reading": question})
    learn(rows[:30], *flags, "--max-pixels", "512x512", base=smolvlm)
    flags += [
        "-q",
        "q.json",
        write_table(tmp_path / "new.csv", rows[30:]),
        "--max-pixels",
        "512x512",
    ]
    before, after = (eligo("eval", "-m", m, *flags)["accuracy"] for m in (smolvlm, "x.learned"))
    print(f"gauges: {before:.1%} untaught, and {after:.1%} with a head")
    assert before < 0.55
    assert after >= 0.8
