"""eligo calibrate, and the files that it writes."""

import json
import re

import numpy as np
import pytest
from scipy import optimize, special, stats

from oracle.cases import THREE
from support.results import answer, case, read_lines, write_results
from support.running import SANITIZED, chances, eligo, on_terminal, refusal, run
from support.server import Server

REQUEST = {"state": "A parcel.", "questions": THREE}


def overconfident(rng, count, temperatures):
    cases = []
    for i in range(count):
        answers = []
        for kind, temperature in temperatures.items():
            z = rng.normal(size=2 if kind == "noul" else 4) * 2
            answers.append(
                answer(
                    special.softmax(z * temperature), rng.choice(len(z), p=special.softmax(z)), kind
                )
            )
        cases.append(case(i, *answers))
    return cases


def test_temperatures_agree_with_scipy(tmp_path):
    cases = overconfident(np.random.default_rng(0), 3000, {"noul": 2.0, "choice": 0.5})
    found = eligo("calibrate", write_results(tmp_path / "r.jsonl", cases))
    assert found["temperatures"] == pytest.approx({"noul": 2, "choice": 0.5, "score": 1}, rel=0.15)
    assert found["held_out"]["log_loss_after"] < found["held_out"]["log_loss_before"]

    # Where all cases are the same, the half that is fitted does not matter.
    answers = [c["answers"]["q1"] for c in cases[:60]]

    def loss(t):
        return -sum(
            special.log_softmax(np.log(a["probabilities"]) / t)[a["expected"][0]] for a in answers
        )

    alike = write_results(tmp_path / "r.jsonl", [case(i, *answers) for i in range(20)])
    wanted = optimize.minimize_scalar(loss, bounds=(0.05, 20)).x
    assert eligo("calibrate", alike)["temperatures"]["choice"] == pytest.approx(wanted, abs=2e-4)


def test_the_threshold_breaks_its_promise_no_more_often_than_it_says(tmp_path):
    """A sureness s is uniform from 0.5 to 1 and wrong with the chance 1 - s.

    So those from s up are wrong with (1 - s) / 2.
    """
    rng, trials, broken, found, thresholds = (
        np.random.default_rng(0),
        40 if SANITIZED else 300,
        0,
        0,
        [],
    )
    for _ in range(trials):
        sure = rng.uniform(0.5, 1, 500)
        said = special.expit(2 * special.logit(sure))
        cases = [
            case(i, answer([p, 1 - p], wrong, "noul"))
            for i, (p, wrong) in enumerate(zip(said, rng.random(500) > sure, strict=True))
        ]
        done = run(
            "calibrate",
            write_results(tmp_path / "r.jsonl", cases),
            "--max-error",
            0.15,
            "--confidence",
            0.8,
        )
        if done.returncode:
            continue
        result = json.loads(done.stdout)
        held = result["held_out"]
        assert held["error_bound"] == pytest.approx(
            stats.beta.ppf(0.8, held["errors"] + 1, held["covered"] - held["errors"]), abs=1e-9
        )
        assert held["error_bound"] <= 0.15
        own = special.expit(
            special.logit(max(result["threshold"], 0.5)) * result["temperatures"]["noul"] / 2
        )
        found, broken = found + 1, broken + ((1 - own) / 2 > 0.15)
        thresholds.append(own)
    print(
        f"{trials} trials, {found} thresholds, {broken} broken; "
        f"the median is {np.median(thresholds):.3f}"
    )
    assert broken <= 0.2 * trials
    assert found > 0.8 * trials
    assert np.median(thresholds) < 0.8  # the lowest true one is 0.7


def test_too_few_cases_and_a_model_that_errs_too_often(tmp_path):
    def results(count, wrong=lambda _: False, **members):
        cases = [
            case(i, answer([0.9, 0.1], wrong(i)), **{k: f(i) for k, f in members.items()})
            for i in range(count)
        ]
        return write_results(tmp_path / "r.jsonl", cases)

    message = refusal(2, "calibrate", results(40), "--max-error", "5%", "-o", tmp_path / "c.json")
    needed = int(re.search(r"label at least (\d+) cases", message)[1])
    assert (needed, (tmp_path / "c.json").exists()) == (2 * 59, False)
    assert eligo("calibrate", results(needed), "--max-error", "5%")["threshold"] == 0
    assert "label at least" in refusal(
        2, "calibrate", results(needed, cluster=lambda i: str(i // 2)), "--max-error", "5%"
    )
    assert "label about" in refusal(
        2, "calibrate", results(200, lambda i: i % 25 == 0), "--max-error", "6%"
    )
    assert "no threshold keeps errors under 5%" in refusal(
        1, "calibrate", results(400, lambda i: i % 3 == 0), "--max-error", "5%"
    )
    assert "Act at 0 or above" in on_terminal("calibrate", results(needed), "--max-error", "5%")


def test_ask_batch_and_serve_apply_the_file(make, tmp_path):
    cases = overconfident(np.random.default_rng(0), 600, {"noul": 2.0, "choice": 0.5, "score": 3.0})
    results = write_results(tmp_path / "r.jsonl", cases, **eligo("info", make()) | {"name": "r"})
    file = tmp_path / "c.json"
    made = eligo("calibrate", results, "--max-error", 0.6, "-o", file)
    assert (json.loads(file.read_text()), made["version"]) == (made, 2)

    body = json.dumps(REQUEST).encode()
    plain, applied = (
        eligo("ask", "-m", make(), stdin=body),
        eligo("ask", "-m", make(), "--calibration", file, stdin=body),
    )
    for question, before, after in zip(
        THREE.values(), chances(plain), chances(applied), strict=True
    ):
        assert after == pytest.approx(
            special.softmax(np.log(before) / made["temperatures"][question["type"]]), abs=1e-12
        )
    sureness = min(map(max, chances(applied)))
    for threshold, action in (sureness - 0.01, "act"), (sureness + 0.01, "review"):
        file.write_text(json.dumps(made | {"threshold": threshold}))
        [row] = read_lines(run("batch", "-m", make(), "--calibration", file, stdin=body).stdout)
        assert (row["reply"], row["action"]) == (applied, action)
        with Server("-m", make(), "--calibration", file) as server:
            reply = server.call(REQUEST)
            assert (reply.json, reply.headers["x-eligo-action"]) == (applied, action)

    assert "was made for r with the identity" in refusal(
        2, "ask", "-m", make("tiny-llama"), "--calibration", file, stdin=body
    )
    calibrated = ("ask", "-m", make(), "--calibration", file)
    for flag, value, part in (
        ("--precision", "f32", "precision"),
        ("--max-pixels", 4096, "max_pixels"),
    ):
        file.write_text(json.dumps(made))
        assert f"was made for r with the {part}" in refusal(2, *calibrated, flag, value, stdin=body)
        file.write_text(json.dumps(made | {"version": 1}))  # which is bound to neither
        assert eligo(*calibrated, flag, value, stdin=body)["answers"].keys() == THREE.keys()
    file.write_text(json.dumps(made | {"version": 3}))
    assert "needs a later Eligo" in refusal(
        2, "ask", "-m", make(), "--calibration", file, stdin=body
    )


def test_the_cheapest_threshold_of_a_cascade(tmp_path):
    sure = np.linspace(0.503, 0.993, 50)
    small = write_results(
        tmp_path / "small.jsonl",
        [case(i, answer([p, 1 - p], i < 10), seconds=0.1) for i, p in enumerate(sure)],
    )
    large = write_results(
        tmp_path / "large.jsonl",
        [case(i, answer([0.9, 0.1] if i >= 10 else [0.1, 0.9], i < 10)) for i in range(50)],
    )
    for loss, threshold, passed in (0, 0.595, 10), (0.04, 0.575, 8), (0.5, 0, 0):
        found = eligo("calibrate", small, large, "--max-loss", loss)
        wanted = (threshold, 0.8 + passed / 50, 0.1 + passed / 50, passed / 50)
        assert [
            found[k] for k in ("threshold", "accuracy", "mean_seconds", "passed_on")
        ] == pytest.approx(wanted)
    assert [(p["accuracy"], p["passed_on"]) for p in found["curve"][::201]] == [(0.8, 0), (1, 1)]
    assert "> 0.595" in on_terminal("calibrate", small, large)
