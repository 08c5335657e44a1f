"""A model as GGUF files, laid out as llama.cpp's converter lays them out."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from gguf import GGMLQuantizationType, GGUFValueType, GGUFWriter, TokenType, quants
from numpy.typing import NDArray

from .gguf_tensors import backbone_tensors, tower_tensors
from .model import DELTA_DIM, Floats, Model

# Turns a matrix into what is stored, and names its type.
Encoder = Callable[[str, Floats], tuple[NDArray[Any], GGMLQuantizationType]]
_NEVER_QUANTISED = ("ssm_conv1d.weight", "shortconv.conv.weight", "v.position_embd.weight")

_STACKED = {"attn_qkv_gate": ["attn_qkv", "attn_gate"], "ssm_beta_alpha": ["ssm_beta", "ssm_alpha"]}
LAYOUTS = {
    "stacked": _STACKED,  # as the converter of llama.cpp 1.0.0 writes it
    "stacked-qkv": _STACKED | {"attn_qkv": ["attn_q", "attn_k", "attn_v"]},  # with its --fuse-qkv
    "separate": {},  # as older ones do, and as ik_llama.cpp needs
}


@dataclass(frozen=True)
class Extras:
    """What a family adds to its backbone's file. "{}" in a key stands for the architecture."""

    settings: dict[str, str | int | float | bool | list[str]] = field(default_factory=dict)
    tensors: dict[str, Floats] = field(default_factory=dict)
    architecture: str = ""


def rounding_to(dtype: str) -> Encoder:
    def encode(_name: str, values: Floats) -> tuple[NDArray[Any], GGMLQuantizationType]:
        kind = GGMLQuantizationType["F16" if dtype == "Q8_0" and values.shape[1] % 32 else dtype]
        return quants.quantize(values, kind), kind

    return encode


def finish(writer: GGUFWriter, tensors: Iterable[tuple[str, Floats]], encode: Encoder) -> None:
    for name, arranged in tensors:
        values = np.ascontiguousarray(arranged)
        if values.ndim == 2 and not name.endswith(_NEVER_QUANTISED):
            stored, kind = encode(name, values)
            writer.add_tensor(name, stored, raw_dtype=kind)
        else:
            writer.add_tensor(name, values)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_vocabulary(writer: GGUFWriter, model: Model, split: str) -> None:
    vocabulary = model.vocabulary
    tokens = [f"[PAD{i}]" for i in range(model.rows)]
    types = [TokenType.UNUSED] * model.rows
    for ids, kind in (vocabulary.plain, TokenType.NORMAL), (vocabulary.controls, TokenType.CONTROL):
        for token, i in ids.items():
            tokens[i], types[i] = token, kind
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(split)
    writer.add_token_list(tokens)
    writer.add_token_types(types)
    writer.add_token_merges(vocabulary.merges)
    writer.add_eos_token_id(vocabulary.controls["<|im_end|>"])


def _add_settings(writer: GGUFWriter, model: Model) -> None:
    shape, hybrid = model.shape, model.shape.architecture == "qwen3_5"
    writer.add_block_count(len(shape.layers))
    writer.add_context_length(shape.context)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.ffn_width)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.kv_heads)
    writer.add_key_length(shape.head_dim)
    writer.add_value_length(shape.head_dim)
    writer.add_layer_norm_rms_eps(1e-6)
    writer.add_rope_freq_base(shape.rope_base)
    writer.add_rope_dimension_count(shape.head_dim // 4 if hybrid else shape.head_dim)
    if hybrid:
        writer.add_rope_dimension_sections([11, 11, 10, 0])
        writer.add_ssm_conv_kernel(4)
        writer.add_ssm_state_size(DELTA_DIM)
        writer.add_ssm_group_count(shape.delta_key_heads)
        writer.add_ssm_time_step_rank(shape.delta_value_heads)
        writer.add_ssm_inner_size(shape.delta_value_heads * DELTA_DIM)
        writer.add_uint32(f"{writer.arch}.full_attention_interval", 4)
        recurrent = [k == "G" for k in shape.layers]
        writer.add_array(f"{writer.arch}.attention.recurrent_layers", recurrent)
    if shape.decides:
        writer.add_causal_attention(shape.mask == "causal")
    if shape.decides and not shape.family:
        writer.add_string("qwen35.decision.type", "vllm-d3")
        for question_type in "choice", "score", "noul":
            writer.add_float32(f"qwen35.decision.temperature.{question_type}", 1)


def write_gguf(
    model: Model,
    path: Path,
    dtype: str | Encoder = "BF16",
    parts: int = 1,
    layout: str = "stacked",
    extras: Extras | None = None,
) -> Path:
    """Returns the path of the file, or of its first part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    stacks, extras = LAYOUTS[layout], extras or Extras()
    count = sum(1 for _ in backbone_tensors(model, stacks)) if parts > 1 else 0
    writer = GGUFWriter(
        path,
        extras.architecture or model.shape.architecture.replace("_", ""),
        use_temp_file=parts == 1,  # so that the weights need not fit in memory
        split_max_tensors=-(-count // parts),
    )
    _add_settings(writer, model)
    add_vocabulary(writer, model, "qwen35" if model.shape.decides else "qwen2")
    for key, value in extras.settings.items():
        kind = GGUFValueType.UINT32 if type(value) is int else GGUFValueType.get_type(value)
        writer.add_key_value(key.format(writer.arch), value, kind)
    encode = rounding_to(dtype) if isinstance(dtype, str) else dtype
    finish(writer, chain(backbone_tensors(model, stacks), extras.tensors.items()), encode)
    return path if parts == 1 else path.with_name(f"{path.stem}-00001-of-{parts:05}.gguf")


def write_projector(model: Model, path: Path, dtype: str = "BF16") -> Path:
    tower = model.shape.tower
    if not tower:
        raise ValueError("the model has no vision tower")
    writer = GGUFWriter(path, "clip")
    writer.add_string("clip.projector_type", "qwen3vl_merger")
    writer.add_bool("clip.has_vision_encoder", True)
    writer.add_bool("clip.use_gelu", True)
    sizes = {
        "block_count": tower.depth,
        "embedding_length": tower.width,
        "feed_forward_length": tower.ffn_width,
        "projection_dim": model.shape.width,
        "attention.head_count": tower.heads,
        "patch_size": 16,
        "spatial_merge_size": 2,
        "image_size": 768,
        "image_min_pixels": 65536,
        "image_max_pixels": 1638400,
    }
    for key, size in sizes.items():
        writer.add_uint32(f"clip.vision.{key}", size)
    writer.add_float32("clip.vision.attention.layer_norm_epsilon", 1e-6)
    writer.add_array("clip.vision.image_mean", [0.5] * 3)
    writer.add_array("clip.vision.image_std", [0.5] * 3)
    writer.add_array("clip.vision.is_deepstack_layers", [False] * tower.depth)
    finish(writer, tower_tensors(model), rounding_to(dtype))
    return path
