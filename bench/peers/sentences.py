"""Times a sentence encoder over BANKING77's test rows, and measures the error of its vectors.

Eligo's time is that of a whole `eligo batch` process, which loads the model, reads and tokenizes
the table, chooses among the categories and writes the answers. A peer's is its inference alone,
warm, on batches that are tokenized and sorted by length beforehand.
"""

import csv
import json
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from .cases import Cases, Ids, Rows, batches_of, stack
from .rounds import Entrant, chosen, race, read_arguments, seconds_of
from .runtimes import Choices, Peer, Setting, Stream, describe, openvino_floats

TRIAL_SHARE = 4  # a trial runs one in so many of the batches


def peers_for(threads: int) -> list[Peer]:
    sizes: Choices = {"streams": sorted({threads, 1}, reverse=True), "batch": [32, 8, 16, 64, 128]}
    return [
        Peer(
            "OpenVINO, static int8", {"file": ["static.xml"], "floats": openvino_floats()} | sizes
        ),
        Peer("ONNX Runtime, dynamic int8", {"file": ["dynamic.onnx"]} | sizes),
        Peer("ONNX Runtime, static int8", {"file": ["static.onnx"]} | sizes),
    ]


def encode(streams: list[Stream], batches: list[Ids]) -> list[Rows]:
    """Each batch goes to whichever stream is idle."""
    idle: SimpleQueue[Stream] = SimpleQueue()
    for stream in streams:
        idle.put(stream)

    def work(batch: Ids) -> Rows:
        stream = idle.get()
        try:
            return stream(batch)
        finally:
            idle.put(stream)

    with ThreadPoolExecutor(len(streams)) as pool:
        return list(pool.map(work, batches))


def enter_peer(peer: Peer, cases: Cases, folder: Path, threads: int) -> Entrant:
    def trial(setting: Setting) -> float:
        """Estimates the seconds for all the rows."""
        streams, some = peer.open(folder, setting, threads), batches_of(cases.ids, setting["batch"])
        batches = [stack(cases.ids, batch) for batch in some[::TRIAL_SHARE]]
        share = sum(batch.size for batch in batches) / sum(map(len, cases.ids))
        return min(seconds_of(lambda: encode(streams, batches)) for _ in range(3)) / share

    setting = peer.fastest(trial)
    streams, order = peer.open(folder, setting, threads), batches_of(cases.ids, setting["batch"])
    batches = [stack(cases.ids, batch) for batch in order]
    vectors = np.concatenate(encode(streams, batches))[np.argsort(np.concatenate(order))]
    about, error = f"{peer.version}, {describe(setting)}", cases.error(vectors)
    return Entrant(peer.label, about, error, lambda: seconds_of(lambda: encode(streams, batches)))


def enter_eligo(cases: Cases, build: Path, threads: int, scratch: Path) -> Entrant:
    with open(cases.table, encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    options = dict.fromkeys(row["category"] for row in rows)
    questions = {"intent": {"type": "choice", "instructions": "Which one?", "criteria": options}}
    asked, output = scratch / "questions.json", scratch / "answers.csv"
    asked.write_text(json.dumps(questions))
    words = [build.absolute() / "eligo", "batch", "-m", cases.model, "-t", threads, "-q", asked]
    command = list(map(str, [*words, "--columns", "text", cases.table, "-o", output]))

    def run() -> float:
        output.unlink(missing_ok=True)
        return seconds_of(lambda: subprocess.run(command, capture_output=True, check=True))

    lines = [{"state": row["text"], "questions": questions} for row in rows]
    error = cases.error(cases.probe(build, "features", lines, threads))
    return Entrant("Eligo", f"a whole process, {len(options)} options", error, run)


def main() -> None:
    args = read_arguments("sentences", __doc__)
    cases, peers = Cases.load(args.prepared), chosen(peers_for(args.threads), args)
    with tempfile.TemporaryDirectory() as scratch:
        entrants = [enter_eligo(cases, args.build, args.threads, Path(scratch))]
        entrants += [enter_peer(peer, cases, args.prepared, args.threads) for peer in peers]
        print(race(entrants, args.rounds, len(cases.ids), "rows"))


if __name__ == "__main__":
    main()
