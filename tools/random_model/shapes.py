"""The sizes of the published models, and small ones for tests."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Tower:
    depth: int
    width: int
    ffn_width: int
    heads: int
    merger_width: int = 0  # of LFM2-VL's
    joined_norm: bool = False
    resample: int = 2  # Pillow's number for the filter


@dataclass(frozen=True)
class Shape:
    layers: str  # G for Gated DeltaNet, C for a short convolution, A for softmax attention
    width: int
    ffn_width: int
    heads: int
    kv_heads: int
    delta_value_heads: int = 0
    tower: Tower | None = None
    delta_key_heads: int = 16
    head_dim: int = 256
    vocabulary: int = 248320  # rows of the embedding; 0 for just enough
    context: int = 262144
    rope_base: float = 1e7
    architecture: str = "qwen3_5"
    decides: bool = True  # d3's layout, with a readout matrix, rather than a chat model's
    tied: bool = True
    mask: str = "noncausal_full_attention"
    header: bool = False  # d3-ultra's prompt layout and temperatures
    family: str = ""  # if it is neither d3 nor a chat model
    head_width: int = 96


_D3 = Shape("GGGA" * 16, 5120, 17408, 24, 4, 48, Tower(27, 1152, 4304, 16))
_LITE = Shape("GGGA" * 6, 1024, 3584, 8, 2, 16, Tower(12, 768, 3072, 12))
_TINY = Shape("GGAGA", 64, 160, 4, 2, 4, Tower(2, 128, 160, 2), delta_key_heads=2, vocabulary=0)
_CHAT = replace(_TINY, tower=None, decides=False, mask="causal")

SHAPES = {
    "d3-edge": replace(_LITE, layers="GGAGGAGGAAAA"),
    "d3-lite": _LITE,
    "d3-nano": Shape("GGGA" * 6, 2048, 6144, 8, 2, 16, Tower(24, 1024, 4096, 16)),
    "d3-mini": Shape("GGGA" * 8, 2560, 9216, 16, 4, 32, Tower(24, 1024, 4096, 16)),
    "d3-flash": Shape("GGGA" * 8, 4096, 12288, 16, 4, 32, Tower(27, 1152, 4304, 16)),
    "d3": _D3,
    "d3-turbo": replace(_D3, mask="prefix_bidir"),
    "d3-ultra": replace(_D3, mask="prefix_bidir", header=True),
    "tiny": _TINY,
    "tiny-turbo": replace(_TINY, mask="prefix_bidir"),
    "tiny-ultra": replace(_TINY, mask="prefix_bidir", header=True),
    # Rows that are whole blocks of every weight type, and the head counts of the largest model.
    "tiny-wide": replace(
        _TINY, layers="GAGA", width=256, ffn_width=768, heads=6, kv_heads=1, delta_value_heads=6
    ),
    # The largest tower's oddities: heads of 72 values, and rows that are not whole Q8_0 blocks.
    "tiny-odd-tower": replace(_TINY, tower=Tower(3, 288, 176, 4)),
    "tiny-qwen3.5": _CHAT,
    "tiny-qwen3.5-vision": replace(_CHAT, tower=_TINY.tower),
    "tiny-qwen3": replace(
        _CHAT, layers="AAA", architecture="qwen3", head_dim=128, rope_base=1e6, tied=False
    ),
    "tiny-llama": replace(
        _CHAT,
        layers="AAA",
        architecture="llama",
        width=192,
        heads=3,
        kv_heads=1,
        head_dim=64,
        rope_base=1e5,
        context=8192,
    ),
}

_WHOLE = replace(_TINY, decides=False, tied=False, mask="causal")

_D1 = replace(
    _CHAT,
    layers="CCACAC",
    width=288,
    ffn_width=256,
    heads=9,
    kv_heads=3,
    head_dim=32,
    rope_base=1e6,
    context=32768,
    architecture="lfm2",
    family="d1",
)

FAMILY_SHAPES = {
    "clef-flash": replace(
        SHAPES["d3-flash"], decides=False, tied=False, mask="causal", family="clef", head_width=1024
    ),
    "tiny-clef": replace(_WHOLE, family="clef"),
    "tiny-nimble": replace(_CHAT, family="nimble", tied=False),
    "tiny-tev1": replace(_CHAT, family="tev1"),
    "tiny-openjev": replace(_WHOLE, family="openjev"),
    "tiny-lev": replace(_CHAT, family="lev"),
    "tiny-pplx-v1": replace(_TINY, family="pplx-v1", mask="causal"),
    "tiny-pplx-v1.1": replace(_TINY, family="pplx-v1"),
    "tiny-pplx-v1.2": replace(_TINY, family="pplx-v1.2"),
    "tiny-pplx-v1.3": replace(_TINY, family="pplx-v1.3"),
    "tiny-kev": replace(_CHAT, family="kev"),
    "tiny-decision2": replace(SHAPES["tiny-qwen3"], family="decision2", tied=True),
    "tiny-decision2-qwen3.5": replace(_CHAT, family="decision2"),
    "tiny-d1": replace(_D1, tower=Tower(3, 96, 112, 4, 160)),
    "tiny-d1-bicubic": replace(_D1, layers="CA", tower=Tower(1, 64, 96, 2, 96, True, 3)),
}
