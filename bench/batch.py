"""Measures `eligo batch`: its share of the engine's packed throughput, and its memory."""

import argparse
import ctypes
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

from compare import spread

QUESTION = "Is the parcel late?"


def write_rows(path: Path, count: int) -> list[str]:
    """Each digit is a token."""
    rows = ["x" + "".join(random.choices("0123456789", k=20)) for _ in range(count)]
    path.write_text("\n".join(["text", *rows]) + "\n")
    return rows


def batch(build: Path, model: str, table: Path) -> tuple[float, int]:
    """Rows a second once the model is loaded, and peak memory in bytes."""
    output = table.with_suffix(".out.csv")
    output.unlink(missing_ok=True)
    words = [build / "eligo", "batch", "-m", model, "--noul", QUESTION, table, "-o", output]
    summary = json.loads(subprocess.check_output(list(map(str, words))))
    return summary["rows_per_second"], summary["peak_memory_bytes"]


def engine(build: Path, model: str, rows: list[str]) -> float:
    """Rows a second in one call of eligo_run(), on requests that are parsed beforehand."""
    library, handle = ctypes.CDLL(str(build / "libeligo.so")), ctypes.c_void_p()
    if library.eligo_model_open(ctypes.byref(handle), model.encode(), None, None):
        raise SystemExit(f"{model} does not open")
    requests, results = ((ctypes.c_void_p * len(rows))() for _ in range(2))
    for i, row in enumerate(rows):
        asked = {"q1": {"type": "noul", "instructions": QUESTION}}
        text, parsed = json.dumps({"state": row, "questions": asked}).encode(), ctypes.c_void_p()
        library.eligo_request_parse(ctypes.byref(parsed), text, ctypes.c_size_t(len(text)), None)
        requests[i] = parsed
    start = time.perf_counter()
    if library.eligo_run(handle, requests, ctypes.c_size_t(len(rows)), results):
        raise SystemExit("a request failed")
    seconds = time.perf_counter() - start
    library.eligo_model_close(handle)
    return len(rows) / seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of eligo and libeligo.so")
    parser.add_argument("model")
    parser.add_argument("measure", choices=["throughput", "memory"])
    parser.add_argument("--rows", type=int, default=2000, help="for throughput")
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    random.seed(0)
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder) / "rows.csv"
        if args.measure == "memory":
            for count in 10_000, 100_000:
                write_rows(table, count)
                print(f"{count} rows: {batch(args.build, args.model, table)[1] / 1e6:.1f} MB")
            return
        rows, shares = write_rows(table, args.rows), []
        runs = {
            "batch": lambda: batch(args.build, args.model, table)[0],
            "engine": lambda: engine(args.build, args.model, rows),
        }
        for turn in range(args.rounds):
            rates = {name: runs[name]() for name in sorted(runs, reverse=bool(turn % 2))}
            shares.append(rates["batch"] / rates["engine"])
        print(f"batch has {spread(shares, 2)} of the engine's {rates['engine']:.1f} rows a second")


if __name__ == "__main__":
    main()
