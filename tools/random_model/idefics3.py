"""A tiny Idefics3, laid out as SmolVLM is. Its patches have 14 pixels a side, and its tiles 112."""

import math
from pathlib import Path

from .folder import config_of, write_network
from .model import Model, Tensor, matrix, with_biases
from .shapes import SHAPES
from .vocabulary import Vocabulary

PATCH, TILE, MERGE = 14, 112, 4
_WIDTH, _FFN_WIDTH, _DEPTH = 64, 112, 2
_CONTROLS = [
    *("<fake_token_around_image>", "<image>", "<end_of_utterance>", "<global-img>"),
    *(f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)),
]


def _tower() -> dict[str, Tensor]:
    norm = Tensor((_WIDTH,), 0.1, 1)
    patch = Tensor((_WIDTH, 3, PATCH, PATCH), 1 / math.sqrt(3 * PATCH**2))
    modules = {"embeddings.patch_embedding": patch, "post_layernorm": norm}
    for i in range(_DEPTH):
        layer = {f"self_attn.{name}_proj": matrix(_WIDTH, _WIDTH) for name in "q k v out".split()}
        layer |= {"layer_norm1": norm, "layer_norm2": norm}
        layer |= {"mlp.fc1": matrix(_FFN_WIDTH, _WIDTH), "mlp.fc2": matrix(_WIDTH, _FFN_WIDTH, 0.7)}
        modules |= {f"encoder.layers.{i}.{name}": weight for name, weight in layer.items()}
    positions = Tensor(((TILE // PATCH) ** 2, _WIDTH), 0.3)
    return with_biases(modules) | {"embeddings.position_embedding.weight": positions}


def write_idefics3(folder: Path) -> Path:
    text = Model(SHAPES["tiny-llama"], Vocabulary.small(_CONTROLS))
    tensors = {name.replace("model.", "model.text_model."): t for name, t in text.tensors.items()}
    tensors |= {f"model.vision_model.{name}": tensor for name, tensor in _tower().items()}
    tensors["lm_head.weight"] = matrix(text.rows, text.shape.width, 1.5)
    projector = matrix(text.shape.width, MERGE**2 * _WIDTH, 0.3)
    tensors["model.connector.modality_projection.proj.weight"] = projector
    config = {
        "architectures": ["Idefics3ForConditionalGeneration"],
        "model_type": "idefics3",
        "image_token_id": text.vocabulary.controls["<image>"],
        "pad_token_id": 0,
        "scale_factor": MERGE,
        "tie_word_embeddings": False,
        "text_config": config_of(text) | {"tie_word_embeddings": False},
        "vision_config": {
            "num_hidden_layers": _DEPTH,
            "hidden_size": _WIDTH,
            "intermediate_size": _FFN_WIDTH,
            "num_attention_heads": 2,
            "hidden_act": "gelu_pytorch_tanh",
            "image_size": TILE,
            "patch_size": PATCH,
        },
    }
    files = {
        "config.json": config,
        "tokenizer.json": text.vocabulary.tokenizer,
        "tokenizer_config.json": text.vocabulary.config,
        "preprocessor_config.json": {
            "image_processor_type": "Idefics3ImageProcessor",
            "max_image_size": {"longest_edge": TILE},
            "size": {"longest_edge": 4 * TILE},
            "resample": 1,
        },
        "processor_config.json": {
            "processor_class": "Idefics3Processor",
            "image_seq_len": (TILE // PATCH // MERGE) ** 2,
        },
    }
    return write_network(folder, files, tensors)
