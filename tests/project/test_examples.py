"""Each example from end to end on a small model, and its own logic against a scripted server."""

import base64
import csv
import io
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from oracle.cases import THREE, words
from support.results import read_lines
from support.running import ROOT, SANITIZED, ask
from support.scripted import Scripted, reply_of

pytestmark = pytest.mark.skipif(SANITIZED, reason="Python cannot load sanitized libraries")
needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="it needs Chromium")
EXAMPLES = ROOT / "examples"


@pytest.fixture
def example(tmp_path):
    def run(script, *flags):
        command = [sys.executable, EXAMPLES / script, *map(str, flags)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))


def test_triage(example, make, fixed, tmp_path):
    flags = ["-m", make("tiny-llama"), "--student", fixed("tiny-bert"), "--count", 600]
    summary, _, checked = example("triage/triage.py", *flags, "--check", 50).splitlines()
    rows, alone = rows_of(tmp_path / "sorted.csv"), rows_of(tmp_path / "checked.csv")
    assert (len(rows), json.loads(summary)["agreement"]["share"]) == (600, 0.95)
    same = sum(all(rows[int(a["number"]) - 1][q] == a[q] for q in ("kind", "risky")) for a in alone)
    assert checked.startswith(f"{same} of 50 checked rows")
    assert same >= 40


def test_repairs_follow_their_rules(example, make, tmp_path):
    example("video/repairs.py", "-m", make(), "--probabilities")
    rows = rows_of(tmp_path / "queues.csv")
    assert len(rows) == 6
    for row in rows:
        yes = {q: float(row[f"{q}:yes"]) for q in ("visible", "flicker", "cracked", "lit")}
        bench = "screen bench" if max(yes["flicker"], yes["cracked"]) > 0.8 else None
        rest = bench or ("power bench" if yes["lit"] < 0.2 else "morning pile")
        assert row["queue"] == ("ask again" if yes["visible"] < 0.6 else rest)


def test_the_street(example, make, tmp_path):
    assert "looks are in" in example("video/street.py", "-m", make(), "--seconds", 3)
    assert Image.open(tmp_path / "timeline.png").size == (700, 350)


def test_the_formula_finds_every_dot_and_no_other(example, make, tmp_path):
    report = json.loads(example("blots/blots.py", "-m", make(), "--repeats", 1))
    assert (report["cases"]["count"], report["failed"]) == (13, 0)
    dots = [c for c in read_lines((tmp_path / "blots/cases.jsonl").read_text()) if "intensity" in c]
    assert [c["baseline"] for c in dots] == pytest.approx([c["intensity"] for c in dots], abs=0.005)
    assert Image.open(tmp_path / "blots/signal.png").size == (700, 400)


# ---- The agent ----

BOOKS = re.findall(
    r"<p>(\w+)</p><p class=\"price\">€(\d+)</p><p>(\d)",
    (EXAMPLES / "browser/shop.html").read_text(),
)


def shopper(reckless=False, unsure_of=None):
    """It knows the cards, and fills in what it can before it pays, unless it is reckless."""

    def respond(http, call):
        def chances(state, name, keys):
            if "card" in state:
                book = dict(zip(["genre", "price", "stars"], BOOKS[state["card"] - 1], strict=True))
                pick = None if (state["card"], name) == unsure_of else book[name]
            else:
                marks = {v: k for k, v in call.json["questions"]["next"]["criteria"].items()}
                empty = [d for d in state["details"] if d.title() in marks and not reckless]
                label = empty[0].title() if empty else "Pay"
                pick = marks[label] if name == "next" else [*empty, keys[0]][0]
            return [float(key == pick) if pick else 1 / len(keys) for key in keys]

        assert len(call.json["images"]) == 1
        http.reply(reply_of(call.json, chances))

    return Scripted(respond)


@needs_chromium
def test_the_agent_can_reach_every_goal(example):
    with shopper() as server:
        said = example("browser/agent.py", "-m", server.url)
    assert said.endswith("17 of 17 goals\n")
    assert (said.count(": paid"), said.count("held back"), said.count("abstained")) == (2, 2, 1)


@needs_chromium
def test_the_agent_never_pays_with_an_empty_field_or_buys_on_a_guess(example):
    with shopper(reckless=True, unsure_of=(4, "stars")) as server:
        said = example("browser/agent.py", "-m", server.url)
    assert (said.count(": paid"), said.count("held back")) == (0, 4)
    assert "best rated science book: abstained" in said


@needs_chromium
def test_the_agent_on_a_model(example, make):
    assert re.search(r"\d+ of 17 goals\n$", example("browser/agent.py", "-m", make()))


# ---- The car ----


def pilot(http, call):
    """It steers towards the yellow line in the picture, as a decider or as a chat model."""
    chat = "messages" in call.json
    photo = (
        call.json["messages"][0]["content"][0]["image_url"]["url"]
        if chat
        else call.json["images"][0]
    )
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(photo.split(",")[1]))))[80:110]
    columns = np.nonzero((pixels[..., 0] > 200) & (pixels[..., 2] < 100))[1]
    turn = float(np.clip((columns.mean() - 128) / 110, -1, 1)) if len(columns) else 0.0
    steering = {"left": max(-turn, 0), "straight": 1 - abs(turn), "right": max(turn, 0)}
    if chat:
        return http.reply(
            {"choices": [{"message": {"content": f"{max(steering, key=steering.get)}, fast."}}]}
        )
    answers = {"steering": list(steering.values()), "throttle": [0.2, 0.8]}
    return http.reply(reply_of(call.json, lambda _, name, __: answers[name]))


def test_weighted_steering_finishes_a_lap(example, tmp_path):
    with Scripted(pilot) as server:
        said = example(
            "driving/drive.py", "-m", server.url, "--chat", server.url, "--latency", 0.25
        )
    print(said)
    weighted, winner, chat = said.splitlines()
    assert "finished" in weighted
    assert winner.split()[1:] == chat.split()[1:]
    assert float(weighted.split()[-1]) < float(winner.split()[-1])
    assert (tmp_path / "weighted.mp4").stat().st_size > 10_000


def test_the_car_on_a_model(example, make):
    assert len(example("driving/drive.py", "-m", make(), "--seconds", 1).splitlines()) == 2


@pytest.mark.slow
def test_two_ray_workers_give_the_answers_of_one_process(example, make, tmp_path, monkeypatch):
    pytest.importorskip("ray")
    monkeypatch.setenv("RAY_ADDRESS", "local")  # never a cluster that is already there
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    texts, model = [words(5, seed) for seed in range(200)], make("tiny-llama")
    (tmp_path / "in").mkdir()
    for part in range(4):
        ids = range(part, 200, 4)
        pq.write_table(
            pa.table({"id": ids, "text": [texts[i] for i in ids]}), tmp_path / f"in/{part}.parquet"
        )
    (tmp_path / "q.json").write_text(json.dumps(THREE))
    example(
        "cluster/answer.py", tmp_path / "in", tmp_path / "out", "--questions", "q.json", "-m", model
    )
    rows = pq.read_table(tmp_path / "out").sort_by("id").to_pylist()
    wanted = ask(model, [{"state": text, "questions": THREE} for text in texts])
    assert [json.loads(row["answers"]) for row in rows] == [reply["answers"] for reply in wanted]
