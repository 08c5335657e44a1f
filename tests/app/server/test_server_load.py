"""The server with many clients: scheduling, the queue, leaving and stopping. Nothing is timed: a
test makes an endless request, and sees what goes on beside it."""

import json
import os
import random
import resource
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from oracle.cases import THREE, words
from support.media import SAMPLES, png, scenery, url
from support.running import ask, installed
from support.server import ENDLESS, NOUL, SMALL, Reply, Server, wait_until

PROCESSING, WAITING = "llamacpp:requests_processing", "llamacpp:requests_deferred"


@pytest.fixture
def slow(make):
    with Server(
        "-m", make(), "--isa", "scalar", "--queue-size", 12, "--queue-bytes", "1M"
    ) as server:
        yield server


def start_endless(server):
    connection = server.send(ENDLESS)
    server.wait_for(PROCESSING, 1)
    return connection


@pytest.mark.parametrize("mask", ["noncausal_full_attention", "prefix_bidir", "causal"])
def test_sixteen_clients_get_the_digits_of_a_request_alone(make, mask):
    requests = [
        {"state": words(n, n), "questions": THREE if n % 2 else NOUL}
        for n in (1, 2, 5, 8, 30, 31, 99, 700)
    ]
    requests += [SMALL | {"images": [png(scenery(64, 48, frame))]} for frame in range(2)]
    wanted = [reply["answers"] for reply in ask(make(mask=mask), requests, cache_size=0, threads=1)]

    def client(seed):
        for i in random.Random(seed).sample(range(len(requests)), 6):
            if (seed + i) % 4 == 0:
                server.send(requests[7] | {"state": f"{seed} {i}" * 300}).close()
                assert server.call(requests[i] | {"questions": {}}).status == 422
            assert server.ask(requests[i])["answers"] == wanted[i]

    # The cache holds a few prefixes, so that they come and go while passes stand still.
    with (
        Server("-m", make(mask=mask), "--cache-size", "8M", "-t", 3) as server,
        ThreadPoolExecutor(16) as pool,
    ):
        list(pool.map(client, range(16)))
        assert server.metric("llamacpp:prompt_tokens_cached_total") > 0


def test_short_requests_and_health_are_answered_during_an_endless_one(slow, make):
    requests = [SMALL, SMALL | {"images": [png(scenery(64, 48))]}]
    wanted = [reply["answers"] for reply in ask(make(), requests, isa="scalar")]
    connection = start_endless(slow)
    assert [slow.ask(request)["answers"] for request in requests] == wanted
    assert slow.get("/health").status == 200
    assert slow.metric(PROCESSING) == 1
    connection.close()


def test_work_stops_when_its_client_leaves_or_its_deadline_passes(slow):
    running, waiting = start_endless(slow), slow.send(ENDLESS)
    slow.wait_for(WAITING, 1)
    assert slow.call(ENDLESS | {"options": {"deadline_ms": 200}}).status == 504
    waiting.close()
    slow.wait_for("eligo_replies_total", 1, status="499")
    assert slow.metric(PROCESSING) == 1
    running.close()
    slow.wait_for("eligo_queued_requests", 0)
    assert slow.call(ENDLESS | {"options": {"deadline_ms": 1000}}).status == 504
    assert slow.metric("eligo_queued_bytes") == 0


def test_requests_that_wait_share_a_pass(make):
    """The first is long enough to make the others wait, and too short to give way to them."""
    requests = [{"state": f"{i}", "questions": {"q": {"type": "noul"}}} for i in range(6)]
    model = make()
    wanted = [reply["answers"] for reply in ask(model, requests, isa="scalar")]
    with Server("-m", model, "--isa", "scalar", "-t", 1) as server:
        first = server.send(SMALL | {"state": "0" * 200})
        server.wait_for(PROCESSING, 1)
        connections = [server.send(request) for request in requests]
        assert [Reply.read(c).json["answers"] for c in connections] == wanted
        assert Reply.read(first).status == 200
        assert server.metric("llamacpp:n_decode_total") <= 3


def test_the_queue_is_bounded_in_bytes_and_in_count(slow):
    held = [slow.send(ENDLESS) for _ in range(5)]
    slow.wait_for(WAITING, 4)
    by_bytes = slow.call(ENDLESS)
    assert slow.call(SMALL).status == 200
    for connection in held:
        connection.close()
    slow.wait_for("eligo_queued_requests", 0)
    held = [slow.send(SMALL | {"state": "0" * 80_000}) for _ in range(12)]
    slow.wait_for("eligo_queued_requests", 12)
    for reply, flag in (by_bytes, "--queue-bytes"), (slow.call(SMALL), "--queue-size"):
        assert (reply.status, reply.headers["Retry-After"], flag in reply.message) == (
            429,
            "1",
            True,
        )
    assert slow.get("/health").status == 200
    for connection in held:
        connection.close()


def test_sigterm_finishes_what_was_accepted(server, make):
    body = json.dumps(SMALL).encode()
    with Server("-m", make()) as stopping:
        idle, accepted = stopping.send(None, "/health"), stopping.connect()
        idle.getresponse().read()
        accepted.sendall(
            b"POST /v1/systemone HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body[:9])
        )
        stopping.wait_for("eligo_queued_bytes", 9)
        stopping.process.send_signal(signal.SIGTERM)
        stopping.said("stopping")
        with pytest.raises(ConnectionRefusedError):
            stopping.connect()
        idle.request("POST", "/v1/systemone", body)
        assert Reply.read(idle).status == 503
        accepted.sendall(body[9:])
        with accepted, accepted.makefile("rb") as answer:
            assert json.loads(answer.read().partition(b"\r\n\r\n")[2]) == server.ask(SMALL)
        wait_until(lambda: stopping.process.poll() is not None)


def is_cut_off(connection, trickle):
    connection.settimeout(0.2)
    try:
        connection.sendall(trickle)
        return connection.recv(1) == b""
    except TimeoutError:
        return False
    except ConnectionError:
        return True


def test_idle_and_slow_connections_are_ended_and_a_waiting_one_is_not(make):
    starts = {
        b"": b"",
        b"GET /health HTTP/1.1\r\nX: ": b"x",
        b"POST /v1/systemone HTTP/1.1\r\nContent-Length: 99999\r\n\r\n": b" ",
    }
    with Server("-m", make(), "--timeout", 1, "--isa", "scalar") as server:
        waiting = start_endless(server)
        for start, trickle in starts.items():
            with server.connect() as connection:
                connection.sendall(start)
                wait_until(lambda c=connection, t=trickle: is_cut_off(c, t))
        server.wait_for("eligo_queued_requests", 1)
        assert server.metric(PROCESSING) == 1
        waiting.close()


HEADERS = b"POST /v1/systemone HTTP/1.1\r\nContent-Length: 700000\r\n\r\n"


@pytest.mark.parametrize("start", [b"", HEADERS, HEADERS + b"{"], ids=["idle", "headers", "a byte"])
def test_connections_that_send_nothing_more_shut_nobody_out(make, start):
    """There are more of them than the server has places for."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))
    flags = ["--isa", "scalar", "--queue-size", 4, "--timeout", 600]
    with Server("-m", make(), *flags) as server, ExitStack() as crowd:
        waiting = start_endless(server)
        for _ in range(650):
            crowd.enter_context(server.connect()).sendall(start)
        assert server.call(SMALL).status == 200
        assert server.metric(PROCESSING) == 1
        waiting.close()


def test_an_upload_that_stalls_gives_its_bytes_to_another(make):
    request = SMALL | {"padding": " " * 500_000}
    flags = ["--queue-bytes", "1M", "--timeout", 600]
    with Server("-m", make(), *flags) as server, server.connect() as stalled:
        stalled.sendall(HEADERS + b" " * 690_000)
        server.wait_for("eligo_queued_bytes", 690_000)
        wait_until(lambda: server.call(request).status == 200)
        assert is_cut_off(stalled, b"")


# It holds the program back until the test has sent its signal.
LATE_PROGRAM = """#!{python}
import os, pathlib, sys, time
pathlib.Path("started").touch()
while not pathlib.Path("go").exists():
    time.sleep(0.01)
os.execv("{real}", sys.argv)
"""


@pytest.mark.parametrize("program", ["ffprobe", "ffmpeg"])
def test_ctrl_c_finishes_a_video_request(server, make, tmp_path, program):
    """A terminal sends it to the whole process group."""
    request = SMALL | {"videos": [url((SAMPLES / "clip.webm").read_bytes())]}
    late = tmp_path / program
    late.write_text(LATE_PROGRAM.format(python=sys.executable, real=installed(program)))
    late.chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    with Server("-m", make(), env=env, cwd=tmp_path, start_new_session=True) as stopping:
        accepted = stopping.send(request)
        wait_until((tmp_path / "started").exists)
        os.killpg(stopping.process.pid, signal.SIGINT)
        (tmp_path / "go").touch()
        assert Reply.read(accepted).json == server.ask(request)
        wait_until(lambda: stopping.process.poll() is not None)
