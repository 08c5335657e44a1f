"""Times one prompt through a decoder, up to its last hidden row, whose error is also measured.

Eligo's time is that of `eligo bench`, from a request's text to its reply, with the cache off. A
peer's is its inference alone. Every timed run follows a warm-up.
"""

from pathlib import Path

import numpy as np

from engines import Eligo, Setup

from .cases import Cases, Ids
from .rounds import Entrant, chosen, race, read_arguments, seconds_of
from .runtimes import Choices, Peer, Setting, Stream, describe, openvino_floats

# A group is the activations that share a scale in OpenVINO's dynamic quantisation.
WEIGHTS: Choices = {"file": ["weights-asym.xml", "weights-sym.xml"], "group": [32, 64, 128, "row"]}
PEERS = [
    Peer("OpenVINO, int8 weights", {**WEIGHTS, "floats": openvino_floats()}),
    Peer("OpenVINO, static int8", {"file": ["static.xml"], "floats": openvino_floats()}),
    Peer("ONNX Runtime, int8 in blocks", {"file": ["blocks-64.onnx", "blocks-128.onnx"]}),
    Peer("ONNX Runtime, dynamic int8", {"file": ["dynamic.onnx"]}),
]


def warm_seconds(stream: Stream, prompt: Ids, runs: int) -> float:
    stream(prompt)
    return min(seconds_of(lambda: stream(prompt)) for _ in range(runs))


def enter_peer(peer: Peer, cases: Cases, folder: Path, threads: int) -> Entrant:
    prompts = np.array(cases.ids, np.int64)[:, None]

    def trial(setting: Setting) -> float:
        return warm_seconds(peer.open(folder, setting, threads)[0], prompts[0], 3)

    setting = peer.fastest(trial)
    [stream] = peer.open(folder, setting, threads)
    error = cases.error(np.concatenate([stream(prompt) for prompt in prompts]))
    about = f"{peer.version}, {describe(setting)}"
    return Entrant(peer.label, about, error, lambda: warm_seconds(stream, prompts[0], 1))


def enter_eligo(cases: Cases, build: Path, threads: int) -> Entrant:
    engine = Eligo(Setup(build.absolute() / "eligo", Path(cases.model), [], threads, {}))
    tokens = len(cases.ids[0])
    first = engine.run(str(tokens))
    if first.tokens != tokens:
        raise SystemExit(f"Eligo ran {first.tokens} tokens, and the peers would run {tokens}")
    lines = [{"input_ids": ids, "attention_mode": "causal"} for ids in cases.ids]
    error = cases.error(cases.probe(build, "forward", lines, threads))
    return Entrant("Eligo", first.build, error, lambda: engine.run(str(tokens)).seconds)


def main() -> None:
    args = read_arguments("prefill", __doc__)
    cases, peers = Cases.load(args.prepared), chosen(PEERS, args)
    entrants = [enter_eligo(cases, args.build, args.threads)]
    entrants += [enter_peer(peer, cases, args.prepared, args.threads) for peer in peers]
    print(race(entrants, args.rounds, len(cases.ids[0]), "tokens"))


if __name__ == "__main__":
    main()
