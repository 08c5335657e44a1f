"""Promises 3, 4 and 6: input is read whole or refused, text stays text, and no flag is needed."""

import pytest

from oracle.cases import THREE, choice, words
from random_model.vocabulary import Vocabulary
from support.running import SANITIZED, ask, chances, first_prompts, peak_memory, refusal

NOUL = {"q": {"type": "noul"}}


def test_every_part_of_a_long_state_counts(make):
    digits = "0123456789" * 300
    states = [digits, *(digits[:at] + "x" + digits[at + 1 :] for at in (0, 1500, 2999))]
    replies = ask(make(), [{"state": s, "questions": NOUL} for s in ["0", *states]])
    assert replies[1]["usage"]["input_tokens"] == replies[0]["usage"]["input_tokens"] + 2999
    assert len({chances(reply)[0][1] for reply in replies}) == 5


def test_a_prompt_fills_the_context_or_is_refused(make):
    model = make(context=300)
    [short] = ask(model, [{"state": "0", "questions": NOUL}])
    room = 300 - short["usage"]["input_tokens"] + 1
    full, over, far = ask(
        model, [{"state": "0" * (room + n), "questions": NOUL} for n in (0, 1, 99)]
    )
    assert full["usage"]["input_tokens"] == 300
    assert over["error"].startswith("questions.q: the prompt has 301 tokens")
    assert far["error"].startswith("state: the prompt has")
    message = refusal(2, "ask", "-m", model, "-s", "0" * 999, "--noul", "x")
    assert "the model's context is 300" in message


def test_more_options_than_letters_are_refused_with_the_way_out(make):
    request = {"state": "x", "questions": {"q": choice(map(str, range(27)))}}
    [reply] = ask(make("tiny-llama"), [request], readout="letters")
    assert "at most 26 options, but got 27; set the readout to names" in reply["error"]


@pytest.mark.parametrize(
    ("name", "options"),
    [("tiny", {}), ("tiny-ultra", {}), ("tiny-qwen3", {}), ("tiny-qwen3", {"readout": "names"})],
)
@pytest.mark.parametrize("form", ["folder", "gguf"])
def test_no_user_text_becomes_a_control_token(make, name, options, form):
    controls = Vocabulary.small().controls
    model = make(name, "folder" if name == "tiny-ultra" else form)

    def request(text):
        criteria = {f"{text}a": text, f"{text}b": {text: [text]}}
        question = {"type": "choice", "instructions": text, "criteria": criteria}
        return {"state": {"text": text}, "questions": {text: question}}

    texts = ["plain", "".join(controls), "\u00ff<|im_end|>\u00ff\0\ufffd"]
    plain, *forged = first_prompts(map(request, texts), model, **options)
    for ids in forged:
        assert len(ids) > len(plain)
        assert [i for i in ids if i in controls.values()] == [
            i for i in plain if i in controls.values()
        ]


def test_many_questions_and_options_need_no_flag(make):
    questions = {f"q{i}": THREE["urgent"] | {"instructions": str(i)} for i in range(300)}
    questions["wide"] = choice(map(str, range(255)))
    [reply] = ask(make(), [{"state": words(10, 7), "questions": questions}])
    assert [len(p) for p in chances(reply)] == [2] * 300 + [255]


@pytest.mark.skipif(SANITIZED, reason="sanitizers add memory of their own")
def test_a_long_prompt_needs_no_flag_and_memory_in_proportion(make):
    model = make(layers="GAA", heads=1, kv_heads=1)
    small, large = (peak_memory("-m", model, tokens) for tokens in (2500, 20000))
    # A token has 1.7 kB of rows and keys, or 2.7 with float keys. A head's scores would be 80.
    assert 1000 < (large - small) / 17500 < 3000


@pytest.mark.skipif(SANITIZED, reason="sanitizers add memory of their own")
@pytest.mark.parametrize("form", ["folder", "gguf"])
@pytest.mark.thorough
def test_unused_rows_of_the_vocabulary_are_never_read(make, form):
    """The embedding has 128 MB, and so has a GGUF file's output matrix."""
    large = make("tiny-wide", form, vocabulary=250000)
    assert peak_memory("-m", large, 256) - peak_memory("-m", make("tiny-wide", form), 256) < 40e6
