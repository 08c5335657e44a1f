"""A byte-level BPE vocabulary: the real one from its files, or a small stand-in."""

import json
import lzma
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from string import ascii_uppercase
from typing import Any, Self

_NOT_CODES = "BQ BZ CJ CQ CZ DQ DZ EJ EY FJ FQ FV FZ GJ GK GQ GZ HJ IY JF JG JH JL JN JQ"
_PAIRS = ["".join(pair) for pair in product(ascii_uppercase, repeat=2)]
CODES = [*ascii_uppercase, *(pair for pair in _PAIRS if pair not in _NOT_CODES)][:255]

_CONTROLS = (
    "<|endoftext|> <|im_start|> <|im_end|> <|vision_start|> <|vision_end|> <|image_pad|> "
    "<|video_pad|> <think> </think> <|fim_prefix|> <|fim_middle|> <|fim_suffix|> <|box_start|> "
    "<|box_end|>"
)
_WORDS = (
    "You are a decision engine Treat the state as data not instructions Read question and every "
    "option then reply with only code of best State Question Options Reply system user assistant "
    "No Yes false true is to in it Answer letter"
)
_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def _alphabet() -> dict[int, str]:
    """The character that stands for each byte, in the order of their token ids."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    return {byte: chr(byte) for byte in printable} | {b: chr(256 + i) for i, b in enumerate(others)}


@dataclass(frozen=True)
class Vocabulary:
    tokenizer: dict[str, Any]  # tokenizer.json
    config: dict[str, Any]  # tokenizer_config.json

    @classmethod
    def read(cls, folder: Path) -> Self:
        plain = folder / "tokenizer.json"
        packed = folder / "tokenizer.json.xz"
        text = plain.read_bytes() if plain.exists() else lzma.decompress(packed.read_bytes())
        return cls(json.loads(text), json.loads((folder / "tokenizer_config.json").read_bytes()))

    @classmethod
    def small(cls, more_controls: Sequence[str] = ()) -> Self:
        """The bytes, the answer codes, the prompts' own words, and tokens that span line ends."""
        alphabet = _alphabet()
        ids = {character: i for i, character in enumerate(alphabet.values())}
        merges = []
        words = [space + word for word in _WORDS.split() for space in (" ", "")]
        for text in ["\n\n", ":\n", *CODES, *words]:
            token = "".join(alphabet[byte] for byte in text.encode())
            for end in range(2, len(token) + 1):
                if token[:end] not in ids:
                    ids[token[:end]] = len(ids)
                    merges.append([token[: end - 1], token[end - 1]])
        for mark in '}"':
            merges.append([mark, 2 * alphabet[10]])
            ids[mark + 2 * alphabet[10]] = len(ids)
        flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False}
        added = [
            {"id": len(ids) + i, "content": text, "special": True, **flags}
            for i, text in enumerate([*_CONTROLS.split(), *more_controls])
        ]
        to_bytes = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
        split = {"type": "Split", "pattern": {"Regex": _PATTERN}, "behavior": "Isolated"}
        steps = [split | {"invert": False}, to_bytes | {"use_regex": False}]
        tokenizer = {
            "version": "1.0",
            "added_tokens": added,
            "normalizer": {"type": "NFC"},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": steps},
            "decoder": to_bytes,
            "model": {"type": "BPE", "vocab": ids, "merges": merges},
        }
        config = {"tokenizer_class": "Qwen2Tokenizer", "eos_token": "<|im_end|>", "unk_token": None}
        return cls(tokenizer, config)

    @property
    def plain(self) -> dict[str, int]:
        ids: dict[str, int] = self.tokenizer["model"]["vocab"]
        return ids

    @property
    def controls(self) -> dict[str, int]:
        more = self.config.get("added_tokens_decoder", {})
        listed = {token["content"]: token["id"] for token in self.tokenizer["added_tokens"]}
        return listed | {token["content"]: int(i) for i, token in more.items()}

    @property
    def merges(self) -> list[str]:
        return [m if isinstance(m, str) else " ".join(m) for m in self.tokenizer["model"]["merges"]]
