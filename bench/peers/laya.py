# mypy: disable-error-code="import-not-found, import-untyped, misc"
"""Times one question to a Laya, and measures the error of its probabilities.

The model is ModernBERT-base with a random head. Eligo's time is that of a whole request. A peer's
is its inference alone, on a graph for that one length and question.
"""

import argparse
import csv
import json
import logging
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import nncf
import numpy as np
import openvino as ov
import torch
from huggingface_hub import snapshot_download

from engines import Eligo, Setup, llama_server
from oracle.laya_package import Laya
from random_model.laya import write_laya_on

from .cases import Ids
from .prepare import save_onnx_dynamic, save_onnx_static, save_openvino_static
from .rounds import Entrant, race, seconds_of
from .runtimes import Choices, Peer, Setting, describe, openvino_floats

PROMPTS = 24  # for the error, and as many for calibration
TEAMS = {"cards": "Lost or broken cards", "transfers": "Money sent", "top-ups": None, "other": None}
QUESTION = {"type": "choice", "instructions": "Which team should answer?", "criteria": TEAMS}


class Choice(torch.nn.Module):
    """The package's own modules, from ids to the options' logits."""

    def __init__(self, model: Any, markers: list[int]) -> None:
        super().__init__()
        self.model, self.markers = model, markers

    def forward(self, ids: Any) -> Any:
        x = self.model.encoder(input_ids=ids).last_hidden_state + self.model.type_emb.weight[0]
        for layer in self.model.head.layers:
            x = layer(x)
        return self.model.scorer(x[:, self.markers])[..., 0]


def states(laya: Laya, table: Path, tokens: int) -> list[str]:
    """Messages one after another, cut so that each prompt has just so many tokens."""
    with table.open(encoding="utf-8", newline="") as file:
        words = " ".join(row["text"] for row in list(csv.DictReader(file))[::7]).split()
    found: list[str] = []
    for start in range(0, len(words), tokens // 2):
        sizes = range(1, tokens)
        text = next(
            state
            for state in (" ".join(words[start : start + size]) for size in sizes)
            if len(laya.sequence(state, QUESTION)[0]) >= tokens
        )
        found += [text] * (len(laya.sequence(text, QUESTION)[0]) == tokens)
        if len(found) == PROMPTS:
            break
    return found


def ids_of(laya: Laya, texts: list[str]) -> list[Ids]:
    return [np.array([laya.sequence(text, QUESTION)[0]], np.int64) for text in texts]


def convert(laya: Laya, calibration: list[Ids], output: Path) -> None:
    torch.backends.mha.set_fastpath_enabled(False)  # which cannot be exported
    module = Choice(laya.model, laya.sequence("", QUESTION)[1]).eval()
    example, graph = torch.from_numpy(calibration[0]), output / "floats.onnx"
    torch.onnx.export(module, (example,), graph, input_names=["ids"], dynamo=False)
    save_onnx_dynamic(graph, output)
    save_onnx_static(graph, calibration, output)
    for name in "asym", "sym":
        mode = nncf.CompressWeightsMode(f"int8_{name}")
        compressed = nncf.compress_weights(ov.convert_model(graph), mode=mode)
        ov.save_model(compressed, output / f"weights-{name}.xml", compress_to_fp16=False)
    save_openvino_static(ov.convert_model(graph), calibration, output)


def peers() -> list[Peer]:
    floats, files = openvino_floats(), ["weights-asym.xml", "weights-sym.xml"]
    weights: Choices = {"file": files, "group": [32, 64, 128, "row"], "floats": floats}
    return [
        Peer("OpenVINO, int8 weights", weights),
        Peer("OpenVINO, static int8", {"file": ["static.xml"], "floats": floats}),
        Peer("ONNX Runtime, dynamic int8", {"file": ["dynamic.onnx"]}),
        Peer("ONNX Runtime, static int8", {"file": ["static.onnx"]}),
    ]


class Contest:
    def __init__(self, laya: Laya, args: argparse.Namespace) -> None:
        texts = states(laya, args.banking77 / "test.csv", args.tokens)
        markers = laya.sequence("", QUESTION)[1]
        self.args, self.ids = args, ids_of(laya, texts)
        self.requests = [{"state": text, "questions": {"q": QUESTION}} for text in texts]
        self.wanted = np.array(
            [laya.probabilities(i[0].tolist(), markers, "choice") for i in self.ids]
        )
        self.temperature = laya.settings["temperature_by_options"]["choice:3-5"]
        self.request_file = args.output / "request.json"
        self.request_file.write_text(json.dumps(self.requests[0]))

    def error(self, found: Any) -> str:
        """The mean over the prompts of the largest change in a probability."""
        return f"{np.abs(np.array(found) - self.wanted).max(1).mean():.4f}"

    def error_of_replies(self, replies: list[Any]) -> str:
        return self.error([[r["answers"]["q"]["probabilities"][t] for t in TEAMS] for r in replies])

    def eligo(self, model: Path) -> Entrant:
        setup = Setup(self.args.build.absolute() / "eligo", model, [], self.args.threads, {})
        replies = [
            json.loads(subprocess.check_output(setup.command("ask"), input=json.dumps(r).encode()))
            for r in self.requests
        ]
        error, engine = self.error_of_replies(replies), Eligo(setup)
        return Entrant(
            "Eligo", "a request", error, lambda: engine.run(str(self.request_file)).seconds
        )

    def peer(self, peer: Peer) -> Entrant:
        def trial(setting: Setting) -> float:
            [run] = peer.open(self.args.output, setting, self.args.threads)
            return min(seconds_of(lambda: run(self.ids[0])) for _ in range(4))

        setting = peer.fastest(trial)
        [stream] = peer.open(self.args.output, setting, self.args.threads)
        logits = torch.tensor(np.concatenate([stream(ids).copy() for ids in self.ids]))
        error = self.error((logits / self.temperature).softmax(1).numpy())

        def run() -> float:
            stream(self.ids[0])  # as `eligo bench` warms up
            return seconds_of(lambda: stream(self.ids[0]))

        return Entrant(peer.label, f"{peer.version}, {describe(setting)}", error, run)

    def llama(self, server: Any) -> Entrant:
        error = self.error_of_replies([server.call("/v1/systemone", r) for r in self.requests])
        return Entrant(
            "llama.cpp, Q8_0",
            server.build,
            error,
            lambda: server.run(str(self.request_file)).seconds,
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m peers.laya", description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of eligo")
    parser.add_argument("banking77", type=Path, help="the folder of train.csv and test.csv")
    parser.add_argument("output", type=Path, help="for the models; they are made if it is new")
    parser.add_argument(
        "--llama", nargs=2, type=Path, metavar=("SERVER", "GGUF"), help="of OUTPUT/laya"
    )
    parser.add_argument("--tokens", type=int, default=256)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    logging.disable(logging.INFO)
    model = args.output / "laya"
    if not model.exists():
        files = ["*.json", "model.safetensors"]
        write_laya_on(
            Path(snapshot_download("answerdotai/ModernBERT-base", allow_patterns=files)), model
        )
    laya = Laya(model)
    if not (args.output / "static.xml").exists():
        convert(
            laya, ids_of(laya, states(laya, args.banking77 / "train.csv", args.tokens)), args.output
        )
    contest = Contest(laya, args)
    entrants = [contest.eligo(model), *map(contest.peer, peers())]
    with ExitStack() as stack:
        if args.llama:
            setup = Setup(args.llama[0], args.llama[1], [], args.threads, {})
            entrants.append(contest.llama(stack.enter_context(llama_server(setup))))
        print(race(entrants, args.rounds, args.tokens, "tokens"))


if __name__ == "__main__":
    main()
