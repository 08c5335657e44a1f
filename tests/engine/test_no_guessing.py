"""A setting that changes answers is obeyed or refused by name, and a guess is said to be one."""

import json
import logging
import math
import shutil

import pytest

from oracle.cases import THREE
from random_model.gguf_file import Extras, write_gguf
from random_model.model import Model
from random_model.shapes import SHAPES
from random_model.vocabulary import Vocabulary
from support.media import SAMPLES
from support.review import Review
from support.running import SANITIZED, ask, chances, differences, eligo, refusal, run
from support.server import Server

ASK = ["ask", "-s", "x", "--noul", "x", "-m"]
REQUEST = {"state": "A parcel.", "questions": THREE}
GUESS = "is taken for an ordinary chat model"


def with_members(folder, tmp_path, file, **members):
    copy = shutil.copytree(folder, tmp_path / "copy", dirs_exist_ok=True)
    before = json.loads((copy / file).read_text()) if (copy / file).exists() else {}
    (copy / file).write_text(json.dumps(before | members))
    return copy


def chat_gguf(path, settings, architecture=None):
    model = Model(SHAPES["tiny-qwen3.5"], Vocabulary.small())
    return write_gguf(model, path, extras=Extras(settings, {}, architecture))


@pytest.mark.parametrize(
    ("name", "file", "members", "message"),
    [
        ("pplx-v1", "decision_config", {"prompt_format": "glide"}, 'setting "prompt_format"'),
        ("pplx-v1", "decision_config", {"midloop": {"passes": 2}}, 'setting "midloop"'),
        ("pplx-v1", "decision_config", {"pooling": "mean"}, 'pooling "mean"'),
        ("pplx-v1.3", "decision_config", {"default_question_mode": "joint"}, 'mode "joint"'),
        ("pplx-v1.3", "joint_config", {"separator": "<|im_end|>"}, 'the separator "<|im_end|>"'),
        ("pplx-v1.2", "joint_config", {"option_order": "sorted"}, 'setting "option_order"'),
        ("clef", "joint_head_config", {"head_type": "cosine_span_v1"}, '"cosine_span_v1"'),
        ("clef", "unsloth_decision_config", {"logit_bias": [1]}, 'setting "logit_bias"'),
        ("clef", "unsloth_decision_config", {"temperature": [1]}, "not a list of three"),
        ("tev1", "unsloth_decision_config", {}, "an Unsloth fine-tune without its joint head"),
        ("tev1", "config", {"modeling_overrides": {"a": 1}}, "has modeling_overrides"),
        ("tev1", "config", {"head_config": {"width": 1}}, "has head_config"),
    ],
)
def test_a_setting_that_is_not_known(release, tmp_path, name, file, members, message):
    folder = with_members(release(name), tmp_path, f"{file}.json", **members)
    assert message in refusal(1, "info", folder)


def test_notes_and_settings_that_are_off_pass(make, tmp_path):
    notes = {"base_model": "a/b", "training": {"steps": 9}, "midloop": None}
    folder = with_members(make(), tmp_path, "decision_config.json", **notes)
    assert eligo(*ASK, folder)["answers"] == eligo(*ASK, make())["answers"]
    folder = with_members(make(), tmp_path, "decision_config.json", temperature_by_type={"a": 2})
    assert 'setting "temperature_by_type"' in refusal(1, "info", folder)


def test_gguf_files_that_are_not_what_they_seem(tmp_path):
    backbone = chat_gguf(tmp_path / "a.gguf", {}, "clef")
    assert "holds only a backbone" in refusal(1, "info", backbone, "--family", "chat")
    later = chat_gguf(
        tmp_path / "b.gguf", {"{}.decision.type": "lev", "{}.decision.pooling": "max"}
    )
    assert 'the setting "qwen35.decision.pooling"' in refusal(1, "info", later)
    ollama = chat_gguf(tmp_path / "c.gguf", {"{}.vision.block_count": 2})
    assert eligo(*ASK, ollama)["answers"]
    assert "in Ollama's layout" in refusal(2, *ASK, ollama, "--image", SAMPLES / "small.png")


def test_a_core_ml_folder(tmp_path):
    (tmp_path / "coreml_config.json").write_text("{}")
    assert "Core ML models are not supported" in refusal(1, "info", tmp_path)


def test_unsloths_temperatures(release, tmp_path):
    """They are for choice, score and noul, and lie within 0.5 and 5 before the head's applies."""
    settings = {
        "layout": "clef",
        "max_len": 4096,
        "temperature": [2, 9, 0.75],
        "head_temperature": 1.5,
    }
    [plain] = ask(release("clef"), [REQUEST], precision="f32")
    for by_options, for_choice in ({}, 2), ({"choice:3-5": 0.1, "choice:2": 3}, 0.5):
        folder = with_members(
            release("clef"),
            tmp_path,
            "unsloth_decision_config.json",
            **settings,
            temperature_by_options=by_options,
        )
        temperatures, wanted = {"choice": for_choice, "score": 5, "noul": 0.75}, []
        for question, answer in zip(THREE.values(), chances(plain), strict=True):
            powers = [p ** (1 / (1.5 * temperatures[question["type"]])) for p in answer]
            wanted.append([power / math.fsum(powers) for power in powers])
        [tuned] = ask(folder, [REQUEST], precision="f32")
        assert max(differences(chances(tuned), wanted)) < 1e-9


# ---- A chat model that nobody has called one ----


def test_the_commands_say_so_until_the_family_is_named(release, tmp_path):
    model, table = release("tev1"), tmp_path / "in.csv"
    table.write_text("text,q1\nlate,yes\n")
    commands = [ASK[:-1], ["batch", "--noul", "x", table], ["eval", "--noul", "x", table]]
    for words in commands:
        assert run(*words, "-m", model).stderr.count(GUESS) == 1, words
    assert "--family" in eligo("info", model)["notice"]
    for family in "chat", "tev1":
        assert run(*ASK, model, "--family", family).stderr == ""


def test_the_server_tells_its_operator_and_its_clients(release):
    with Server("-m", release("tev1")) as server:
        assert GUESS in server.call(REQUEST).headers["x-eligo-notice"]
    with Server("-m", release("tev1"), "--family", "chat") as server:
        assert "x-eligo-notice" not in server.call(REQUEST).headers


def test_an_agent_is_told(release):
    arguments = {"name": "decide", "arguments": REQUEST}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": arguments}
    done = run("mcp", "-m", release("tev1"), stdin=json.dumps(call).encode() + b"\n")
    assert GUESS in json.loads(done.stdout)["result"]["structuredContent"]["notices"][0]


def test_the_review_page_is_told(release, tmp_path):
    (tmp_path / "in.csv").write_text("text\nlate\n")
    (tmp_path / "q.json").write_text(json.dumps(THREE))
    with Review("in.csv", "-m", release("tev1"), "-q", "q.json", cwd=tmp_path) as review:
        assert GUESS in " ".join(review.answered(1)["notices"])


@pytest.mark.skipif(SANITIZED, reason="Python cannot load sanitized libraries")
def test_python_is_told(release, caplog):
    import eligo as library

    with caplog.at_level(logging.WARNING, "eligo"), library.load(release("tev1")):
        assert GUESS in caplog.text
