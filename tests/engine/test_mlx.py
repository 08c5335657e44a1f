"""MLX folders against ordinary ones that hold the values which they stand for."""

import json
import shutil
import zlib
from dataclasses import replace

import pytest

from oracle.cases import MEDIA_REQUESTS, REQUESTS
from random_model.families import write_release
from random_model.folder import write_folder
from random_model.mlx import MODES, Converted, Quantisation, save, write_mlx
from random_model.shapes import FAMILY_SHAPES, SHAPES
from random_model.vocabulary import Vocabulary
from support.media import with_samples
from support.mock_hub import Hub
from support.running import ask, available_isas, chances, differences, eligo, refusal

SIZES = {"layers": "GA", "width": 128, "ffn_width": 384}
D3 = replace(SHAPES["tiny"], **SIZES)
AFFINE = [Quantisation(bits, group) for bits in (2, 3, 4, 5, 6, 8) for group in (32, 64, 128)]
TEXT = [REQUESTS["three questions"]]
MEDIA = [with_samples(MEDIA_REQUESTS[key]) for key in ("png", "mp4")]
DOWN = "language_model.model.layers.0.mlp.down_proj"


def mixed(name):
    choices = [*AFFINE, *MODES.values()]
    return choices[zlib.crc32(name.encode()) % len(choices)]


def both(folder, shape, choose, dtype="BF16", parts=1):
    """The MLX folder, and the ordinary one."""
    model = Converted(shape, Vocabulary.small(), choose=choose, dtype=dtype)
    write = write_release if shape.family else write_folder
    return write_mlx(model, folder / "mlx", parts), write(model, folder / "plain", "F32")


def largest_difference(replies, others):
    pairs = zip(replies, others, strict=True)
    return max(max(differences(chances(a), chances(b))) for a, b in pairs)


@pytest.mark.parametrize(
    ("how", "dtype"),
    [(how, ["BF16", "F16", "F32"][(i + i // 3) % 3]) for i, how in enumerate(AFFINE)]
    + [(how, "BF16") for how in MODES.values()],
    ids=lambda v: v if isinstance(v, str) else f"{v.mode}-{v.bits}-{v.group_size}",
)
def test_every_type_runs_compressed_on_its_own_values(tmp_path, how, dtype):
    folder, plain = both(tmp_path, replace(D3, tower=None), lambda _: how, dtype)
    wanted = ask(plain, TEXT, precision="f32")
    info = eligo("info", folder)
    assert info["weight_type"].startswith(how.mode)
    # Each of DeltaNet's two matrices of four rows takes a panel of 32.
    assert info["weight_bytes"] < (how.bits + 2) / 8 * 1.1 * info["layer_parameters"]
    for isa in available_isas()[1:] or ["scalar"]:  # test_kernels ties plain C to these
        for precision, bound in ("f32", 1e-5), ("int8", 0.05):
            got = ask(folder, TEXT, isa=isa, precision=precision)
            assert largest_difference(got, wanted) < bound, (isa, precision)


@pytest.mark.parametrize(
    "shape",
    [
        D3,
        replace(FAMILY_SHAPES["tiny-clef"], **SIZES),
        replace(SHAPES["tiny-qwen3.5-vision"], tied=False, **SIZES),
        SHAPES["tiny-llama"],  # whose rows of 160 values stay in floats
    ],
    ids=["d3", "clef", "qwen3.5", "llama"],
)
def test_a_converted_model_with_overrides_a_tower_and_a_head(tmp_path, shape):
    folder, plain = both(tmp_path, shape, mixed, parts=3)
    requests = TEXT + (MEDIA if shape.tower else [])
    wanted = ask(plain, requests, precision="f32")
    assert largest_difference(ask(folder, requests, precision="f32"), wanted) < 1e-5
    assert largest_difference(ask(folder, requests), wanted) < 0.05


def test_a_converted_model_that_is_not_quantised(tmp_path):
    folder, plain = both(tmp_path, D3, lambda _: Quantisation(group_size=1000))
    change(
        folder, lambda config: [config.pop(key) for key in ("quantization", "quantization_config")]
    )
    assert largest_difference(*(ask(f, TEXT, precision="f32") for f in (folder, plain))) < 1e-5


def test_one_is_pulled_by_its_repository(tmp_path, monkeypatch):
    folder, _ = both(tmp_path, replace(FAMILY_SHAPES["tiny-clef"], **SIZES), mixed, parts=2)
    hub = Hub({"mlx-community/clef-4bit": {p.name: p.read_bytes() for p in folder.iterdir()}})
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    pulled, local = (
        eligo("ask", "-m", name, stdin=json.dumps(TEXT[0]).encode())["answers"]
        for name in ("mlx-community/clef-4bit", folder)
    )
    assert pulled == local


# ---- What is refused ----


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return write_mlx(Converted(D3, Vocabulary.small()), tmp_path_factory.mktemp("mlx"))


@pytest.fixture
def folder(whole, tmp_path):
    return shutil.copytree(whole, tmp_path / "model")


def change(folder, edit):
    config = json.loads((folder / "config.json").read_text())
    edit(config)
    (folder / "config.json").write_text(json.dumps(config))


def tensors_of(folder):
    content = (folder / "model.safetensors").read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    return {
        name: (t["dtype"], t["shape"], content[start:][slice(*t["data_offsets"])])
        for name, t in json.loads(content[8:start]).items()
        if name != "__metadata__"
    }


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({DOWN: {"bits": 6, "group_size": 64}}, f'"{DOWN}": config.json gives it 6 bits in groups'),
        ({"group_size": 32}, "4 bits in groups of 32, which does not fit its weight of ["),
        ({"bits": 2, "group_size": 128}, "but the model's settings call for"),
        ({"bits": 1}, "1-bit affine codes in groups of 64 are not supported"),
        ({"bits": "4"}, "its bits in config.json is not a whole number"),
        ({"mode": "int4"}, 'the mode "int4" is not supported'),
        ({"mode": "mxfp4", "group_size": 32}, "the mode mxfp4, which has a matrix of U8 scales"),
    ],
)
def test_settings_that_disagree_with_the_tensors(folder, settings, message):
    change(folder, lambda config: config["quantization"].update(settings))
    assert message in refusal(1, "info", folder)


@pytest.mark.parametrize(
    ("part", "tensor", "message"),
    [
        ("scales", None, f'"{DOWN}.weight" has no scales'),
        ("biases", None, "scales and biases of one type and shape"),
        ("weight", None, "its weight is missing"),
        ("biases", ("BF16", [128, 5], bytes(1280)), "scales and biases of one type and shape"),
        ("weight", ("U32", [128, 48], bytes(100)), "no whole matrix of U32"),
        ("global_scale", ("F32", [], bytes(4)), "a global_scale is not supported"),
    ],
)
def test_tensors_that_disagree(folder, part, tensor, message):
    tensors = tensors_of(folder) | {f"{DOWN}.{part}": tensor}
    save(folder / "model.safetensors", {name: t for name, t in tensors.items() if t})
    assert message in refusal(1, "info", folder)


def test_a_truncated_file(folder):
    file = folder / "model.safetensors"
    file.write_bytes(file.read_bytes()[:100_000])
    assert "it is truncated or corrupt" in refusal(1, "info", folder)


def test_other_scales_make_another_model(whole, folder):
    tensors = tensors_of(folder)
    tensors[f"{DOWN}.scales"] = tensors[f"{DOWN}.biases"]
    save(folder / "model.safetensors", tensors)
    assert eligo("info", folder)["identity"] != eligo("info", whole)["identity"]
