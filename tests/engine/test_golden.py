"""The backbone and the prompts against golden data."""

import json
import math

import numpy as np
import pytest
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from random_model.folder import config_of
from random_model.model import Model
from random_model.shapes import SHAPES
from random_model.vocabulary import CODES, Vocabulary
from support.media import pattern, png
from support.running import ROOT, ask, eligo, first_prompts, outside, probe

TINY = ROOT / "tests" / "golden" / "d3-tiny"
CASES = [c for c in json.loads((TINY / "expected.json").read_text())["cases"] if "images" not in c]
PROMPTS = json.loads((TINY.parent / "d3-prompts.json").read_text(encoding="utf-8"))
PARAMETERS = {
    "d3-edge": 594_582_720,
    "d3-lite": 853_247_040,
    "d3-nano": 2_213_763_904,
    "d3-mini": 4_539_918_336,
    "d3-flash": 8_393_739_504,
    "d3": 26_086_635_760,
}


def logit_error(**options):
    readout = load_file(TINY / "readout.safetensors")["weight"]
    hidden = np.array(probe("forward", CASES, TINY, **options))
    assert len(hidden) == 6
    return np.abs(hidden @ readout.T - [case["logits"] for case in CASES])


def test_logits_of_the_tiny_checkpoint(isa):
    assert logit_error(isa=isa, precision="f32").max() < 1e-4


def test_int8_logits_stay_close(isa):
    # Logits have a spread of about 2. A wrong scale or sign gives errors of that size.
    assert logit_error(isa=isa, precision="int8").mean() < 0.1


@pytest.mark.parametrize("layers", [1, 2, 3, 4])
def test_the_last_row_after_each_layer(layers, isa, tmp_path):
    config = json.loads((TINY / "config.json").read_text())
    text = config["text_config"]
    text |= {"num_hidden_layers": layers, "layer_types": text["layer_types"][:layers]}
    (tmp_path / "config.json").write_text(json.dumps(config))
    (tmp_path / "model.safetensors").symlink_to(TINY / "model.safetensors")

    def normed(rows):
        return rows / np.sqrt(np.mean(np.square(rows), axis=-1, keepdims=True) + 1e-6)

    rows = normed(np.array([case["last_token_after_layer"] for case in CASES]))
    final = np.array([case["final_hidden"] for case in CASES])
    gain = (final * rows[:, -1]).sum(0) / np.square(rows[:, -1]).sum(0)  # the final norm's weights
    got = probe("forward", CASES, tmp_path, isa=isa, precision="f32")
    assert np.abs(got - rows[:, layers - 1] * gain).max() < 1e-4


def request_of(case):
    photo = png(pattern(8, 8))
    media = {"images": [photo] * case.get("images", 0), "videos": [[photo]] * case.get("videos", 0)}
    start = f'{{"state":{case["state_json"]},"questions":{{"q":{case["question_json"]}}},'
    return (start + json.dumps(media)[1:]).encode()


@pytest.mark.parametrize("case", PROMPTS["prompts"][:-1], ids=lambda case: case["name"])
def test_the_bytes_of_a_prompt(case):
    [marked] = probe("prompt", [request_of(case)])
    assert marked.replace("\ufffd", "") == case["prompt"]


def test_the_bytes_of_a_prompt_with_media(make):
    case, tokenizer = PROMPTS["prompts"][-1], Tokenizer.from_file(str(make() / "tokenizer.json"))
    [ids] = first_prompts([request_of(case)], make())
    pad = tokenizer.token_to_id("<|image_pad|>")
    text = tokenizer.decode([pad if i == -2 else i for i in ids if i != -3], False)
    pair = "<0.0 seconds><|vision_start|><|image_pad|><|vision_end|>"
    assert text == case["prompt"].replace("<|video_pad|>", pair)


def test_the_pieces_of_the_splitter():
    cases = PROMPTS["pretokenizer"]
    assert probe("split", [c["text"] for c in cases]) == [c["pieces"] for c in cases]


@pytest.mark.parametrize("form", ["folder", "gguf"])
def test_the_token_ids_of_prompts(make, form):
    cases = PROMPTS["prompts"][:-1]  # the last has media
    plans = first_prompts(map(request_of, cases), make(form=form, real=True))
    assert plans[:2] == [case["token_ids"] for case in cases[:2]]
    for ids in plans:
        assert (ids[:42], ids[-19:]) == (PROMPTS["head_token_ids"], PROMPTS["tail_token_ids"])


def test_token_counts_equal_those_of_the_real_models(make):
    golden = json.loads((outside("ELIGO_D3_RECORDS") / "d3-answers.json").read_text())
    counted = [c for c in golden["cases"] if "input_tokens" in c and c["request"] != "video_frames"]
    replies = ask(make(real=True), [golden["requests"][case["request"]] for case in counted])
    assert len(counted) == 3
    assert [r["usage"]["input_tokens"] for r in replies] == [c["input_tokens"] for c in counted]


@pytest.mark.parametrize("name", PARAMETERS)
def test_the_generator_has_the_published_sizes(name):
    tensors = Model(SHAPES[name], Vocabulary.small()).tensors.values()
    assert sum(math.prod(tensor.shape) for tensor in tensors) == PARAMETERS[name]


@pytest.mark.parametrize("name", PARAMETERS)
def test_a_published_configuration_opens(name, tmp_path):
    """The makers' own settings, over a sparse file in which every tensor is a hole."""
    published = outside("ELIGO_D3_RECORDS") / "d3-configs"
    for file in "config.json", "decision_config.json":
        (tmp_path / file).write_bytes((published / f"{name}.{file}").read_bytes())
    model = Model(SHAPES[name], Vocabulary.small())
    header, end = {}, 0
    for key, tensor in model.tensors.items():
        start, end = end, end + 2 * math.prod(tensor.shape)
        header[key] = {"dtype": "BF16", "shape": tensor.shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.truncate(file.tell() + end)

    info = eligo("info", tmp_path)
    assert (info["family"], info["attention"], info["context"]) == ("d3", "bidirectional", 262144)
    assert info["layers"] == len(model.shape.layers)
    assert json.loads((tmp_path / "decision_config.json").read_text())["codes"] == CODES
    theirs = json.loads((tmp_path / "config.json").read_text())["text_config"]
    assert config_of(model)["text_config"]["layer_types"] == theirs["layer_types"]
