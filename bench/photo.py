"""Prints a request about a generated photo, for compare.py."""

import argparse
import base64
import io
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image


def photo_request(width: int, height: int, questions: int, kind: str = "JPEG") -> dict[str, Any]:
    """Patches of colour at three scales, which is about as much detail as a photo has."""
    random = np.random.default_rng(0)
    layers = [
        Image.fromarray(random.integers(256, size=(n, n, 3), dtype=np.uint8)) for n in (4, 24, 200)
    ]
    pixels = np.average([np.array(layer.resize((width, height))) for layer in layers], 0, [4, 2, 1])
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(file, kind)
    asked = json.loads(Path(__file__).with_name("five.json").read_text())["questions"]
    return {
        "state": "000 came with a complaint.",
        "images": [
            f"data:image/{kind.lower()};base64,{base64.b64encode(file.getvalue()).decode()}"
        ],
        "questions": dict(list(asked.items())[:questions]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--size", type=int, nargs=2, default=[640, 480], metavar=("WIDTH", "HEIGHT")
    )
    parser.add_argument("--questions", type=int, choices=range(1, 6), default=1)
    args = parser.parse_args()
    print(json.dumps(photo_request(args.size[0], args.size[1], args.questions)))


if __name__ == "__main__":
    main()
