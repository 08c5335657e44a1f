"""Clef against the records of its makers' code, and its limits."""

import json
import math
import shutil

import numpy as np
import pytest
from tokenizers import Tokenizer

from oracle.cases import THREE
from random_model.folder import write_safetensors
from support.marks import thorough
from support.media import encoded, scenery, url
from support.running import ROOT, ask, chances, eligo, outside, probe

HEAD = ROOT / "tests" / "golden" / "clef-head"
IMAGE_PAD, VIDEO_PAD, IM_START = 248056, 248057, 248045


def records(name):
    return json.loads((outside("ELIGO_D3_RECORDS") / f"clef-{name}.json").read_text())


def spans_of(case, shift=0):
    questions = case["questions"]
    options = [span for q in questions for span in q["option_spans"]]
    return [
        [[t + shift for t in span] for span in spans]
        for spans in ([q["question_span"] for q in questions], options)
    ]


def test_the_head_alone(tmp_path, isa):
    case = json.loads((HEAD / "case.json").read_text())
    lexicon = np.array(case["lm_head_E"], np.float32)
    shutil.copy(HEAD / "joint_head.safetensors", tmp_path)
    (tmp_path / "config.json").write_text("{}")
    write_safetensors(
        tmp_path / "model.safetensors", {"lm_head.weight": lexicon.shape}, lambda _: lexicon, "F32"
    )
    [logits] = probe("head", [case], tmp_path, isa=isa)
    assert logits == pytest.approx(case["expect"]["logits"], abs=1e-4)


@pytest.mark.parametrize("form", ["folder", thorough("gguf")])
def test_token_ids_and_spans(release, form):
    """Eligo cuts no state, and lets no text become a control token. The rest must be equal."""
    golden = records("encoding")
    pieces = {piece["text"]: piece["ids"] for piece in golden["piece_tokens"]}
    tokenizer = Tokenizer.from_file(str(release("clef", real=True) / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    plans = probe("plan", [c["request"] for c in golden["cases"]], release("clef", form, real=True))
    for case, plan in zip(golden["cases"], plans, strict=True):
        text, theirs = case["pieces"][1], case["input_ids"]
        state = tokenizer.encode(text).ids if IM_START in pieces[text] else pieces[text]
        kept = len(pieces[text][: case["max_state_tokens"]])
        assert plan["prompts"] == [theirs[:36] + state + theirs[36 + kept :]], case["name"]
        assert [plan["questions"], plan["options"]] == spans_of(case, len(state) - kept)


def test_token_ids_spans_and_positions_with_media(release):
    image, video = records("encoding")["media_cases"]
    frame = url(encoded(scenery(64, 32)))
    requests = [
        image["request"] | {"images": [frame], "max_pixels": 2048},
        video["request"] | {"videos": [[frame] * 29]},  # frames 0, 9, 19 and 28, at 24 a second
    ]
    plans = probe("plan", requests, release("clef", real=True))
    for case, plan, pad in zip([image, video], plans, [IMAGE_PAD, VIDEO_PAD], strict=True):
        [ids] = plan["prompts"]
        assert [pad if i < 0 else i for i in ids] == case["input_ids"]
        assert [plan["questions"], plan["options"]] == spans_of(case)
        starts = [t for t, i in enumerate(ids) if i == -2]
        assert plan["positions"] == [case["position_ids_thw"][t][0] for t in starts]


def test_token_counts_equal_those_of_the_real_model(release):
    cases = records("flash-f32")["records"] + records("logits-bf16")["records"]
    replies = ask(release("clef", real=True), [case["request"] for case in cases])
    assert [r["usage"]["input_tokens"] for r in replies] == [c["input_tokens"] for c in cases]


def test_recorded_logits_give_the_recorded_answers(release):
    for record in records("logits-bf16")["records"]:
        logits = [z for question in record["questions"] for z in question["logits"]]
        [reply] = probe("answer", [record["request"] | {"logits": logits}], release("clef"))
        status, large = record["questions"]
        wanted = dict(zip(status["option_ids"], status["probabilities"], strict=True))
        found = reply["answers"]
        assert list(found["status"]["probabilities"]) == ["paid", "overdue", "draft"]
        assert found["status"]["probabilities"] == pytest.approx(wanted, abs=1e-6)
        assert found["status"]["choice"] == "overdue"
        assert found["large"]["noul"] == pytest.approx(large["probabilities"][0], abs=1e-6)


def test_too_long_a_prompt_is_refused_and_not_cut(release):
    def request(digits):
        return {"state": "7" * digits, "questions": THREE}

    model = release("clef", context=1000)
    [empty] = ask(model, [request(0)])
    room = 1000 - empty["usage"]["input_tokens"]
    fits, over = ask(model, [request(room), request(room + 1)])
    assert fits["usage"]["input_tokens"] == 1000
    assert "the prompt has 1001 tokens" in json.dumps(over)
    assert eligo("info", release("clef"))["context"] == 16384


def test_a_large_photo_leaves_room_for_the_questions(release):
    assert eligo("info", release("clef"))["max_pixels"] == 4096 * 32 * 32


def test_two_photos_of_one_size_get_their_own_rows_from_the_cache(release):
    photos = [url(encoded(pixels)) for pixels in (scenery(256, 256), 255 - scenery(256, 256))]
    requests = [{"state": "Look.", "images": [photo], "questions": THREE} for photo in photos * 2]
    warm = ask(release("clef"), requests)
    assert [*map(chances, warm)] == [*map(chances, ask(release("clef"), requests, cache_size=0))]
    assert warm[2]["cached"] > warm[1]["cached"] + 64
    assert not math.isclose(chances(warm[0])[0][0], chances(warm[1])[0][0])
