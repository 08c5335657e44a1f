"""Times engines in alternating rounds, and tabulates their rates beside their errors."""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from compare import spread

from .runtimes import Peer

SETTLE_SECONDS = 0.3  # for the last engine's threads to stop spinning


@dataclass(frozen=True)
class Entrant:
    label: str
    setting: str
    error: str
    run: Callable[[], float]  # does the work once, and returns its seconds


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def race(entrants: list[Entrant], rounds: int, count: int, unit: str) -> str:
    """A ratio is an engine's time over the first engine's in the same round."""
    times: dict[str, list[float]] = {entrant.label: [] for entrant in entrants}
    for turn in range(rounds):
        for entrant in reversed(entrants) if turn % 2 else entrants:
            time.sleep(SETTLE_SECONDS)
            times[entrant.label].append(entrant.run())
    lines = [f"| {count} {unit} | Setting | {unit.title()}/s | Time ratio | Error |"]
    lines.append("|---" * 5 + "|")
    for entrant in entrants:
        own, first = times[entrant.label], times[entrants[0].label]
        rates = spread([count / seconds for seconds in own], 0)
        ratios = spread([seconds / base for seconds, base in zip(own, first, strict=True)], 2)
        lines.append(
            f"| {' | '.join([entrant.label, entrant.setting, rates, ratios, entrant.error])} |"
        )
    return "\n".join(lines)


def read_arguments(name: str, description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=f"python -m peers.{name}", description=description)
    parser.add_argument("build", type=Path, help="the folder of eligo and tests/probe")
    parser.add_argument("prepared", type=Path, help="the output of peers.prepare")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--only", default="", help="the peers with this text in their label")
    return parser.parse_args()


def chosen(peers: list[Peer], args: argparse.Namespace) -> list[Peer]:
    """Those that were asked for, and that the model was converted for."""
    found = [
        peer
        for peer in peers
        if args.only in peer.label and (args.prepared / peer.choices["file"][0]).exists()
    ]
    if not found:
        raise SystemExit(f'{args.prepared} has no model for a peer with "{args.only}" in its label')
    return found
