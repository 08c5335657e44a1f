"""Each limit refuses before the work that it bounds."""

import gzip
import json
import re
import resource
from pathlib import Path

import pytest

from support.media import SAMPLES, png, scenery, url
from support.running import SANITIZED
from support.server import NOUL, SMALL, Server

BATCH, PASSES = "/v1/systemone/batch", "llamacpp:n_decode_total"


def peak_bytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return 1024 * int(re.search(r"VmHWM:\s+(\d+)", status)[1])


def limit_processor_time(server, seconds):
    """The system ends the server once it has computed for so long in all."""
    resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (seconds, seconds))


def asking(**question):
    return SMALL | {"questions": {"q": {"type": "choice", "criteria": {"a": None}} | question}}


WORDS = ("a" * (2**20 - 1) + " ") * 7
LONG_TEXTS = {
    "instructions": (lambda: asking(instructions="a" * 15 * 10**6), "questions.q: it has 15"),
    "an option": (lambda: asking(criteria={"a": "a" * 15 * 10**6}), "questions.q: it has 15"),
    "a word in the instructions": (
        lambda: asking(instructions="a" * 8 * 10**6),
        "questions.q: it has a word",
    ),
    "a word in the state": (lambda: SMALL | {"state": "a" * 8 * 10**6}, "state: it has a word"),
    "spaces in the state": (lambda: SMALL | {"state": " " * 8 * 10**6}, "state: it has a word"),
    "long words in the state": (lambda: SMALL | {"state": WORDS}, "state: the prompt has over"),
}


@pytest.mark.skipif(SANITIZED, reason="sanitizers add memory of their own")
@pytest.mark.parametrize("name", LONG_TEXTS)
def test_a_small_body_of_long_text_is_refused_in_little_memory(make, name):
    request, message = LONG_TEXTS[name]
    body = gzip.compress(json.dumps(request()).encode(), 1)
    with Server("-m", make(context=262144)) as server:
        before = peak_bytes(server)
        limit_processor_time(server, 3)
        reply = server.call(body, headers={"Content-Encoding": "gzip"})
        assert (reply.status, reply.message[: len(message)]) == (400, message)
        assert peak_bytes(server) - before < 100e6


@pytest.mark.skipif(SANITIZED, reason="sanitizers add memory of their own")
def test_a_sentence_encoder_stops_reading_beyond_its_limit(fixed):
    request = asking() | {"state": ("q" * 99 + " ") * 150_000}
    with Server("-m", fixed("tiny-bert")) as server:
        before = peak_bytes(server)
        limit_processor_time(server, 3)
        reply = server.call(request)
        assert (reply.status, reply.json["limit"]) == (400, 1048576)
        assert peak_bytes(server) - before < 100e6


def test_questions_that_are_read_together_are_limited_together(release):
    questions = {str(i): {"type": "noul", "instructions": "a" * 400_000} for i in range(30)}
    with Server("-m", release("clef")) as server:
        reply = server.call(SMALL | {"questions": questions})
    assert (reply.status, "the state and all the questions have" in reply.message) == (400, True)


ENTRIES = {
    "photos": lambda: SMALL | {"images": [png(scenery(512, 512))]},
    "clips": lambda: SMALL | {"videos": [url((SAMPLES / "clip.webm").read_bytes())]},
    "digits": lambda: {"state": "0" * 500, "questions": NOUL},
}


@pytest.mark.parametrize("kind", ENTRIES)
def test_a_batch_may_have_the_limit_of_tokens_and_no_more(make, server, tmp_path, kind):
    entry = ENTRIES[kind]()
    limit = 3 * server.ask(entry)["usage"]["input_tokens"]
    config = tmp_path / "deciders.json"
    stages = [{"decider": "one", "threshold": 0}, {"decider": "one"}]
    config.write_text(json.dumps({"deciders": {"one": str(make()), "two": {"cascade": stages}}}))
    with Server("--config", config, "--max-request-tokens", limit) as limited:
        for model in "one", "two":
            reply = limited.call({"model": model, "requests": [entry] * 3 + [SMALL]}, BATCH)
            assert (reply.status, reply.json["limit"]) == (400, limit)
        assert limited.metric(PASSES) == 0
        assert limited.ask({"requests": [entry] * 3}, BATCH)["usage"]["input_tokens"] == limit
