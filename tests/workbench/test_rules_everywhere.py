"""The same rules give the same queue, wherever answers are given."""

import json

import pytest

from support.lessons import read_table, write_table
from support.media import scenery, write_clip
from support.running import SANITIZED, eligo, refusal, run
from support.scripted import as_stated, decider, uniform
from support.server import NOUL, Server

RULES = "- q over 0.5 and column amount over 100: manager\n- column plan is gold: gold desk\n"
# A state, and its queue.
CASES = [
    ({"q": 0.9, "amount": 250.5, "plan": "gold"}, "manager"),
    ({"q": 0.9, "amount": 100, "plan": "Gold"}, "gold desk"),
    ({"q": 0.1, "amount": 250, "plan": "free"}, None),
]


@pytest.fixture
def flags(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.yaml").write_text(RULES)
    (tmp_path / "q.json").write_text(json.dumps(NOUL))
    with decider(as_stated) as server:
        yield "-m", server.url, "--rules", "rules.yaml"


@pytest.mark.skipif(SANITIZED, reason="Python cannot load sanitized libraries")
def test_ask_the_server_and_python(flags):
    import eligo as package

    with Server(*flags) as server, package.load(flags[1]) as model:
        for state, queue in CASES:
            request = {"state": state, "questions": NOUL}
            assert (
                eligo("ask", *flags, "--json", "-", stdin=json.dumps(request).encode())["queue"]
                == queue
            )
            assert server.call(request).headers.get("x-eligo-queue") == queue
            assert model.system_one(state, NOUL, rules="rules.yaml")["queue"] == queue


def test_batch_reads_a_column_that_the_model_does_not(flags, tmp_path):
    write_table(tmp_path / "in.csv", [state for state, _ in CASES])
    done = run("batch", "in.csv", *flags, "-q", "q.json", "--columns", "q,plan", "-o", "out.csv")
    assert done.returncode == 0, done.stderr
    assert [row["queue"] or None for row in read_table(tmp_path / "out.csv")] == [
        q for _, q in CASES
    ]
    write_table(tmp_path / "in.csv", [{"q": 1, "plan": "gold"}])
    assert 'no column "amount"' in refusal(
        2, "batch", "in.csv", *flags, "-q", "q.json", "--columns", "q,plan"
    )


def test_eval_scores_queues(flags, tmp_path):
    labels = "manager", "manager", "(none)"
    rows = [
        {
            "text": json.dumps(state),
            "amount": state["amount"],
            "plan": state["plan"],
            "queue": queue,
        }
        for (state, _), queue in zip(CASES, labels, strict=True)
    ]
    write_table(tmp_path / "in.csv", rows)
    report = eligo("eval", "in.csv", *flags, "-q", "q.json", "--columns", "text", "--json")
    assert (report["queues"]["count"], report["queues"]["right"]) == (3, 2)


def test_watch_prints_and_runs_only_when_the_queue_changes(tmp_path):
    clip = write_clip(
        tmp_path / "a.mov", [scenery(64, 64, i) for i in range(50)], 10, "-c:v", "png"
    )
    (tmp_path / "rules.yaml").write_text('- q over 0.5: "$(touch x) alarm"\n- else: calm\n')
    hook = tmp_path / "hook"
    hook.write_text('#!/bin/sh\necho "$1" >> called\n')
    hook.chmod(0o755)
    chances = iter([0.1, 0.2, 0.9, 0.8, 0.1])

    def answer(state, name, keys):
        if keys != ["false", "true"]:
            return uniform(state, name, keys)
        return as_stated({name: next(chances)}, name, keys)

    with decider(answer) as server:
        (tmp_path / "q.json").write_text(json.dumps(NOUL))
        pace = "--all", "--window", 1
        done = run(
            "watch",
            clip,
            "-m",
            server.url,
            "-q",
            "q.json",
            *pace,
            "--rules",
            "rules.yaml",
            "--run",
            hook,
            cwd=tmp_path,
        )
    assert done.returncode == 0, done.stderr
    queues = ["calm", "$(touch x) alarm", "calm"]
    assert [json.loads(line)["queue"] for line in done.stdout.splitlines()] == queues
    assert (tmp_path / "called").read_text().splitlines() == queues
    assert not (tmp_path / "x").exists()
