"""The routes, their formats and their errors."""

import gzip
import json
import re

import pytest
from backports import zstd
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from oracle.cases import REQUESTS, THREE
from support.media import SAMPLES, url
from support.running import eligo
from support.scripted import Scripted
from support.server import NOUL, SMALL, Server, multipart

PHOTO, CLIP = (SAMPLES / "small.png").read_bytes(), (SAMPLES / "clip.webm").read_bytes()
OTHER = {"state": {"n": 1.50}, "questions": THREE}
BODY = json.dumps(SMALL).encode()
CLOUDFLARE = "/client/v4/accounts/a1/ai/run/@cf/cloudflare/clef"


@pytest.mark.parametrize("name", REQUESTS)
def test_a_reply_has_the_bytes_of_eligo_ask(server, make, name):
    request = json.dumps(REQUESTS[name] | {"model": "jev-latest", "keep_alive": 0}).encode()
    wanted = json.dumps(eligo("ask", "-m", make(), stdin=request))
    for path in "/v1/systemone", "/v1/decisions", "/v1/systemone/":
        assert json.dumps(server.ask(request, path)) == wanted


def test_the_headers_of_a_reply(server):
    first, second = server.call(SMALL).headers, server.call(b"{").headers
    assert first["Content-Type"] == second["Content-Type"] == "application/json"
    assert first["x-request-id"] == first["x-typesafe-request-id"] != second["x-request-id"]
    stages = re.findall(r"(\w+);dur=[\d.]+", first["Server-Timing"])
    assert stages == ["parse", "load", "tokenize", "media", "queue", "forward", "total"]
    for given, kept in ("ticket-4471", True), ("a b", False), ("x" * 129, False):
        assert (
            server.call(SMALL, headers={"X-Request-Id": given}).headers["x-request-id"] == given
        ) == kept


def unsized_zstd(data):
    compressor = zstd.ZstdCompressor()
    return compressor.compress(data) + compressor.flush()


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (gzip.compress(BODY), {"Content-Encoding": "gzip"}),
        (gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]), {"content-encoding": "X-Gzip"}),
        (zstd.compress(BODY), {"Content-Encoding": "zstd"}),
        (
            unsized_zstd(BODY[:9]) + unsized_zstd(BODY[9:] + b" " * 2**17),
            {"Content-Encoding": "zstd"},
        ),
        (
            BODY,
            {"Content-Type": "application/x-www-form-urlencoded", "Authorization": "Bearer any"},
        ),
        (BODY, {"Expect": "100-continue", "Content-Encoding": "identity"}),
        ([BODY[:9], BODY[9:]], {}),  # which goes in chunks
        (b"\xef\xbb\xbf" + BODY, {}),
    ],
    ids=range(8),
)
def test_every_way_to_send_a_body(server, body, headers):
    assert server.ask(body, headers=headers) == server.ask(SMALL)


def test_one_connection_serves_many_requests(server):
    connection = server.send(b"{")
    assert connection.getresponse().read()
    first = connection.sock
    for _ in range(3):
        connection.request("POST", "/v1/systemone", BODY)
        assert json.load(connection.getresponse())["answers"]
    assert connection.sock is first
    connection.close()


def test_multipart_assets_alone_and_in_a_batch(server):
    photo = {"state": "<p>", "questions": NOUL, "assets": {"<p>": {"type": "image", "part": "a"}}}
    clip = {
        "state": ["<v>", "Hi"],
        "questions": NOUL,
        "assets": {"<v>": {"type": "video", "part": "b"}},
    }
    wanted = {
        "photo": server.ask({"state": "[image 1]", "questions": NOUL, "images": [url(PHOTO)]}),
        "clip": server.ask({"state": "Hi", "questions": NOUL, "videos": [url(CLIP)]}),
    }
    sent = multipart(photo, a=PHOTO)
    assert server.ask(**sent) == wanted["photo"]
    assert (
        server.ask(
            zstd.compress(sent["body"]), headers=sent["headers"] | {"Content-Encoding": "zstd"}
        )
        == wanted["photo"]
    )
    both = multipart({"requests": {"photo": photo, "clip": clip}}, b=CLIP, a=PHOTO)
    assert server.ask(path="/v1/systemone/batch", **both)["responses"] == wanted
    for wrong, cause in (
        (multipart(photo, a=PHOTO, b=CLIP), 'none of them is the part "b"'),
        (multipart(photo), 'no part named "a"'),
        (
            multipart({"states": {"x": photo, "y": photo}}, a=PHOTO),
            "y: assets.<p>: the request has no part",
        ),
        (sent | {"body": sent["body"][:-20]}, "ends inside a part"),
        (
            sent | {"body": sent["body"].replace(b'"request"', b'"other"')},
            'no part named "request"',
        ),
        (sent | {"headers": {"Content-Type": "multipart/form-data"}}, "no boundary"),
    ):
        assert cause in server.call(**wrong).message


def test_the_three_forms_of_a_batch(server):
    alone = {"b": server.ask(OTHER), "a": server.ask(SMALL)}
    usage = {
        "input_tokens": sum(r["usage"]["input_tokens"] for r in alone.values()),
        "output_tokens": 0,
    }
    entries = {"b": OTHER, "a": SMALL}
    for path in "/v1/systemone", "/v1/decisions":
        assert server.ask({"states": entries}, path) == {
            "model": "tiny",
            "states": alone,
            "usage": usage,
        }
    reply = server.ask({"requests": entries}, "/v1/systemone/batch")
    assert (reply, [*reply["responses"]]) == (
        {"model": "tiny", "responses": alone, "usage": usage},
        ["b", "a"],
    )
    reply = server.ask(
        {"states": [OTHER["state"], None], "questions": THREE}, "/v1/systemone/batch"
    )
    assert reply["results"] == [alone["b"], server.ask({"state": None, "questions": THREE})]
    assert reply["total_usage"]["input_tokens"] == sum(
        r["usage"]["input_tokens"] for r in reply["results"]
    )


@pytest.mark.parametrize("path", ["/v1/systemone", "/v1/decisions"])
def test_requests_are_a_batch_on_every_route_unless_questions_stand_beside_them(server, path):
    batch = {"requests": {"a": SMALL}}
    assert server.ask(batch, path) == server.ask(batch, "/v1/systemone/batch")
    assert server.ask(SMALL | {"requests": 3}, path) == server.ask(SMALL)


def test_a_batch_that_fails_names_its_entry(server):
    reply = server.call(
        {"requests": {"good": SMALL, "bad": {"questions": NOUL}}}, "/v1/systemone/batch"
    )
    assert (reply.status, reply.json["state"], reply.message[:22]) == (
        422,
        "bad",
        "bad: state: is missing",
    )
    assert (
        "cannot stand beside"
        in server.call({"states": {"a": SMALL}, "images": [url(PHOTO)]}).message
    )
    repeated = b'{"states":{"a":{"state":1,"questions":{"q":{"type":"noul"},"q":{"type":"noul"}}}}}'
    assert '"q" is given twice' in server.call(repeated).message


def test_vllm_srs_decisions_answer_a_bad_question_in_its_place(server):
    questions = {"box": {"type": "box"}} | NOUL
    reply = server.ask(
        SMALL | {"questions": questions, "options": {"return_meta": True}}, "/v1/decisions"
    )
    assert [*reply["answers"]] == ["box", "q"]
    assert reply["answers"]["q"] == server.ask(SMALL)["answers"]["q"]
    assert reply["answers"]["box"]["error"] == "invalid_question"
    assert reply["meta"]["dtype"] == "int8"
    assert reply["meta"]["timings_ms"]["forward"] > 0
    assert server.call(SMALL | {"questions": questions}).status == 422
    assert (
        server.call(SMALL | {"questions": {"box": {"type": "box"}}}, "/v1/decisions").status == 400
    )


def test_a_conversation_in_openais_format(server):
    items = [
        {"role": "developer", "content": "Be careful."},
        {
            "type": "message",
            "role": "user",
            "content": [
                {"type": "input_text", "text": "Run it"},
                {"type": "input_json", "data": {"n": 1}},
            ],
        },
        {"type": "function_call", "id": "x", "call_id": "c", "name": "shell", "arguments": "{}"},
        {
            "type": "function_call_output",
            "call_id": "c",
            "output": [{"type": "input_image", "image_url": url(PHOTO)}],
        },
    ]
    state = [
        {"role": "developer", "content": "Be careful."},
        {"role": "user", "content": ["Run it", {"n": 1}]},
        {"role": "assistant", "content": {"call_id": "c", "name": "shell", "arguments": "{}"}},
        {"role": "tool", "call_id": "c", "content": ""},
    ]
    asked = {
        "questions": [
            {"type": "predicate", "instructions": [{"type": "input_text", "text": "Is it late?"}]}
        ]
    }
    [answer] = server.ask({"input": items} | asked, "/v1/decisions")["answers"]
    assert (
        answer["probability"]
        == server.ask({"state": state, "images": [url(PHOTO)], "questions": NOUL})["answers"]["q"][
            "noul"
        ]
    )
    for part, cause in (
        ({"type": "input_image", "image_url": "http://127.0.0.1:9/a.png"}, "none is ever opened"),
        ({"type": "input_audio"}, 'but got "input_audio"'),
    ):
        reply = server.call(
            {"input": [{"role": "user", "content": [part]}]} | asked, "/v1/decisions"
        )
        assert (reply.status, cause in reply.message) == (400, True)
    assert (
        "OpenAI's format"
        in server.call({"input": "x", "images": [url(PHOTO)]} | asked, "/v1/decisions").message
    )


def test_cloudflares_envelope(server):
    wrapped = {"result": server.ask(SMALL), "success": True, "errors": [], "messages": []}
    assert server.ask(SMALL, CLOUDFLARE) == wrapped
    reply = server.call({"state": "x"}, CLOUDFLARE)
    assert (reply.status, reply.json["success"], reply.json["errors"][0]["code"]) == (
        422,
        False,
        5012,
    )
    assert reply.headers["cf-ai-req-id"]


def test_one_error_body_for_all_clients(server):
    message = "questions.a.b.criteria: a choice needs 1 to 255 options, but got 0"
    assert server.call(
        {"state": "x", "questions": {"a.b": {"type": "choice", "criteria": {}}}}
    ).json == {
        "error": {
            "code": 422,
            "type": "invalid_request_error",
            "param": "questions.a.b.criteria",
            "message": message,
        },
        "detail": [
            {
                "loc": ["body", "questions", "a.b", "choice", "criteria"],
                "msg": message,
                "type": "value_error",
            }
        ],
        "code": "question_failed",
        "question": "a.b",
        "limit": 255,
    }
    [detail] = server.call(SMALL | {"images": [7]}).json["detail"]
    assert detail["loc"] == ["body", "images", 0]


@pytest.mark.parametrize(
    ("sent", "status", "kind", "code"),
    [
        ({"body": b"{"}, 422, "json_invalid", "invalid_request"),
        ({"body": {"questions": NOUL}}, 422, "missing", "invalid_request"),
        (
            {"body": SMALL | {"state": "0" * 300_000}},
            400,
            "max_tokens_exceeded",
            "max_length_exceeded",
        ),
        ({"body": SMALL | {"images": ["AAAA"]}}, 400, "api_usage_error", "invalid_request"),
        (
            {"body": BODY, "headers": {"Content-Encoding": "zstd"}},
            400,
            "api_usage_error",
            "invalid_request",
        ),
        (
            {"body": gzip.compress(BODY)[:-9], "headers": {"Content-Encoding": "gzip"}},
            400,
            "api_usage_error",
            "invalid_request",
        ),
        (
            {"body": BODY, "headers": {"Content-Encoding": "br"}},
            415,
            "api_usage_error",
            "unsupported_media_type",
        ),
        ({"body": BODY, "path": "/v1/system%FF"}, 404, "api_usage_error", "not_found"),
        ({}, 405, "api_usage_error", "method_not_allowed"),
        (
            {"body": SMALL | {"options": {"deadline_ms": 1e-6}}},
            504,
            "deadline_exceeded",
            "deadline_exceeded",
        ),
    ],
    ids=lambda value: value if isinstance(value, str | int) else "",
)
def test_statuses_and_their_words(server, sent, status, kind, code):
    reply = server.call(**sent)
    detail = reply.json["detail"]
    assert (reply.status, reply.json["error"]["code"], reply.json["code"]) == (status, status, code)
    assert (detail[0]["type"] if status == 422 else detail["error_type"]) == kind


def test_models_health_and_props(server):
    listing = server.get("/v1/models").json
    assert listing == server.get("/models").json == server.get("/v1/systemone/models").json
    [model] = listing["data"]
    assert model["architecture"] == {
        "input_modalities": ["text", "image", "video"],
        "output_modalities": ["decisions"],
    }
    assert (model["meta"]["n_embd"], model["status"]) == (64, {"value": "loaded"})
    assert server.get("/health").json == server.get("/v1/health").json == {"status": "ok"}
    assert server.get("/health/live", method="HEAD").status == 200
    props = server.get("/props").json
    assert (props["default_generation_settings"], props["is_sleeping"]) == (
        {"n_ctx": 262144},
        False,
    )
    assert props["modalities"] == {"vision": True, "video": True, "audio": False}


def test_metrics_add_up(server):
    def read():
        tokens = server.metric("llamacpp:prompt_tokens_total") + server.metric(
            "llamacpp:prompt_tokens_cached_total"
        )
        slowest = server.metric("eligo_request_seconds_bucket", le="+Inf")
        return (
            tokens,
            slowest,
            server.metric("eligo_replies_total", route="/v1/systemone", status="422"),
        )

    before = read()
    tokens = sum(server.ask(request)["usage"]["input_tokens"] for request in (SMALL, OTHER, OTHER))
    server.call(b"{")
    assert [now - then for now, then in zip(read(), before, strict=True)] == [tokens, 3, 1]
    assert server.metric("eligo_queued_bytes") == server.metric("llamacpp:requests_processing") == 0


@pytest.fixture
def with_a_router(make, tmp_path):
    with Scripted(lambda http, _: http.reply({"choices": []})) as backend:
        (tmp_path / "router.yaml").write_text(f"router: {{backends: {{quick: '{backend.url}'}}}}")
        with Server("-m", make(), "--config", tmp_path / "router.yaml") as server:
            yield server


def test_the_openapi_document_is_valid_and_true(with_a_router):
    server = with_a_router
    document = server.get("/openapi.json").json
    validate(document)
    openai = {
        "input": "x",
        "questions": [{"type": "score", "levels": [{"label": "a"}, {"label": "b"}]}],
    }
    bodies = {
        "systemOne": [OTHER, {"states": {"a": SMALL}}],
        "batch": [{"requests": {"a": SMALL}}, {"states": [1], "questions": NOUL}],
        "decisions": [openai, SMALL | {"images": [url(PHOTO)]}],
        "cloudflare": [SMALL],
        "ollamaShow": [{"model": "clef"}],
        "chat": [{"messages": [{"role": "user", "content": "Hello"}]}],
    }

    def check(value, holder):
        schema = holder["content"]["application/json"]["schema"]
        Draft202012Validator(schema | {"components": document["components"]}).validate(value)

    for path, item in document["paths"].items():
        [(method, operation)] = item.items()
        for body in bodies[operation["operationId"]] if method == "post" else [None]:
            reply = server.call(body, path.format(account="a", model="clef"))
            assert reply.status == 200, path
            for name, header in operation["responses"]["200"].get("headers", {}).items():
                assert name in reply.headers or not header.get("required")
            if body:
                check(body, operation["requestBody"])
            if path != "/metrics":
                check(reply.json, operation["responses"]["200"])
    for wrong in b"{", SMALL | {"images": ["AAAA"]}:
        check(server.call(wrong).json, document["components"]["responses"]["Error"])
