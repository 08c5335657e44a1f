"""How a family is told from its files, adapters' bases, and what is refused."""

import json
import shutil

import pytest

from oracle.cases import THREE, choice
from random_model.families import write_release_gguf
from random_model.model import Model
from random_model.shapes import FAMILY_SHAPES
from random_model.vocabulary import Vocabulary
from support.media import SAMPLES
from support.mock_hub import Hub
from support.running import eligo, refusal
from support.server import Server

REQUEST = json.dumps({"state": "A parcel.", "questions": THREE}).encode()


def answers(model, *flags):
    return eligo("ask", "-m", model, *flags, stdin=REQUEST)["answers"]


def changed(folder, tmp_path, file, **members):
    copy = shutil.copytree(folder, tmp_path / "copy")
    (copy / file).write_text(json.dumps(json.loads((copy / file).read_text()) | members))
    return copy


def files_of(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize(
    ("name", "family", "inputs"),
    [
        ("clef", "clef", 4),
        ("nimble", "nimble", 2),
        ("openjev", "openjev", 3),
        ("lev", "lev", 2),
        ("pplx-v1.1", "pplx-v1", 3),
        ("pplx-v1.2", "pplx-v1.2", 2),
        ("pplx-v1.3", "pplx-v1.3", 3),
        ("decision2", "decision2", 2),
        ("d1-bicubic", "d1", 3),
        ("tev1", "chat", 2),
    ],
)
def test_a_folder_is_told_from_its_files_and_is_pulled_whole(
    release, monkeypatch, name, family, inputs
):
    hub = Hub({"makers/model": files_of(release(name))})
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    assert answers("makers/model") == answers(release(name))
    info = eligo("info", "makers/model")
    if family == "d1":  # whose filter is in a file of its own
        photo = ["--image", SAMPLES / "small.png"]
        assert answers("makers/model", *photo) == answers(release(name), *photo)
    assert (info["family"], info["inputs"]) == (family, ["text", "json", "image", "video"][:inputs])


def test_an_adapters_base_is_pulled_with_it(release, tmp_path, monkeypatch):
    adapter = changed(
        release("lev"), tmp_path, "adapter_config.json", base_model_name_or_path="makers/base"
    )
    base = release("lev").with_name("lev-base")
    assert "the adapter's base model: makers/base is not in" in refusal(1, "info", adapter)
    assert answers(adapter, "--base", base) == answers(release("lev"))
    hub = Hub({"makers/adapter": files_of(adapter), "makers/base": files_of(base)})
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    eligo("pull", "makers/adapter")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert answers("makers/adapter") == answers(release("lev"))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"use_dora": True}, "use_dora is not supported"),
        ({"peft_type": "IA3"}, "only LORA"),
        ({"r": 8}, "has the shape [12, "),
        ({"r": 0}, "an r from 1"),
    ],
)
def test_adapters_that_cannot_be_merged(release, tmp_path, members, message):
    assert message in refusal(
        1, "info", changed(release("lev"), tmp_path, "adapter_config.json", **members)
    )


def test_an_adapter_for_layers_that_the_base_lacks(release):
    base = release("lev", layers="GGA").with_name("lev-base")
    assert "layers.3." in refusal(1, "info", release("lev"), "--base", base)


def test_the_family_flag_names_what_files_do_not_mark(release):
    assert eligo("info", release("tev1"), "--family", "tev1")["family"] == "tev1"
    assert "its family is clef, not tev1" in refusal(2, "info", release("clef"), "--family", "tev1")
    assert "it takes d3, clef" in refusal(2, "info", release("tev1"), "--family", "tev2")
    assert "joint head's setting" in refusal(1, "info", release("tev1"), "--family", "clef")


def test_other_wordings_are_refused(release, tmp_path):
    model = Model(FAMILY_SHAPES["tiny-lev"], Vocabulary.small())
    gguf = write_release_gguf(model, tmp_path / "lev.gguf", template="<start_of_turn>{{ state }}")
    assert "not the wording that is known for the lev family" in refusal(1, "info", gguf)
    for name, file, member in [
        ("pplx-v1.2", "joint_config.json", "template"),
        ("decision2", "decision_config.json", "prompt_version"),
    ]:
        folder = changed(release(name), tmp_path / name, file, **{member: "other"})
        assert '"other" is not the wording' in refusal(1, "info", folder)
    older = changed(release("nimble"), tmp_path, "schema_config.json", task="other")
    assert "a Nimble with a prompt other" in refusal(1, "info", older)
    assert "use its GGUF file" in refusal(1, "info", release("kev"))


def test_what_a_family_does_not_take(release):
    many = json.dumps({"state": "", "questions": {"q": choice(map(str, range(25)))}}).encode()
    assert "at most 24 options" in refusal(
        2, "ask", "-m", release("tev1"), "--family", "tev1", stdin=many
    )
    flags = ["--noul", "Is it?", "--video", SAMPLES / "clip.mp4"]
    assert "images, but no video" in refusal(2, "ask", "-m", release("openjev"), *flags)
    assert "the lev family reads text alone" in refusal(2, "ask", "-m", release("lev"), *flags)


def test_the_server_keeps_each_models_family_and_base(release):
    models = [
        "-m",
        release("tev1"),
        "--family",
        "tev1",
        "-m",
        release("lev"),
        "-m",
        release("clef"),
    ]
    with Server(*models) as server:
        for name, flags in ("tev1", ["--family", "tev1"]), ("lev", []), ("clef", []):
            reply = server.call(json.loads(REQUEST) | {"model": name}).json
            assert reply["answers"] == answers(release(name), *flags)


def test_the_server_finds_adapters_and_says_what_each_model_takes(release, tmp_path):
    for name in "lev", "openjev", "clef":
        shutil.copytree(release(name), tmp_path / "models" / name)
    with Server("--models-dir", tmp_path / "models") as server:
        listed = server.get("/v1/models").json["data"]
        assert {m["id"]: m["architecture"]["input_modalities"] for m in listed} == {
            "clef": ["text", "image", "video"],
            "lev": ["text"],
            "openjev": ["text", "image"],
        }
        modalities = server.get("/props?model=openjev").json["modalities"]
        assert modalities == {"vision": True, "video": False, "audio": False}


def test_an_lfm2_chat_model_is_refused(release, tmp_path):
    plain = changed(release("d1"), tmp_path, "config.json", auto_map={})
    assert "the chat family is not supported on the lfm2 backbone" in refusal(1, "info", plain)
    assert answers(plain, "--family", "d1") == answers(release("d1"))


def test_the_list_of_models_gives_inputs_and_marks_licences():
    models = {model["name"]: model for model in eligo("models")["models"]}
    assert [name for name, model in models.items() if model["non_commercial"]] == [
        "nimble",
        "openjev",
    ]
    assert models["clef-flash"]["inputs"] == ["text", "json", "image", "video"]
    assert {m["family"] for m in models.values()} > {s.family for s in FAMILY_SHAPES.values()}
