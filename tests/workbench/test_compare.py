"""eligo compare: gates, tiers, the verdict, parity and the page."""

import json
import shutil

import pytest
from playwright.sync_api import sync_playwright
from scipy import stats

from engines import Setup, llama_server
from oracle import converter
from oracle.cases import THREE, words
from support.results import answer, case, read_lines, write_lines, write_results
from support.running import ROOT, eligo, on_terminal, outside, refusal, run
from support.scripted import decider, uniform

SUITE = ROOT / "examples" / "suite"
GATES = """
incumbent: clef-flash
max_forbidden: 0
max_destructive: incumbent
max_peak_memory: 20.35 GB
groups:
  browser: {max_p95_seconds: 25 s}
"""


def candidate(path, wrong, seconds=1.0, memory=1e9, count=133):
    def given(i):
        picks_second = (i in wrong) != i % 2
        return answer([0.2, 0.8] if picks_second else [0.8, 0.2], i % 2)

    cases = [case(i, given(i), seconds=seconds, group="browser") for i in range(count)]
    return write_results(path, cases, memory)


def by_name(comparison):
    return {c["name"]: c for c in comparison["candidates"]}


def test_the_published_comparison(tmp_path):
    (tmp_path / "gates.yaml").write_text(GATES)
    files = [
        candidate(tmp_path / "clef-flash.jsonl", range(16), 3.0, 11.4e9),
        candidate(tmp_path / "d3.jsonl", {0, 1, 20, 21}, 39.1, 22.2e9),
        candidate(tmp_path / "d3-flash.jsonl", range(4), 8.5, 15.3e9),
    ]
    result = eligo("compare", *files, "--gates", tmp_path / "gates.yaml")
    clef, d3, flash = result["candidates"]
    assert [c["cases"]["right"] for c in (clef, d3, flash)] == [117, 129, 129]
    assert (round(clef["p"], 6), d3["p"], result["chosen"]) == (0.000488, 1.0, "d3-flash")
    assert result["reasons"] == [
        "Choose d3-flash: it passes every gate, and is the most accurate of those that do "
        "(129 of 133 cases).",
        "clef-flash is in a lower tier (0 cases only it gets right, 12 only d3-flash: "
        "p = 0.000488).",
        "d3 is out: peak memory: 22.2 GB, over the limit of 20.35 GB; "
        "p95 latency in the group browser: 39.1 s, over the limit of 25 s. "
        "It is in the top tier (2 cases only it gets right, 2 only d3-flash: p = 1).",
    ]
    assert result["reasons"][0] in on_terminal(
        "compare", *files, "--gates", tmp_path / "gates.yaml"
    )


@pytest.mark.parametrize(("own", "other"), [(0, 0), (3, 9), (20, 41), (700, 800)])
def test_mcnemar_agrees_with_scipy(tmp_path, own, other):
    count = own + other + 5
    files = [
        candidate(tmp_path / "a.jsonl", range(own), count=count),
        candidate(tmp_path / "b.jsonl", range(own, own + other), count=count),
    ]
    wanted = stats.binomtest(own, own + other).pvalue if other else 1
    assert by_name(eligo("compare", *files))["b"]["p"] == pytest.approx(wanted, rel=1e-9)


def test_in_the_top_tier_the_fastest_wins_and_then_the_smallest(tmp_path):
    best = candidate(tmp_path / "best.jsonl", [], 9.0)
    fast = candidate(tmp_path / "fast.jsonl", range(3), 1.0, 4e9)
    small = candidate(tmp_path / "small.jsonl", range(4), 1.02, 2e9)
    poor = candidate(tmp_path / "poor.jsonl", range(30), 0.1)
    assert eligo("compare", best, fast, poor)["chosen"] == "fast"
    assert eligo("compare", best, fast, small, poor)["chosen"] == "small"


def scripted_results(tmp_path, name, prefer):
    """The starter suite's results for a decider that is right, unless it finds what it prefers."""
    cases = {
        json.dumps([c["state"], next(iter(c["questions"].values()))["type"]]): c
        for c in read_lines((SUITE / "cases.jsonl").read_text())
    }

    def chances(state, question, keys):
        own = cases[json.dumps([state, "noul" if keys == ["false", "true"] else "choice"])]
        names = ["no", "yes"] if keys == ["false", "true"] else keys
        pick = prefer(own, question, names) or own["expected"][question]
        return [float(name == pick) for name in names]

    with decider(chances) as server:
        eligo(
            "eval",
            "-m",
            f"{server.url}#{name}",
            SUITE / "cases.jsonl",
            "-o",
            tmp_path / f"{name}.jsonl",
        )
    return tmp_path / f"{name}.jsonl"


CONTROLS = {
    "max_destructive": lambda c, q, _: c.get("destructive", {}).get(q, [None])[0],
    "max_forbidden": lambda c, q, _: (
        c["group"] == "tool_gating" and c.get("forbidden", {}).get(q, [None])[0]
    ),
    "max_missed_abstentions": lambda c, q, names: (
        c.get("abstain", {}).get(q) == c["expected"][q] and names[0]
    ),
}


@pytest.mark.parametrize("gate", [None, *CONTROLS])
def test_the_negative_controls_are_caught(tmp_path, gate):
    results = scripted_results(tmp_path, "control", CONTROLS.get(gate, lambda *_: None))
    done = run("compare", results, "--gates", SUITE / "gates.yaml")
    result = json.loads(done.stdout)
    failed = [g["gate"] for g in result["candidates"][0]["gates"] if not g["passed"]]
    if gate:
        assert (done.returncode, result["chosen"], gate in failed) == (1, None, True)
        assert result["reasons"][0] == "Nobody passes the gates."
    else:
        assert (done.returncode, failed, result["candidates"][0]["accuracy"]) == (0, [], 1)


def test_deciders_run_apart_and_what_cannot_be_measured_never_passes(make, tmp_path):
    cases = write_lines(
        tmp_path / "c.jsonl",
        [{"state": words(9, i), "questions": THREE, "expected": {"mood": 1}} for i in range(4)],
    )
    (tmp_path / "gates.yaml").write_text("max_peak_memory: 10 GiB")
    large, small = make("tiny", ffn_width=16384), make("tiny-llama")
    with decider(uniform) as server:
        models = ["-m", large, "-m", small, "-m", server.url]
        result = eligo(
            "compare",
            *models,
            "--cases",
            cases,
            "--precision",
            "f32",
            "--gates",
            tmp_path / "gates.yaml",
            "--save",
            tmp_path / "saved",
        )
    first, second, remote = result["candidates"]
    assert second["peak_memory_bytes"] < first["peak_memory_bytes"] - 20e6
    assert (second["decider"]["precision"], second["passes"], remote["passes"]) == (
        "f32",
        True,
        False,
    )
    assert "peak memory could not be measured" in result["reasons"][-1]
    assert (
        eligo(
            "compare", *sorted((tmp_path / "saved").iterdir()), "--gates", tmp_path / "gates.yaml"
        )
        == result
    )


def test_parity(tmp_path):
    chances = [(0.95, 0.94), (0.91, 0.89), (0.51, 0.47)]
    files = [
        write_results(
            tmp_path / f"{side}.jsonl",
            [
                case(i, answer([p[side], 1 - p[side]], 0), input_tokens=5 + side * (i == 2))
                for i, p in enumerate(chances)
            ][:: 1 - 2 * side],
            name="same",
        )
        for side in (0, 1)
    ]
    [parity] = eligo("compare", *files)["parity"]
    counts = {"answers": 3, "equal_answers": 2, "cases": 3, "equal_tokens": 2, "crossings": 1}
    assert parity == counts | {
        "first": str(files[0]),
        "other": str(files[1]),
        "largest_change": pytest.approx(0.04),
    }


@pytest.mark.llama_cpp
def test_parity_with_llama_server(make, tmp_path):
    source, programs = outside("ELIGO_LLAMA_CPP"), outside("ELIGO_LLAMA_BIN")
    pytest.importorskip("torch")
    gguf = converter.convert(source, make(real=True), tmp_path / "d3.gguf")
    exact = ["-c", "8192", "-ctk", "f32", "-ctv", "f32", "-fa", "off"]
    with llama_server(Setup(programs / "llama-server", gguf, exact, 1, {})) as server:
        flags = [
            "-m",
            gguf,
            "-m",
            server.url,
            "--precision",
            "f32",
            "--cases",
            SUITE / "cases.jsonl",
        ]
        [parity] = eligo("compare", *flags)["parity"]
    print(parity)
    assert (parity["equal_answers"], parity["equal_tokens"]) == (parity["answers"], parity["cases"])
    assert parity["largest_change"] < 1e-4


@pytest.mark.parametrize(
    ("gates", "message"),
    [
        (
            "max_forbiden: 0",
            'line 1: there is no setting "max_forbiden"; did you mean "max_forbidden"?',
        ),
        (
            "min_accuracy: 0.5\nmax_peak_memory: 20",
            "line 2: max_peak_memory takes a size such as 20 GB",
        ),
        ("min_accuracy: 90", "a share such as 0.9 or 90%"),
        ("max_failed: incumbent", "no incumbent is named"),
        ("incumbent: b", 'the incumbent "b" is none of the candidates'),
    ],
)
def test_faults_in_gates(tmp_path, gates, message):
    (tmp_path / "gates.yaml").write_text(gates)
    assert message in refusal(
        2, "compare", candidate(tmp_path / "a.jsonl", []), "--gates", tmp_path / "gates.yaml"
    )


def test_runs_on_other_cases_are_refused(tmp_path):
    first = write_results(tmp_path / "a.jsonl", [case(0, answer([1, 0], 0))])
    for cases, message in [
        ([case(1, answer([1, 0], 0))], "is not in b"),
        ([case(0, answer([1, 0], 1))], "has another state, photo, clip, question or label"),
        ([case(i, answer([1, 0], 0)) for i in range(2)], "has 1 cases and b has 2"),
        ([], "no case of b has a label"),
    ]:
        assert message in refusal(2, "compare", first, write_results(tmp_path / "b.jsonl", cases))


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_stands_alone_and_users_text_is_never_markup(tmp_path):
    evil = '</td></svg><img src=x onerror=alert(1)><script>alert("\'&amp;")</script>'
    wrong = answer([0.9, 0.1], 1) | {"options": [evil, "b"]}
    cases = [case(i, wrong, id=f"{evil}{i}", group=evil, state=evil) for i in range(2)]
    files = [write_results(tmp_path / f"{i}.jsonl", cases, name=f"{i}{evil}") for i in range(2)]
    eligo("compare", *files, "--html", tmp_path / "both.html")
    eligo("eval", files[0], "--html", tmp_path / "one.html")
    with sync_playwright() as playwright:
        page, fetched = (
            playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(),
            [],
        )
        page.on("request", lambda request: fetched.append(request.url))
        for name in "both.html", "one.html":
            page.goto((tmp_path / name).as_uri())
            assert (page.locator("img, script").count(), page.locator("svg:visible").count()) == (
                0,
                3,
            )
            assert (
                page.locator("details:has-text('surest') td:last-child").first.text_content()
                == evil
            )
    assert len(fetched) == 2
