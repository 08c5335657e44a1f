"""How far 8-bit arithmetic moves a network's result, in Eligo and in llama.cpp.

The result is a decoder's last hidden row, or a sentence encoder's vector, on texts from a table.
The measure is |row - reference| / |reference|, where the reference is Eligo's row in float32. A row
has hundreds of numbers, so this tells engines apart on far fewer texts than probabilities do.
"""

import argparse
import csv
import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engines import Setup, llama_server

TOKENS = 96  # of a decoder's prompt


def eligo_rows(build: Path, model: Path, inputs: list[Any], *options: str) -> NDArray[np.float64]:
    """An input is an encoder's text, or a decoder's token ids."""
    if isinstance(inputs[0], str):
        command = "features"
        lines = [{"state": text, "questions": {"q": {"type": "noul"}}} for text in inputs]
    else:
        command = "forward"
        lines = [{"input_ids": ids, "attention_mode": "causal"} for ids in inputs]
    printed = subprocess.check_output(
        [build / "tests" / "probe", command, model, *options],
        input="".join(json.dumps(line) + "\n" for line in lines),
        text=True,
    )
    return np.array([json.loads(line) for line in printed.splitlines()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "--build", "--folder", "--q8", "--llama-server", "--table":
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--texts", type=int, default=48)
    parser.add_argument("--isa", nargs="+", default=["auto"])
    args = parser.parse_args()
    with open(args.table, encoding="utf-8", newline="") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    starts = range(0, len(texts), len(texts) // args.texts)[: args.texts]
    is_encoder = (args.folder / "modules.json").exists()

    flags = ["--embeddings", "--pooling", "mean" if is_encoder else "last"]
    with llama_server(Setup(args.llama_server, args.q8, flags, 2, {})) as server:
        inputs: list[Any] = [texts[start] for start in starts]
        if not is_encoder:
            joined = ["\n".join(texts[start : start + TOKENS // 4]) for start in starts]
            inputs = [server.call("/tokenize", {"content": t})["tokens"][:TOKENS] for t in joined]
        bodies = [{"content": each, "embd_normalize": 2 if is_encoder else -1} for each in inputs]
        theirs = np.array([server.call("/embedding", body)[0]["embedding"][0] for body in bodies])

    reference = eligo_rows(args.build, args.folder, inputs, "precision=f32")
    table = {"llama.cpp, Q8_0": theirs}
    for isa in args.isa:
        table[f"Eligo, {isa}"] = eligo_rows(args.build, args.folder, inputs, f"isa={isa}")
    print(f"| {len(inputs)} texts | Mean error | Its standard error |\n|---|---|---|")
    for label, rows in table.items():
        errors = np.linalg.norm(rows - reference, axis=1) / np.linalg.norm(reference, axis=1)
        print(f"| {label} | {errors.mean():.2%} | {errors.std(ddof=1) / len(errors) ** 0.5:.2%} |")


if __name__ == "__main__":
    main()
