"""A figure says what it rests on: which questions, which cases, and how sure it is."""

import json
import re
import shutil

import numpy as np
import pytest
from scipy import special, stats

from support.media import SAMPLES
from support.results import answer, case, read_lines, write_lines, write_results
from support.running import ROOT, chances, eligo, on_terminal, refusal, run
from support.scripted import decider
from support.server import Server

FRENCH = {"type": "noul", "instructions": "Is it in French?"}
TEAM = {"type": "choice", "instructions": "Team?", "criteria": {"a": "Bills", "b": None}}


def by_number(state, _name, _keys):
    """Sure that an odd number is the second option."""
    number = int(re.sub(r"\D", "", str(state)) or 0)
    return [0.001, 0.999] if number % 2 else [0.999, 0.001]


@pytest.fixture
def model():
    with decider(by_number) as server:
        yield ["-m", server.url]


# ---- Calibrations


@pytest.fixture
def calibrate(model, tmp_path):
    def calibrate(questions, labelled):
        """The file, and what `calibrate` said. One label in 25 disagrees with the decider."""
        keys = {"french": ["no", "yes"], "team": ["a", "b"]}
        cases = [
            {
                "state": f"row {i}",
                "questions": questions,
                "expected": {name: keys[name][(i + (i % 25 == 0)) % 2] for name in labelled},
            }
            for i in range(300)
        ]
        results, file = tmp_path / "r.jsonl", tmp_path / "c.json"
        eligo("eval", *model, write_lines(tmp_path / "cases.jsonl", cases), "-o", results)
        done = run("calibrate", results, "--max-error", "15%", "-o", file)
        assert done.returncode == 0, done.stderr
        return file, done.stderr

    return calibrate


def acted(model, file, questions, folder):
    """The action, the first probability of yes, and the notices."""
    (folder / "q.json").write_text(json.dumps(questions))
    flags = ["--calibration", file, "-q", folder / "q.json", "--probabilities", "--json"]
    done = run("batch", *model, *flags, stdin=b"text\nrow 1\n")
    [row] = read_lines(done.stdout)
    return row["action"], row[f"{next(iter(questions))}_probability"], done.stderr


def test_a_calibration_holds_only_for_its_questions(model, calibrate, tmp_path):
    both = {"french": FRENCH, "team": TEAM}
    file, _ = calibrate(both, both)
    temperature = json.loads(file.read_text())["temperatures"]["noul"]
    tempered = pytest.approx(special.expit(special.logit(0.999) / temperature))
    assert temperature > 1.5

    respelled = {"french": dict(reversed(FRENCH.items())), "team": TEAM}
    action, p, said = acted(model, file, respelled, tmp_path)
    assert (action, p, "calibrat" in said) == ("act", tempered, False)

    for other in (
        {"french": FRENCH | {"instructions": "Is it in English?"}, "team": TEAM},
        {"spam": FRENCH, "team": TEAM},
    ):
        action, p, said = acted(model, file, other, tmp_path)
        assert (action, p, "was fitted on other questions" in said) == ("review", 0.999, True)
    described = {"french": FRENCH, "team": TEAM | {"criteria": {"a": "Post", "b": None}}}
    assert acted(model, file, described, tmp_path)[:2] == ("review", tempered)

    reordered = {"french": FRENCH, "team": TEAM | {"criteria": {"b": None, "a": "Bills"}}}
    for other in {"french": FRENCH}, reordered:
        action, p, said = acted(model, file, other, tmp_path)
        assert (action, p, "another set or order" in said) == ("review", tempered, True)


def test_every_door_withholds_act_from_other_questions(model, calibrate):
    file, _ = calibrate({"french": FRENCH}, ["french"])
    requests = [{"state": "1", "questions": {name: FRENCH}} for name in ("french", "other")]
    flags = [*model, "--calibration", file]
    lines = "".join(json.dumps(request) + "\n" for request in requests).encode()
    rows = read_lines(run("batch", *flags, stdin=lines).stdout)
    assert [row["action"] for row in rows] == ["act", "review"]
    with Server(*flags) as server:
        headers = [server.call(request).headers for request in requests]
    assert [(h["x-eligo-action"], bool(h["x-eligo-notice"])) for h in headers] == [
        ("act", False),
        ("review", True),
    ]
    shown = on_terminal("ask", *flags, "--state", "1", "--noul", "Is it in French?")
    assert "review: the calibration was made for other questions" in shown
    assert "was fitted on other questions" in shown


def test_a_question_without_labels_is_not_certified(model, calibrate, tmp_path):
    both = {"french": FRENCH, "team": TEAM}
    file, said = calibrate(both, ["french"])
    assert 'the question "team" has no labels' in said
    assert acted(model, file, both, tmp_path)[0] == "review"


def test_a_released_calibration_applies_to_all_with_a_notice(make):
    file = ROOT / "tests" / "released" / "0.1.0" / "calibration.json"
    flags = ["ask", "-m", make(), "--state", "x", "--noul", "Anything?"]
    done = run(*flags, "--calibration", file)
    [[_, plain]], [[_, tempered]] = chances(eligo(*flags)), chances(json.loads(done.stdout))
    assert tempered == pytest.approx(special.expit(special.logit(plain) / 19.9999))
    assert "names no questions" in done.stderr


def test_stored_hashes_keep_their_values(model, tmp_path):
    """Users' results and calibrations hold them."""
    shutil.copy(SAMPLES / "small.png", tmp_path / "a.png")
    request = {"state": "1", "images": ["a.png"], "questions": {"team": TEAM}, "expected": "a"}
    done = run("eval", *model, write_lines(tmp_path / "c.jsonl", [request]), "-o", "-")
    stored = read_lines(done.stdout)[1]
    hashes = [stored["input"], stored["questions"], stored["answers"]["team"]["wording"]]
    assert hashes == ["291b9f01fbdab42a", "09c63d2679595441", "a70e9a109e24180d"]


def test_calibrate_says_which_error_rate_the_cases_show(tmp_path):
    rng = np.random.default_rng(1)
    cases = [
        case(i, answer([p, 1 - p], rng.random() > 0.8, "noul"))
        for i, p in enumerate(rng.uniform(0.6, 0.9, 200))
    ]
    results = write_results(tmp_path / "r.jsonl", cases)
    message = run("calibrate", results, "--max-error", "5%").stderr
    rate, covered = re.search(r"do show --max-error (\d+)%, which acts on (\d+)", message).groups()
    assert not re.search(r" of \d held-out|label about", message)
    shown = eligo("calibrate", results, "--max-error", f"{rate}%")["held_out"]
    assert (shown["covered"], shown["error_bound"] <= int(rate) / 100) == (int(covered), True)
    assert run("calibrate", results, "--max-error", f"{int(rate) - 1}%").returncode


def test_nothing_is_chosen_from_unfinished_or_unlabelled_results(tmp_path):
    unlabelled = [case(i, answer([0.9, 0.1], 0) | {"expected": []}) for i in range(40)]
    empty = write_results(tmp_path / "empty.jsonl", unlabelled)
    cut = write_results(tmp_path / "cut.jsonl", [case(i, answer([0.9, 0.1], 0)) for i in range(40)])
    cut.write_text(cut.read_text().replace('"end": true', '"end": true, "not_attempted": 9'))
    for file, message in (empty, "has a label"), (cut, "9 cases of cut were not attempted"):
        for words in ["calibrate", file], ["calibrate", file, file], ["compare", file]:
            assert message in refusal(2, *words)


def test_a_stage_that_was_not_timed_costs_an_unknown_time(tmp_path):
    files = [
        write_results(tmp_path / f"{name}.jsonl", [case(0, answer([0.6, 0.4], 0), seconds=seconds)])
        for name, seconds in (("timed", 1.0), ("untimed", None))
    ]
    assert [stage["mean_seconds"] for stage in eligo("calibrate", *files)["stages"]] == [1, None]


# ---- Cases that are not independent


def test_one_message_150_times_is_one_case(model, tmp_path):
    (tmp_path / "in.csv").write_text("text,q1\n" + "row 1,yes\n" * 150)
    done = run("eval", *model, "--noul", "Is it?", tmp_path / "in.csv", "-o", tmp_path / "r.jsonl")
    report = json.loads(done.stdout)
    interval = stats.binomtest(1, 1).proportion_ci(method="wilson")
    assert (report["independent_cases"], report["cases"]["low"]) == (1, pytest.approx(interval.low))
    assert "149 of 150 cases repeat an earlier one's state" in done.stderr
    for flags in [], ["--max-error", "5%"]:
        assert "1 independent cases" in refusal(2, "calibrate", tmp_path / "r.jsonl", *flags)


def test_repeats_link_clusters_and_contradictions_get_a_notice(model, tmp_path):
    rows = ["a,x,1,yes", "b,x,2,no", "c,y,2,", "d,y,3,yes", "e,,4,no", "f,,4,no", "g,,2,yes"]
    (tmp_path / "in.csv").write_text("\n".join(["id,cluster,text,q1", *rows]))
    done = run("eval", *model, "--noul", "Is it?", tmp_path / "in.csv")
    assert json.loads(done.stdout)["independent_cases"] == 2
    assert '1 of 7 cases have another label than an identical case, as "b" and "g"' in done.stderr


def test_repeats_in_released_results_are_found_by_their_probabilities(tmp_path):
    """Those files have one digest for all photos without a state."""
    cases = [case(i, answer([p, 1 - p], 0), digest="d") for i, p in enumerate([0.9, 0.9, 0.8])]
    assert eligo("eval", write_results(tmp_path / "r.jsonl", cases))["independent_cases"] == 2


def test_repeats_have_one_vote_in_a_comparison(tmp_path):
    def results(name, p):
        repeated = [case(i, answer([p, 1 - p], 0), digest="same") for i in range(150)]
        others = [case(i, answer([0.1, 0.9], 1)) for i in range(150, 160)]
        return write_results(tmp_path / f"{name}.jsonl", repeated + others)

    _, worse = eligo("compare", results("a", 0.9), results("b", 0.1))["candidates"]
    assert (worse["only_leader_right"], worse["p"], worse["top_tier"]) == (150, 1, True)


def test_runs_on_different_photos_are_not_paired(model, tmp_path):
    photos = sorted(SAMPLES.glob("*.png"))[:1] + sorted(SAMPLES.glob("*.jpg"))[:1]
    for name, photo, label in zip("abc", [*photos, photos[0]], ["one", "one", "two"], strict=True):
        (tmp_path / name).mkdir()
        shutil.copy(photo, tmp_path / name / f"{label}.png")
        (tmp_path / name / "in.csv").write_text(f"photo,q1\n{label}.png,yes\n")
        flags = ["--noul", "Is it?", "--image-column", "photo", tmp_path / name / "in.csv"]
        eligo("eval", *model, *flags, "-o", tmp_path / f"{name}.jsonl")
    assert "has another state, photo" in refusal(2, "compare", "a.jsonl", "b.jsonl", cwd=tmp_path)
    assert eligo("compare", "a.jsonl", "c.jsonl", cwd=tmp_path)["parity"][0]["equal_answers"] == 1


# ---- Verdicts


def results_with(path, labels, picks, seconds):
    pairs = enumerate(zip(labels, picks, strict=True))
    cases = [
        case(i, answer([1 - pick, pick], label), seconds=seconds) for i, (label, pick) in pairs
    ]
    return write_results(path, cases)


def test_a_cheaper_choice_comes_with_its_interval_and_the_cases_needed(tmp_path):
    labels = np.arange(48) % 2
    # 9 cases favour one and 2 the other, for 94% against 79%.
    wrong = {"best": np.isin(range(48), [1, 20, 21]), "fast": np.arange(48) < 10}
    files = [
        results_with(tmp_path / f"{name}.jsonl", labels, labels ^ wrong[name], seconds)
        for name, seconds in (("best", 9), ("fast", 1))
    ]
    result = eligo("compare", *files)
    fast = result["candidates"][1]
    assert (result["chosen"], fast["difference"]) == ("fast", pytest.approx(-7 / 48))

    # Agresti and Min's is the usual interval of a mean, with half a pair added to each kind.
    values, weights = np.array([1, -1, 0]), np.array([2.5, 9.5, 38])
    mean = np.average(values, weights=weights)
    error = np.sqrt(np.average((values - mean) ** 2, weights=weights) / 50)
    wanted = stats.norm.interval(0.95, mean, error)
    assert (fast["difference_low"], fast["difference_high"]) == pytest.approx(wanted)

    needed, rng = int(fast["cases_needed"]), np.random.default_rng(0)
    own, other, _ = rng.multinomial(needed, np.array([2, 9, 37]) / 48, 4000).T
    power = np.mean(2 * stats.binom.cdf(own, own + other, 0.5) < 0.05)
    assert 0.7 < power < 0.85
    assert (
        "It may still be worse: its accuracy differs from that of best by -14.6 points "
        f"(95% interval -27.0 to -1.0), and it takes about {needed} cases"
    ) in result["reasons"][0]


def test_a_model_that_never_finds_spam_is_not_called_accurate(tmp_path):
    labels = np.arange(100) < 6
    files = [results_with(tmp_path / f"{i}.jsonl", labels, [0] * 100, i) for i in (1, 2)]
    result = eligo("compare", *files)
    assert (result["chosen"], "most accurate" in " ".join(result["reasons"])) == ("1", False)
    for candidate, reason in zip(result["candidates"], result["reasons"], strict=True):
        assert (candidate["commonest_label_right"], candidate["beats_commonest_label"]) == (94, 0)
        assert "no better than always giving the commonest label" in reason


def test_ties_and_cases_with_one_label_are_named(tmp_path):
    files = [results_with(tmp_path / f"{i}.jsonl", [1] * 9, [1] * 9, i) for i in (1, 2)]
    verdict = eligo("compare", *files)["reasons"][0]
    assert "ties for the most accurate" in verdict
    assert "Every case has the same label" in verdict
