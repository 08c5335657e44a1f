# mypy: disable-error-code="import-not-found, import-untyped"
"""A causal Llama or Qwen3.5 backbone in OpenVINO's operations, from ids to the last hidden row.

Shapes are static, no KV cache is kept, and the last layer's FFN runs on the last row alone, which
is the least work that a decision needs.
"""

from typing import Any

import numpy as np
import openvino as ov
import openvino.opset13 as op
from openvino.utils.node_factory import NodeFactory

from .checkpoint import Checkpoint
from .runtimes import cpu_plugin

Node = Any


def floats(values: Any) -> Node:
    return op.constant(np.asarray(values, np.float32))


def reshape(x: Node, *shape: int) -> Node:
    return op.reshape(x, list(shape), False)


def cut(x: Node, axis: int, start: int, stop: int) -> Node:
    return op.slice(x, [start], [stop], [1], [axis])


class Decoder:
    def __init__(self, checkpoint: Checkpoint, tokens: int) -> None:
        self.weights, self.config, self.tokens = checkpoint.weights, checkpoint.config, tokens
        self.is_qwen = self.config.model_type == "qwen3_5_text"
        self.cos, self.sin = (np.tile(half, 2)[None, None] for half in checkpoint.rope(tokens))
        # GatedDeltaNet is in no public opset. The CPU plugin fuses an exported Loop into it, and
        # also offers it as an extension, which does not depend on a pattern being matched.
        self.plugin_operations = NodeFactory()
        self.plugin_operations.add_extension(cpu_plugin())

    def linear(self, x: Node, name: str) -> Node:
        weight = op.constant(self.weights[f"{name}.weight"], shared_memory=True)
        return op.matmul(x, weight, False, True)

    def rms_norm(self, x: Node, name: str, centred: bool = True) -> Node:
        """Qwen3.5 stores most of these weights less 1."""
        weight = self.weights[f"{name}.weight"] + (self.is_qwen and centred)
        variance = op.reduce_mean(op.power(x, floats(2)), [-1], True)
        scale = op.power(op.sqrt(op.add(variance, floats(self.config.rms_norm_eps))), floats(-1))
        return op.multiply(floats(weight), op.multiply(x, scale))

    def rope(self, x: Node) -> Node:
        size, whole = self.cos.shape[-1], self.config.head_dim
        part = x if size == whole else cut(x, 3, 0, size)
        low, high = cut(part, 3, 0, size // 2), cut(part, 3, size // 2, 2**31 - 1)
        swapped = op.concat([op.multiply(high, floats(-1)), low], -1)
        part = op.add(op.multiply(part, floats(self.cos)), op.multiply(swapped, floats(self.sin)))
        return part if size == whole else op.concat([part, cut(x, 3, size, 2**31 - 1)], -1)

    def attention(self, x: Node, name: str) -> Node:
        heads, kv_heads = self.config.num_attention_heads, self.config.num_key_value_heads
        tokens, size = self.tokens, self.config.head_dim
        q, k, v = (
            reshape(self.linear(x, f"{name}.{letter}_proj"), 1, tokens, count, -1)
            for letter, count in (("q", heads), ("k", kv_heads), ("v", kv_heads))
        )
        if self.is_qwen:
            q, gate = op.split(q, 3, 2).outputs()
            q, k = self.rms_norm(q, f"{name}.q_norm"), self.rms_norm(k, f"{name}.k_norm")
        q, k, v = (op.transpose(y, [0, 2, 1, 3]) for y in (q, k, v))
        grouped = [1, kv_heads, heads // kv_heads, tokens, size]
        k, v = (
            reshape(op.broadcast(op.unsqueeze(y, 2), grouped), 1, heads, tokens, size)
            for y in (self.rope(k), v)
        )
        mask = floats(np.triu(np.full((1, 1, tokens, tokens), -1e30), 1))
        mixed = op.scaled_dot_product_attention(self.rope(q), k, v, mask)
        mixed = reshape(op.transpose(mixed, [0, 2, 1, 3]), 1, tokens, -1)
        if self.is_qwen:  # OpenVINO 2026.5 crashes on compiling this if it precedes the reshape
            mixed = op.multiply(mixed, op.sigmoid(reshape(gate, 1, tokens, -1)))
        return self.linear(mixed, f"{name}.o_proj")

    def causal_convolution(self, x: Node, name: str) -> Node:
        """As an image one pixel high, whose channels-last layout the transposes fold into."""
        kernel = self.weights[f"{name}.weight"][:, :, None, None]
        image = op.transpose(reshape(x, 1, 1, self.tokens, -1), [0, 3, 1, 2])
        before = [0, kernel.shape[-1] - 1]
        image = op.group_convolution(image, floats(kernel), [1, 1], before, [0, 0], [1, 1])
        return op.transpose(op.swish(image), [0, 2, 3, 1])

    def deltanet(self, x: Node, name: str) -> Node:
        heads, key_heads = self.config.linear_num_value_heads, self.config.linear_num_key_heads
        tokens, size = self.tokens, self.config.linear_value_head_dim
        qkv = self.causal_convolution(self.linear(x, f"{name}.in_proj_qkv"), f"{name}.conv1d")
        qkv = op.variadic_split(reshape(qkv, 1, tokens, -1, size), 2, [key_heads, key_heads, heads])
        step = op.add(self.linear(x, f"{name}.in_proj_a"), floats(self.weights[f"{name}.dt_bias"]))
        decay = op.multiply(op.softplus(step), floats(-np.exp(self.weights[f"{name}.A_log"])))
        beta = op.sigmoid(self.linear(x, f"{name}.in_proj_b"))
        state = floats(np.zeros((1, heads, size, size)))
        mixed = self.plugin_operations.create(
            "GatedDeltaNet",
            [*qkv.outputs(), state.output(0), decay.output(0), beta.output(0)],
            {"fuse_qk_l2norm": True, "q_l2_norm_eps": 1e-6, "k_l2_norm_eps": 1e-6},
        ).output(0)
        mixed = reshape(self.rms_norm(mixed, f"{name}.norm", centred=False), 1, tokens, -1)
        gate = op.swish(self.linear(x, f"{name}.in_proj_z"))
        return self.linear(op.multiply(mixed, gate), f"{name}.out_proj")

    def ffn(self, x: Node, name: str) -> Node:
        gate, up = self.linear(x, f"{name}.gate_proj"), self.linear(x, f"{name}.up_proj")
        return self.linear(op.multiply(op.swish(gate), up), f"{name}.down_proj")

    def model(self) -> Any:
        ids = op.parameter([1, self.tokens], np.int64, name="ids")
        x = op.gather(op.constant(self.weights["embed_tokens.weight"], shared_memory=True), ids, 0)
        for i in range(self.config.num_hidden_layers):
            layer = f"layers.{i}"
            normed = self.rms_norm(x, f"{layer}.input_layernorm")
            if f"{layer}.linear_attn.A_log" in self.weights:
                x = op.add(x, self.deltanet(normed, f"{layer}.linear_attn"))
            else:
                x = op.add(x, self.attention(normed, f"{layer}.self_attn"))
            if i == self.config.num_hidden_layers - 1:
                x = cut(x, 1, self.tokens - 1, self.tokens)
            normed = self.rms_norm(x, f"{layer}.post_attention_layernorm")
            x = op.add(x, self.ffn(normed, f"{layer}.mlp"))
        return ov.Model([reshape(self.rms_norm(x, "norm"), 1, -1)], [ids])
