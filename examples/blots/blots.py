"""How faint a dot can a model see? Draws blots, scores a decider, and plots it beside a formula."""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import mean
from typing import Any

from matplotlib.figure import Figure

from draw import INTENSITIES, blots

DETECTED = 0.015  # the baseline's threshold: half of the faintest dot


def write_cases(folder: Path, seed: int, repeats: int) -> list[dict[str, Any]]:
    folder.mkdir(parents=True, exist_ok=True)
    cases = []
    for number, blot in enumerate(blots(seed, repeats), 1):
        name = f"{blot.group}-{number:03}"
        blot.image.save(folder / f"{name}.png")
        asked = {"images": [f"{name}.png"], "questions": {blot.group: blot.question}}
        known = {"expected": {blot.group: blot.expected}} | blot.facts
        cases.append({"id": name, "group": blot.group} | asked | known)
    (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
    return cases


def plot(cases: list[dict[str, Any]], results: Path, picture: Path) -> None:
    head, *lines = map(json.loads, results.read_text(encoding="utf-8").splitlines())
    answers = {line["id"]: line.get("answers", {}).get("signal", {}) for line in lines[:-1]}
    seen = [
        (100 * case["intensity"], answers[case["id"]]["probabilities"][1])
        for case in cases
        if "probabilities" in answers[case["id"]]
    ]
    found = [
        mean(case["baseline"] > DETECTED for case in cases if case.get("intensity") == level)
        for level in INTENSITIES
    ]
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    levels = [100 * level for level in INTENSITIES]
    axes.plot(levels, found, "s-", color="tab:gray", label="disc minus ring: share found")
    label = f"{head['decider']['name']}: probability".replace("$", r"\$")
    axes.scatter([x for x, _ in seen], [p for _, p in seen], alpha=0.6, label=label)
    axes.set(xlabel="The dot's intensity, %", ylabel='"Signal present"', ylim=(-0.05, 1.05))
    axes.legend(loc="lower right")
    figure.savefig(picture, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `eligo eval`.")
    parser.add_argument("--folder", type=Path, default=Path("blots"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=6, help="of 13 questions")
    args, flags = parser.parse_known_args()
    cases, results = (
        write_cases(args.folder, args.seed, args.repeats),
        args.folder / "results.jsonl",
    )
    done = subprocess.run(["eligo", "eval", args.folder / "cases.jsonl", "-o", results, *flags])
    if done.returncode:
        raise SystemExit(done.returncode)
    plot(cases, results, args.folder / "signal.png")


if __name__ == "__main__":
    main()
