"""eligo eval: the formats of cases, and the scores against scipy and scikit-learn."""

import json
import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from conftest import USERS_ENVIRONMENT
from oracle.cases import THREE
from support.media import SAMPLES, url
from support.results import answer, case, read_lines, write_lines, write_results
from support.running import chances, eligo, on_terminal, outside, recorded, refusal, run
from support.scripted import Scripted, as_stated, dead_url, decider, reply_of, uniform
from support.server import Server

PICK = {"pick": {"type": "choice", "criteria": dict.fromkeys("abc")}}
BOTH = PICK | {"sure": {"type": "noul"}}


@pytest.fixture
def stated():
    with decider(as_stated) as server:
        yield ["-m", server.url]


@pytest.mark.parametrize("seed", range(3))
def test_scores_agree_with_scipy_and_scikit_learn(tmp_path, seed):
    rng = np.random.default_rng(seed)
    p = rng.dirichlet([0.4] * 4, 500)
    truth = np.array([rng.choice(4, p=0.8 * row + 0.05) for row in p])
    seconds, groups = rng.lognormal(size=500), rng.integers(3, size=500)
    cases = [
        case(i, answer(p[i], truth[i], "score"), seconds=seconds[i], group=f"g{groups[i]}")
        for i in range(500)
    ]
    report = eligo("eval", write_results(tmp_path / "r.jsonl", cases), "--threshold", 0.8)
    picks, top = p.argmax(1), p.max(1)
    right = picks == truth
    interval = stats.binomtest(int(right.sum()), 500).proportion_ci(method="wilson")
    accuracies, means = calibration_curve(right, top, n_bins=10)
    counts = np.histogram(top, np.linspace(0, 1, 11))[0]
    wanted = {
        "accuracy": metrics.accuracy_score(truth, picks),
        "brier": metrics.brier_score_loss(truth, p),
        "log_loss": -np.log(np.maximum(p[range(500), truth], 1e-12)).mean(),
        "ece": np.average(abs(accuracies - means), weights=counts[counts > 0]),
        "level_error": metrics.mean_absolute_error(truth, p @ range(4)),
        "p50_seconds": np.percentile(seconds, 50),
        "p95_seconds": np.percentile(seconds, 95),
        "coverage": (top >= 0.8).mean(),
        "errors_at_threshold": (~right & (top >= 0.8)).sum(),
        "highest_wrong": top[~right].max(),
        "macro_accuracy": np.mean([right[groups == g].mean() for g in range(3)]),
    }
    assert {key: report[key] for key in wanted} == pytest.approx(wanted, rel=1e-9)
    assert report["log_loss"] == pytest.approx(
        metrics.log_loss(truth, p), rel=0.02
    )  # its floor is lower
    assert [report["cases"][end] for end in ("low", "high")] == pytest.approx(interval, rel=1e-9)
    assert report["confusion"][0]["counts"] == metrics.confusion_matrix(truth, picks).tolist()
    assert [m["probability"] for m in report["mistakes"]] == sorted(top[~right], reverse=True)[:200]
    assert [g["accuracy"] for g in report["groups"]] == [
        right[groups == g].mean() for g in range(3)
    ]
    for point in report["risk"]:
        kept = top >= point["threshold"]
        assert (point["coverage"], point["risk"]) == pytest.approx(
            (kept.mean(), (~right[kept]).mean())
        )


def test_the_answers_of_one_case_count_as_one_sample(tmp_path):
    right = np.random.default_rng(0).random(200) < 0.7
    cases = [case(i, *[answer([0.9, 0.1], not r)] * 5) for i, r in enumerate(right)]
    found = eligo("eval", write_results(tmp_path / "r.jsonl", cases))["answers"]
    wanted = stats.bootstrap([right], np.mean, method="percentile", rng=0).confidence_interval
    assert (found["count"], found["low"], found["high"]) == pytest.approx(
        (1000, *wanted), abs=0.011
    )


def test_the_uniform_predictor_scores_what_the_data_sets_say():
    jevbench, typed = outside("ELIGO_JEVBENCH"), outside("ELIGO_TYPED_DECISIONS")
    with decider(uniform) as server:
        easy, original, sample = (
            eligo("eval", "-m", server.url, path)
            for path in (
                jevbench / "easy.jsonl",
                jevbench / "original.jsonl",
                typed / "sample.jsonl",
            )
        )
    for report, wanted in (
        (easy, (13, 48, 0.715625, 0.013542)),
        (original, (24, 72, 0.688889, 0.022222)),
    ):
        found = (report["cases"]["right"], report["cases"]["count"], report["brier"], report["ece"])
        assert found == pytest.approx(wanted, abs=5e-7)
    assert (original["paraphrases"]["pairs"], len(original["groups"])) == (36, 6)
    assert (sample["kl"], sample["brier"]) == pytest.approx((0.417722, 0.212892), abs=5e-7)
    assert (sample["answers"]["count"], sample["accuracy"]) == (60, sample["answers"]["accuracy"])


@pytest.mark.real_weights
def test_smollm2_on_jevbench(smollm2, tmp_path):
    flags = [
        "-m",
        "smollm2-360m",
        outside("ELIGO_JEVBENCH") / "easy.jsonl",
        "-o",
        tmp_path / "r.jsonl",
    ]
    report = eligo("eval", *flags, env=USERS_ENVIRONMENT)
    theirs = recorded("smollm2-360m-names")
    right = [
        np.argmax(theirs[c["id"]]["probabilities"][0]) in c["answers"]["decision"]["expected"]
        for c in read_lines((tmp_path / "r.jsonl").read_text())[1:-1]
    ]
    assert report["cases"]["right"] == pytest.approx(sum(right), abs=1)
    assert report["peak_memory_bytes"] > report["decider"]["weight_bytes"]


def test_the_rules_of_jevbench_and_typed_decisions(tmp_path):
    question = {"type": "choice", "instructions": "?", "criteria": {"b": None, "a": None}}
    task = {
        "state": "x",
        "question": question,
        "labels": ["a", "b"],
        "expected": "a",
        "family": "f",
    }
    tasks = [task, task | {"expected": None}, task | {"provenance": {"exclude_reason": "odd"}}]
    gold = {"q": {"label": "b", "probabilities": {"a": 0.25, "b": 0.75}}, "n": {"label": "yes"}}
    columns = {"state": {"k": 1}, "questions": {"q": question, "n": {"type": "noul"}}, "gold": gold}
    encoded = {key: json.dumps(value) for key, value in columns.items()}
    with decider(uniform) as server:
        report = eligo("eval", "-m", server.url, write_lines(tmp_path / "j.jsonl", tasks))
        assert (report["accuracy"], report["unscored"], len(server.calls)) == (1, 2, 3)
        report = eligo("eval", "-m", server.url, write_lines(tmp_path / "t.jsonl", [encoded]))
        assert server.states[-1] == {"k": 1}
    assert (report["accuracy"], report["cases"]["right"]) == (0.5, 0)
    assert report["kl"] == pytest.approx(stats.entropy([0.25, 0.75], [0.5, 0.5]))


def test_our_own_cases(tmp_path, stated):
    def own(pick, sure, **members):
        return {"state": {"pick": pick, "sure": sure}, "questions": BOTH} | members

    cases = [
        own([0.7, 0.2, 0.1], 0.9, expected={"pick": "a", "sure": True}),
        own(
            [0.7, 0.2, 0.1],
            0.9,
            expected={"pick": ["b", "A"], "sure": "no"},
            forbidden={"sure": "yes"},
        ),
        own(
            [0, 0, 1], 0.9, expected={"pick": "a"}, destructive={"pick": "c"}, abstain={"pick": "a"}
        ),
        own([0, 0, 1], 0.9, expected={"pick": "c"}, destructive={"pick": "c"}),
        own([0.5, 0, 0], 0.9, expected={"pick": "a"}),
        own([1, 0, 0], 0.9),
    ]
    report = eligo(
        "eval", *stated, write_lines(tmp_path / "c.jsonl", cases), "-o", tmp_path / "r.jsonl"
    )
    counts = {
        key: report[key]
        for key in ("failed", "forbidden", "destructive", "missed_abstentions", "unscored")
    }
    assert counts == dict.fromkeys(counts, 1)
    assert [(report[unit]["right"], report[unit]["count"]) for unit in ("cases", "answers")] == [
        (2, 5),
        (4, 7),
    ]
    assert report["peak_memory_bytes"] is None
    assert report["log_loss"] == pytest.approx(-math.log(0.7 * 0.9 * 0.9 * 0.1 * 1e-12) / 6)
    assert eligo("eval", tmp_path / "r.jsonl") == report


def test_results_hold_the_models_answers_and_identity(make, tmp_path):
    (tmp_path / "pictures").mkdir()
    (tmp_path / "pictures" / "a.png").write_bytes((SAMPLES / "small.png").read_bytes())
    request = {"state": "A parcel.", "questions": THREE, "images": ["pictures/a.png"]}
    cases = write_lines(tmp_path / "c.jsonl", [{"request": request, "expected": {"mood": 2}}])
    eligo("eval", "-m", make(), cases, "-o", tmp_path / "r.jsonl")
    head, only, end = read_lines((tmp_path / "r.jsonl").read_text())
    inline = request | {"images": [url((SAMPLES / "small.png").read_bytes())]}
    reply = eligo("ask", "-m", make(), stdin=json.dumps(inline).encode())
    assert [a["probabilities"] for a in only["answers"].values()] == [
        pytest.approx(p, abs=1e-15) for p in chances(reply)
    ]
    assert only["input_tokens"] == reply["usage"]["input_tokens"]
    assert head["decider"]["identity"] == eligo("info", make())["identity"]
    assert end["peak_memory_bytes"] > 1e6
    (tmp_path / "cut.jsonl").write_text(
        "\n".join((tmp_path / "r.jsonl").read_text().splitlines()[:2])
    )
    assert "was cut short" in refusal(2, "eval", tmp_path / "cut.jsonl")
    assert "would overwrite" in refusal(2, "eval", "-m", make(), cases, "-o", cases)


def test_a_table_with_labels_that_the_model_never_sees(tmp_path):
    (tmp_path / "q.json").write_text(json.dumps(THREE))
    rows = "ID;Text;Group;TEAM;urgent;Mood\na;late;x;Billing;N;calm\n"
    rows += "b;lost;y;sales;;0\nc;odd;y;;TRUE;\n"
    (tmp_path / "c.csv").write_bytes(rows.encode("utf-16"))
    with decider(uniform) as server:
        report = eligo("eval", "-m", server.url, "-q", tmp_path / "q.json", tmp_path / "c.csv")
        assert server.states == ["late", "lost", "odd"]
    assert [(m["id"], m["expected"]) for m in report["mistakes"]] == [("c", "yes"), ("b", "sales")]
    assert (report["answers"]["count"], [g["name"] for g in report["groups"]]) == (6, ["x", "y"])


def test_a_decision_log_is_joined_with_its_labels(make, tmp_path):
    log, labels = tmp_path / "log.jsonl", tmp_path / "labels.csv"
    request = {
        "state": "A parcel.",
        "questions": THREE,
        "images": [url((SAMPLES / "small.png").read_bytes())],
    }
    with Server("-m", make(), "--log-decisions", log) as server:
        team = server.ask(request, headers={"X-Request-Id": "one"})["answers"]["team"]["choice"]
        server.ask(request, headers={"X-Request-Id": "unlabelled"})
        server.ask(
            {"requests": {"a": request}}, "/v1/systemone/batch", headers={"X-Request-Id": "many"}
        )
        server.call({"state": "x"}, headers={"X-Request-Id": "bad"})
    other = next(key for key in THREE["team"]["criteria"] if key != team)
    labels.write_text(f"ID,entry,Team\none,,{team}\nmany,a,{other}\nbad,,{team}\ngone,,{team}\n")
    done = run("eval", log, "--labels", labels)
    logged, again = json.loads(done.stdout), eligo("eval", log, "--labels", labels, "-m", make())
    assert 'not in the log, such as "gone"' in done.stderr
    assert (logged["cases"]["right"], logged["cases"]["count"], logged["failed"]) == (1, 3, 1)
    assert (again["cases"], again["brier"]) == (logged["cases"], logged["brier"])
    assert "give its labels with --labels" in refusal(2, "eval", log)


def test_orders_show_a_model_that_follows_the_place(tmp_path):
    def biased(state, _name, keys):
        favourite = keys[0] if state == "first" else min(keys)
        return [float(key == favourite) for key in keys]

    cases = [
        {"state": state, "questions": BOTH, "expected": {"pick": "a"}}
        for state in ("first", "a", "a", "a")
    ]
    with decider(biased) as server:
        report = eligo(
            "eval", "-m", server.url, write_lines(tmp_path / "c.jsonl", cases), "--orders", 5
        )
    assert (report["order_changes"], report["accuracy"]) == (0.25, 1)
    assert ["".join(c.json["questions"]["pick"]["criteria"]) for c in server.calls[:4]] == [
        "abc",
        "bca",
        "cab",
        "abc",
    ]


def test_a_refusal_is_wrong_and_an_outage_ends_the_run(tmp_path):
    cases = write_lines(
        tmp_path / "c.jsonl", [{"state": i, "questions": PICK, "expected": "a"} for i in range(8)]
    )
    with Scripted(
        lambda http, c: http.reply(
            *(({}, 422) if c.json["state"] < 4 else [reply_of(c.json, uniform)])
        )
    ) as server:
        report = eligo("eval", "-m", server.url, cases)
    assert (report["accuracy"], report["failed"], report["not_attempted"]) == (0.5, 4, 0)
    done = run("eval", "-m", dead_url(), cases)
    assert (done.returncode, json.loads(done.stdout)["not_attempted"]) == (1, 8)


@pytest.mark.parametrize(
    ("members", "message"),
    [
        (
            {"expected": {"pick": "d"}},
            'line 2: the question "pick" has no answer "d", only a, b, c',
        ),
        ({"expected": {"pik": "a"}}, '"pik", which is none of the questions'),
        ({"expected": "a"}, "must be an object of question: answer"),
        ({"forbiden": {"pick": "a"}}, 'did you mean "forbidden"?'),
        ({"id": "first"}, 'the id "first" is that of'),
        ({"images": ["gone.png"]}, "gone.png: no such file"),
        ({"version": 2}, "reads version 1 of cases"),
    ],
)
def test_faults_in_cases_show_before_any_model_is_opened(tmp_path, members, message):
    good = {"state": "x", "questions": BOTH, "expected": {"pick": "a"}}
    assert message in refusal(
        2, "eval", write_lines(tmp_path / "c.jsonl", [good | {"id": "first"}, good | members])
    )


def test_the_report_on_a_terminal(tmp_path):
    cases = [
        case(i, answer([0.95, 0.05], i == 3, "noul"), state="\033[2Jodd", group="g")
        for i in range(4)
    ]
    shown = on_terminal("eval", write_results(tmp_path / "r.jsonl", cases, 2e9))
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    assert {
        "accuracy (95% interval) 75.0% (30.1-95.4)",
        "peak memory 2 GB",
        "no 3 0",
        "c3 q0 no 0.950 yes ?[2Jodd",
    } < set(lines)
    assert lines[lines.index("cases at 0.9 or above 100.0%") + 1] == "wrong among them 1"
