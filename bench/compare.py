"""Times several engines on one workload, in alternating runs.

An engine is "LABEL: [VARIABLE=VALUE]... PROGRAM MODEL [FLAG]...", where the program is eligo,
llama-bench or llama-server. A ratio is an engine's time over the first engine's in the same round.
"""

import argparse
import shlex
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from engines import Engine, Setup, Timing, open_engine


def read_engine(text: str, threads: int) -> tuple[str, Setup]:
    label, _, rest = text.partition(": ")
    words, environment = shlex.split(rest), {}
    while words and "=" in words[0]:
        name, _, value = words.pop(0).partition("=")
        environment[name] = value
    if len(words) < 2:
        raise SystemExit(f'"{text}" is not "LABEL: PROGRAM MODEL"')
    return label, Setup(Path(words[0]).absolute(), Path(words[1]), words[2:], threads, environment)


def spread(values: list[float], digits: int) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f}-{max(values):.{digits}f})"


def table(timings: dict[str, list[Timing]]) -> str:
    first = next(iter(timings.values()))
    if len(counts := {run.tokens for runs in timings.values() for run in runs}) > 1:
        raise SystemExit(f"the engines ran different numbers of tokens: {sorted(counts)}")
    lines = [f"| {first[0].tokens} tokens | Build | Tokens/s | Time ratio | |", "|---" * 5 + "|"]
    for label, runs in timings.items():
        rates = [run.tokens / run.seconds for run in runs]
        ratios = [run.seconds / base.seconds for run, base in zip(runs, first, strict=True)]
        extras = [f"{key} {median(r.extras[key] for r in runs):.3g}" for key in runs[0].extras]
        cells = [label, runs[0].build, spread(rates, 0), spread(ratios, 2), ", ".join(extras)]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def alternate(engines: dict[str, Engine], workload: str, rounds: int) -> dict[str, list[Timing]]:
    timings: dict[str, list[Timing]] = {label: [] for label in engines}
    for turn in range(rounds):
        for label in reversed(engines) if turn % 2 else engines:
            timings[label].append(engines[label].run(workload))
    return timings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", help="a number of tokens, or a request file")
    parser.add_argument("engines", nargs="+")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    with ExitStack() as stack:
        setups = dict(read_engine(text, args.threads) for text in args.engines)
        engines = {label: stack.enter_context(open_engine(s)) for label, s in setups.items()}
        timings = alternate(engines, args.workload, args.rounds)
    print(table(timings))


if __name__ == "__main__":
    main()
