"""How far 8-bit arithmetic moves probabilities, in Eligo and in llama.cpp, on the same prompts.

Each engine is compared with its own float32 answers. tests/oracle writes llama.cpp's prompts.
"""

import argparse
import ctypes
import json
import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any

from engines import Server, Setup, llama_server
from oracle import cases, prompts

READOUTS = {"names": prompts.names, "letters": prompts.letters}
Answers = list[list[float]]


def eligo_answers(library: Path, model: Path, requests: list[Any], **options: str) -> Answers:
    eligo = ctypes.CDLL(str(library))
    eligo.eligo_options_new.restype = ctypes.c_void_p
    settings, handle = ctypes.c_void_p(eligo.eligo_options_new(None)), ctypes.c_void_p()
    for key, value in options.items():
        eligo.eligo_options_set(settings, key.encode(), value.encode(), None)
    if eligo.eligo_model_open(ctypes.byref(handle), bytes(model), settings, None):
        raise SystemExit(f"Eligo cannot open {model} with {options}")
    answers = []
    for request in requests:
        text, reply = json.dumps(request).encode(), ctypes.c_char_p()
        eligo.eligo_ask(handle, text, ctypes.c_size_t(len(text)), ctypes.byref(reply), None)
        [answer] = json.loads(reply.value or b"")["answers"].values()
        eligo.eligo_string_free(reply)
        chances = answer.get("probabilities") or {0: 1 - answer["noul"], 1: answer["noul"]}
        answers.append(list(chances.values()))
    eligo.eligo_model_close(handle)
    eligo.eligo_options_free(settings)
    return answers


@dataclass
class Served:
    """llama-server in the place of the oracle's network."""

    server: Server
    thinks: bool = False

    def encode(self, text: str) -> Any:
        return self.server.call("/tokenize", {"content": text})["tokens"]

    def logits(self, prompt: object, rows: list[int]) -> list[float]:
        # The same bias on every label brings them to the top, and leaves their differences alone.
        request = {"prompt": prompt, "n_predict": 1, "n_probs": len(rows), "temperature": 1}
        request |= {"logit_bias": [[row, 60] for row in rows], "post_sampling_probs": True}
        reply = self.server.call("/completion", request | {"samplers": ["temperature"]})
        top = {t["id"]: t["prob"] for t in reply["completion_probabilities"][0]["top_probs"]}
        return [math.log(top[row]) for row in rows]


def llama_answers(setup: Setup, requests: list[Any]) -> dict[str, Answers]:
    with llama_server(setup) as server:
        return {
            name: [family(Served(server), request)[0][0] for request in requests]
            for name, family in READOUTS.items()
        }


def row(label: str, pairs: Iterable[tuple[list[float], list[float]]]) -> str:
    moves, flips = [], 0
    for got, wanted in pairs:
        moves += [abs(p - q) for p, q in zip(got, wanted, strict=True)]
        flips += got.index(max(got)) != wanted.index(max(wanted))
    return f"| {label} | {mean(moves):.2e} | {max(moves):.2e} | {flips} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "--library", "--model", "--jevbench":
        parser.add_argument(name, type=Path, required=True)
    for name in "--llama-server", "--f32", "--q8":
        parser.add_argument(name, type=Path, help="leave all three out for Eligo's rows alone")
    parser.add_argument("--isa", nargs="+", default=["auto"])
    args = parser.parse_args()
    files = [args.jevbench / name for name in ("easy.jsonl", "original.jsonl")]
    requests = [request for file in files for request in cases.jevbench(file)[0].values()]

    exact = ["-fa", "off", "-ctk", "f32", "-ctv", "f32"]
    if args.llama_server:
        their_f32 = llama_answers(Setup(args.llama_server, args.f32, exact, 2, {}), requests)
        their_q8 = llama_answers(Setup(args.llama_server, args.q8, [], 2, {}), requests)
    print(f"| {len(requests)} tasks | Mean move | Largest | Winners changed |\n" + "|---" * 4 + "|")
    for readout in READOUTS:
        f32 = eligo_answers(args.library, args.model, requests, readout=readout, precision="f32")
        table = {}
        if args.llama_server:
            table["the two engines' f32"] = f32, their_f32[readout]
            table["llama.cpp Q8_0"] = their_q8[readout], their_f32[readout]
        for isa in args.isa:
            int8 = eligo_answers(args.library, args.model, requests, readout=readout, isa=isa)
            table[f"Eligo int8, {isa}"] = int8, f32
        for label, answers in table.items():
            print(row(f"{readout}: {label}", zip(*answers, strict=True)), flush=True)


if __name__ == "__main__":
    main()
