"""Folders that MLX itself converts, and their weights as it dequantises them, for transformers."""

import json
import shutil

import mlx.core as mx
import mlx_lm
import mlx_vlm

HEADS = ["readout.safetensors", "joint_head.safetensors"]


def convert(original, folder, **how):
    """mlx-vlm takes every safetensors file for the backbone's, and wants a chat model's names."""
    source = shutil.copytree(
        original, folder.with_name("source"), ignore=shutil.ignore_patterns(*HEADS)
    )
    config = json.loads((source / "config.json").read_text())
    if "vision_config" not in config:
        mlx_lm.convert(str(source), str(folder), quantize=True, **how)
        return folder
    tensors = mx.load(str(original / "model.safetensors"))
    nested = {
        n if n.startswith(("model.", "lm_head.")) else f"model.{n}": t for n, t in tensors.items()
    }
    mx.save_safetensors(str(source / "model.safetensors"), nested, {"format": "pt"})
    mlx_vlm.convert(str(source), str(folder), quantize=True, **how)
    for name in HEADS:
        if (original / name).exists():
            shutil.copy(original / name, folder)
    return folder


def dequantised(folder):
    settings = json.loads((folder / "config.json").read_text())["quantization"]
    tensors = {n: t for f in folder.glob("model*.safetensors") for n, t in mx.load(str(f)).items()}
    for name in [n.removesuffix(".scales") for n in tensors if n.endswith(".scales")]:
        own = settings.get(name) if isinstance(settings.get(name), dict) else settings
        how = {key: own[key] for key in ("bits", "group_size", "mode") if key in own}
        factors = [tensors.pop(f"{name}.scales")]
        if f"{name}.biases" in tensors:
            factors = [t.astype(mx.float32) for t in (*factors, tensors.pop(f"{name}.biases"))]
        codes = tensors[f"{name}.weight"]
        tensors[f"{name}.weight"] = mx.dequantize(codes, *factors, dtype=mx.float32, **how)
    return {name: tensor.astype(mx.float32) for name, tensor in tensors.items()}


def _without_stem(name):
    for stem in "model.", "language_model.", "text_model.", "model.", "visual.", "vision_tower.":
        name = name.removeprefix(stem)
    return name


def undo(folder, original, out):
    """The original folder, with the values of the converted one."""
    shutil.copytree(original, out)
    hybrid = "qwen3_5" in (original / "config.json").read_text()
    converted = {_without_stem(name): t for name, t in dequantised(folder).items()}
    tensors = {}
    for name in mx.load(str(original / "model.safetensors")):
        tensor = converted.pop(_without_stem(name))
        if tensor.ndim > 2:
            tensor = mx.moveaxis(tensor, -1, 1)
        if (
            hybrid
            and name.endswith("norm.weight")
            and not ("linear_attn" in name or "visual" in name)
        ):
            tensor = tensor - 1
        tensors[name] = mx.contiguous(tensor)
    assert not converted
    mx.save_safetensors(str(out / "model.safetensors"), tensors, {"format": "pt"})
    return out
