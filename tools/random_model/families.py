"""A model of a family other than d3, as its makers release it and as GGUF."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from . import heads, lfm2
from .folder import write_folder, write_safetensors
from .gguf_file import Extras, write_gguf, write_projector
from .model import Floats, Model
from .vocabulary import CODES

ADAPTED = ("nimble", "lev", "kev")
KEV_TEMPERATURE, PPLX_TEMPERATURE = 2.25, 1.375
LEV_TEMPERATURES = {
    "choice": 1.5,
    "choice.small": 1.25,
    "choice.mid": 0.75,
    "score": 2.0,
    "noul": 0.5,
}
SCORE_BIAS = {"3": [0.25, -0.5, 0.125]}
_JOINT_TEMPLATE = "joint-question-inline-readout-v1"
_CHUNKED_TEMPLATE = "joint-chunked-readout-v1"


@dataclass(frozen=True)
class _Merged(Model):
    @cached_property
    def adapter(self) -> dict[str, Floats]:
        return heads.adapter(self)

    def values(self, name: str) -> Floats:
        stem = f"base_model.model.{name.removesuffix('.weight')}.lora_"
        if f"{stem}A.weight" not in self.adapter:
            return super().values(name)
        product = self.adapter[f"{stem}B.weight"] @ self.adapter[f"{stem}A.weight"]
        return (super().values(name) + heads.ALPHA / heads.RANK * product).astype(np.float32)


def _joint_head_config(model: Model) -> dict[str, Any]:
    width = model.shape.head_width
    sizes = {"hidden_size": model.shape.width, "width": width, "feedforward": 4 * width}
    depths = {"routing_layers": heads.ROUTING_LAYERS, "layers": heads.JOINT_LAYERS}
    return sizes | depths | {"heads": 16 if width > 256 else 4}


def _save(path: Path, tensors: dict[str, Floats]) -> None:
    write_safetensors(path, {n: t.shape for n, t in tensors.items()}, tensors.__getitem__, "BF16")


def _side_files(model: Model, base: Path) -> dict[str, Any]:
    family, files = model.shape.family, dict[str, Any]()
    if family in ADAPTED:
        lora = {"peft_type": "LORA", "r": heads.RANK, "lora_alpha": heads.ALPHA}
        files["adapter_config.json"] = lora | {"base_model_name_or_path": str(base)}
    if family.startswith("pplx"):
        settings = {"codes": CODES, "token_ids": model.code_ids, "temperature": PPLX_TEMPERATURE}
        full = model.shape.mask != "causal"
        files["decision_config.json"] = settings | (
            {"attention_mode": model.shape.mask} if full else {}
        )
    if family == "pplx-v1.3":
        files["decision_config.json"] |= {
            "format_version": 2,
            "max_pixels": 100_000,
            "default_question_mode": "separate",
        }
    modes = {
        ":A:".join([*key.split("."), ""][:2]).strip(":"): t for key, t in LEV_TEMPERATURES.items()
    }
    own: dict[str, dict[str, Any]] = {
        "clef": {"joint_head_config.json": _joint_head_config(model)},
        "nimble": {"schema_config.json": {"task": "schema_candidate_classification_v2"}},
        "openjev": {"helper/shim.py": "only its presence counts"},
        "lev": {
            "lev_release.json": {},
            "calibration.json": {"temperatures": modes | {"choice:B": 9}},
        },
        "pplx-v1.2": {
            "joint_config.json": {"version": 3, "template": _JOINT_TEMPLATE, "readout_offset": 0}
        },
        "pplx-v1.3": {
            "joint_config.json": {
                "version": 4,
                "template": _CHUNKED_TEMPLATE,
                "readout_offset": 0,
                "marker": "<|fim_suffix|>",
                "separator": "<|fim_middle|>",
            }
        },
        "kev": {
            "head.pt": "PyTorch writes the real one",
            "training_config.json": {"args": {"head_dim": model.shape.head_width}},
        },
        "decision2": {
            "config.json": {
                "model_type": "decision2",
                "decision_format": "vllm-sr-decision",
                "max_input_tokens": 16384,
                "backbone": {"config": "backbone/config.json"},
                "model_config": "decision_config.json",
            },
            "decision_config.json": {
                "prompt_version": "decision2-segmented-options-global-query-v1",
                "head_variant": "shared",
                "architecture": "qwen3-text-endpoints-global-query-shared-bilinear-mlp",
            },
            "score_bias.json": {"offsets": SCORE_BIAS},
            "tokenizer.json": model.vocabulary.tokenizer,
            "tokenizer_config.json": model.vocabulary.config,
        },
    }
    return files | own.get(family, {})


def write_release(model: Model, folder: Path, dtype: str = "BF16", parts: int = 1) -> Path:
    """An adapter's base goes beside it."""
    family = model.shape.family
    if family == "d1":
        return lfm2.write_folder(model, folder, dtype)
    base = folder.with_name(f"{folder.name}-base").absolute() if family in ADAPTED else folder
    write_folder(model, folder / "backbone" if family == "decision2" else base, dtype, parts)
    for name, content in _side_files(model, base).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    if family in ADAPTED:
        _save(folder / "adapter_model.safetensors", heads.adapter(model))
    elif family == "clef":
        _save(folder / "joint_head.safetensors", heads.clef(model))
    elif family == "decision2":
        _save(folder / "decision_head.safetensors", heads.decision2(model))
    return folder


def _typed(name: str, temperatures: dict[str, float] | float | None = None) -> dict[str, Any]:
    if isinstance(temperatures, float):
        temperatures = dict.fromkeys(["noul", "choice", "score"], temperatures)
    settings = {f"{{}}.decision.temperature.{k}": t for k, t in (temperatures or {}).items()}
    return {"{}.decision.type": name} | settings


def _clef(model: Model, own_layout: bool) -> Extras:
    head, config = heads.clef(model), _joint_head_config(model)
    if own_layout:
        settings = {f"{{}}.decision.{key}": value for key, value in config.items()}
        return Extras(
            _typed("clef") | settings, {f"clef.{n}": np.atleast_1d(t) for n, t in head.items()}
        )
    names = {
        "routing_block_count": "routing_layers",
        "block_count": "layers",
        "head_count": "heads",
    }
    settings = {f"{{}}.decision.{key}": config[name] for key, name in names.items()}
    return Extras(_typed("clef") | settings, heads.renamed(head), "clef")


def _decision2(model: Model, own_layout: bool) -> Extras:
    head = heads.decision2(model)
    biases = {
        f"{{}}.decision.score_bias.{n}.{k}": bias
        for n, row in SCORE_BIAS.items()
        for k, bias in enumerate(row)
    }
    if own_layout:
        return Extras(_typed("decision2") | biases, {f"decision2.{n}": t for n, t in head.items()})
    return Extras(_typed("vllm-decision2") | biases, heads.renamed(head), "vllm-decision2")


def _kev(model: Model) -> Extras:
    head = heads.kev(model)
    joined = {
        f"cls.output.{e}": np.concatenate([head[f"q.{e}"], head[f"k.{e}"]])
        for e in ("weight", "bias")
    }
    return Extras(_typed("kev", KEV_TEMPERATURE), joined)


def _extras(model: Model, own_layout: bool) -> Extras:
    family = model.shape.family
    if family in ("clef", "decision2"):
        return (_clef if family == "clef" else _decision2)(model, own_layout)
    if family == "kev":
        return _kev(model)
    joint = {"template": _JOINT_TEMPLATE, "temperature": PPLX_TEMPERATURE, "codes": CODES}
    settings = {
        "nimble": _typed("nimble"),
        "openjev": _typed("openjev", {"choice": 0.85, "score": 0.85, "noul": 1.5547129}),
        "lev": _typed("lev", LEV_TEMPERATURES),
        "pplx-v1": _typed("pplx-decider", PPLX_TEMPERATURE),
        "pplx-v1.2": {f"pplx_decider.{key}": value for key, value in joint.items()},
        "pplx-v1.3": {
            f"pplx_decider.{key}": value
            for key, value in (joint | {"template": _CHUNKED_TEMPLATE}).items()
        },
    }
    return Extras(settings.get(family, {}))


def write_release_gguf(
    model: Model, path: Path, dtype: str = "BF16", own_layout: bool = False, template: str = ""
) -> Path:
    """`own_layout` is Ollama's for Clef, and the makers' for Decision 2.0. Any projector goes
    beside the file."""
    if model.shape.family == "d1":
        return lfm2.write_gguf(model, path, dtype)
    if model.shape.tower:
        write_projector(model, path.with_name(f"mmproj-{path.name}"), dtype)
    extras = _extras(model, own_layout)
    if template:
        extras.settings["tokenizer.chat_template.systemone"] = template
    if model.shape.family in ADAPTED:
        model = _Merged(model.shape, model.vocabulary, model.seed)
    return write_gguf(model, path, dtype, extras=extras)
