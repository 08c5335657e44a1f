"""Tiny sentence encoders, laid out as sentence-transformers saves them."""

from pathlib import Path
from string import ascii_lowercase, digits, punctuation
from typing import Any

from .folder import write_network
from .model import Tensor, matrix, with_biases

WIDTH, FFN_WIDTH, HEADS = 96, 160, 3
_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
_WORDS = "the parcel was late and code of state is not in it to read every answer charge order item"
_LETTERS = ascii_lowercase + digits + "ßøłαβγавсन你好"
_TOKENS = [
    *_SPECIAL,
    *punctuation,
    *_LETTERS,
    *(f"##{piece}" for piece in [*_LETTERS, "ed", "ing", "ill"]),
    *_WORDS.split(),
]
_NORM = Tensor((WIDTH,), 0.1, 1)


def wordpiece(tokens: list[str]) -> dict[str, Any]:
    """tokenizer.json"""
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": tokens.index(text), "content": text, "special": True, **flags}
            for text in _SPECIAL
        ],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {token: i for i, token in enumerate(tokens)},
        },
    }


def _files(config: dict[str, Any], window: int, pooling: dict[str, Any]) -> dict[str, Any]:
    modules = {"Transformer": "", "Pooling": "1_Pooling", "Normalize": "2_Normalize"}
    sizes = {
        "vocab_size": len(_TOKENS),
        "hidden_size": WIDTH,
        "intermediate_size": FFN_WIDTH,
        "num_attention_heads": HEADS,
        "max_position_embeddings": 512,
        "pad_token_id": 0,
    }
    return {
        "config.json": config | sizes,
        "tokenizer.json": wordpiece(_TOKENS),
        "modules.json": [
            {"path": path, "type": f"sentence_transformers.models.{kind}"}
            for kind, path in modules.items()
        ],
        "sentence_bert_config.json": {"max_seq_length": window, "do_lower_case": False},
        "1_Pooling/config.json": pooling,
    }


def write_bert(folder: Path) -> Path:
    """Post-norm, with learned positions. It pools by the mean, over windows of 64 tokens."""
    config = {"model_type": "bert", "num_hidden_layers": 3, "hidden_act": "gelu"}
    modules = {"embeddings.LayerNorm": _NORM}
    for i in range(3):
        layer = {
            "attention.self.query": matrix(WIDTH, WIDTH, 2),
            "attention.self.key": matrix(WIDTH, WIDTH),
            "attention.self.value": matrix(WIDTH, WIDTH),
            "attention.output.dense": matrix(WIDTH, WIDTH, 0.7),
            "attention.output.LayerNorm": _NORM,
            "intermediate.dense": matrix(FFN_WIDTH, WIDTH),
            "output.dense": matrix(WIDTH, FFN_WIDTH, 0.7),
            "output.LayerNorm": _NORM,
        }
        modules |= {f"encoder.layer.{i}.{name}": weight for name, weight in layer.items()}
    tensors = with_biases(modules) | {
        "embeddings.word_embeddings.weight": Tensor((len(_TOKENS), WIDTH), 1),
        "embeddings.position_embeddings.weight": Tensor((512, WIDTH), 0.3),
        "embeddings.token_type_embeddings.weight": Tensor((2, WIDTH), 0.3),
    }
    pooling = {"pooling_mode_cls_token": False, "pooling_mode_mean_tokens": True}
    return write_network(folder, _files(config, 64, pooling), tensors)


def write_modernbert(folder: Path) -> Path:
    """Pre-norm, with GeGLU, and layers that see 20 tokens each way. It pools by CLS."""
    config = {
        "model_type": "modernbert",
        "num_hidden_layers": 5,
        "hidden_activation": "gelu",
        "local_attention": 40,
        "global_attn_every_n_layers": 3,
        "global_rope_theta": 160000.0,
        "local_rope_theta": 100.0,
    }
    modules = {
        "embeddings.tok_embeddings": Tensor((len(_TOKENS), WIDTH), 1),
        "embeddings.norm": _NORM,
        "final_norm": _NORM,
    }
    for i in range(5):
        layer = {
            "attn.Wqkv": matrix(3 * WIDTH, WIDTH, 1.3),
            "attn.Wo": matrix(WIDTH, WIDTH),
            "mlp_norm": _NORM,
            "mlp.Wi": matrix(2 * FFN_WIDTH, WIDTH),
            "mlp.Wo": matrix(WIDTH, FFN_WIDTH, 0.7),
        } | ({"attn_norm": _NORM} if i else {})
        modules |= {f"layers.{i}.{name}": weight for name, weight in layer.items()}
    tensors = {f"{name}.weight": weight for name, weight in modules.items()}
    return write_network(folder, _files(config, 400, {"pooling_mode": "cls"}), tensors)
