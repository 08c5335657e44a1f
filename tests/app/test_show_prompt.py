"""eligo ask --show-prompt"""

import json

import pytest

from oracle.cases import REQUESTS, THREE
from oracle.wordings import WORDINGS
from support.media import SAMPLES
from support.running import eligo, on_terminal, probe, refusal

REQUEST = REQUESTS["three questions"]


def prompts(model, request=REQUEST, *flags):
    return eligo("ask", "-m", model, "--show-prompt", *flags, stdin=json.dumps(request).encode())[
        "prompts"
    ]


@pytest.mark.parametrize(("name", "asked"), [("pplx-v1", list(THREE)), ("clef", [None])])
def test_it_gives_the_text_and_tokens_that_run(release, name, asked):
    shown = prompts(release(name))
    assert [p["text"] for p in shown] == ["".join(pieces) for pieces in WORDINGS[name](REQUEST)]
    assert [p["tokens"] for p in shown] == probe("plan", [REQUEST], release(name))[0]["prompts"]
    assert [p.get("question") for p in shown] == asked


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "tiny-julia",
            "<bos> choice question: Why?<eos><mask> É 日<mask> b<eos> Late, it is.<eos>",
        ),
        ("tiny-laya", "[CLS]choice question: Why?[SEP][MASK] É 日[MASK] b[SEP]Late, it is.[SEP]"),
        ("tiny-bert", "[CLS] late , it is . [SEP]"),
    ],
)
def test_each_tokenizer_is_spelled_for_people(fixed, name, text):
    question = {"type": "choice", "instructions": "Why?", "criteria": {"É 日": None, "b": None}}
    request = {"state": "Late, it is.", "questions": {"q": question}}
    assert prompts(fixed(name), request)[0]["text"] == text


def test_a_picture_is_a_note(make):
    flags = ["--noul", "Is it?", "--image", SAMPLES / "small.png", "-m", make()]
    [prompt] = eligo("ask", "--show-prompt", *flags)["prompts"]
    assert "<|vision_start|>[a picture of 10 x 7 tokens]<|vision_end|>" in prompt["text"]
    assert prompt["tokens"].count(-1) == 70
    assert len(prompt["tokens"]) == eligo("ask", *flags)["usage"]["input_tokens"]


def test_a_terminal_gets_lines_and_no_escape_codes(make):
    shown = on_terminal(
        "ask", "-m", make(), "--show-prompt", "-s", "one\ntwo \x1b[2J", "--noul", "x"
    )
    assert shown.startswith("---- q1, ")
    assert "State:\none\ntwo " in shown
    assert "\x1b" not in shown


def test_what_has_no_prompt(make, uniform_server):
    flags = ["ask", "--show-prompt", "-s", "a few words " * 20, "--noul", "x", "-m"]
    assert "needs one model on this machine" in refusal(2, *flags, uniform_server.url)
    assert "context is 50" in refusal(2, *flags, make(), "--context", 50)
