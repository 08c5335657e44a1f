"""Learning on BANKING77: heads from its labels, or a student from a real teacher."""

import argparse
import csv
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

ELIGO = Path(__file__).parents[1] / "build" / "eligo"
FEW_OPTIONS = {
    "card": ["card_arrival", "card_not_working", "lost_or_stolen_card"],
    "refund": ["request_refund", "Refund_not_showing_up"],
    "exchange rate": ["exchange_rate", "card_payment_wrong_exchange_rate"],
}


def eligo(*args: object) -> tuple[Any, float]:
    """A command's JSON, and its seconds from start to end."""
    start = time.monotonic()
    done = subprocess.run([ELIGO, *map(str, args)], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout), time.monotonic() - start


def read(path: Path) -> list[list[str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))[1:]


def write(path: Path, rows: list[list[str]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["text", "category"], *rows])
    return path


def write_question(folder: Path, options: list[str]) -> Path:
    question = {
        "type": "choice",
        "instructions": "What is the customer asking about?",
        "criteria": dict.fromkeys(options),
    }
    (folder / "question.json").write_text(json.dumps({"category": question}))
    return folder / "question.json"


def draw(rows: list[list[str]], each: int, seed: int) -> list[list[str]]:
    taken: Counter[str] = Counter()
    drawn = []
    for row in random.Random(seed).sample(rows, len(rows)):
        taken[row[1]] += 1
        if taken[row[1]] <= each:
            drawn.append(row)
    return drawn


def from_labels(args: argparse.Namespace, folder: Path) -> None:
    train, test = read(args.data / "train.csv"), read(args.data / "test.csv")
    question = write_question(folder, sorted({label for _, label in train}))
    test = random.Random(0).sample(test, args.rows) if args.rows else test
    tested, heads = write(folder / "test.csv", test), folder / "bank.learned"
    for each in args.labels:
        accuracies = []
        for seed in range(args.draws if each else 1):
            cases = write(folder / "train.csv", draw(train, each, seed) if each else train)
            learned, seconds = eligo("learn", "-m", args.base, "-q", question, cases, "-o", heads)
            report, _ = eligo("eval", "-m", heads, "-q", question, tested)
            score = learned["questions"]["category"]
            accuracies.append(report["accuracy"])
            print(
                f"{each or 'all'} labels an option, draw {seed}: learned in {seconds:.1f} s; "
                f"held out {score['before']:.1%} before and {score['after']:.1%} after, from "
                f"{score['features']}; {report['accuracy']:.1%} on {len(test)} test rows",
                flush=True,
            )
        print(f"{each or 'all'} labels an option: mean {statistics.mean(accuracies):.2%}")


def from_teacher(args: argparse.Namespace, folder: Path) -> None:
    intents = {intent for some in FEW_OPTIONS.values() for intent in some}
    rows = read(args.data / "train.csv") + read(args.data / "test.csv")
    table = write(folder / "rows.csv", [row for row in rows if row[1] in intents])
    batch = ["batch", "-m", args.teacher, "-q", write_question(folder, list(FEW_OPTIONS)), table]
    batch += ["--columns", "text"]
    summary, helped = eligo(*batch, "-o", folder / "helped.csv", "--agree", args.agree)
    _, alone = eligo(*batch, "-o", folder / "alone.csv")
    pairs = zip(read(folder / "helped.csv"), read(folder / "alone.csv"), strict=True)
    print(
        f"{summary['rows']} rows: {alone:.0f} s alone, and {helped:.0f} s with a student, which "
        f"answered {summary['agreement']['student_rows']}; "
        f"{statistics.mean(a[2] == b[2] for a, b in pairs):.1%} have the teacher's answer"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with train.csv and test.csv")
    parser.add_argument("--base", default="minilm")
    parser.add_argument("--labels", type=int, nargs="+", default=[10, 0], help="0 for all")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--rows", type=int, help="test on so many, drawn at random")
    parser.add_argument("--teacher", help="time `batch --agree` with this model instead")
    parser.add_argument("--agree", default="95%")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (from_teacher if args.teacher else from_labels)(args, Path(folder))


if __name__ == "__main__":
    main()
