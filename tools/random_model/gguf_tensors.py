"""A model's tensors as GGUF names and arranges them."""

import re
from collections.abc import Iterator

import numpy as np

from .model import DELTA_DIM, Floats, Model
from .shapes import Shape

_LAYER = {
    "input_layernorm.weight": "attn_norm.weight",
    "post_attention_layernorm.weight": "ffn_norm.weight",
    "mlp.gate_proj.weight": "ffn_gate.weight",
    "mlp.up_proj.weight": "ffn_up.weight",
    "mlp.down_proj.weight": "ffn_down.weight",
    "self_attn.q_proj.weight": "attn_q.weight",
    "self_attn.k_proj.weight": "attn_k.weight",
    "self_attn.v_proj.weight": "attn_v.weight",
    "self_attn.o_proj.weight": "attn_output.weight",
    "self_attn.q_norm.weight": "attn_q_norm.weight",
    "self_attn.k_norm.weight": "attn_k_norm.weight",
    "linear_attn.in_proj_qkv.weight": "attn_qkv.weight",
    "linear_attn.in_proj_z.weight": "attn_gate.weight",
    "linear_attn.in_proj_a.weight": "ssm_alpha.weight",
    "linear_attn.in_proj_b.weight": "ssm_beta.weight",
    "linear_attn.conv1d.weight": "ssm_conv1d.weight",
    "linear_attn.A_log": "ssm_a",
    "linear_attn.dt_bias": "ssm_dt.bias",
    "linear_attn.norm.weight": "ssm_norm.weight",
    "linear_attn.out_proj.weight": "ssm_out.weight",
}
_OUTER = {
    "embed_tokens.weight": "token_embd.weight",
    "norm.weight": "output_norm.weight",
    "lm_head.weight": "output.weight",
    "readout.weight": "output.weight",
}
_TOWER = {
    "visual.blocks": "v.blk",
    "norm1": "ln1",
    "norm2": "ln2",
    "attn.qkv": "attn_qkv",
    "attn.proj": "attn_out",
    "mlp.linear_fc1": "ffn_up",
    "mlp.linear_fc2": "ffn_down",
    "visual.patch_embed.proj": "v.patch_embd",
    "visual.pos_embed": "v.position_embd",
    "visual.merger.norm": "v.post_ln",
    "visual.merger.linear_fc1": "mm.0",
    "visual.merger.linear_fc2": "mm.2",
}


def _tile_heads(values: Floats, shape: Shape) -> Floats:
    """Puts the first value head of every key head first, along the first axis."""
    members = shape.delta_value_heads // shape.delta_key_heads
    return values.reshape(shape.delta_key_heads, members, -1).swapaxes(0, 1).reshape(values.shape)


def _arrange(part: str, values: Floats, shape: Shape) -> Floats:
    if part in ("attn_qkv.weight", "ssm_conv1d.weight"):
        keys, rest = np.split(values.squeeze(), [2 * shape.delta_key_heads * DELTA_DIM])
        return np.concatenate([keys, _tile_heads(rest, shape)])
    if part in ("attn_gate.weight", "ssm_alpha.weight", "ssm_beta.weight", "ssm_dt.bias"):
        return _tile_heads(values, shape)
    if part == "ssm_a":
        return _tile_heads(-np.exp(values.astype(np.float64)).astype(np.float32), shape)
    if part == "ssm_out.weight":
        return _tile_heads(values.T, shape).T
    if part in ("attn_q.weight", "attn_k.weight") and shape.architecture == "llama":
        halves = values.reshape(-1, 2, shape.head_dim // 2, shape.width)
        return halves.swapaxes(1, 2).reshape(values.shape)
    less_one = shape.architecture == "qwen3_5" and part != "ssm_norm.weight"
    return values + 1 if less_one and part.endswith("norm.weight") else values


def _separate_tensors(model: Model) -> Iterator[tuple[str, Floats]]:
    for name in model.tensors:
        if name.startswith("visual."):
            continue
        values = model.values(name)
        if name == "readout.weight":
            readout, values = values, np.zeros((model.rows, model.shape.width), np.float32)
            values[model.code_ids] = readout
        layer = re.search(r"layers\.(\d+)\.(.+)", name)
        part = _LAYER[layer[2]] if layer else _OUTER[name.removeprefix(model.stem)]
        if part == "ffn_norm.weight" and model.shape.architecture == "qwen3_5":
            part = "post_attention_norm.weight"
        yield f"blk.{layer[1]}.{part}" if layer else part, _arrange(part, values, model.shape)


def backbone_tensors(model: Model, stacks: dict[str, list[str]]) -> Iterator[tuple[str, Floats]]:
    """`stacks` names the matrices of a layer that go into one tensor, from the top."""
    waiting = {}
    for name, values in _separate_tensors(model):
        layer, _, part = name.removesuffix(".weight").rpartition(".")
        stack = next((stack for stack, parts in stacks.items() if part in parts), None)
        if not stack:
            yield name, values
            continue
        waiting[part] = values
        if all(other in waiting for other in stacks[stack]):
            whole = np.concatenate([waiting.pop(other) for other in stacks[stack]])
            yield f"{layer}.{stack}.weight", whole


def tower_tensors(model: Model) -> Iterator[tuple[str, Floats]]:
    for source in model.tensors:
        if not source.startswith("visual."):
            continue
        name, values = source, model.values(source)
        for old, new in _TOWER.items():
            name = name.replace(old, new)
        if name == "v.patch_embd.weight":
            yield name, values[:, :, 0]
            name, values = f"{name}.1", values[:, :, 1]
        yield name, values
