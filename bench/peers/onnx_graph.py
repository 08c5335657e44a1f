# mypy: disable-error-code="import-not-found, import-untyped"
"""Llama and BERT in ONNX Runtime's fused operations.

Its optimizer finds these in an exported model only if it knows that exporter's patterns, so the
graphs are written directly.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from .checkpoint import Checkpoint

FUSED = "com.microsoft"  # the domain of those operations


class Graph:
    """A value is its name. An array that is given as an input becomes a constant."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> str:
        """Returns the first output."""
        name = f"{kind}_{len(self.nodes)}"
        given = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        made = [name, *(f"{name}_{i}" for i in range(1, outputs))]
        self.nodes.append(helper.make_node(kind, given, made, name, **attributes))
        return name

    def constant(self, values: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def model(self, shape: list[int | str], output: str, width: int) -> Any:
        ids = helper.make_tensor_value_info("ids", TensorProto.INT64, shape)
        rows = helper.make_tensor_value_info(output, TensorProto.FLOAT, [shape[0], width])
        graph = helper.make_graph(self.nodes, "network", [ids], [rows], self.constants)
        # The quantisers need types, which ONNX cannot infer through fused operations.
        graph.value_info.extend(
            helper.make_tensor_value_info(node.name, TensorProto.FLOAT, None)
            for node in self.nodes
            if node.op_type != "Cast" and node.name != output
        )
        opsets = [helper.make_opsetid("", 21), helper.make_opsetid(FUSED, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


def llama(checkpoint: Checkpoint, tokens: int) -> Any:
    """From ids to the last hidden row. The last layer's FFN runs on that row alone."""
    graph, weights, config = Graph(), checkpoint.weights, checkpoint.config
    rope = [graph.constant(half) for half in checkpoint.rope(tokens)]
    lengths = [graph.constant(np.array(n, np.int32)) for n in ([tokens - 1], tokens)]

    def linear(x: str, *names: str) -> str:
        return graph.add("MatMul", x, np.concatenate([weights[f"{n}.weight"] for n in names]).T)

    def rms_norm(x: str, name: str) -> str:
        weight = weights[f"{name}.weight"]
        return graph.add("SimplifiedLayerNormalization", x, weight, epsilon=config.rms_norm_eps)

    x = graph.add("Gather", weights["embed_tokens.weight"], "ids")
    for i in range(config.num_hidden_layers):
        layer = f"layers.{i}"
        normed = rms_norm(x, f"{layer}.input_layernorm")
        qkv = linear(normed, *(f"{layer}.self_attn.{letter}_proj" for letter in "qkv"))
        mixed = graph.add(
            "GroupQueryAttention",
            *(qkv, "", "", "", "", *lengths, *rope),  # no separate keys or values, and no past
            outputs=3,
            num_heads=config.num_attention_heads,
            kv_num_heads=config.num_key_value_heads,
            do_rotary=1,
            domain=FUSED,
        )
        x = graph.add("Add", x, linear(mixed, f"{layer}.self_attn.o_proj"))
        if i == config.num_hidden_layers - 1:
            x = graph.add("Slice", x, [tokens - 1], [tokens], [1])
        normed = rms_norm(x, f"{layer}.post_attention_layernorm")
        gate, up = (linear(normed, f"{layer}.mlp.{name}_proj") for name in ("gate", "up"))
        swiglu = graph.add("Mul", graph.add("Mul", gate, graph.add("Sigmoid", gate)), up)
        x = graph.add("Add", x, linear(swiglu, f"{layer}.mlp.down_proj"))
    return graph.model([1, tokens], graph.add("Flatten", rms_norm(x, "norm")), config.hidden_size)


def bert(checkpoint: Checkpoint) -> Any:
    """From ids without padding to sentence vectors."""
    graph, weights, config = Graph(), checkpoint.weights, checkpoint.config
    epsilon = config.layer_norm_eps

    def fused(kind: str, *inputs: Any, **attributes: Any) -> str:
        return graph.add(kind, *inputs, domain=FUSED, **attributes)

    def norm(name: str) -> list[Any]:
        return [weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias")]

    def add_and_norm(x: str, inner: str, name: str) -> str:
        y = graph.add("MatMul", inner, weights[f"{name}.dense.weight"].T)
        bias = weights[f"{name}.dense.bias"]
        return fused("SkipLayerNormalization", y, x, *norm(name), bias, epsilon=epsilon)

    words, positions, types = (
        weights[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    ids = graph.add("Cast", "ids", to=TensorProto.INT32)
    tables = words, positions + types[0], "", *norm("embeddings")
    x = fused("EmbedLayerNormalization", ids, "", *tables, outputs=2, epsilon=epsilon)
    for i in range(config.num_hidden_layers):
        layer = f"encoder.layer.{i}"
        names = [f"{layer}.attention.self.{name}" for name in ("query", "key", "value")]
        qkv = [np.concatenate([weights[f"{n}.{p}"] for n in names]).T for p in ("weight", "bias")]
        mixed = fused("Attention", x, *qkv, num_heads=config.num_attention_heads)
        x = add_and_norm(x, mixed, f"{layer}.attention.output")
        inner = graph.add("MatMul", x, weights[f"{layer}.intermediate.dense.weight"].T)
        inner = fused("BiasGelu", inner, weights[f"{layer}.intermediate.dense.bias"])
        x = add_and_norm(x, inner, f"{layer}.output")
    vectors = graph.add("LpNormalization", graph.add("ReduceMean", x, [1], keepdims=0))
    return graph.model(["texts", "tokens"], vectors, config.hidden_size)
