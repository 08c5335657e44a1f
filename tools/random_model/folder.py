"""A model as a Hugging Face folder."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .model import DELTA_DIM, Floats, Model, Tensor, draw
from .vocabulary import CODES

_CLASSES = {"qwen3_5": "Qwen3_5", "qwen3": "Qwen3", "llama": "Llama"}


def _text_config(model: Model) -> dict[str, Any]:
    shape = model.shape
    rope = {"rope_theta": shape.rope_base, "rope_type": "default"}
    config = {
        "model_type": shape.architecture,
        "vocab_size": model.rows,
        "num_hidden_layers": len(shape.layers),
        "hidden_size": shape.width,
        "intermediate_size": shape.ffn_width,
        "num_attention_heads": shape.heads,
        "num_key_value_heads": shape.kv_heads,
        "head_dim": shape.head_dim,
        "hidden_act": "silu",
        "max_position_embeddings": shape.context,
        "rms_norm_eps": 1e-6,
        "rope_parameters": rope,
        "tie_word_embeddings": shape.tied,
    }
    if shape.architecture != "qwen3_5":
        return config
    turning = {"partial_rotary_factor": 0.25, "mrope_interleaved": True}
    return config | {
        "model_type": "qwen3_5_text",
        "layer_types": ["linear_attention" if k == "G" else "full_attention" for k in shape.layers],
        "full_attention_interval": 4,
        "linear_conv_kernel_dim": 4,
        "linear_key_head_dim": DELTA_DIM,
        "linear_value_head_dim": DELTA_DIM,
        "linear_num_key_heads": shape.delta_key_heads,
        "linear_num_value_heads": shape.delta_value_heads,
        "rope_parameters": rope | turning | {"mrope_section": [11, 11, 10]},
    }


def config_of(model: Model) -> dict[str, Any]:
    """config.json"""
    shape, tower, controls = model.shape, model.shape.tower, model.vocabulary.controls
    if not tower:
        name = f"{_CLASSES[shape.architecture]}ForCausalLM"
        return {"architectures": [name]} | _text_config(model)
    return {
        "architectures": ["Qwen3_5Model" if shape.decides else "Qwen3_5ForConditionalGeneration"],
        **({} if shape.decides else {"tie_word_embeddings": shape.tied}),
        "model_type": "qwen3_5",
        "image_token_id": controls["<|image_pad|>"],
        "video_token_id": controls["<|video_pad|>"],
        "vision_start_token_id": controls["<|vision_start|>"],
        "vision_end_token_id": controls["<|vision_end|>"],
        "text_config": _text_config(model),
        "vision_config": {
            "model_type": "qwen3_5_vision",
            "depth": tower.depth,
            "hidden_size": tower.width,
            "intermediate_size": tower.ffn_width,
            "num_heads": tower.heads,
            "out_hidden_size": shape.width,
            "hidden_act": "gelu_pytorch_tanh",
            "in_channels": 3,
            "patch_size": 16,
            "temporal_patch_size": 2,
            "spatial_merge_size": 2,
            "num_position_embeddings": 2304,
            "deepstack_visual_indexes": [],
        },
    }


def _decision_config(model: Model) -> dict[str, Any]:
    tiers = {"max_questions": [1], "temperature": [1.046, 1.0]}
    ultra = {"prompt_layout": "header-v1", "temperature_by_questions": tiers}
    return {
        "format_version": 1,
        "format_id": "d3-code-readout-v1",
        "prompt": "d3",
        "codes": CODES,
        "token_ids": model.code_ids,
        "temperature": 1.0,
        "attention_mode": model.shape.mask,
        "pooling": "last",
        "max_length": None,
        "readout_dtype": "float32",
    } | (ultra if model.shape.header else {})


def stored_as(values: Floats, dtype: str) -> bytes:
    if dtype == "BF16":
        return values.view(np.uint16)[..., 1::2].tobytes()
    return values.astype(np.float16 if dtype == "F16" else np.float32).tobytes()


def write_safetensors(
    path: Path, shapes: dict[str, tuple[int, ...]], values: Callable[[str], Floats], dtype: str
) -> None:
    """A tensor at a time, since the larger models do not fit in memory."""
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    end = 0
    for name, shape in shapes.items():
        start, end = end, end + math.prod(shape) * (4 if dtype == "F32" else 2)
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for name in shapes:
            file.write(stored_as(np.atleast_1d(values(name)), dtype))


def write_files(folder: Path, files: dict[str, Any]) -> None:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")


def write_network(folder: Path, files: dict[str, Any], tensors: dict[str, Tensor]) -> Path:
    """A folder of these JSON files, and of these tensors with random values."""
    write_files(folder, files)
    shapes = {name: tensor.shape for name, tensor in tensors.items()}
    write_safetensors(folder / "model.safetensors", shapes, lambda n: draw(n, tensors[n]), "BF16")
    return folder


def _saved_as(model: Model, name: str) -> str:
    nested = name.startswith("visual.") and not model.shape.decides
    return f"model.{name}" if nested else name.removeprefix("readout.")


def _write_part(path: Path, model: Model, names: list[str], dtype: str) -> None:
    own = {_saved_as(model, name): name for name in names}
    shapes = {saved: model.tensors[name].shape for saved, name in own.items()}
    write_safetensors(path, shapes, lambda saved: model.values(own[saved]), dtype)


def write_folder(model: Model, folder: Path, dtype: str = "BF16", parts: int = 1) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    files = {
        "config.json": config_of(model),
        "tokenizer.json": model.vocabulary.tokenizer,
        "tokenizer_config.json": model.vocabulary.config,
    }
    names = [name for name in model.tensors if name != "readout.weight"]
    places: dict[str, str] = {}
    for part in range(parts):
        number = f"-{part + 1:05}-of-{parts:05}" if parts > 1 else ""
        _write_part(folder / f"model{number}.safetensors", model, names[part::parts], dtype)
        places |= {_saved_as(model, n): f"model{number}.safetensors" for n in names[part::parts]}
    if parts > 1:
        files["model.safetensors.index.json"] = {"metadata": {}, "weight_map": places}
    if model.shape.decides:
        _write_part(folder / "readout.safetensors", model, ["readout.weight"], "F32")
        files["decision_config.json"] = _decision_config(model)
    if model.shape.tower:
        files["preprocessor_config.json"] = {
            "size": {"longest_edge": 16777216, "shortest_edge": 65536},
            "patch_size": 16,
            "temporal_patch_size": 2,
            "merge_size": 2,
            "image_mean": [0.5] * 3,
            "image_std": [0.5] * 3,
        }
    write_files(folder, files)
    return folder
