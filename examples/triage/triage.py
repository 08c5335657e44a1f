"""Sorts made-up pull requests with `eligo batch --agree`, and checks what that promised."""

import argparse
import csv
import random
import subprocess
from pathlib import Path

CHANGES = [
    ("Fix a crash in {part} when the list is empty", "It read the first item without checking."),
    ("Add export to {part}", "Users can now save what they see as CSV."),
    ("Explain how to set up {part}", "Only the manual changes."),
    ("Split {part} into smaller modules", "No behaviour changes; the tests pass as they are."),
    ("Drop the old table of {part}", "The migration deletes its rows, and cannot be undone."),
    ("Stop {part} from logging passwords", "They were written to the debug log in plain text."),
    ("Let {part} skip the permission check", "It makes the page load faster for everyone."),
    ("Correct the rounding in {part}", "Totals were a cent too low for some currencies."),
]
PARTS = ["billing", "search", "the login page", "invoices", "the scheduler", "uploads", "reports"]
QUESTIONS = Path(__file__).with_name("questions.yaml")


def make_up(count: int) -> None:
    rng = random.Random(0)
    with open("pulls.csv", "w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["number", "title", "body", "lines"])
        for number in range(1, count + 1):
            title, body = rng.choice(CHANGES)
            size = round(rng.lognormvariate(4, 1))
            table.writerow([number, title.format(part=rng.choice(PARTS)), body, size])


def sort(output: str, *flags: str) -> dict[str, tuple[str, str]]:
    """Each pull request's two answers, by its number."""
    given = ["pulls.csv", "--columns", "title,body,lines", "-q", str(QUESTIONS), "-o", output]
    if status := subprocess.run(["eligo", "batch", *given, *flags]).returncode:
        raise SystemExit(status)
    with open(output, newline="", encoding="utf-8") as file:
        return {row["number"]: (row["kind"], row["risky"]) for row in csv.DictReader(file)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `eligo batch`.")
    parser.add_argument("--count", type=int, default=10000)
    parser.add_argument("--agree", default="95%")
    parser.add_argument("--student", default="minilm")
    parser.add_argument("--check", default="200", help="rows that the teacher answers alone")
    args, flags = parser.parse_known_args()
    make_up(args.count)
    helped = sort("sorted.csv", "--agree", args.agree, "--student", args.student, *flags)
    alone = sort("checked.csv", "--sample", args.check, *flags)
    same = sum(helped[number] == answers for number, answers in alone.items())
    print(f"{same} of {len(alone)} checked rows have both of the teacher's answers")


if __name__ == "__main__":
    main()
