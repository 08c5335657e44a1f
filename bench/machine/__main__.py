"""Tests and times Eligo on this machine, and writes report.md. It needs no network.

No step takes ten minutes. If it is stopped, the same command goes on from there.
"""

import argparse
import ctypes
import math
import os
import signal
import sys
import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from random_model.shapes import SHAPES

from . import builds, survey
from .bundle import Bundle
from .journal import Journal, Step
from .timings import Timer

UNFINISHED = 75
GGML, PLUGIN, LLAMA_CPP = "Building ggml", "Building the plug-in", "Building llama.cpp"
# The GiB that a device must have free to hold a shape in two engines at once.
ROOM = {"d3-flash": 34, "d3-mini": 17, "d3-lite": 0}


def shape_for(devices: list[dict[str, Any]]) -> str:
    real = [device["free_bytes"] / 2**30 for device in devices if device["kind"] != "software"]
    return next(shape for shape, room in ROOM.items() if min(real) >= room) if real else "tiny-wide"


def gpu_steps(timer: Timer, shape: str, devices: list[dict[str, Any]]) -> Iterator[Step]:
    written = {kind: f"Writing {shape} as {kind}" for kind in ("Q8_0", "Q4_K_M")}
    for device in devices:
        yield Step(
            f"The tests on {device['name']}", partial(survey.run_gpu_tests, timer.bundle, device)
        )
    yield Step(LLAMA_CPP, partial(builds.build_llama_cpp, timer.bundle), [PLUGIN], resumes=True)
    yield Step(written["Q8_0"], partial(timer.write_q8_0, shape))
    yield Step(written["Q4_K_M"], partial(timer.write_q4_k_m, shape), [LLAMA_CPP, written["Q8_0"]])
    for name in (device["name"] for device in devices):
        for kind, title in written.items():
            timing = partial(timer.against_llama_cpp, shape, kind, name)
            yield Step(f"Timing llama.cpp on {name}, {shape} as {kind}", timing, [LLAMA_CPP, title])
    # torch has no Vulkan, so beside that it runs on the CPU.
    name = next((d for d in devices if d["name"].startswith("CUDA")), devices[0])["name"]
    timing = partial(timer.against_transformers, shape, name)
    yield Step(f"Timing transformers beside {name}, {shape}", timing, [written["Q8_0"]])


def steps(bundle: Bundle, args: argparse.Namespace) -> Iterator[Step]:
    """Later ones depend on what the earlier ones have built."""
    timer = Timer(bundle, args.rounds)
    yield Step("The machine", partial(survey.describe_machine, bundle))
    yield Step(GGML, partial(builds.build_ggml, bundle), resumes=True)
    yield Step(PLUGIN, partial(builds.build_plugin, bundle), [GGML], resumes=True)
    yield Step("The devices", partial(survey.describe_devices, bundle))
    if devices := survey.devices_to_try(bundle):
        yield from gpu_steps(timer, args.shape or shape_for(devices), devices)
    written = f"Writing {args.cpu_shape} as Q8_0"
    yield Step(written, partial(timer.write_q8_0, args.cpu_shape))
    timing = partial(timer.by_threads, args.cpu_shape)
    yield Step(f"Timing the CPU by threads, {args.cpu_shape}", timing, [written])


def supply_vulkan_loader(bundle: Bundle) -> None:
    """A container may have a card's driver, and no loader."""
    try:
        ctypes.CDLL("libvulkan.so.1")
    except OSError:
        folders = [os.environ.get("LD_LIBRARY_PATH"), str(bundle.top / "packaged/spare")]
        os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))


def read_arguments() -> argparse.Namespace:
    shapes = [name for name in SHAPES if name.startswith("d3") or name == "tiny-wide"]
    parser = argparse.ArgumentParser(prog="report", description=__doc__)
    parser.add_argument("--bundle", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--work", type=Path, help="for builds and models, which take up to 20 GB")
    parser.add_argument(
        "--minutes", type=float, default=math.inf, help=f"then stop, with the status {UNFINISHED}"
    )
    parser.add_argument(
        "--shape", choices=shapes, help="on a GPU; by default the largest that fits"
    )
    parser.add_argument("--cpu-shape", choices=shapes, default="d3-lite")
    parser.add_argument("--rounds", type=int, choices=range(1, 100), default=7, metavar="COUNT")
    parser.add_argument(
        "--again", action="append", default=[], metavar="WORDS", help="redo steps with this title"
    )
    return parser.parse_args()


def main() -> None:
    args = read_arguments()
    if missing := [name for name in ("numpy", "PIL") if not find_spec(name)]:
        sys.exit(f"{sys.executable} lacks {missing[0]}; set PYTHON to one with NumPy and Pillow")
    deadline = time.monotonic() + 60 * args.minutes
    bundle = Bundle(args.bundle, (args.work or args.bundle / "work").resolve())
    bundle.work.mkdir(parents=True, exist_ok=True)
    journal = Journal(bundle.work, args.bundle / "report.md")
    for words in args.again:
        journal.forget(words)
    supply_vulkan_loader(bundle)
    for stop in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(stop, lambda *_: sys.exit(UNFINISHED))
    if not all(journal.take(step, deadline) for step in steps(bundle, args)):
        print(f"{journal.report} is unfinished; run this again to go on", file=sys.stderr)
        sys.exit(UNFINISHED)
    print(journal.report)
    sys.exit(journal.has_failures())


if __name__ == "__main__":
    main()
