"""Every weight type against the gguf package."""

import json
import zlib

import numpy as np
import pytest
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, quants

from oracle.cases import REQUESTS
from random_model.gguf_file import write_gguf
from random_model.model import Model
from random_model.shapes import SHAPES
from random_model.vocabulary import Vocabulary
from support.marks import mostly_on_common_isas, thorough_except
from support.running import ask, available_isas, chances, differences, eligo, probe_bytes

# Where a block has its 16-bit floats. Any bytes will do for the rest.
HALVES = {
    "Q8_0": [0], "Q4_0": [0], "Q5_0": [0], "Q2_K": [80, 82], "Q3_K": [108], "Q4_K": [0, 2],
    "Q5_K": [0, 2], "Q6_K": [208], "IQ4_NL": [0], "IQ4_XS": [0], "IQ3_S": [0],
    "Q4_1": [0, 2], "Q5_1": [0, 2], "IQ3_XXS": [0],
}  # fmt: skip
SAMPLE = [REQUESTS["three questions"], REQUESTS["json state"]]


def random_blocks(name, rows, columns, spread, seed):
    """Weights of about that spread, with signs that cancel."""
    kind, rng = GGMLQuantizationType[name], np.random.default_rng(seed)
    values, size = GGML_QUANT_SIZES[kind]
    blocks = rng.integers(0, 256, (rows * columns // values, size), np.uint8)
    scales = rng.uniform(0.5, 1, (len(blocks), 1)) * rng.choice([-1, 1], (len(blocks), 1))
    for _ in range(2):
        for i, at in enumerate(HALVES[name]):
            blocks[:, at : at + 2] = (scales * (1 + i)).astype(np.float16).view(np.uint8)
        scales *= spread / quants.dequantize(blocks, kind).std()
    return blocks.reshape(rows, -1), kind


@pytest.mark.parametrize("name", HALVES)
def test_every_weight_is_read_exactly(name):
    blocks, kind = random_blocks(name, 77, 1024, 0.05, 1)
    ours = np.frombuffer(probe_bytes("decode", name, stdin=blocks.tobytes()), np.float32)
    assert np.array_equal(ours, quants.dequantize(blocks, kind).ravel())


@pytest.mark.parametrize("name", thorough_except(HALVES, "Q4_K", "Q4_1", "Q5_1", "IQ3_XXS"))
def test_a_model_runs_compressed_on_its_own_weights(name, tmp_path):
    def packed(tensor, values):
        return random_blocks(
            name, *values.shape, values[values != 0].std(), zlib.crc32(tensor.encode())
        )

    def widened(tensor, values):
        return quants.dequantize(*packed(tensor, values)), GGMLQuantizationType.F32

    model = Model(SHAPES["tiny-wide"], Vocabulary.small())
    small = write_gguf(model, tmp_path / "packed.gguf", packed)
    wanted = ask(write_gguf(model, tmp_path / "wide.gguf", widened), SAMPLE, precision="f32")
    assert eligo("info", small)["weight_bytes"] < 1.02 * small.stat().st_size

    for isa in available_isas()[1:] or ["scalar"]:  # test_kernels ties plain C to these
        for precision, bound in ("f32", 1e-4), ("int8", 0.05):
            got = ask(small, SAMPLE, isa=isa, precision=precision)
            for reply, other in zip(got, wanted, strict=True):
                assert max(differences(chances(reply), chances(other))) < bound, (isa, precision)


@mostly_on_common_isas
def test_weights_are_rounded_at_load_as_q8_0_rounds_them(make, isa):
    def layers_rounded(tensor, values):
        kind = GGMLQuantizationType["Q8_0" if tensor.startswith("blk.") else "BF16"]
        return quants.quantize(values, kind), kind

    [rounded_here] = ask(make(form="gguf"), SAMPLE[:1], isa=isa)
    [rounded_before] = ask(make(form="gguf", dtype=layers_rounded), SAMPLE[:1], isa=isa)
    assert rounded_here["answers"] == rounded_before["answers"]


def test_tensors_beyond_four_gigabytes(make, tmp_path):
    for file in make().iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    content = (tmp_path / "model.safetensors").read_bytes()
    end = 8 + int.from_bytes(content[:8], "little")
    header, hole = json.loads(content[8:end]), 5 << 30
    for entry in header.values():
        if "data_offsets" in entry:
            entry["data_offsets"] = [hole + offset for offset in entry["data_offsets"]]
    text = json.dumps(header).encode()
    with (tmp_path / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.seek(hole, 1)
        file.write(content[end:])
    assert ask(tmp_path, SAMPLE)[0]["answers"] == ask(make(), SAMPLE)[0]["answers"]
