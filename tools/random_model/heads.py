"""The tensors that families add to a backbone, under their folders' names and under llama.cpp's."""

import re

import numpy as np

from .model import Floats, Model, Tensor, matrix

ROUTING_LAYERS, JOINT_LAYERS, RANK, ALPHA = 2, 4, 12, 18
_PROJECTIONS = "memory question option_question global option_context option_lexical".split()
_CLEF_LAYER = {
    "query_norm": "cross_attn_norm",
    "memory_norm": "cross_attn_norm_kv",
    "attention": "cross_attn",
    "feedforward_norm": "ffn_norm",
    "feedforward.0": "ffn_up",
    "feedforward.3": "ffn_down",
    "norm1": "attn_norm",
    "self_attn": "attn",
    "norm2": "cross_attn_norm",
    "multihead_attn": "cross_attn",
    "norm3": "ffn_norm",
    "linear1": "ffn_up",
    "linear2": "ffn_down",
}
_RENAMED = {
    "residual_scorer.0": "scorer",
    "residual_scorer.3": "scorer_out",
    "candidate_norm": "option_norm",
    "candidate_mlp": "option_mlp",
    "scalar": "scorer_out",
} | {f"{name}_projection": f"proj_{name}" for name in _PROJECTIONS}


def _with_biases(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = {}
    for name, weight in weights.items():
        mark = "_" if name.endswith("in_proj") else "."
        tensors |= {
            f"{name}{mark}weight": weight,
            f"{name}{mark}bias": Tensor(weight.shape[:1], 0.1),
        }
    return tensors


def _drawn(model: Model, tensors: dict[str, Tensor]) -> dict[str, Floats]:
    return {name: model.draw(f"head {name}", tensor) for name, tensor in tensors.items()}


def clef(model: Model) -> dict[str, Floats]:
    hidden, width = model.shape.width, model.shape.head_width
    norm, up, down = Tensor((width,), 0.1, 1), matrix(4 * width, width), matrix(width, 4 * width)
    weights = dict.fromkeys(["option_summary_norm", "field_norm", "option_norm"], norm)
    weights |= {"hidden_norm": Tensor((hidden,), 0.1, 1), "residual_scorer.0": down}
    weights["residual_scorer.3"] = matrix(1, width, 2)
    routing = {"query_norm": norm, "memory_norm": norm, "feedforward_norm": norm}
    routing |= {"feedforward.0": up, "feedforward.3": down}
    joint = {"norm1": norm, "norm2": norm, "norm3": norm, "linear1": up, "linear2": down}
    for layer, name in (routing, "attention"), (joint, "self_attn"), (joint, "multihead_attn"):
        layer[f"{name}.in_proj"] = matrix(3 * width, width, 1.5)
        layer[f"{name}.out_proj"] = matrix(width, width)
    for stem, count, layer in (
        ("evidence_layers", ROUTING_LAYERS, routing),
        ("layers", JOINT_LAYERS, joint),
    ):
        weights |= {f"{stem}.{i}.{name}": t for i in range(count) for name, t in layer.items()}
    tensors = {f"{name}_projection.weight": matrix(width, hidden, 2) for name in _PROJECTIONS}
    tensors |= {
        "type_embedding.weight": Tensor((3, width), 0.5),
        "residual_gate": Tensor((), 0, 0.5),
    }
    tensors |= {"prior_logit_scale": Tensor((), 0, 1.5), "joint_logit_scale": Tensor((), 0, 2)}
    return _drawn(model, tensors | _with_biases(weights))


def decision2(model: Model) -> dict[str, Floats]:
    hidden, width = model.shape.width, model.shape.head_width
    norm, wide = Tensor((hidden,), 0.1, 1), matrix(width, hidden, 1.5)
    tensors = {f"{name}.weight": wide for name in ("key", "query", "query_mlp")}
    tensors |= _with_biases({"candidate_norm": norm, "query_norm": norm, "candidate_mlp": wide})
    return _drawn(model, tensors | {"scalar.weight": matrix(1, width)})


def kev(model: Model) -> dict[str, Floats]:
    half = matrix(model.shape.head_width, model.shape.width, 1.5)
    return _drawn(model, _with_biases({"q": half, "k": half}))


def adapter(model: Model) -> dict[str, Floats]:
    """LoRA for each matrix of the layers but the first."""
    tensors = {}
    for name, tensor in model.tensors.items():
        if len(tensor.shape) == 2 and re.search(r"layers\.[1-9]", name):
            stem = f"base_model.model.{name.removesuffix('.weight')}"
            tensors[f"{stem}.lora_A.weight"] = matrix(RANK, tensor.shape[1])
            tensors[f"{stem}.lora_B.weight"] = matrix(tensor.shape[0], RANK, 0.3)
    return _drawn(model, tensors)


def renamed(head: dict[str, Floats]) -> dict[str, Floats]:
    """Clef's or Decision 2.0's, as llama.cpp has them."""
    tensors = {}
    for name, values in head.items():
        stem, ending = name.replace("in_proj_", "in_proj.").rpartition(".")[::2]
        if found := re.fullmatch(r"(evidence_)?layers\.(\d+)\.(.+?)(\.in_proj|\.out_proj)?", stem):
            block = int(found[2]) + (0 if found[1] else ROUTING_LAYERS)
            parts = {".in_proj": ["_q", "_k", "_v"], ".out_proj": ["_o"]}.get(found[4], [""])
            for part, rows in zip(parts, np.split(values, len(parts)), strict=True):
                tensors[f"dec.blk.{block}.{_CLEF_LAYER[found[3]]}{part}.{ending}"] = rows
        elif stem == "type_embedding":
            tensors["token_types.weight"] = values
        elif stem:
            tensors[f"decision.{_RENAMED.get(stem, stem)}.{ending}"] = values
    if "residual_gate" in head:
        scales = [np.exp(head[f"{name}_logit_scale"]) for name in ("prior", "joint")]
        gate = 1 / (1 + np.exp(-head["residual_gate"]))
        tensors["decision.scales"] = np.array([*scales, gate], np.float32)
    return tensors
