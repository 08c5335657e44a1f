"""A System One server as a decider."""

import json
import os
import threading
import time

import pytest

from oracle.cases import THREE
from support.media import SAMPLES
from support.running import eligo, refusal, run
from support.scripted import Scripted, dead_url, decider, reply_of, uniform

REQUEST = json.dumps({"state": {"n": 1.50}, "questions": THREE}).encode()
CHOICE = ["--state", "x", "--choice", "Which?", "a", "b"]


def test_our_own_server_gives_the_local_answers_with_media(server, make):
    media = ["--image", SAMPLES / "small.png", "--video", SAMPLES / "clip.webm"]
    local, remote = (eligo("ask", "-m", m, *media, stdin=REQUEST) for m in (make(), server.url))
    assert remote == local | {"model": server.url}


def test_a_watched_clip_goes_as_frames(server, make):
    def looks(model):
        done = run("watch", "-m", model, SAMPLES / "clip.mp4", "--noul", "Is it?", "--all")
        return [json.loads(line)["answers"] for line in done.stdout.splitlines()]

    assert looks(server.url) == looks(make()) != []


def test_the_route_the_model_and_the_key():
    keys = os.environ | {"ELIGO_REMOTE_KEY": " secret\n", "http_proxy": dead_url()}
    with decider() as server:
        eligo(
            "ask", "-m", server.url + "/", *CHOICE, env=os.environ | {"TYPESAFE_API_KEY": "theirs"}
        )
        eligo("ask", "-m", server.url + "/api/v1#d3:q8", *CHOICE, env=keys)
    assert [(c.path, c.json["model"], c.headers.get("authorization")) for c in server.calls] == [
        ("/v1/systemone", "jev-latest", None),
        ("/api/v1/systemone", "d3:q8", "Bearer secret"),
    ]
    assert "hunter2" not in refusal(2, "ask", "-m", "http://me:hunter2@127.0.0.1:1", *CHOICE)


def test_retries_honour_retry_after():
    times = []

    def respond(http, call):
        times.append(time.monotonic())
        if len(times) == 1:
            return http.reply({}, 429, Retry_After=1)
        if len(times) == 2:
            return http.reply({}, 529, retry_after_ms=1)
        return http.reply(reply_of(call.json, uniform))

    with Scripted(respond) as server:
        assert eligo("ask", "-m", server.url, *CHOICE)["answers"]["q1"]["choice"] == "a"
    assert len(times) == 3
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("status", "body", "headers", "tries", "exit_status", "message"),
    [
        (503, {"error": "busy"}, {"retry_after_ms": 0}, 5, 1, "HTTP 503: busy"),
        (429, {}, {"Retry_After": 3600}, 1, 1, "it asks to wait for 3600 seconds"),
        (401, {"error": "the key abc"}, {}, 1, 1, "set ELIGO_REMOTE_KEY to its key"),
        (422, {"detail": [{"msg": "too odd"}]}, {}, 1, 2, "HTTP 422: too odd"),
        (302, {}, {"Location": "/elsewhere"}, 1, 1, "HTTP 302"),
        (200, b"<html>", {}, 1, 1, "its reply is not JSON"),
        (200, {"answers": {}}, {}, 1, 1, '"q1" is missing'),
        (
            200,
            {"answers": {"q1": {"probabilities": {"a": 0.5, "b": 0.4}}}},
            {},
            1,
            1,
            "do not sum to 1",
        ),
        (
            200,
            {"answers": {"q1": {"probabilities": {"a": True, "b": 0}}}},
            {},
            1,
            1,
            "lacks a probability",
        ),
        (
            200,
            {"answers": {"q1": {"probabilities": {"a": 1, "b": 0, "c": 0}}}},
            {},
            1,
            1,
            "not asked about",
        ),
    ],
)
def test_failures_name_their_cause(status, body, headers, tries, exit_status, message):
    with Scripted(lambda http, _: http.reply(body, status, **headers)) as server:
        assert message in refusal(exit_status, "ask", "-m", server.url, *CHOICE)
    assert len(server.calls) == tries


def test_rounded_probabilities_in_another_order():
    body = {"result": {"answers": {"q1": {"probabilities": {"b": 0.66, "a": 0.33}}}}}
    with Scripted(lambda http, _: http.reply(body)) as server:
        answer = eligo("ask", "-m", server.url, *CHOICE)["answers"]["q1"]
    assert list(answer["probabilities"].items()) == [
        ("a", pytest.approx(1 / 3)),
        ("b", pytest.approx(2 / 3)),
    ]


def test_concurrency_is_used_and_bounded():
    together, inside, most = threading.Barrier(2, timeout=60), set(), []

    def respond(http, call):
        inside.add(call.json["state"])
        together.wait()
        most.append(len(inside))
        inside.remove(call.json["state"])
        http.reply(reply_of(call.json, uniform))

    with Scripted(respond) as server:
        rows = b"n\n" + b"".join(b"%d\n" % i for i in range(24))
        assert (
            run(
                "batch", "-m", server.url, "--noul", "Is it?", "--concurrency", 2, stdin=rows
            ).returncode
            == 0
        )
    assert max(most) == 2
