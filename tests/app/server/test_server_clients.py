"""The real clients, with only their URL changed. Each is pointed at our own server on loopback."""

import json
import subprocess
import sys

import httpx2
import ollama
import openai
import pytest
import typesafe_sdk as typesafe

from oracle.cases import THREE, words
from support.media import SAMPLES, url
from support.running import ask, eligo
from support.server import NOUL, Server

PHOTO = (SAMPLES / "small.png").read_bytes()


@pytest.fixture
def sdk(server):
    with typesafe.TypeSafeClient(api_key="unused", base_url=server.url) as client:
        yield client


def test_typesafe_with_a_body_that_it_compresses(sdk, make, monkeypatch):
    encodings, send = [], httpx2.HTTPTransport.handle_request

    def note(transport, request):
        encodings.append(request.headers.get("Content-Encoding"))
        return send(transport, request)

    monkeypatch.setattr(httpx2.HTTPTransport, "handle_request", note)
    state = words(400, 0)
    reply = sdk.system_one(state, THREE)
    [wanted] = ask(make(), [{"state": state, "questions": THREE}])
    assert encodings == ["zstd"]
    assert reply.answers["team"].probabilities == wanted["answers"]["team"]["probabilities"]
    assert reply.answers["mood"].score == wanted["answers"]["mood"]["score"]
    assert reply.request_id.startswith("req_")


def test_typesafe_with_images(sdk, make):
    photos = [typesafe.Image(PHOTO), typesafe.Image(SAMPLES / "photo.jpg")]
    reply = sdk.system_one({"before": photos[0], "after": photos[1]}, NOUL)
    images = [url(PHOTO), url((SAMPLES / "photo.jpg").read_bytes())]
    state = {"before": "[image 1]", "after": "[image 2]"}
    [wanted] = ask(make(), [{"state": state, "images": images, "questions": NOUL}])
    assert reply.answers["q"].noul == wanted["answers"]["q"]["noul"]


def test_typesafe_lists_models_and_reads_errors(sdk):
    assert [model.name for model in sdk.models.list().models] == ["tiny", "jev-latest"]
    with pytest.raises(typesafe.TypeSafeUnprocessableEntityError, match="1 to 10 levels"):
        sdk.system_one("x", {"q": {"type": "score", "criteria": list("abcdefghijk")}})


def test_openai(server, make):
    client = openai.OpenAI(api_key="unused", base_url=f"{server.url}/v1")
    choices = [{"value": True, "description": "Surely"}, {"value": "true"}, {"value": "maybe"}]
    reply = client.decisions.create(
        model="gpt-6-luna",
        input=[
            {
                "role": "user",
                "content": [
                    {"type": "input_image", "image_url": url(PHOTO)},
                    {"type": "input_text", "text": "A box."},
                ],
            }
        ],
        questions=[
            {"type": "predicate", "name": "torn", "instructions": "It is torn."},
            {"type": "choice", "instructions": "Is it so?", "choices": choices},
            {
                "type": "score",
                "instructions": "How?",
                "levels": [{"label": "a"}, {"label": "b", "description": "c"}],
            },
        ],
    )
    same = {
        "torn": {"type": "noul", "instructions": "It is torn."},
        "so": {
            "type": "choice",
            "instructions": "Is it so?",
            "criteria": {"true": "Surely", '"true"': None, "maybe": None},
        },
        "how": {"type": "score", "instructions": "How?", "criteria": ["a", "b: c"]},
    }
    [wanted] = ask(make(), [{"state": "A box.", "images": [url(PHOTO)], "questions": same}])
    openai.types.Decision.model_validate(reply.to_dict(), strict=True)
    (torn, so, how), answers = reply.answers, wanted["answers"]
    assert (torn.name, torn.probability, so.name) == ("torn", answers["torn"]["noul"], None)
    chances = [*answers["so"]["probabilities"].values()]
    assert [(p.value, p.probability) for p in so.probabilities] == [
        *zip([True, "true", "maybe"], chances, strict=True)
    ]
    assert so.choice == choices[chances.index(max(chances))]["value"]
    assert (how.score, [p.label for p in how.probabilities]) == (
        answers["how"]["score"],
        ["a", "b"],
    )
    assert reply.usage.total_tokens == wanted["usage"]["input_tokens"]

    assert [model.id for model in client.models.list()] == ["tiny"]
    with pytest.raises(openai.BadRequestError, match="write no text"):
        client.chat.completions.create(model="tiny", messages=[{"role": "user", "content": "Hi"}])
    with pytest.raises(openai.BadRequestError) as refused:
        client.decisions.create(model="tiny", input="x", questions=[{"type": "essay"}])
    assert (refused.value.code, refused.value.param) == ("invalid_request", "questions[0]")


def test_ollama(server, make):
    client = ollama.Client(server.url)
    questions = NOUL | {"mood": THREE["mood"]}
    reply = client.systemone("d3:4b", "A box.", questions, keep_alive="5m", images=[PHOTO])
    [wanted] = ask(make(), [{"state": "A box.", "images": [url(PHOTO)], "questions": questions}])
    assert reply.answers["q"].noul == wanted["answers"]["q"]["noul"]
    assert reply.answers["mood"].score == wanted["answers"]["mood"]["score"]
    with pytest.raises(ollama.ResponseError) as refused:
        client.systemone("d3:4b", "A box.", NOUL, images=[b"GIF89a"])
    assert refused.value.status_code == 400
    assert refused.value.error.startswith("images[0]: the GIF is truncated")


def test_clients_learn_about_the_models(make):
    models = ["-m", make(), "--alias", "first", "-m", make("tiny-llama"), "--alias", "owner/second"]
    with Server(*models, "--device", "cpu") as server:
        client = ollama.Client(server.url)
        listed = client.list().models
        assert [model.model for model in listed] == ["first", "owner/second"]
        info = eligo("info", make())
        assert (listed[0].size, listed[0].details.family) == (info["file_bytes"], info["family"])
        assert [model.model for model in client.ps().models] == ["first"]
        assert client.ps().models[0].size_vram == 0  # it runs on the CPU
        shown = client.show("first:latest")
        assert shown.capabilities == ["decision", "vision"]
        assert shown.modelinfo[f"{info['architecture']}.context_length"] == info["context"]
        assert client.show("owner/second").capabilities == ["decision"]
        with pytest.raises(ollama.ResponseError, match="only first, owner/second"):
            client.show("third")

        retrieve = openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused").models.retrieve
        assert retrieve("owner/second").id == "owner/second"
        with pytest.raises(openai.NotFoundError, match="third"):
            retrieve("third")


def test_a_base_url_may_end_in_v1(server):
    wanted = server.ask({"state": "A box.", "questions": NOUL})["answers"]["q"]["noul"]
    client = ollama.Client(f"{server.url}/v1")
    assert client.systemone("tiny", "A box.", NOUL).answers["q"].noul == wanted
    assert [model.model for model in client.list().models] == ["tiny"]
    with typesafe.TypeSafeClient(base_url=f"{server.url}/v1", api_key="unused") as sdk:
        assert sdk.system_one("A box.", NOUL).answers["q"].noul == wanted


@pytest.mark.parametrize("key", [[], ["secret"]], ids=["open", "with a key"])
def test_jevcompat(make, tmp_path, key):
    suite = [
        sys.executable,
        "-c",
        "from jevcompat.cli import main; raise SystemExit(main())",
        "test",
    ]
    with Server("-m", make(), *(["--api-key", *key] if key else [])) as server:
        flags = [server.url, "--json", tmp_path / "report.json", *(["--key", *key] if key else [])]
        done = subprocess.run([*suite, *flags], capture_output=True, text=True)
    report = json.loads((tmp_path / "report.json").read_text())
    outcomes = [requirement["status"] for requirement in report["results"]]
    print(done.stdout)
    assert done.returncode == 0
    assert "fail" not in outcomes
    assert outcomes.count("pass") >= 44
