"""A picture in any common shape is seen or refused, and base64 is never prose in silence."""

import base64
import json

import pytest

from support.media import NOUL, SAMPLES, encoded, scenery
from support.results import read_lines
from support.running import eligo, refusal, replies, run
from support.scripted import decider
from support.server import Server
from support.tables import CASES

BASE64 = base64.b64encode(encoded(scenery(64, 48))).decode()
URL = f"data:image/png;base64,{BASE64}"
CLIP = base64.b64encode((SAMPLES / "clip.webm").read_bytes()).decode()
TEXT = {"type": "text", "text": "Look"}


def chat(*parts, **members):
    return [{"role": "user", "content": [TEXT, *parts], **members}]


def sent(request):
    """What a remote decider gets, which has the media apart from the state, and the notices."""
    with decider() as server:
        done = run(
            "ask", "-m", server.url, stdin=json.dumps({"questions": NOUL} | request).encode()
        )
    assert done.returncode == 0, done.stderr
    return server.calls[0].json, done.stderr


PARTS = {
    "OpenAI's chat": {"type": "image_url", "image_url": {"url": URL, "detail": "low"}},
    "OpenAI's responses": {"type": "input_image", "image_url": URL},
    "OpenAI's file": {"type": "file", "file": {"filename": "a.png", "file_data": URL}},
    "Anthropic": {"type": "image", "source": {"type": "base64", "media_type": "x", "data": BASE64}},
    "Qwen": {"type": "image", "image": URL},
    "DashScope": {"image": URL},
    "transformers": {"type": "image", "base64": BASE64},
    "MCP": {"type": "image", "data": BASE64, "mimeType": "image/png"},
    "Gemini": {"inline_data": {"mime_type": "image/png", "data": BASE64}},
}
SHAPES = {name: ({"state": chat(part)}, chat()) for name, part in PARTS.items()} | {
    "Ollama": ({"state": chat(images=[BASE64])}, chat()),
    "one message": ({"state": chat(PARTS["Qwen"])[0]}, chat()[0]),
    "bare parts": ({"state": [TEXT, PARTS["Anthropic"]]}, [TEXT]),
    "a request's body": (
        {"state": {"input": chat(PARTS["MCP"]), "n": 1}},
        {"input": chat(), "n": 1},
    ),
    "a tool's result": (
        {"state": chat({"type": "tool_result", "content": [PARTS["Anthropic"], TEXT]})},
        chat({"type": "tool_result", "content": [TEXT]}),
    ),
    "image": ({"state": "x", "image": BASE64}, "x"),
    "image_url": ({"state": "x", "image_url": {"url": URL}}, "x"),
}


@pytest.mark.parametrize("name", SHAPES)
def test_the_picture_leaves_the_state_and_is_seen(name):
    request, state = SHAPES[name]
    assert sent(request) == (
        {"model": "jev-latest", "state": state, "questions": NOUL, "images": [URL]},
        "",
    )


def test_so_is_a_video_and_a_recorders_data_url(make):
    recorded = f"data:video/webm;codecs=vp8,opus;base64,{CLIP}"
    requests = [{"state": chat(), "videos": [CLIP]}, {"state": chat(), "video": recorded}]
    requests.append({"state": chat({"type": "video", "video": recorded})})
    first, *others = replies(make(), [request | {"questions": NOUL} for request in requests])
    assert others == [first] * 2
    assert sent({"state": chat({"type": "video", "video": [URL, URL]})})[0]["videos"] == [
        [URL, URL]
    ]
    row = json.dumps({"clip": recorded}).encode()
    assert (
        run("batch", "-m", make(), "--noul", "x", "--video-column", "clip", stdin=row).returncode
        == 0
    )


@pytest.mark.parametrize("name", ["part-anthropic", "part-input_image", "image-singular"])
def test_the_samples_are_seen_or_refused_by_a_blind_model(make, server, name):
    path = CASES / "requests" / f"{name}.json"
    assert len(sent(json.loads(path.read_text()))[0]["images"]) == 1
    assert server.ask(path.read_bytes())["answers"] == eligo("ask", "-m", make(), path)["answers"]
    done = run("ask", "-m", make("tiny-llama"), path)
    assert (done.returncode > 0, "image" in done.stderr or "content[1]" in done.stderr) == (
        True,
        True,
    )


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        (
            {"state": chat({"type": "image", "image": "https://example.com/a"})},
            "content[1]: this is a URL",
        ),
        ({"state": chat(images=["a.png"])}, "state[0].images[0]: this is a URL or a path"),
        ({"state": chat({"type": "input_image", "file_id": "file-1"})}, "on another service"),
        ({"state": "x", "image": "a.png"}, "image: this is a URL or a path"),
    ],
)
def test_a_picture_that_is_elsewhere_is_refused(request_, cause):
    assert cause in refusal(2, "ask", stdin=json.dumps(request_ | {"questions": NOUL}).encode())


@pytest.mark.parametrize(
    "request_",
    [
        {"state": {"blocks": [{"type": "image", "url": "https://example.com/a.png"}]}},
        {"state": [{"image": "nginx:1.27"}, {"role": "admin", "images": ["a.png"]}]},
        {
            "state": chat(
                {"type": "image"}, {"type": "document", "source": {"type": "text", "data": "a."}}
            )
        },
        {"state": "A path such as /9j/a is no photo, and nor is this sentence.", "image": "none"},
    ],
)
def test_other_json_stays_as_it_is(request_):
    found, said = sent(request_)
    assert (found["state"], "images" in found, said) == (request_["state"], False, "")


@pytest.mark.parametrize(
    ("request_", "where"),
    [
        ({"state": BASE64}, "state"),
        ({"state": f"Look: ![]({URL})"}, "state"),
        ({"state": {"a": [{"photo": CLIP}]}}, "state.a[0].photo"),
        ({"state": json.dumps({"screenshot": BASE64})}, "state"),
        ({"state": "x", "photo": URL}, "photo"),
    ],
)
def test_base64_that_is_not_seen_gets_a_notice(request_, where):
    assert f"eligo: {where} holds a file in base64" in sent(request_)[1]


def test_a_table_gets_that_notice_once_and_a_column_can_hold_the_picture(read):
    table = f"id,photo\n1,{BASE64}\n2,{BASE64}\n"
    assert read(table).said.count("state.photo holds a file in base64") == 1
    outcome = read(table, "--image-column", "photo")
    assert (outcome.states, "base64" in outcome.said) == (["1", "2"], False)


def test_the_server_gives_the_notices_of_ask_in_a_header_and_in_the_log(make, tmp_path):
    request = json.loads((CASES / "requests" / "question-key.json").read_text())
    request["a\r\nb: é"] = URL
    body = json.dumps(request).encode()
    said = [
        line.removeprefix("eligo: ")
        for line in run("ask", "-m", make(), stdin=body).stderr.splitlines()
    ]
    assert [s[:34] for s in said] == [
        'questions.q: "question" is ignored',
        "a??b: é holds a file in base64, wh",
    ]
    with Server("-m", make(), "--log-decisions", log := tmp_path / "log.jsonl") as server:
        replies_ = [server.call(body), server.call({"requests": {"a": request, "b": request}})]
        clean = server.call({"state": "x", "questions": NOUL})
    for reply in replies_:
        assert (reply.status, reply.headers["x-eligo-notice"]) == (
            200,
            " | ".join(said).replace("é", "%C3%A9"),
        )
    assert "x-eligo-notice" not in clean.headers
    assert [line.get("notices") for line in read_lines(log.read_text())] == [said, said, said, None]
