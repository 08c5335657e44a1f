"""What peers.prepare stores beside the converted models, and the measure of error."""

import json
import subprocess
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]  # [texts, tokens]
Rows = NDArray[np.float32]  # [texts, width]


@dataclass(frozen=True)
class Cases:
    model: str  # the folder that was converted, which Eligo reads as it is
    table: str  # the CSV file that the texts come from
    ids: list[list[int]]
    reference: list[list[float]]  # each text's row from transformers in float32

    def save(self, folder: Path) -> None:
        (folder / "cases.json").write_text(json.dumps(asdict(self)))

    @staticmethod
    def load(folder: Path) -> "Cases":
        if not (folder / "cases.json").exists():
            raise SystemExit(f"{folder} has no cases.json; peers.prepare writes it")
        return Cases(**json.loads((folder / "cases.json").read_text()))

    def error(self, rows: Rows) -> str:
        """The mean over the texts of |row - reference| / |reference|."""
        wanted = np.array(self.reference)
        errors = np.linalg.norm(rows - wanted, axis=1) / np.linalg.norm(wanted, axis=1)
        return f"{errors.mean():.2%}"

    def probe(self, build: Path, command: str, lines: list[Any], threads: int) -> Rows:
        """Eligo's rows at its default precision."""
        words = [str(build / "tests" / "probe"), command, self.model, f"threads={threads}"]
        given = "".join(json.dumps(line) + "\n" for line in lines)
        printed = subprocess.check_output(words, input=given, text=True)
        return np.array([json.loads(line) for line in printed.splitlines()], np.float32)


def batches_of(ids: list[list[int]], size: int) -> list[list[int]]:
    """The texts' indices, longest first. A batch has texts of one length, so none is padded."""
    by_length: dict[int, list[int]] = {}
    for index, text in sorted(enumerate(ids), key=lambda pair: -len(pair[1])):
        by_length.setdefault(len(text), []).append(index)
    return [same[i : i + size] for same in by_length.values() for i in range(0, len(same), size)]


def stack(ids: list[list[int]], batch: list[int]) -> Ids:
    return np.array([ids[index] for index in batch], np.int64)
