"""A model's tensors, under the names of a Hugging Face folder.

Values are BF16 numbers, and are made when they are asked for. Their sizes keep every layer's
contribution near 1, so that rounding errors do not grow and tolerances mean something.
"""

import math
import zlib
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from .shapes import Shape, Tower
from .vocabulary import CODES, Vocabulary

Floats = NDArray[np.float32]
DELTA_DIM = 128


@dataclass(frozen=True)
class Tensor:
    shape: tuple[int, ...]
    spread: float
    mean: float = 0


def matrix(rows: int, columns: int, gain: float = 1) -> Tensor:
    return Tensor((rows, columns), gain / math.sqrt(columns))


@cache
def _quantiles() -> NDArray[np.float64]:
    return np.array([NormalDist().inv_cdf((i + 0.5) / 65536) for i in range(65536)])


def draw(name: str, tensor: Tensor, seed: int = 0) -> Floats:
    bits = (tensor.mean + tensor.spread * _quantiles()).astype(np.float32).view(np.uint32)
    levels = ((bits + 0x8000) & 0xFFFF0000).view(np.float32)
    # NumPy keeps a generator's raw bits the same in every version, but not its distributions.
    count = math.prod(tensor.shape)
    raw = np.random.PCG64([seed, zlib.crc32(name.encode())]).random_raw(count // 4 + 1)
    return levels[raw.view(np.uint16)[:count]].reshape(tensor.shape)


def with_biases(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """For each module, its weight and a bias."""
    tensors = {}
    for name, weight in weights.items():
        tensors[f"{name}.weight"] = weight
        tensors[f"{name}.bias"] = Tensor(weight.shape[:1], 0.05)
    return tensors


def _layer(shape: Shape, kind: str) -> dict[str, Tensor]:
    width, gated = shape.width, shape.architecture == "qwen3_5"
    one = 0 if gated else 1  # Qwen3.5 adds 1 to the weights of its norms
    tensors = {
        "input_layernorm.weight": Tensor((width,), 0.1, one),
        "post_attention_layernorm.weight": Tensor((width,), 0.1, one),
        "mlp.gate_proj.weight": matrix(shape.ffn_width, width),
        "mlp.up_proj.weight": matrix(shape.ffn_width, width),
        "mlp.down_proj.weight": matrix(width, shape.ffn_width, 0.7),
    }
    if kind == "G":
        heads = shape.delta_value_heads
        channels = (2 * shape.delta_key_heads + heads) * DELTA_DIM
        return tensors | {
            "linear_attn.in_proj_qkv.weight": matrix(channels, width),
            "linear_attn.in_proj_z.weight": matrix(heads * DELTA_DIM, width),
            "linear_attn.in_proj_a.weight": matrix(heads, width),
            "linear_attn.in_proj_b.weight": matrix(heads, width),
            "linear_attn.conv1d.weight": Tensor((channels, 1, 4), 0.5),
            "linear_attn.A_log": Tensor((heads,), 1.5, -1),
            "linear_attn.dt_bias": Tensor((heads,), 1, -2),
            "linear_attn.norm.weight": Tensor((DELTA_DIM,), 0.1, 1),
            "linear_attn.out_proj.weight": matrix(width, heads * DELTA_DIM, 0.7),
        }
    inner = shape.heads * shape.head_dim
    if shape.architecture != "llama":
        tensors["self_attn.q_norm.weight"] = Tensor((shape.head_dim,), 0.1, one + 1)
        tensors["self_attn.k_norm.weight"] = Tensor((shape.head_dim,), 0.1, one)
    return tensors | {
        "self_attn.q_proj.weight": matrix((2 if gated else 1) * inner, width, 2),
        "self_attn.k_proj.weight": matrix(shape.kv_heads * shape.head_dim, width),
        "self_attn.v_proj.weight": matrix(shape.kv_heads * shape.head_dim, width),
        "self_attn.o_proj.weight": matrix(width, inner, 1.5),
    }


def _tower(tower: Tower, out_width: int) -> dict[str, Tensor]:
    width = tower.width
    weights = {"patch_embed.proj": Tensor((width, 3, 2, 16, 16), 1 / math.sqrt(1536))}
    for i in range(tower.depth):
        weights |= {
            f"blocks.{i}.norm1": Tensor((width,), 0.1, 1),
            f"blocks.{i}.norm2": Tensor((width,), 0.1, 1),
            f"blocks.{i}.attn.qkv": matrix(3 * width, width),
            f"blocks.{i}.attn.proj": matrix(width, width, 0.7),
            f"blocks.{i}.mlp.linear_fc1": matrix(tower.ffn_width, width),
            f"blocks.{i}.mlp.linear_fc2": matrix(width, tower.ffn_width, 0.7),
        }
    weights |= {
        "merger.norm": Tensor((width,), 0.1, 1),
        "merger.linear_fc1": matrix(4 * width, 4 * width),
        "merger.linear_fc2": matrix(out_width, 4 * width),
    }
    positions = {"visual.pos_embed.weight": Tensor((2304, width), 0.3)}
    return positions | with_biases({f"visual.{name}": weight for name, weight in weights.items()})


@dataclass(frozen=True)
class Model:
    shape: Shape
    vocabulary: Vocabulary
    seed: int = 0

    @property
    def stem(self) -> str:
        if self.shape.decides:
            return "language_model."
        return "model.language_model." if self.shape.tower else "model."

    @cached_property
    def rows(self) -> int:
        needed = max(self.vocabulary.controls.values()) + 1
        return self.shape.vocabulary or -(-needed // 64) * 64

    @cached_property
    def code_ids(self) -> list[int]:
        return [self.vocabulary.plain[code] for code in CODES]

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        """All of them, d3's readout as "readout.weight"."""
        shape = self.shape
        # An embedding that is also the output matrix must give logits of a usual size.
        spread = 1 if shape.decides or not shape.tied else 1.5 / math.sqrt(shape.width)
        tensors = {f"{self.stem}embed_tokens.weight": Tensor((self.rows, shape.width), spread)}
        for i, kind in enumerate(shape.layers):
            tensors |= {f"{self.stem}layers.{i}.{n}": t for n, t in _layer(shape, kind).items()}
        tensors[f"{self.stem}norm.weight"] = _layer(shape, "A")["input_layernorm.weight"]
        if shape.tower:
            tensors |= _tower(shape.tower, shape.width)
        if shape.decides:
            tensors["readout.weight"] = matrix(len(CODES), shape.width, 1.5)
        elif not shape.tied:
            tensors["lm_head.weight"] = matrix(self.rows, shape.width, 1.5)
        return tensors

    def values(self, name: str) -> Floats:
        return self.draw(name, self.tensors[name])

    def draw(self, name: str, tensor: Tensor) -> Floats:
        return draw(name, tensor, self.seed)
