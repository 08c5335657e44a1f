"""Answers for every row of Parquet files, on a Ray cluster or on this machine."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

import pyarrow as pa
import ray

import eligo


class Answer:
    """Each worker opens the model once. A row that fails gets its error, and the rest go on."""

    def __init__(self, model: str, threads: int, column: str, questions: dict[str, Any]) -> None:
        self.decider = eligo.load(model, threads=threads)
        self.column, self.questions = column, questions

    def __call__(self, rows: pa.Table) -> pa.Table:
        requests = (
            {"state": s, "questions": self.questions} for s in rows[self.column].to_pylist()
        )
        outcomes = self.decider.batch(requests, return_errors=True)
        answers = [json.dumps(o["answers"]) if isinstance(o, dict) else None for o in outcomes]
        errors = [None if isinstance(o, dict) else str(o) for o in outcomes]
        rows = rows.append_column("answers", pa.array(answers, pa.string()))
        return rows.append_column("error", pa.array(errors, pa.string()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", help="a Parquet file, or a folder of them")
    parser.add_argument("output", help="a folder that does not exist yet")
    parser.add_argument("--questions", type=Path, required=True, help="as JSON")
    parser.add_argument("--column", default="text", help="that holds the state")
    parser.add_argument("--model", "-m", default="d3-lite")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--threads", type=int, default=1, help="for each worker")
    args = parser.parse_args()
    model = os.path.abspath(args.model) if os.path.exists(args.model) else args.model
    ray.data.read_parquet(args.input).map_batches(
        Answer,
        fn_constructor_args=(
            model,
            args.threads,
            args.column,
            json.loads(args.questions.read_bytes()),
        ),
        batch_format="pyarrow",
        batch_size=64,
        compute=ray.data.ActorPoolStrategy(size=args.workers),
        # Workers that held every core would leave none to read the files, and wait for ever.
        num_cpus=max(args.threads - 1, 0.5),
    ).write_parquet(args.output, mode=ray.data.SaveMode.ERROR)


if __name__ == "__main__":
    main()
