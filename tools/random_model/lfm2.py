"""Liquid d1: LFM2-VL's tensors, vocabulary and files."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from gguf import GGUFWriter

from .folder import write_safetensors
from .gguf_file import add_vocabulary, finish, rounding_to
from .model import Floats, Model, Tensor, matrix
from .shapes import Tower
from .vocabulary import Vocabulary

_TEXT, _TOWER = "model.language_model.", "model.vision_tower.vision_model."
_MERGER = "model.multi_modal_projector."
_EPSILON = 1e-5
_GGUF_NAMES = {
    _TEXT + "embed_tokens": "token_embd",
    _TEXT + "embedding_norm": "token_embd_norm",
    _TEXT + "layers": "blk",
    _TOWER + "embeddings.patch_embedding": "v.patch_embd",
    _TOWER + "embeddings.position_embedding": "v.position_embd",
    _TOWER + "encoder.layers": "v.blk",
    _TOWER + "post_layernorm": "v.post_ln",
    _MERGER + "layer_norm": "mm.input_norm",
    _MERGER + "linear_": "mm.",
    r"^(blk.*)self_attn.out_proj": r"\1attn_output",
    r"self_attn\.(\w+)_proj": r"attn_\1",
    r"self_attn\.(\w)_layernorm": r"attn_\1_norm",
    r"\.conv\.(\w+\.)": r".shortconv.\1",
    "operator_norm": "attn_norm",
    "layer_norm": "ln",
    "feed_forward.w1": "ffn_gate",
    "feed_forward.w3|mlp.fc1": "ffn_up",
    "feed_forward.w2|mlp.fc2": "ffn_down",
}


def vocabulary() -> Vocabulary:
    """The small one, with LFM2's way of splitting, its control tokens and an added word."""
    tokenizer = Vocabulary.small().tokenizer
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    pairs = [f"{n:02}" for n in range(100) if n != 30]
    for token in [*pairs, "100", "ye", "yes", "YE", "YES", "no", "ĠA", "ĠC", "Ġb"]:
        if token not in ids:
            ids[token] = len(ids)
            merges.append([token[:-1], token[-1]])
    ids["parcel"] = len(ids)  # which no merge makes
    places = [f"<|img_row_{r}_col_{c}|>" for r in range(1, 11) for c in range(1, 11)]
    added = "<|startoftext|> <|im_start|> <|im_end|> <image> <|image_start|> <|image_end|>".split()
    added += ["<|img_thumbnail|>", *places, "charged"]
    tokenizer["added_tokens"] = [
        tokenizer["added_tokens"][0] | {"id": len(ids) + i, "content": text, "special": "<" in text}
        for i, text in enumerate(added)
    ]
    tokenizer["normalizer"], tokenizer["model"]["ignore_merges"] = None, True
    pattern = tokenizer["pre_tokenizer"]["pretokenizers"][0]["pattern"]
    pattern["Regex"] = pattern["Regex"].replace(r"|\p{N}|", r"|\p{N}{1,3}|")
    marks = {"bos_token": added[0], "eos_token": added[2], "pad_token": added[2]}
    return Vocabulary(tokenizer, {"tokenizer_class": "PreTrainedTokenizerFast"} | marks)


def _gain(size: int) -> Tensor:
    return Tensor((size,), 0.1, 1)


@dataclass(frozen=True)
class Lfm2(Model):
    @property
    def tower(self) -> Tower:
        if not self.shape.tower:
            raise ValueError("the model has no vision tower")
        return self.shape.tower

    def _layer(self, kind: str) -> dict[str, Tensor]:
        shape, width = self.shape, self.shape.width
        tensors = {
            "operator_norm": _gain(width),
            "ffn_norm": _gain(width),
            "feed_forward.w1": matrix(shape.ffn_width, width),
            "feed_forward.w3": matrix(shape.ffn_width, width),
            "feed_forward.w2": matrix(width, shape.ffn_width, 0.7),
        }
        if kind == "C":
            return tensors | {
                "conv.in_proj": matrix(3 * width, width),
                "conv.conv": Tensor((width, 1, 3), 0.5),
                "conv.out_proj": matrix(width, width, 0.7),
            }
        return tensors | {
            "self_attn.q_layernorm": Tensor((shape.head_dim,), 0.1, 2),
            "self_attn.k_layernorm": _gain(shape.head_dim),
            "self_attn.q_proj": matrix(width, width),
            "self_attn.k_proj": matrix(shape.kv_heads * shape.head_dim, width),
            "self_attn.v_proj": matrix(shape.kv_heads * shape.head_dim, width),
            "self_attn.out_proj": matrix(width, width, 1.5),
        }

    def _biased(self) -> dict[str, Tensor]:
        tower, width = self.tower, self.tower.width
        block = {f"self_attn.{n}_proj": matrix(width, width) for n in ("q", "k", "v", "out")}
        block |= {"layer_norm1": _gain(width), "layer_norm2": _gain(width)}
        block["mlp.fc1"] = matrix(tower.ffn_width, width)
        block["mlp.fc2"] = matrix(width, tower.ffn_width, 0.7)
        return {
            _TOWER + "embeddings.patch_embedding": matrix(width, 768),
            **{
                f"{_TOWER}encoder.layers.{i}.{n}": t
                for i in range(tower.depth)
                for n, t in block.items()
            },
            _TOWER + "post_layernorm": _gain(width),
            **({_MERGER + "layer_norm": _gain(4 * width)} if tower.joined_norm else {}),
            _MERGER + "linear_1": matrix(tower.merger_width, 4 * width),
            _MERGER + "linear_2": matrix(self.shape.width, tower.merger_width),
        }

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        weights = {
            _TEXT + "embed_tokens": matrix(self.rows, self.shape.width, 1.5),
            _TEXT + "embedding_norm": _gain(self.shape.width),
            _TOWER + "embeddings.position_embedding": Tensor((256, self.tower.width), 0.3),
        }
        for i, kind in enumerate(self.shape.layers):
            weights |= {f"{_TEXT}layers.{i}.{n}": t for n, t in self._layer(kind).items()}
        biases = {f"{n}.bias": Tensor(t.shape[:1], 0.05) for n, t in self._biased().items()}
        return {f"{n}.weight": t for n, t in (weights | self._biased()).items()} | biases


def _config(model: Lfm2) -> dict[str, Any]:
    shape, tower = model.shape, model.tower
    return {
        "architectures": ["Lfm2VlForConditionalGeneration"],
        "auto_map": {"AutoModel": "modeling_d1.D1Model"},
        "model_type": "lfm2_vl",
        "image_token_id": model.vocabulary.controls["<image>"],
        "projector_hidden_size": tower.merger_width,
        "projector_use_layernorm": tower.joined_norm,
        "text_config": {
            "model_type": "lfm2",
            "vocab_size": model.rows,
            "num_hidden_layers": len(shape.layers),
            "layer_types": ["conv" if k == "C" else "full_attention" for k in shape.layers],
            "hidden_size": shape.width,
            "block_ff_dim": shape.ffn_width * 3 // 2 - 12,  # two thirds, rounded up, are the width
            "block_auto_adjust_ff_dim": True,
            "block_ffn_dim_multiplier": 1.0,
            "block_multiple_of": 256,
            "conv_L_cache": 3,
            "num_attention_heads": shape.heads,
            "num_key_value_heads": shape.kv_heads,
            "max_position_embeddings": shape.context,
            "norm_eps": _EPSILON,
            "rope_parameters": {"rope_theta": shape.rope_base, "rope_type": "default"},
        },
        "vision_config": {
            "model_type": "siglip2_vision_model",
            "num_hidden_layers": tower.depth,
            "hidden_size": tower.width,
            "intermediate_size": tower.ffn_width,
            "num_attention_heads": tower.heads,
            "layer_norm_eps": 1e-6,
            "num_patches": 256,
            "patch_size": 16,
            "vision_use_head": False,
        },
    }


def write_folder(source: Model, folder: Path, dtype: str) -> Path:
    model = Lfm2(source.shape, vocabulary(), source.seed)
    images = {"resample": model.tower.resample, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    files = {
        "config.json": _config(model),
        "processor_config.json": {"image_processor": images},
        "tokenizer.json": model.vocabulary.tokenizer,
        "tokenizer_config.json": model.vocabulary.config,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    shapes = {name: tensor.shape for name, tensor in model.tensors.items()}
    write_safetensors(folder / "model.safetensors", shapes, model.values, dtype)
    return folder


def _gguf_tensors(model: Lfm2, text: bool) -> Iterator[tuple[str, Floats]]:
    for source in (name for name in model.tensors if name.startswith(_TEXT) == text):
        name, values = source, model.values(source).squeeze()
        for old, new in _GGUF_NAMES.items():
            name = re.sub(old, new, name)
        if name == "v.patch_embd.weight":
            values = values.reshape(-1, 16, 16, 3).transpose(0, 3, 1, 2)
        yield name, values


def _write_projector(model: Lfm2, path: Path, dtype: str) -> None:
    tower, writer = model.tower, GGUFWriter(path, "clip")
    writer.add_clip_projector_type("lfm2")
    writer.add_vision_block_count(tower.depth)
    writer.add_vision_embedding_length(tower.width)
    writer.add_vision_feed_forward_length(tower.ffn_width)
    writer.add_vision_head_count(tower.heads)
    writer.add_vision_projection_dim(model.shape.width)
    writer.add_string(
        "clip.vision.image_resize_algo", {2: "bilinear", 3: "bicubic"}[tower.resample]
    )
    finish(writer, _gguf_tensors(model, text=False), rounding_to(dtype))


def write_gguf(source: Model, path: Path, dtype: str) -> Path:
    """The projector goes beside it."""
    model, shape = Lfm2(source.shape, vocabulary(), source.seed), source.shape
    writer = GGUFWriter(path, "lfm2")
    writer.add_string("lfm2.decision.type", "lfm2-d1")
    writer.add_block_count(len(shape.layers))
    writer.add_context_length(shape.context)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.ffn_width)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv([shape.kv_heads * (kind == "A") for kind in shape.layers])
    writer.add_layer_norm_rms_eps(_EPSILON)
    writer.add_rope_freq_base(shape.rope_base)
    add_vocabulary(writer, model, "lfm2")
    finish(writer, _gguf_tensors(model, text=True), rounding_to(dtype))
    _write_projector(model, path.with_name(f"mmproj-{path.name}"), dtype)
    return path
