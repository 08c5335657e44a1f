"""ModernBERT-base's real weights with a random head, in Eligo and in the laya package."""

import importlib
import json
from pathlib import Path

import pytest

from conftest import USERS_ENVIRONMENT
from oracle import converter
from oracle.cases import LAYA_REQUESTS, THREE, words
from random_model.laya import LAYAS, write_laya, write_laya_on
from support import real_weights
from support.running import ask, chances, differences, outside, probe
from test_laya import errors
from test_tokenizer import assert_same_ids, strings


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    encoder = real_weights.snapshot("answerdotai/ModernBERT-base", USERS_ENVIRONMENT)
    return write_laya_on(Path(encoder), tmp_path_factory.mktemp("real") / "laya")


def package():
    """It imports PyTorch, which the other tests do without."""
    return importlib.import_module("oracle.laya_package")


def check(model, reference, requests, **options):
    found = []
    plans, replies = (
        probe("plan", requests, model, **options),
        ask(model, requests, precision="f32", **options),
    )
    for request, plan, reply in zip(requests, plans, replies, strict=True):
        assert plan["prompts"] == [ids for ids, _ in reference.prompts(request)]
        found += differences(chances(reply), package().answer(reference, request)[0])
    print(f"\n{len(found)} probabilities, largest difference {max(found):.1e}")
    assert max(found) < 1e-4


@pytest.mark.thorough
@pytest.mark.real_weights
def test_the_vocabulary(folder):
    stored = json.loads((folder / "tokenizer" / "tokenizer.json").read_text())
    own = [" " * 30 + "a", "[unused7]b|||IP_ADDRESS|||", "a   b"]
    assert_same_ids(folder, stored, strings(5000, 6) + own)


@pytest.mark.makers
def test_the_folder(folder):
    check(folder, package().Laya(folder), list(LAYA_REQUESTS.values()))


@pytest.mark.makers
def test_a_raised_context(folder):
    requests = [{"state": words(700, 1), "questions": THREE}, LAYA_REQUESTS["long instructions"]]
    check(folder, package().Laya(folder, max_len=1024, head_max_len=704), requests, context=1024)


@pytest.mark.llama_cpp
def test_the_converters_file(folder, tmp_path):
    gguf = converter.convert(outside("ELIGO_LLAMA_CPP"), folder, tmp_path / "laya.gguf")
    check(gguf, package().Laya(folder), list(LAYA_REQUESTS.values()))


@pytest.mark.llama_cpp
@pytest.mark.parametrize("name", LAYAS)
def test_the_converters_file_of_a_tiny_one(tmp_path, name):
    tiny = write_laya(LAYAS[name], tmp_path / name)
    gguf = converter.convert(
        outside("ELIGO_LLAMA_CPP"),
        tiny,
        tmp_path / "laya.gguf",
        "--outtype",
        "f32",
        split=LAYAS[name].split,
    )
    assert max(errors(gguf, name, precision="f32")) < 1e-4
