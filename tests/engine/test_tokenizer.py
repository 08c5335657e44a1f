"""The tokenizer against Hugging Face's, and JSON spelled against Python's."""

import json
import random
import shutil
import struct

import pytest
from tokenizers import Tokenizer

from random_model.vocabulary import Vocabulary
from support.running import probe

SCRIPTS = [
    (0x21, 0x7E), (0x61, 0x7A), (0x30, 0x39), (0xA0, 0x17F), (0x300, 0x34E), (0x391, 0x3C9),
    (0x400, 0x4FF), (0x5B0, 0x5EA), (0x620, 0x669), (0x900, 0x97F), (0x980, 0x9FB), (0xB82, 0xBFA),
    (0xE01, 0xE5B), (0x1100, 0x11FF), (0x1E00, 0x1EFF), (0x2000, 0x2064), (0x2150, 0x218B),
    (0x3041, 0x30FF), (0x4E00, 0x9FA5), (0xAC00, 0xD7A3), (0xF900, 0xFA6D), (0xFF01, 0xFF9F),
    (0x1D400, 0x1D7FF), (0x1F300, 0x1F64F), (0x20000, 0x2A6D6),
]  # fmt: skip
PIECES = [
    " ", "  ", "\n", "\n\n", "\r\n", "\t", " \n ", "\u0085", "\u00a0", "\u180e", "\u2028", "\u3000",
    "'s", "'S", "'LL", "'ſ", "'re", "’t", "the", " the", "State", "don't", "3.14", "2026", "\0",
    "\x1f", "加拿大", "👩‍👩‍👧", "❤️", "e\u0301\u0323", "\ufeff", '{"a": [1, 22]}', "....", "aaaaaaa",
]  # fmt: skip


def strings(count, seed):
    rng = random.Random(seed)

    def piece():
        if rng.random() < 0.5:
            return rng.choice(PIECES)
        script = rng.choice(SCRIPTS)
        return "".join(chr(rng.randint(*script)) for _ in range(rng.randint(1, 8)))

    return ["".join(piece() for _ in range(rng.randint(0, 12))) for _ in range(count)]


def assert_same_ids(model, tokenizer_json, texts):
    theirs = Tokenizer.from_str(json.dumps(tokenizer_json))
    wanted = theirs.encode_batch(texts, add_special_tokens=False)
    for text, ids, encoding in zip(texts, probe("tokenize", texts, model), wanted, strict=True):
        assert ids == encoding.ids, ascii(text)


def stored(folder):
    return json.loads((folder / "tokenizer.json").read_bytes())


def as_d3_uses_it(folder):
    """transformers gives d3 the splitter of Qwen2, which is the one in our small tokenizer."""
    return stored(folder) | {"pre_tokenizer": Vocabulary.small().tokenizer["pre_tokenizer"]}


@pytest.mark.parametrize("form", ["folder", "gguf"])
@pytest.mark.parametrize("real", [False, True])
def test_the_vocabulary_of_d3(make, real, form):
    assert_same_ids(make(form=form, real=real), as_d3_uses_it(make(real=real)), strings(5000, 1))


def test_the_splitter_that_qwen35_stores(make, tmp_path):
    folder = shutil.copytree(make("tiny-qwen3.5", real=True), tmp_path / "model")
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "Qwen3_5Tokenizer"}')
    assert_same_ids(folder, stored(folder), strings(5000, 2))


@pytest.mark.real_weights
def test_the_vocabulary_of_smollm2(smollm2):
    assert_same_ids(smollm2, stored(smollm2), strings(5000, 3))


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.thorough
def test_a_megabyte_without_spaces(make, real):
    """In quadratic time, any one of these would take hours."""
    rng = random.Random(4)
    texts = ["".join(rng.choices("etaoinshr", k=1 << 20)), "a" * (1 << 20), "\n" * (1 << 20)]
    assert_same_ids(make(real=real), as_d3_uses_it(make(real=real)), texts)
    marks, ordered = (
        "x" + "\u0301\u0316" * (1 << 18),
        "x" + "\u0316" * (1 << 18) + "\u0301" * (1 << 18),
    )
    first, second, spaces = probe("tokenize", [marks, ordered, " " * (1 << 20)], make(real=real))
    assert first == second
    assert len(spaces) >= 1 << 13


def random_value(rng, depth=0):
    kind = rng.randrange(7 if depth < 4 else 5)
    if kind == 0:
        return rng.choice([None, True, False, 0, -0.0, 1e16, 1e15, 1e-4, 1e-5, 5e-324, 1e23])
    if kind == 1:
        return rng.randint(-(10 ** rng.randrange(60)), 10 ** rng.randrange(60))
    if kind == 2:
        return struct.unpack("d", struct.pack("Q", rng.randrange(0x7FF << 52)))[0]
    if kind == 3:
        return round(rng.uniform(-1000, 1000), rng.randrange(6))
    if kind == 4:
        return strings(1, rng.random())[0] + rng.choice('"\\/\b\f\x7f')
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if kind == 5 else {strings(1, rng.random())[0]: item for item in items}


def test_json_is_spelled_as_python_spells_it():
    rng = random.Random(5)
    texts = [json.dumps(random_value(rng), ensure_ascii=bool(i % 2)) for i in range(3000)]
    texts += ["1.50", "1E2", "-0", "0.1e-400", '{"a":1,"b":2,"a":3}', "0." + "3" * 2000, "9" * 4000]
    styles = [{"separators": (",", ":")}, {}, {"indent": 2}]
    for text, spelled in zip(texts, probe("respell", map(str.encode, texts)), strict=True):
        assert spelled == [json.dumps(json.loads(text), ensure_ascii=False, **s) for s in styles]
