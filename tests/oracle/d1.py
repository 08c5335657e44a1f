"""Liquid d1's prompts and the spellings of its labels, written from its description."""

import json
from functools import cache
from itertools import product
from string import ascii_letters, ascii_lowercase, ascii_uppercase

from tokenizers import Tokenizer

from random_model import lfm2

from .prompts import CLOSE, NO_INSTRUCTIONS, given, text

SPARE = [
    *ascii_uppercase,
    *(f"{n:02}" for n in range(100)),
    *ascii_lowercase,
    *(f"#{n}" for n in range(200)),
    *map("".join, product(ascii_uppercase, repeat=2)),
]


@cache
def tokenizer():
    return Tokenizer.from_str(json.dumps(lfm2.vocabulary().tokenizer))


def single(spellings):
    return [ids[0] for s in spellings if len(ids := tokenizer().encode(s).ids) == 1]


def codes(keys):
    wanted = ascii_uppercase if len(keys) <= 26 else [f"{n:02}" for n in range(len(keys))]
    if all(len(key) == 1 and key in ascii_letters for key in keys):
        wanted = keys
    chosen = []
    for code in wanted[: len(keys)]:
        chosen.append(next(c for c in [code, *SPARE] if c not in chosen and single([c])))
    return chosen


def labels(question):
    """The token ids of each option."""
    if question["type"] == "noul":
        return [single([word, word.title(), word.upper()]) for word in ("no", "yes")]
    if question["type"] == "score":
        return [single([str(k)]) for k in range(len(question["criteria"]))]
    return [single([code, f" {code}"]) for code in codes(list(question["criteria"]))]


def body(question):
    criteria = question.get("criteria") or {}
    if question["type"] == "score":
        levels = "".join(f"{k} {text(level)}\n" for k, level in enumerate(criteria))
        return f"\n\n{levels}\nReply with a single digit 0-{len(criteria) - 1} only."
    if question["type"] == "noul":
        yes, no = (
            None if criteria.get(k) is None else text(criteria[k]) for k in ("true", "false")
        )
        meanings = "" if yes is None and no is None else f"\nYes: {yes}\nNo: {no}"
        return f"{meanings}\n\nReply with yes or no only."
    lines = [
        f"{code} {text(d) if d else key.replace('_', ' ')}"
        for code, (key, d) in zip(codes(list(criteria)), criteria.items(), strict=True)
    ]
    return "\n\nOptions:\n" + "\n".join(lines) + "\n\nReply with the option code only."


def prompts(request):
    start = "<|startoftext|><|im_start|>user\n" + "<image>" * len(request.get("images", []))
    if request["state"] is not None:
        start += text(request["state"], 2) + "\n\n\nQUESTION:\n"
    return [
        [start + text(given(q.get("instructions"), NO_INSTRUCTIONS)) + body(q) + CLOSE]
        for q in request["questions"].values()
    ]
