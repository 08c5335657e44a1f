"""Laya and Julia-1: tiny ones, as folders and as GGUF, and a random head on a real encoder."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gguf import GGUFWriter, TokenType
from safetensors.numpy import load_file

from .folder import write_files, write_safetensors
from .gguf_file import finish, rounding_to
from .model import Floats, Tensor, draw, matrix, with_biases
from .vocabulary import Vocabulary

TEMPERATURES = {
    "temperature": [1.25, 0.75, 7.0],
    "temperature_by_options": {"choice:3-5": 2.0, "choice:11+": 0.1006},
}
_FLAGS = {"single_word": False, "lstrip": False, "rstrip": False}
_WORDS = "choice score noul question level true false the statement holds not parcel 你好"


def _added(ids: dict[str, int], special: list[str], text: list[str], normalized: bool) -> list[Any]:
    return [
        {"id": ids[token], "content": token, "special": token in special, **_FLAGS}
        | {"normalized": normalized and token in text}
        for token in special + text
    ]


def modernbert_tokenizer() -> tuple[dict[str, Any], dict[str, str]]:
    """tokenizer.json and tokenizer_config.json. Runs of spaces are tokens of their own."""
    small = Vocabulary.small().tokenizer
    special, text = ["[CLS]", "[SEP]", "[MASK]", "[PAD]"], ["  ", "   ", "[unused0]", "|||IP|||"]
    ids = {token: len(small["model"]["vocab"]) + i for i, token in enumerate(special + text)}
    tokenizer = small | {
        "added_tokens": _added(ids, special, text, True),
        "pre_tokenizer": small["decoder"] | {"use_regex": True},
    }
    names = ["cls_token", "sep_token", "mask_token", "pad_token"]
    return tokenizer, dict(zip(names, special, strict=True))


def mmbert_tokenizer() -> tuple[dict[str, Any], dict[str, str]]:
    """The same. Characters that it lacks, such as capitals, fall back to their bytes."""
    special, text = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>"], ["\n", "\n\n", "<table>"]
    letters = [*"▁abcdefghijklmnopqrstuvwxyz0123456789:,.<>é你好\ufeff"]
    tokens = [*special, *text, *(f"<0x{byte:02X}>" for byte in range(256)), *letters]
    merges = [["\n", "\n"]]
    for word in [sign + word for word in _WORDS.split() for sign in ("▁", "")] + ["<eos", "▁▁"]:
        for end in range(2, len(word) + 1):
            if word[:end] not in tokens:
                tokens.append(word[:end])
                merges.append([word[: end - 1], word[end - 1]])
    ids = {token: i for i, token in enumerate(tokens)}
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    model = {"type": "BPE", "unk_token": "<unk>", "fuse_unk": True, "byte_fallback": True}
    tokenizer = {
        "version": "1.0",
        "added_tokens": _added(ids, special, text, False),
        "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        "pre_tokenizer": metaspace,
        "model": model | {"vocab": ids, "merges": [*merges, ["<eos", ">"]]},
    }
    names = ["pad_token", "sep_token", "cls_token", "unk_token", "mask_token"]
    return tokenizer, dict(zip(names, special, strict=True))


@dataclass(frozen=True)
class Laya:
    split: str = "modern-bert"  # or "mmbert"
    julia: bool = False
    head_layers: int = 2
    layers: int = 4
    width: int = 128
    settings: dict[str, Any] = field(default_factory=lambda: dict(TEMPERATURES))

    @property
    def tokenizer(self) -> tuple[dict[str, Any], dict[str, str]]:
        return mmbert_tokenizer() if self.split == "mmbert" else modernbert_tokenizer()

    @property
    def tokens(self) -> dict[int, str]:
        tokenizer = self.tokenizer[0]
        plain = {i: token for token, i in tokenizer["model"]["vocab"].items()}
        return plain | {token["id"]: token["content"] for token in tokenizer["added_tokens"]}

    @property
    def config(self) -> dict[str, Any]:
        return {
            "model_type": "modernbert",
            "vocab_size": len(self.tokens),
            "hidden_size": self.width,
            "intermediate_size": 96,
            "num_hidden_layers": self.layers,
            "num_attention_heads": self.width // 64,
            "max_position_embeddings": 8192,
            "hidden_activation": "gelu",
            "norm_eps": 1e-5,
            "local_attention": 40,
            "global_attn_every_n_layers": 3,
            "global_rope_theta": 160000.0,
            "local_rope_theta": 100.0,
            **dict.fromkeys(["pad_token_id", "cls_token_id", "sep_token_id"], 1),
            **dict.fromkeys(["bos_token_id", "eos_token_id"], 1),
        }

    @property
    def package(self) -> dict[str, Any]:
        if self.julia:
            own = {"architecture": "JuliaDecisionModel", "format_version": 1}
            return {"julia_config.json": own | {"head_layers": self.head_layers}}
        own = {"encoder": "encoder", "max_len": 512, "head_max_len": 192}
        return {"rl_agent_config.json": own | {"head_layers": self.head_layers} | self.settings}


LAYAS = {
    "tiny-laya": Laya(),
    "tiny-laya-multilingual": Laya("mmbert", head_layers=0, settings={}),
    "tiny-julia": Laya("mmbert", julia=True, head_layers=1),
}


def _encoder(laya: Laya) -> dict[str, Tensor]:
    width, norm = laya.width, Tensor((laya.width,), 0.1, 1)
    modules = {
        "embeddings.tok_embeddings": Tensor((len(laya.tokens), width), 1),
        "embeddings.norm": norm,
        "final_norm": norm,
    }
    for i in range(laya.layers):
        layer = {
            "attn.Wqkv": matrix(3 * width, width, 1.3),
            "attn.Wo": matrix(width, width),
            "mlp_norm": norm,
            "mlp.Wi": matrix(2 * 96, width),
            "mlp.Wo": matrix(width, 96, 0.7),
        } | ({"attn_norm": norm} if i else {})
        modules |= {f"layers.{i}.{name}": weight for name, weight in layer.items()}
    return {f"encoder.{name}.weight": weight for name, weight in modules.items()}


def _head(width: int, layers: int) -> dict[str, Tensor]:
    """With the act_head and temperature that the laya package saves, and that no answer needs."""
    norm = Tensor((width,), 0.1, 1)
    modules = {
        "scorer.0": norm,
        "scorer.1": matrix(width, width),
        "scorer.3": matrix(1, width, 4),
        "act_head.0": matrix(256, width + 4),
        "act_head.2": matrix(1, 256),
    }
    for i in range(layers):
        layer = {
            "norm1": norm,
            "self_attn.in_proj": matrix(3 * width, width, 1.3),
            "self_attn.out_proj": matrix(width, width),
            "norm2": norm,
            "linear1": matrix(4 * width, width),
            "linear2": matrix(width, 4 * width),
        }
        modules |= {f"head.layers.{i}.{name}": weight for name, weight in layer.items()}
    tensors = {n.replace("in_proj.", "in_proj_"): t for n, t in with_biases(modules).items()}
    return tensors | {"type_emb.weight": Tensor((3, width), 0.5), "temperature": Tensor((3,), 0, 1)}


def _drawn(tensors: dict[str, Tensor]) -> dict[str, Floats]:
    return {name: draw(name, tensor) for name, tensor in tensors.items()}


def _values(laya: Laya) -> dict[str, Floats]:
    return _drawn(_encoder(laya) | _head(laya.width, laya.head_layers))


def _save(folder: Path, values: dict[str, Floats], dtype: str) -> Path:
    shapes = {name: tensor.shape for name, tensor in values.items()}
    write_safetensors(folder / "model.safetensors", shapes, values.__getitem__, dtype)
    return folder


def write_laya(laya: Laya, folder: Path) -> Path:
    tokenizer, names = laya.tokenizer
    files = {
        "encoder/config.json": laya.config,
        "tokenizer/tokenizer.json": tokenizer,
        "tokenizer/tokenizer_config.json": names | {"tokenizer_class": "PreTrainedTokenizerFast"},
    }
    write_files(folder, files | laya.package)
    return _save(folder, _values(laya), "BF16")


def write_laya_on(encoder: Path, folder: Path) -> Path:
    """`encoder` is a published ModernBERT's folder."""
    config = json.loads((encoder / "config.json").read_text())
    write_files(folder, {"encoder/config.json": config} | Laya().package)
    (folder / "tokenizer").mkdir(exist_ok=True)
    for name in "tokenizer.json", "tokenizer_config.json":
        shutil.copyfile(encoder / name, folder / "tokenizer" / name)
    stored = load_file(encoder / "model.safetensors")
    real = {n.replace("model.", "encoder."): t for n, t in stored.items() if n.startswith("model.")}
    return _save(folder, real | _drawn(_head(config["hidden_size"], 2)), "F32")


# ---- GGUF, as llama.cpp's converter writes it ----

_IN_GGUF = {
    "encoder.embeddings.tok_embeddings": "token_embd",
    "encoder.embeddings.norm": "token_embd_norm",
    "encoder.final_norm": "output_norm",
    "encoder.layers": "blk",
    "type_emb": "token_types",
    "scorer.0": "cls.norm",
    "scorer.1": "cls",
    "scorer.3": "cls.output",
    "self_attn.in_proj_": "attn_qkv.",
    "self_attn.out_proj": "attn_output",
    "attn.Wqkv": "attn_qkv",
    "attn.Wo": "attn_output",
    "mlp_norm": "ffn_norm",
    "mlp.Wi": "ffn_up",
    "mlp.Wo": "ffn_down",
    "norm1": "attn_norm",
    "norm2": "ffn_norm",
    "linear1": "ffn_up",
    "linear2": "ffn_down",
}


def _name_in_gguf(laya: Laya, name: str) -> str:
    for i in range(laya.head_layers):
        name = name.replace(f"head.layers.{i}.", f"blk.{laya.layers + i}.")
    for ours, theirs in _IN_GGUF.items():
        name = name.replace(ours, theirs)
    return name


def _add_vocabulary(writer: GGUFWriter, laya: Laya) -> None:
    (tokenizer, names), tokens = laya.tokenizer, laya.tokens
    types = dict.fromkeys(sorted(tokens), TokenType.NORMAL)
    for token in tokenizer["added_tokens"]:
        types[token["id"]] = TokenType.CONTROL if token["special"] else TokenType.USER_DEFINED
    ids = {token: i for i, token in tokens.items()}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(laya.split)
    writer.add_token_list([tokens[i] for i in types])
    writer.add_token_types(list(types.values()))
    writer.add_token_merges([" ".join(pair) for pair in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(ids[names["cls_token"]])
    writer.add_sep_token_id(ids[names["sep_token"]])
    writer.add_mask_token_id(ids[names["mask_token"]])
    option = "{{ o.description }}" if laya.julia else "yes, the statement holds"
    writer.add_string("tokenizer.chat_template.systemone", "{{ type }} question: " + option)


def _add_decision(writer: GGUFWriter, laya: Laya) -> None:
    writer.add_string("modern-bert.decision.type", "laya")
    writer.add_uint32("modern-bert.decision.block_count", laya.head_layers)
    writer.add_uint32("modern-bert.decision.max_head_tokens", 256 if laya.julia else 192)
    if laya.julia or not laya.settings:
        return
    by_type = zip(["choice", "score", "noul"], laya.settings["temperature"], strict=True)
    for key, temperature in (dict(by_type) | laya.settings["temperature_by_options"]).items():
        name = key.replace(":", ".").replace("-", "_").rstrip("+")
        writer.add_float32(f"modern-bert.decision.temperature.{name}", temperature)


def write_laya_gguf(laya: Laya, path: Path, dtype: str = "F32") -> Path:
    config, writer = laya.config, GGUFWriter(path, "modern-bert")
    widths = [config["intermediate_size"]] * laya.layers + [4 * laya.width] * laya.head_layers
    writer.add_block_count(len(widths))
    writer.add_feed_forward_length(widths)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(laya.width)
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["norm_eps"])
    writer.add_sliding_window(config["local_attention"])
    writer.add_sliding_window_pattern(config["global_attn_every_n_layers"])
    writer.add_rope_freq_base(config["global_rope_theta"])
    writer.add_float32("modern-bert.rope.freq_base_swa", config["local_rope_theta"])
    _add_decision(writer, laya)
    _add_vocabulary(writer, laya)
    kept = (pair for pair in _values(laya).items() if not pair[0].startswith(("act_", "temp")))
    finish(writer, ((_name_in_gguf(laya, name), t) for name, t in kept), rounding_to(dtype))
    return path
