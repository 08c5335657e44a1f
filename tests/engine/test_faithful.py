"""Promise 1: whole requests against what transformers gave. oracle/record.py wrote those down."""

import math

import pytest

from oracle import converter
from oracle.cases import REQUESTS, jevbench
from random_model.gguf_file import write_projector
from random_model.model import Model
from random_model.shapes import SHAPES
from random_model.vocabulary import Vocabulary
from support.marks import mostly_on_common_isas, thorough
from support.running import ask, available_isas, chances, differences, outside, recorded, run

BOUND = 1e-4


def errors(model, name, requests=REQUESTS, **options):
    wanted = recorded(name)
    if options.get("isa") == "scalar":  # plain C would take a minute over the longest
        wanted = {key: entry for key, entry in wanted.items() if entry["input_tokens"] < 600}
    replies = ask(model, [requests[key] for key in wanted], **options)
    found = []
    for reply, (key, entry) in zip(replies, wanted.items(), strict=True):
        assert reply["usage"] == {"input_tokens": entry["input_tokens"], "output_tokens": 0}, key
        found += differences(chances(reply), entry["probabilities"])
    print(f"{name}: {len(found)} probabilities, largest difference {max(found):.1e}")
    return found


@mostly_on_common_isas
def test_d3_on_every_instruction_set(make, isa):
    assert max(errors(make(), "tiny", isa=isa, precision="f32")) < BOUND


@pytest.mark.parametrize("name", ["tiny-turbo", "tiny-ultra", "tiny-wide"])
def test_the_other_masks_layouts_and_head_counts(make, name):
    assert max(errors(make(name), name, precision="f32")) < BOUND


@pytest.mark.parametrize("form", ["folder", "gguf"])
def test_a_causal_d3(make, form):
    assert max(errors(make(form=form, mask="causal"), "tiny-causal", precision="f32")) < BOUND


@pytest.mark.parametrize("parts", [thorough(1), 3])
@pytest.mark.parametrize("dtype", ["BF16", thorough("F16"), "F32"])
@pytest.mark.parametrize("form", ["folder", "gguf"])
def test_every_way_to_store_the_weights(make, form, dtype, parts):
    assert max(errors(make("tiny", form, dtype, parts), "tiny", precision="f32")) < BOUND


@pytest.mark.parametrize("layout", ["separate", "stacked-qkv"])
def test_the_other_layouts_of_gguf(make, layout):
    assert max(errors(make(form="gguf", layout=layout), "tiny", precision="f32")) < BOUND


@pytest.mark.parametrize("form", ["folder", "gguf"])
@pytest.mark.thorough
def test_d3_with_the_real_vocabulary(make, form):
    model = make(form=form, dtype="F32", real=True)
    assert max(errors(model, "tiny-real-vocabulary", precision="f32")) < BOUND


@pytest.mark.parametrize("readout", ["letters", "names"])
@pytest.mark.parametrize("form", ["folder", "gguf"])
@pytest.mark.parametrize("name", ["tiny-qwen3.5", "tiny-qwen3", "tiny-llama"])
def test_chat_models(make, name, form, readout):
    found = errors(make(name, form), f"{name}-{readout}", precision="f32", readout=readout)
    assert max(found) < BOUND


@pytest.mark.parametrize("dtype", [thorough("BF16"), "Q8_0"])
@mostly_on_common_isas
def test_int8_stays_close(make, isa, dtype):
    found = errors(make("tiny-wide", "gguf", dtype), "tiny-wide", isa=isa)
    assert max(found) < 0.05  # the tolerance that goes with the makers' own Q8_0 and BF16 answers


@pytest.mark.thorough
def test_bf16_stays_close(make):
    model = make("tiny-wide")
    flags = ["ask", "-m", model, "--precision", "bf16", "-s", "x", "--noul", "x"]
    for isa in available_isas():
        done = run(*flags, "--isa", isa)
        if isa == "scalar" or done.returncode == 0:
            assert max(errors(model, "tiny-wide", isa=isa, precision="bf16")) < 0.02
        else:
            assert "needs AVX-512 BF16" in done.stderr


@pytest.mark.thorough
def test_our_gguf_files_hold_what_llama_cpps_converter_wrote(make, tmp_path):
    model = Model(SHAPES["tiny"], Vocabulary.read(outside("ELIGO_QWEN_TOKENIZER")))
    ours = converter.summary(make(form="gguf", dtype="F32", real=True))
    ours |= converter.summary(write_projector(model, tmp_path / "mmproj.gguf", "F32"))
    assert ours == recorded("converter")


@pytest.mark.parametrize("flags", [[], ["--fuse-qkv"]])
@pytest.mark.llama_cpp
def test_the_gguf_file_of_llama_cpps_converter(make, tmp_path, flags):
    llama_cpp = outside("ELIGO_LLAMA_CPP")
    pytest.importorskip("torch")
    model = converter.convert(llama_cpp, make(real=True), tmp_path / "model.gguf", *flags)
    assert max(errors(model, "tiny-real-vocabulary", precision="f32")) < BOUND


@pytest.mark.real_weights
@pytest.mark.parametrize("readout", ["letters", "names"])
@pytest.mark.thorough
def test_smollm2(readout, request):
    requests, _ = jevbench(outside("ELIGO_JEVBENCH") / "easy.jsonl")
    model, name = request.getfixturevalue("smollm2"), f"smollm2-360m-{readout}"
    assert max(errors(model, name, requests, precision="f32", readout=readout)) < BOUND


@pytest.mark.real_weights
@pytest.mark.thorough
def test_smollm2_at_int8_gets_most_easy_tasks_right(request):
    requests, right = jevbench(outside("ELIGO_JEVBENCH") / "easy.jsonl")
    replies = ask(request.getfixturevalue("smollm2"), requests.values(), readout="names")
    winners = [p.index(max(p)) for reply in replies for p in chances(reply)]
    score = sum(winner == place for winner, place in zip(winners, right.values(), strict=True))
    print(f"{score} of 48")
    assert 35 <= score <= 39  # transformers gets 37


@pytest.mark.parametrize("formula", ["standard", "entropy"])
def test_a_reply_follows_from_its_probabilities(make, formula):
    [reply] = ask(make(), [REQUESTS["three questions"]], confidence=formula)
    team, urgent, mood = reply["answers"].values()
    p, _, levels = chances(reply)
    assert list(reply["answers"]) == ["team", "urgent", "mood"]
    assert list(team["probabilities"]) == ["billing", "shipping", "sales", "other"]
    assert team["probabilities"][team["choice"]] == max(p)
    assert set(urgent) == {"type", "noul"}
    assert mood["legend"] == {"0": "calm", "1": "cross", "2": "angry"}
    assert mood["score"] == pytest.approx(levels[1] + 2 * levels[2])
    distance = sum(q * abs(i - levels.index(max(levels))) for i, q in enumerate(levels))
    wanted = {
        "standard": [(max(p) - 1 / 4) / (3 / 4), max(0, 1 - distance / (2 / 3))],
        "entropy": [1 + sum(q * math.log(q, len(a)) for q in a) for a in (p, levels)],
    }
    assert [team["confidence"], mood["confidence"]] == pytest.approx(wanted[formula])


def test_the_legend_echoes_levels_in_types_that_clients_take(make):
    question = {"type": "score", "criteria": [None, 1.5, True, {"b": 1, "a": [2]}, "x"]}
    [reply] = ask(make(), [{"state": "", "questions": {"q": question}}])
    legend = reply["answers"]["q"]["legend"]
    assert legend == {"0": "", "1": "1.5", "2": "true", "3": {"b": 1, "a": [2]}, "4": "x"}
