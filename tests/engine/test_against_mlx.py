"""Folders that MLX has quantised, against transformers on the weights as MLX dequantises them."""

import importlib
from dataclasses import replace

import pytest

from oracle import prompts
from oracle.cases import MEDIA_REQUESTS, REQUESTS, family_requests
from random_model.families import write_release
from random_model.folder import write_folder
from random_model.model import Model
from random_model.shapes import FAMILY_SHAPES, SHAPES
from random_model.vocabulary import Vocabulary
from support.media import with_samples
from support.running import ask, chances, differences

pytestmark = pytest.mark.makers

SIZES = {"layers": "GGGA", "width": 128, "ffn_width": 384}
HOW = {
    "4 bits": {},
    "mixed": {"quant_predicate": "mixed_3_6"},
    "2 bits": {"q_bits": 2, "q_group_size": 32},
    "5 bits": {"q_bits": 5, "q_group_size": 128},
    "8 bits": {"q_bits": 8},
    "mxfp4": {"q_mode": "mxfp4", "q_group_size": 32},
    "nvfp4": {"q_mode": "nvfp4", "q_group_size": 16},
    "mxfp8": {"q_mode": "mxfp8", "q_group_size": 32, "q_bits": 8},
}


def oracle(name):
    """These import PyTorch or MLX, which the other tests do without."""
    return importlib.import_module(f"oracle.{name}")


def converted(original, scratch, how):
    folder = oracle("mlx_folders").convert(original, scratch / "mlx", **HOW[how])
    return folder, oracle("mlx_folders").undo(folder, original, scratch / "undone")


def check(folder, requests, answer, **options):
    replies = ask(folder, map(with_samples, requests), precision="f32", **options)
    found = []
    for request, reply in zip(requests, replies, strict=True):
        wanted, tokens = answer(request)
        assert reply["usage"]["input_tokens"] == tokens
        found += differences(chances(reply), wanted)
    print(f"\nlargest difference {max(found):.1e}")
    assert max(found) < 1e-4


@pytest.mark.parametrize("how", HOW)
def test_d3(tmp_path, how):
    model = Model(replace(SHAPES["tiny"], **SIZES), Vocabulary.small())
    folder, undone = converted(write_folder(model, tmp_path / "d3"), tmp_path, how)
    network = oracle("vision").SeeingNetwork(undone)
    requests = [MEDIA_REQUESTS["png"], MEDIA_REQUESTS["mp4"]]
    check(folder, requests, lambda request: prompts.d3(network, request))


@pytest.mark.parametrize("how", ["4 bits", "mixed", "mxfp4"])
def test_clef(tmp_path, how):
    model = Model(replace(FAMILY_SHAPES["tiny-clef"], **SIZES), Vocabulary.small())
    folder, undone = converted(write_release(model, tmp_path / "clef"), tmp_path, how)
    release = oracle("families").Release(model, undone)
    requests = [REQUESTS["three questions"], *family_requests("clef", media=True).values()]
    check(folder, requests, lambda request: oracle("families").answer(release, request))


@pytest.mark.parametrize("how", ["4 bits", "mixed", "mxfp4", "nvfp4", "mxfp8"])
def test_smollm2(smollm2, tmp_path, how):
    folder, undone = converted(smollm2, tmp_path, how)
    network = oracle("network").Network(undone)
    requests = [REQUESTS["three questions"], REQUESTS["json state"]]
    check(folder, requests, lambda request: prompts.letters(network, request))


def test_smolvlm(smolvlm, tmp_path):
    folder, undone = converted(smolvlm, tmp_path, "4 bits")
    network = oracle("idefics3").Idefics3(undone)
    requests = [MEDIA_REQUESTS["jpeg and no state"]]
    check(folder, requests, lambda request: prompts.idefics3(network, request))
