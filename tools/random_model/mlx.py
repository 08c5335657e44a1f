"""A model as a folder of MLX's, and the same model with the values that this stands for."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .families import write_release
from .folder import config_of, stored_as, write_files, write_folder
from .model import Floats, Model

Stored = tuple[str, tuple[int, ...], bytes]  # a tensor's dtype, shape and bytes

_E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6], np.float32)
_E4M3 = np.array(
    [(c % 8 / 8 + (c >= 8)) * 2.0 ** (max(c // 8, 1) - 7) for c in range(127)], np.float32
)


@dataclass(frozen=True)
class Quantisation:
    bits: int = 4
    group_size: int = 64
    mode: str = "affine"


MODES = {
    "mxfp4": Quantisation(4, 32, "mxfp4"),
    "nvfp4": Quantisation(4, 16, "nvfp4"),
    "mxfp8": Quantisation(8, 32, "mxfp8"),
}


def _rounded(values: NDArray[Any], dtype: str) -> Floats:
    if dtype == "BF16":
        bits = values.astype(np.float32).view(np.uint32)
        return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    return values.astype(np.float16 if dtype == "F16" else np.float32).astype(np.float32)


def _nearest(levels: Floats, magnitudes: NDArray[Any]) -> NDArray[np.uint8]:
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, magnitudes).astype(np.uint8)


def _words(codes: NDArray[np.integer[Any]], bits: int) -> Stored:
    """Eight codes fill `bits` bytes."""
    eights = codes.reshape(len(codes), -1, 8)
    stream = np.zeros(eights.shape[:2], np.uint64)
    for i in range(8):
        stream |= eights[..., i].astype(np.uint64) << np.uint64(i * bits)
    packed = stream[..., None].view(np.uint8)[..., :bits]
    return "U32", (len(codes), packed[0].size // 4), packed.tobytes()


def _affine(groups: Floats, bits: int, dtype: str) -> tuple[dict[str, Stored], Floats]:
    """As in MLX, code 0 is the end that is further from zero, so half the scales are negative."""
    low, high = groups.min(-1, keepdims=True), groups.max(-1, keepdims=True)
    step = np.maximum((high - low) / (2**bits - 1), 1e-4)
    scales = _rounded(np.where(-low > high, step, -step), dtype)
    biases = _rounded(np.where(-low > high, low, high), dtype)
    codes = np.rint((groups - biases) / scales).clip(0, 2**bits - 1).astype(np.uint8)
    factors = {"scales": scales[..., 0], "biases": biases[..., 0]}
    tensors = {name: (dtype, f.shape, stored_as(f.copy(), dtype)) for name, f in factors.items()}
    return tensors | {"weight": _words(codes, bits)}, scales * codes + biases


def _floating(groups: Floats, how: Quantisation) -> tuple[dict[str, Stored], Floats]:
    levels = _E2M1 if how.bits == 4 else _E4M3
    needed = np.abs(groups).max(-1, keepdims=True) / levels[-1]
    if how.mode == "nvfp4":
        stored = np.maximum(_nearest(_E4M3, needed), 1)
        scales = _E4M3[stored]
    else:
        stored = (np.ceil(np.log2(needed)) + 127).astype(np.uint8)
        scales = np.exp2(stored.astype(np.float32) - 127)
    sizes = _nearest(levels, np.abs(groups) / scales)
    codes = sizes | (groups < 0).astype(np.uint8) << how.bits - 1
    tensors = {
        "weight": _words(codes, how.bits),
        "scales": ("U8", stored.shape[:2], stored.tobytes()),
    }
    return tensors, np.copysign(levels[sizes], groups) * scales


def quantise(values: Floats, how: Quantisation, dtype: str) -> tuple[dict[str, Stored], Floats]:
    """A matrix's tensors, by the last part of their names, and the values that they stand for."""
    groups = values.reshape(len(values), -1, how.group_size)
    parts, back = (
        _affine(groups, how.bits, dtype) if how.mode == "affine" else _floating(groups, how)
    )
    return parts, back.reshape(values.shape)


def _usual(_name: str) -> Quantisation:
    return Quantisation()


@dataclass(frozen=True)
class Converted(Model):
    """Its values are those of its MLX folder. `choose` gets a matrix's name."""

    choose: Callable[[str], Quantisation] = _usual
    dtype: str = "BF16"

    def quantisation_of(self, name: str) -> Quantisation | None:
        shape, how = self.tensors[name].shape, self.choose(name)
        left_alone = name.startswith(("visual.", "readout.")) or len(shape) != 2
        return None if left_alone or shape[1] % how.group_size else how

    def gains_one(self, name: str) -> bool:
        is_norm = name.endswith("norm.weight") and "linear_attn" not in name
        return self.shape.architecture == "qwen3_5" and is_norm and not name.startswith("visual.")

    def values(self, name: str) -> Floats:
        original = super().values(name)
        if how := self.quantisation_of(name):
            return quantise(original, how, self.dtype)[1]
        return _rounded(original + 1, "BF16") - 1 if self.gains_one(name) else original

    def name_in_mlx(self, name: str) -> str:
        if self.shape.architecture != "qwen3_5":
            return name
        if name.startswith("visual."):
            return name.replace("visual.", "vision_tower.")
        return "language_model." + name.replace(self.stem, "model.")

    def stored(self, name: str) -> dict[str, Stored]:
        saved = self.name_in_mlx(name)
        if how := self.quantisation_of(name):
            parts = quantise(super().values(name), how, self.dtype)[0]
            return {saved.removesuffix("weight") + part: t for part, t in parts.items()}
        values = self.values(name) + self.gains_one(name)
        if name.endswith(("conv1d.weight", "patch_embed.proj.weight")):
            values = np.ascontiguousarray(np.moveaxis(values, 1, -1))
        return {saved: ("BF16", values.shape, stored_as(values, "BF16"))}


def save(path: Path, tensors: dict[str, Stored]) -> None:
    header: dict[str, Any] = {"__metadata__": {"format": "mlx"}}
    end = 0
    for name, (dtype, shape, content) in tensors.items():
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [end, end + len(content)]}
        end += len(content)
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        file.writelines(content for _, _, content in tensors.values())


def _quantization(model: Converted, names: list[str]) -> dict[str, Any]:
    chosen = {name: how for name in names if (how := model.quantisation_of(name))}
    usual = model.choose("")
    return asdict(usual) | {
        model.name_in_mlx(name).removesuffix(".weight"): asdict(how)
        for name, how in chosen.items()
        if how != usual
    }


def _shards(tensors: dict[str, Stored], parts: int) -> Iterator[tuple[str, dict[str, Stored]]]:
    """A matrix's three tensors may lie in different ones."""
    for part in range(parts):
        number = f"-{part + 1:05}-of-{parts:05}" if parts > 1 else ""
        yield f"model{number}.safetensors", dict(list(tensors.items())[part::parts])


def write_mlx(model: Converted, folder: Path, parts: int = 1) -> Path:
    """The head and the other files are the original's."""
    original = Model(model.shape, model.vocabulary, model.seed)
    (write_release if model.shape.family else write_folder)(original, folder)
    (folder / "model.safetensors").unlink()
    names = [name for name in model.tensors if name != "readout.weight"]
    tensors = {saved: t for name in names for saved, t in model.stored(name).items()}
    places: dict[str, str] = {}
    for file, shard in _shards(tensors, parts):
        save(folder / file, shard)
        places |= dict.fromkeys(shard, file)
    settings = dict.fromkeys(["quantization", "quantization_config"], _quantization(model, names))
    index = {"metadata": {}, "weight_map": places}
    files = {"config.json": config_of(model) | settings, "model.safetensors.index.json": index}
    write_files(folder, files)
    return folder
