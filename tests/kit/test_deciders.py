"""The deciders of a configuration file: cascades, averages, and the file's faults."""

import json
import threading

import numpy as np
import pytest

from oracle.cases import THREE, words
from support.media import SAMPLES
from support.results import read_lines, write_lines
from support.running import SANITIZED, chances, eligo, refusal, run
from support.scripted import Scripted, as_stated, dead_url, decider, reply_of, uniform
from support.server import Server

NOULS = {name: {"type": "noul"} for name in "abc"}
MIXED = {"state": {"a": 0.95, "b": 0.6, "c": 0.2}, "questions": NOULS}
REQUEST = {"state": words(12, 1), "questions": THREE}


@pytest.fixture
def config(tmp_path):
    def config(**deciders):
        (tmp_path / "eligo.yaml").write_text(
            json.dumps({"deciders": deciders}, default=str, indent=1)
        )
        return ["--config", tmp_path / "eligo.yaml"]

    return config


def cascade(first, threshold, last, **limits):
    return {"cascade": [{"decider": first, "threshold": threshold}, {"decider": last} | limits]}


def ask(request, *flags):
    return eligo("ask", *flags, stdin=json.dumps(request).encode())


def nouls(reply):
    return [answer["noul"] for answer in reply["answers"].values()]


def test_a_threshold_of_0_is_the_first_stage_and_one_above_1_the_last(make, release, config):
    small, large, photo = make(), release("clef"), ["--image", SAMPLES / "small.png"]
    flags = config(low=cascade(small, 0, large), high=cascade(small, 1.01, large))
    first, last = ask(REQUEST, "-m", small, *photo), ask(REQUEST, "-m", large, *photo)
    assert ask(REQUEST, *flags, *photo) == first | {"model": "low"}
    high = ask(REQUEST, *flags, "-m", "high", *photo)
    assert high["answers"] == last["answers"]
    assert high["usage"]["input_tokens"] == sum(r["usage"]["input_tokens"] for r in (first, last))


@pytest.mark.parametrize(("joint", "sent"), [(False, ["b"]), (True, ["a", "b", "c"])])
def test_only_the_unsure_questions_go_on(config, joint, sent):
    with decider(as_stated) as small, decider(lambda *_: [0.25, 0.75]) as large:
        flags = config(
            both=cascade(small.url, 0.8, "large"), large={"url": large.url, "joint": joint}
        )
        assert nouls(ask(MIXED, *flags)) == [0.95, 0.75, 0.2]
        assert nouls(ask(MIXED | {"state": dict.fromkeys("abc", 1)}, *flags)) == [1, 1, 1]
    assert [list(call.json["questions"]) for call in large.calls] == [sent]


def test_a_model_that_reads_its_questions_together_gets_them_all(release, config):
    names = ["clef", "nimble", "pplx-v1.2", "lev", "d1"]
    assert [eligo("info", release(name))["joint"] for name in names] == [
        True,
        True,
        True,
        False,
        False,
    ]
    with decider(as_stated) as small:
        reply = ask(MIXED, *config(both=cascade(small.url, 0.8, release("clef"))))
    assert nouls(reply) == [0.95, nouls(ask(MIXED, "-m", release("clef")))[1], 0.2]


def test_the_earlier_answer_stands_and_the_fallback_shows(make, config):
    with decider(as_stated) as small, Scripted(lambda http, _: http.hang()) as slow:
        flags = config(
            small=small.url,
            slow=slow.url,
            dead=dead_url(),
            tiny=make(),
            fine=cascade("small", 0.8, "tiny"),
            late=cascade("small", 0.8, "slow", timeout=0.05),
            failing=cascade("small", 0.8, "dead"),
            headless=cascade("dead", 0.8, "small"),
            hopeless=cascade("dead", 0.8, "dead"),
        )
        with Server(*flags) as server:
            replies = {
                name: server.call(MIXED | {"model": name})
                for name in ("fine", "late", "failing", "headless", "hopeless")
            }
            assert server.metric("eligo_stage_answers_total", decider="fine", stage="tiny") == 1
            assert server.metric("eligo_fallbacks_total") == 3
        assert slow.hung_up.wait(60)
        [row] = read_lines(
            run("batch", *flags, "-m", "failing", stdin=json.dumps(MIXED).encode()).stdout
        )
    assert replies["fine"].headers["x-eligo-stage"] == "a=small, b=tiny, c=small"
    assert (list(replies["fine"].json), replies["fine"].headers["x-eligo-fallback"]) == (
        ["model", "answers", "usage"],
        None,
    )
    for name, stage in ("late", "slow"), ("failing", "dead"), ("headless", "dead"):
        assert nouls(replies[name].json) == [0.95, 0.6, 0.2]
        assert replies[name].headers["x-eligo-fallback"].startswith(f"{stage}: ")
    assert replies["hopeless"].status == 502
    assert (row["b_stage"], row["fallback"][:6], row["error"]) == ("small", "dead: ", None)


def test_a_cascade_in_a_batch_equals_its_requests_alone(make, config, tmp_path):
    flags = config(both=cascade(make(), 0.55, make("tiny-llama")))
    requests = [{"state": words(5, i), "questions": THREE} for i in range(6)]
    rows = read_lines(run("batch", *flags, write_lines(tmp_path / "in.jsonl", requests)).stdout)
    assert [row["reply"] for row in rows] == [ask(request, *flags) for request in requests]
    assert {row[f"{q}_stage"] for row in rows for q in THREE} == {"tiny", "tiny-llama"}


def batch_of(states):
    return {"requests": {f"r{i}": {"state": s, "questions": NOULS} for i, s in enumerate(states)}}


def stages_of(flags, states):
    lines = "".join(json.dumps({"state": state, "questions": NOULS}) + "\n" for state in states)
    return [row["a_stage"] for row in read_lines(run("batch", *flags, stdin=lines.encode()).stdout)]


def test_a_server_with_a_timeout_gets_requests_at_once_and_each_has_its_own_time(config):
    together = threading.Barrier(2, timeout=10)

    def in_pairs(http, call):
        together.wait()
        http.reply(reply_of(call.json, uniform))

    def stuck(http, call):
        return http.hang() if call.json["state"] < 2 else http.reply(reply_of(call.json, uniform))

    for respond, timeout, late in (in_pairs, 60, 0), (stuck, 2, 2):
        with decider() as small, Scripted(respond) as large:
            flags = config(
                both=cascade("small", 0.8, "large", timeout=timeout),
                small=small.url,
                large={"url": large.url, "concurrency": 2},
            )
            assert stages_of(flags, range(6)) == ["small"] * late + ["large"] * (6 - late)


def test_a_model_with_a_timeout_shares_its_passes(make, config):
    flags = config(
        timed=cascade("tiny", 1.01, "tiny", timeout=3600),
        free=cascade("tiny", 1.01, "tiny"),
        tiny=make(),
    )
    passes, answers = [], []
    with Server(*flags, "--cache-size", 0) as server:
        for name in "timed", "free":
            reply = server.ask(batch_of(range(6)) | {"model": name}, "/v1/systemone/batch")
            answers.append([entry["answers"] for entry in reply["responses"].values()])
            passes.append(server.metric("llamacpp:n_decode_total") - sum(passes))
    assert answers[0] == answers[1]
    assert passes[0] <= passes[1] + 1  # the first request goes alone


@pytest.mark.skipif(SANITIZED, reason="sanitizers add time of their own")
def test_a_late_request_takes_no_other_with_it(make, config):
    with decider() as small:
        flags = config(both=cascade("small", 0.8, "tiny", timeout=2), small=small.url, tiny=make())
        stages = stages_of([*flags, "-t", 1], ["a", "b", "7" * 200_000, "c"])
    assert stages == ["tiny", "tiny", "small", "tiny"]


def test_a_cascade_takes_only_the_media_that_every_stage_sees(make, config):
    flags = config(half=cascade(make("tiny-llama"), 0.8, make()), full=cascade(make(), 0.8, make()))
    assert eligo("info", "half", *flags)["inputs"] == ["text", "json"]
    assert eligo("info", "full", *flags)["inputs"] == ["text", "json", "image", "video"]


def test_the_formula_for_confidence_holds_through_what_wraps_a_decider(config):
    request = {"state": {"team": [0.4, 0.3, 0.2, 0.1]}, "questions": {"team": THREE["team"]}}
    with decider(as_stated) as server:
        flags = config(
            twice=cascade("plain", 0.8, "plain"),
            plain={"model": server.url, "confidence": "entropy"},
            mixed=cascade("plain", 0.8, server.url),
        )
        wanted = ask(request, "-m", server.url, "--confidence", "entropy")["answers"]
        assert ask(request, *flags)["answers"] == wanted
        done = run("ask", *flags, "-m", "mixed", stdin=json.dumps(request).encode())
        assert json.loads(done.stdout)["answers"] == ask(request, "-m", server.url)["answers"]
    assert "confidence is ignored for plain, since the stages of mixed differ" in done.stderr


def test_an_option_that_has_no_effect_gets_a_notice(make, config):
    def ignored(*flags):
        done = run("ask", *flags, stdin=json.dumps(REQUEST).encode())
        assert done.returncode == 0, done.stderr
        return [line.split()[1] for line in done.stderr.splitlines() if " is ignored" in line]

    options = {"precision": "f32", "readout": "names", "family": "d3", "base": ".", "mmproj": "m"}
    options |= {"max-pixels": 5000, "threads": 1, "isa": "scalar", "device": "cpu"}
    with decider() as server:
        flags = config(
            remote={"model": server.url, "precision": "f32", "max_pixels": 5000},
            exact={"model": make(), "precision": "f32"},
            both=cascade("exact", 0.8, server.url),
            narrow={"url": server.url, "concurrency": 1},
        )
        given = [f"--{key}={value}" for key, value in options.items()]
        assert ignored("-m", server.url, *given, "--cache-size=1M") == [*options, "cache-size"]
        assert ignored("-m", server.url, "--confidence", "entropy") == []
        assert ignored(*flags) == ["precision", "max-pixels"]
        assert ignored(*flags, "-m", "both", "-t", 1, "--max-pixels", 5000) == ["max-pixels"]
        assert ignored(*flags, "-m", "exact", "--precision", "f32") == []
        assert ignored(*flags, "-m", "exact", "--precision", "int8") == ["precision"]
        assert ignored("-m", make(), "--concurrency", 2, "--base", ".") == ["base", "concurrency"]
        assert "concurrency" in ignored(*flags, "-m", "narrow", "--concurrency", 2)


def test_an_average_over_orders_and_a_calibration_of_it(make, config, tmp_path):
    (tmp_path / "c.json").write_text(
        '{"format": "eligo-calibration", "version": 1, "temperatures": {"choice": 0.5}}'
    )
    flags = config(
        steady={"model": make(), "precision": "f32", "orders": 2},
        sharp={"decider": "steady", "calibration": "c.json"},
    )
    options = list(THREE["team"]["criteria"].items())
    turned = REQUEST | {
        "questions": {"team": THREE["team"] | {"criteria": dict(options[2:] + options[:2])}}
    }
    plain, other = (chances(ask(r, "-m", make(), "--precision", "f32")) for r in (REQUEST, turned))
    mean = (np.array(plain[0]) + np.roll(other[0], 2)) / 2
    assert chances(ask(REQUEST, *flags)) == [pytest.approx(mean, abs=1e-15), *plain[1:]]
    assert chances(ask(REQUEST, *flags, "-m", "sharp"))[0] == pytest.approx(mean**2 / sum(mean**2))


def test_names_that_are_no_header_text(config):
    with (
        decider(uniform) as small,
        Server(
            *config(both=cascade("é\r\nx: y", 0, "é\r\nx: y"), **{"é\r\nx: y": small.url})
        ) as server,
    ):
        reply = server.call({"model": "both", "state": "", "questions": {"a\nb": {"type": "noul"}}})
    assert reply.headers["x-eligo-stage"] == "a%0Ab=%C3%A9%0D%0Ax: y"


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("  b: {modle: d3-lite}", 'line 3: there is no setting "modle"; did you mean "model"?'),
        (
            "  b: {model: d3-lite, precision: f16}",
            'line 3: precision cannot be "f16"; it takes int8',
        ),
        (
            "  b:\n    cascade:\n    - {decider: smal, threshold: 0.8}\n    - {decider: small}",
            'line 5: there is no decider or model "smal"; did you mean "small"?',
        ),
        (
            "  b:\n    cascade:\n    - {decider: small}\n    - {decider: small}",
            'line 5: "threshold" is missing',
        ),
        (
            "  b:\n    cascade:\n    - {decider: small, threshold: 80}\n    - {decider: small}",
            "line 5: threshold must be a number from 0.0 to 2.0",
        ),
        ("  b: {decider: b, orders: 2}", 'line 3: the decider "b" is a part of itself'),
        ("  b: {url: localhost:80}", "line 3: a server's URL must be like http://HOST:PORT"),
        ("  b: {decider: small, calibration: gone.json}", "gone.json: no such file"),
        ("  b:", 'line 3: "model" is missing'),
        ("  b: d3-lit", "line 3: "),
        ("routr: {}", 'line 3: there is no setting "routr"; did you mean "router"?'),
        ("version: 2", "line 3: this Eligo reads version 1"),
    ],
)
def test_the_whole_file_is_checked_whichever_decider_is_used(make, tmp_path, lines, message):
    (tmp_path / "eligo.yaml").write_text(f"deciders:\n  small: {make()}\n{lines}\n")
    assert message in refusal(2, "info", "small", "--config", tmp_path / "eligo.yaml")
