"""Times builds of libeligo against each other on one request, by turns in one process.

Turns follow each other within a second, so a noisy host slows all builds alike. A ratio is a
build's time over the first build's in the same round.
"""

import argparse
import ctypes
import json
import time
from collections.abc import Callable
from pathlib import Path

from compare import spread


def open_model(build: Path, model: str, options: list[str]) -> Callable[[bytes], int]:
    """Gives a function that answers a request, and returns its input tokens."""
    library = ctypes.CDLL(str(build.absolute() / "libeligo.so"))
    library.eligo_options_new.restype = ctypes.c_void_p
    library.eligo_error_message.restype = ctypes.c_char_p
    settings = ctypes.c_void_p(library.eligo_options_new(None))
    handle, error = ctypes.c_void_p(), ctypes.c_void_p()

    def call(function: Callable[..., int], *arguments: object) -> None:
        if function(*arguments, ctypes.byref(error)):
            raise SystemExit(f"{build}: {library.eligo_error_message(error).decode()}")

    def ask(request: bytes) -> int:
        reply = ctypes.c_char_p()
        call(library.eligo_ask, handle, request, ctypes.c_size_t(len(request)), ctypes.byref(reply))
        tokens = json.loads(reply.value or b"")["usage"]["input_tokens"]
        library.eligo_string_free(reply)
        return int(tokens)

    for option in ["cache-size=0", "threads=2", *options]:
        call(library.eligo_options_set, settings, *option.encode().split(b"=", 1))
    call(library.eligo_model_open, ctypes.byref(handle), model.encode(), settings)
    return ask


def request_of(tokens: int, ask: Callable[[bytes], int]) -> bytes:
    """One question about a state of digits, each of which is a token."""

    def about(digits: int) -> bytes:
        state = "".join(str(i * i % 97 % 10) for i in range(digits))
        return json.dumps({"state": state, "questions": {"q": {"type": "noul"}}}).encode()

    return about(tokens - ask(about(1)) + 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", help="a number of tokens, or a request file")
    parser.add_argument("model")
    parser.add_argument("builds", nargs="+", type=Path, help="folders with libeligo.so")
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--option", action="append", default=[], help="such as isa=avx2")
    args = parser.parse_args()
    builds = {build: open_model(build, args.model, args.option) for build in args.builds}
    first = args.builds[0]
    if args.workload.isdigit():
        request = request_of(int(args.workload), builds[first])
    else:
        request = Path(args.workload).read_bytes()
    counts = {ask(request) for ask in builds.values()}
    if len(counts) > 1:
        raise SystemExit(f"the builds ran different numbers of tokens: {sorted(counts)}")
    tokens = counts.pop()
    times: dict[Path, list[float]] = {build: [] for build in builds}
    for turn in range(args.rounds):
        for build in reversed(builds) if turn % 2 else builds:
            time.sleep(0.01)  # until the other build's threads have stopped spinning
            start = time.perf_counter()
            builds[build](request)
            times[build].append(time.perf_counter() - start)
    print(f"| {tokens} tokens | Tokens/s | Time ratio |\n|---|---|---|")
    for build, runs in times.items():
        ratios = [run / base for run, base in zip(runs, times[first], strict=True)]
        print(f"| {build} | {spread([tokens / run for run in runs], 0)} | {spread(ratios, 2)} |")


if __name__ == "__main__":
    main()
