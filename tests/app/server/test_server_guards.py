"""Keys, origins, hosts and TLS; and input that is too large or malformed."""

import copy
import gzip
import http.client
import json
import os
import random
import socket
import ssl
import subprocess

import pytest
from backports import zstd

from oracle.cases import THREE, words
from support.media import png, scenery
from support.running import refusal
from support.server import NOUL, SMALL, Reply, Server

PAGE = {"Origin": "https://page.example"}


def test_keys(make, tmp_path):
    (keys := tmp_path / "keys.txt").write_text("# ours\r\n\r\n third-key \r\n", encoding="utf-16")
    flags = [
        "--api-key",
        "first-key,second-key",
        "--api-key-file",
        keys,
        "--log-decisions",
        tmp_path / "log",
    ]
    with Server("-m", make(), *flags, env=os.environ | {"LLAMA_API_KEY": "fourth-key"}) as server:
        for header in "Bearer first-key", "bearer  second-key", "third-key":
            assert server.call(SMALL, headers={"Authorization": header}).status == 200
        assert (
            server.call(
                SMALL, headers={"X-Api-Key": "fourth-key", "Authorization": "Bearer x"}
            ).status
            == 200
        )
        for header in "", "Bearer ", "Bearer first-ke", "Bearer first-key,second-key", "# ours":
            reply = server.call(SMALL, headers={"Authorization": header})
            assert (reply.status, reply.json["detail"]["error_type"]) == (
                401,
                "authentication_error",
            )
        assert {
            server.get(path).status for path in ("/metrics", "/props", "/v1/models", "/other")
        } == {401}
        assert {
            server.get(path).status for path in ("/health", "/health/live", "/", "/main.js")
        } == {200}
        keyed = server.call(
            SMALL, headers=PAGE | {"X-Api-Key": "first-key", "Host": "proxy.example"}
        )
        assert (keyed.status, keyed.headers["Access-Control-Allow-Origin"]) == (200, None)
    assert "-ke" not in server.messages + (tmp_path / "log").read_text()


def test_a_source_of_keys_that_is_empty_does_not_open_the_server(make, tmp_path):
    (keys := tmp_path / "keys.txt").write_text("# none yet\n")
    serve = ["serve", "-m", make(), "--port", 0]
    assert "holds no key" in refusal(2, *serve, "--api-key-file", keys)
    assert "holds no key" in refusal(2, *serve, "--api-key", "")
    assert "holds no key" in refusal(2, *serve, env=os.environ | {"ELIGO_API_KEY": ""})


def test_without_a_key_foreign_pages_and_hosts_are_refused(server):
    for host in "localhost:1", "LOCALHOST", "[::1]:9931", "127.0.0.2", "app.localhost:80":
        assert server.call(SMALL, headers={"Host": host, "Origin": f"http://{host}"}).status == 200
    for host in "evil.example", "127.0.0.1.evil.example", "localhost.evil.example:9931":
        reply = server.call(SMALL, headers={"Host": host, "Origin": f"http://{host}"})
        assert (reply.status, "--allowed-hosts" in reply.message) == (403, True)
    for origin in PAGE["Origin"], "null", "http://127.0.0.1:1":
        for method in "POST", "OPTIONS":
            reply = server.call(SMALL, headers={"Origin": origin}, method=method)
            assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (403, None)
    assert server.call(method="OPTIONS").status == 204
    assert "warning" not in server.messages


def test_origins_and_hosts_that_are_granted(make):
    with Server(
        "-m",
        make(),
        "--cors-origins",
        "https://a.example, https://page.example/",
        "--allowed-hosts",
        "proxy.example",
    ) as server:
        asking = {"Access-Control-Request-Headers": "authorization"}
        before, reply = (
            server.call(method="OPTIONS", headers=PAGE | asking),
            server.call(SMALL, headers=PAGE),
        )
        assert (before.status, before.headers["Access-Control-Allow-Headers"]) == (
            204,
            "authorization",
        )
        assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (200, PAGE["Origin"])
        assert server.call(SMALL, headers={"Origin": "https://page.example.org"}).status == 403
        for headers in {"Host": "Proxy.example:8443"}, {"Origin": "https://proxy.example"}:
            assert server.call(SMALL, headers=headers).status == 200


def test_listening_elsewhere_without_a_key_brings_a_warning(make):
    with Server("-m", make(), "--host", "0.0.0.0") as server:
        assert "warning: anyone who can reach 0.0.0.0" in server.messages
        assert server.call(SMALL, headers={"Host": "machine.example"}).status == 200
        assert server.call(SMALL, headers=PAGE).status == 403


def test_a_unix_socket_beside_a_port_and_under_a_prefix(make, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind("a.sock")
    with Server(
        "-m", make(), "--host", "localhost,a.sock", "--api-prefix", "/api/", "--no-webui"
    ) as server:
        connection = http.client.HTTPConnection("anything")
        connection.sock = socket.socket(socket.AF_UNIX)
        connection.sock.connect("a.sock")
        connection.request("POST", "/api/v1/systemone", json.dumps(SMALL))
        assert Reply.read(connection).json == server.ask(SMALL, "/api/v1/systemone")
        assert server.get("/health").status == server.get("/api/").status == 404
        assert "another program listens there" in refusal(
            1, "serve", "-m", make(), "--port", server.port
        )
    assert not (tmp_path / "a.sock").exists()


def test_tls(make, server, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    about = [
        "-subj",
        "/CN=localhost",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
        "-nodes",
        "-newkey",
        "rsa:2048",
    ]
    subprocess.run(
        ["openssl", "req", "-x509", *about, "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    with Server("-m", make(), "--ssl-key-file", key, "--ssl-cert-file", certificate) as secure:
        trust = ssl.create_default_context(cafile=certificate)
        connection = http.client.HTTPSConnection("127.0.0.1", secure.port, context=trust)
        connection.request("POST", "/v1/systemone", json.dumps(SMALL))
        assert Reply.read(connection).json == server.ask(SMALL)
    swapped = ["--ssl-key-file", certificate, "--ssl-cert-file", key]
    assert "TLS cannot start" in refusal(2, "serve", "-m", make(), "--port", 0, *swapped)


def blanks(compress):
    return compress(b" " * 2**24) * 64  # a gigabyte


MANY = {str(i): {"type": "noul"} for i in range(10_000)}
TOO_MUCH = {
    "a body over the limit": lambda: ({"body": b" " * (48 * 2**20 + 1)}, 413),
    "the same in chunks": lambda: ({"body": [b" " * 2**20] * 49}, 413),
    "a body that is only promised": lambda: (
        {"body": b"", "headers": {"Content-Length": "9" * 12}},
        413,
    ),
    "a gzip bomb": lambda: (
        {"body": blanks(gzip.compress), "headers": {"Content-Encoding": "gzip"}},
        413,
    ),
    "a zstd bomb": lambda: (
        {"body": blanks(zstd.compress), "headers": {"Content-Encoding": "zstd"}},
        413,
    ),
    "deep nesting": lambda: ({"body": b'{"state":' + b"[" * 100_000}, 422),
    "a million tiny values": lambda: ({"body": SMALL | {"state": [0] * 10**6}}, 413),
    "10,000 questions on a megabyte": lambda: (
        {"body": {"state": "the " * 250_000, "questions": MANY}},
        400,
    ),
    "a state of 40 megabytes": lambda: ({"body": SMALL | {"state": "a" * 40 * 10**6}}, 400),
    "questions of 40 megabytes": lambda: (
        {"body": SMALL | {"questions": {"q": {"type": "noul", "instructions": "a" * 40 * 10**6}}}},
        400,
    ),
    "10,000 questions on 10,000 states": lambda: (
        {"body": {"states": [0] * 10_000, "questions": MANY}},
        400,
    ),
}


@pytest.mark.parametrize("name", TOO_MUCH)
def test_too_much_is_refused_before_any_pass(server, name):
    (sent, status), passes = TOO_MUCH[name](), server.metric("llamacpp:n_decode_total")
    reply = server.call(**sent)
    assert reply.status == status, reply.message
    assert (server.metric("llamacpp:n_decode_total"), server.metric("eligo_queued_bytes")) == (
        passes,
        0,
    )


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.thorough
def test_no_change_to_a_request_gives_a_500(server):
    photo, options = png(scenery(8, 8)), {"options": {"deadline_ms": 1e9, "return_meta": True}}
    parts = [{"type": "input_text", "text": "x"}, {"type": "input_image", "image_url": photo}]
    openai = {
        "input": [
            {"role": "user", "content": parts},
            {"type": "function_call_output", "output": "x"},
        ],
        "questions": [
            {
                "type": "choice",
                "instructions": parts[:1],
                "choices": [{"value": True}, {"value": "true"}],
            },
            {"type": "score", "name": "n", "levels": [{"label": "a", "description": "b"}]},
        ],
    }
    seeds = [
        {
            "model": "m",
            "state": "<a>",
            "questions": THREE,
            "assets": {"<a>": {"data_base64": photo}},
        }
        | options,
        {"states": {"a": SMALL}} | options,
        {"requests": [SMALL | {"videos": [[photo]]}]},
        {"states": [words(3, 0)], "questions": NOUL},
        openai,
    ]
    odd = [
        None,
        True,
        0,
        -1,
        1e308,
        "",
        "\0",
        "true",
        "é" * 300,
        [],
        [[]],
        [None],
        {},
        {"": {}},
        {"type": "noul"},
    ]
    paths = [
        "/v1/systemone",
        "/v1/decisions",
        "/v1/decisions",
        "/v1/systemone/batch",
        "/ai/run/@cf/cloudflare/",
    ]
    rng, statuses = random.Random(0), set()
    for _ in range(1200):
        request = copy.deepcopy(rng.choice(seeds))
        holder, key = rng.choice([*places(request)])
        if (value := rng.choice([*odd, ...])) is ...:
            del holder[key]
        else:
            holder[key] = value
        reply = server.call(request, rng.choice(paths))
        assert reply.json, request
        assert reply.status in (200, 400, 422), (request, reply.body)
        statuses.add(reply.status)
    assert len(statuses) == 3
