"""A damaged or unsupported model gets a message that names the file and the part."""

import json
import shutil

import pytest
from gguf import GGMLQuantizationType, GGUFReader, quants

from support.running import refusal

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"


def message_for(model, status=1, *flags):
    return refusal(status, "ask", "-m", model, "-s", "x", "--noul", "x", *flags)


@pytest.fixture
def folder(make, tmp_path):
    return shutil.copytree(make(), tmp_path / "model")


@pytest.fixture
def gguf(make, tmp_path):
    return shutil.copy(make(form="gguf"), tmp_path / "model.gguf")


@pytest.fixture(params=["safetensors", "gguf"])
def weights(request, folder, gguf):
    return gguf if request.param == "gguf" else folder / "model.safetensors"


@pytest.mark.parametrize("kept", [3, 20, 1000, 100_000, -100])
def test_a_truncated_file(weights, kept):
    weights.write_bytes(weights.read_bytes()[:kept])
    message = message_for(weights)
    assert weights.name in message
    assert "byte" in message


@pytest.mark.parametrize(
    ("content", "message"),
    [(LFS_POINTER, "Git LFS pointer"), (b"", "empty"), (b"<!DOCTYPE html>", "web page")],
)
def test_a_stand_in_for_the_file(weights, content, message):
    weights.write_bytes(content)
    assert f"{weights.name}: " in message_for(weights)
    assert message in message_for(weights)


def test_a_corrupt_header(weights):
    with weights.open("r+b") as file:
        file.seek(24)
        file.write(b"\xff" * 40)
    assert "byte" in message_for(weights)


@pytest.mark.parametrize("precision", ["int8", "f32"])
@pytest.mark.parametrize("part", ["ffn_up.weight", "attn_v.weight", "attn_k.weight"])
def test_weights_that_are_not_numbers(gguf, isa, precision, part):
    [tensor] = [t for t in GGUFReader(gguf, "r+").tensors if t.name == f"blk.2.{part}"]
    tensor.data[0, :2] = 0xFF
    tensor.data.flush()
    assert "corrupt" in message_for(gguf, 1, "--precision", precision, "--isa", isa)


@pytest.mark.parametrize(
    ("file", "path", "value", "message"),
    [
        ("config", "model_type", "gemma4", 'architecture "gemma4"'),
        ("config", "quantization_config", {"quant_method": "awq"}, 'quant_method "awq"'),
        ("config", "text_config.hidden_act", "gelu", 'hidden_act "gelu"'),
        ("config", "text_config.num_experts", 8, "mixture of experts"),
        ("config", "text_config.rope_parameters.rope_type", "yarn", 'rope_type "yarn"'),
        ("config", "text_config.linear_key_head_dim", 64, "linear_key_head_dim = 64"),
        ("config", "text_config.hidden_size", 96, 'embed_tokens.weight" has the shape'),
        ("config", "text_config.hidden_size", -1, "hidden_size is not a whole number"),
        ("decision_config", "format_id", "other-v2", 'format_id "other-v2"'),
        ("decision_config", "attention_mode", "sparse", 'attention_mode "sparse"'),
        ("decision_config", "temperature", 0, "temperature"),
        ("tokenizer", "model.type", "Unigram", 'tokenizer: the model "Unigram"'),
        ("tokenizer", "model.vocab.A", 99999, "the id 99999"),
    ],
)
def test_a_setting_that_cannot_be_run(folder, file, path, value, message):
    place = settings = json.loads((folder / f"{file}.json").read_bytes())
    *parents, key = path.split(".")
    for parent in parents:
        place = place[parent]
    place[key] = value
    (folder / f"{file}.json").write_text(json.dumps(settings))
    assert message in message_for(folder)


@pytest.mark.parametrize(
    "name",
    ["config.json", "decision_config.json", "tokenizer.json", "readout.safetensors"],
)
def test_a_missing_file(folder, name):
    (folder / name).unlink()
    assert name in message_for(folder)


@pytest.mark.parametrize("form", ["folder", "gguf"])
def test_a_missing_part(make, form, tmp_path):
    whole = make(form=form, parts=3)
    copy = shutil.copytree(whole.parent, tmp_path / "copy")
    [part] = copy.rglob("*-00002-of-*")
    part.unlink()
    assert part.name in message_for(copy / whole.name)


def test_an_unsupported_weight_type(make):
    def mxfp4(_name, values):
        return quants.quantize(values, GGMLQuantizationType.MXFP4), GGMLQuantizationType.MXFP4

    model = make(form="gguf", dtype=mxfp4)
    assert "has the type MXFP4, which is not supported" in message_for(model)


def test_what_is_no_model(make, tmp_path):
    (tmp_path / "d3.mlpackage").mkdir()
    assert "Core ML" in message_for(tmp_path / "d3.mlpackage")
    assert "no such file" in message_for(tmp_path / "absent.gguf")
    assert "`eligo models` lists" in message_for("d3-huge", 2)
    assert "readout of its own" in message_for(make(), 2, "--readout", "names")
