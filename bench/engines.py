"""The programs that are compared. Each times one workload when it is asked to."""

import json
import os
import re
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

WARM_UPS = 3  # CUDA replays a graph only once it has seen the same one twice


@dataclass(frozen=True)
class Timing:
    seconds: float
    tokens: int
    build: str
    extras: dict[str, float] = field(default_factory=dict)


class Engine(Protocol):
    def run(self, workload: str) -> Timing:
        """`workload` is a number of tokens, or the path of a request."""


@dataclass(frozen=True)
class Setup:
    """A program, its model and its own flags."""

    program: Path
    model: Path
    flags: list[str]
    threads: int
    environment: dict[str, str]

    def command(self, *words: object) -> list[str]:
        threads = [] if "-t" in self.flags else ["-t", self.threads]
        start = [self.program, *words, "-m", self.model, *threads]
        return [*map(str, start), *self.flags]

    def version(self) -> str:
        done = subprocess.run([self.program, "--version"], capture_output=True, text=True)
        found = re.search(r"^(?:version:|eligo) (.+)", done.stdout + done.stderr, re.MULTILINE)
        return found[1] if found else ""

    def report(self, *words: object) -> Any:
        environment = os.environ | self.environment
        done = subprocess.run(self.command(*words), capture_output=True, text=True, env=environment)
        if done.returncode:
            raise SystemExit(f"{self.program} failed:\n{done.stderr[-2000:]}")
        start = min(at for at in (done.stdout.find("{"), done.stdout.find("[\n")) if at >= 0)
        return json.loads(done.stdout[start:])


@dataclass(frozen=True)
class Eligo:
    setup: Setup

    def run(self, workload: str) -> Timing:
        report = self.setup.report("bench", workload, "--runs", 1)
        [result], model = report["workloads"], report["model"]
        extras = {key: report[key] for key in ("load_seconds", "peak_memory_bytes")}
        extras["share_of_peak"] = result.get("share_of_peak", 0)
        place = model["runtime"]["isa"] if model["device"] == "cpu" else model["device_note"]
        build = f"{place}, {model['precision']}"
        return Timing(result["median_seconds"], result["input_tokens"], build, extras)


@dataclass(frozen=True)
class LlamaBench:
    """The llama-bench of llama.cpp or of ik_llama.cpp, with the whole prompt in one batch."""

    setup: Setup

    def run(self, workload: str) -> Timing:
        sizes = ["-p", workload, "-b", workload, "-ub", workload]
        [result] = self.setup.report(*sizes, "-n", 0, "-r", 1, "-o", "json")
        build = self.setup.version() or f"build {result['build_number']}, {result['build_commit']}"
        return Timing(result["avg_ns"] / 1e9, result["n_prompt"], build)


@dataclass
class Server:
    """Eligo's or llama.cpp's, which have the same routes."""

    url: str
    build: str
    runs: int = 0
    warm: set[str] = field(default_factory=set)  # workloads

    def call(self, route: str, body: object = None) -> Any:
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(
            self.url + route, data, {"Content-Type": "application/json"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return json.load(reply)

    def run(self, workload: str) -> Timing:
        request = json.loads(Path(workload).read_bytes())
        if workload not in self.warm:
            self.warm.add(workload)
            for _ in range(WARM_UPS):
                self.run(workload)
        # A state that it has not seen, with the same number of tokens: each digit is one.
        self.runs += 1
        request["state"] = f"{self.runs:03}"[::-1] + request["state"][3:]
        start = time.perf_counter()
        reply = self.call("/v1/systemone", request)
        seconds = time.perf_counter() - start
        return Timing(seconds, reply["usage"]["input_tokens"], self.build)


@contextmanager
def _serving(setup: Setup, build: str, *words: object) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = setup.command(*words, "--host", "127.0.0.1", "--port", port)
    environment = os.environ | setup.environment
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=environment) as process,
    ):
        server = Server(f"http://127.0.0.1:{port}", build)
        try:
            while not _is_ready(server):
                if process.poll() is not None:
                    raise ConnectionError("it ended at once")
                time.sleep(0.2)
            yield server
        except OSError as fault:
            log.seek(0)
            said = log.read()[-1500:].decode(errors="replace")
            raise SystemExit(f"{fault}; {' '.join(command)} had said:\n{said}") from fault
        finally:
            process.terminate()


def llama_server(setup: Setup) -> AbstractContextManager[Server]:
    return _serving(setup, setup.version(), "-b", 4096, "-ub", 4096)


def eligo_server(setup: Setup) -> AbstractContextManager[Server]:
    """For a model that takes too long to load for each run."""
    return _serving(setup, setup.version(), "serve")


def _is_ready(server: Server) -> bool:
    try:
        server.call("/health")
    except OSError:
        return False
    return True


@contextmanager
def open_engine(setup: Setup) -> Iterator[Engine]:
    """The program's name says which it is."""
    if setup.program.name == "llama-server":
        with llama_server(setup) as server:
            yield server
    else:
        yield LlamaBench(setup) if setup.program.name == "llama-bench" else Eligo(setup)
