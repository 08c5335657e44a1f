"""Timing the engines on models with random weights."""

import inspect
import json
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from compare import alternate, table
from engines import Eligo, Engine, Setup, eligo_server, llama_server

from .bundle import Bundle, output
from .journal import NotRun


@dataclass(frozen=True)
class Timer:
    bundle: Bundle
    rounds: int

    def model(self, shape: str, kind: str) -> Path:
        return self.bundle.work / shape / f"{shape}-{kind}.gguf"

    def projector(self, shape: str) -> Path:
        return self.bundle.work / shape / f"mmproj-{shape}-Q8_0.gguf"

    def write_q8_0(self, shape: str) -> str:
        path = self.model(shape, "Q8_0")
        path.parent.mkdir(exist_ok=True)
        output(sys.executable, "-m", "random_model", shape, path, "--type", "Q8_0")
        return f"{path.stat().st_size / 1e9:.2f} GB"

    def write_q4_k_m(self, shape: str) -> str:
        files = self.model(shape, "Q8_0"), self.model(shape, "Q4_K_M")
        output(self.bundle.llama_program("llama-quantize"), "--allow-requantize", *files, "Q4_K_M")
        return f"{files[1].stat().st_size / 1e9:.2f} GB"

    def _workloads(self) -> dict[str, str]:
        """The requests' files."""
        from photo import photo_request  # which needs NumPy and Pillow

        five = json.loads((self.bundle.source / "bench/five.json").read_text())
        requests = {
            "One question": five | {"questions": dict([next(iter(five["questions"].items()))])},
            "Five questions": five,
            "A photo with three": photo_request(640, 480, 3),
        }
        paths = {title: self.bundle.work / f"{title}.json" for title in requests}
        for title, request in requests.items():
            paths[title].write_text(json.dumps(request))
        return {title: str(path) for title, path in paths.items()}

    def _setup(self, program: Path, shape: str, kind: str, *flags: str) -> Setup:
        threads = self.bundle.info("--device", "cpu")["runtime"]["threads"]
        seeing = ["--mmproj", str(self.projector(shape))]
        return Setup(program, self.model(shape, kind), [*seeing, *flags], threads, {})

    def _eligo(self, stack: ExitStack, shape: str, kind: str, device: str) -> Engine:
        """Without a cache, it encodes the photo each time, as the others do."""
        flags = ["--device", device, "--cache-size", "0"]
        setup = self._setup(self.bundle.build / "eligo", shape, kind, *flags)
        return stack.enter_context(eligo_server(setup))

    def _tables(self, engines: dict[str, Engine]) -> str:
        return "\n\n".join(
            f"{title}:\n\n{table(alternate(engines, path, self.rounds))}"
            for title, path in self._workloads().items()
        )

    def against_llama_cpp(self, shape: str, kind: str, device: str) -> str:
        flags = ["--device", device, "--mmproj-device", device, "-ngl", "999", "-c", "16384"]
        peer = self._setup(self.bundle.llama_program("llama-server"), shape, kind, *flags)
        with ExitStack() as stack:
            eligo = self._eligo(stack, shape, kind, device)
            return self._tables(
                {"Eligo": eligo, "llama.cpp": stack.enter_context(llama_server(peer))}
            )

    def against_transformers(self, shape: str, device: str) -> str:
        if not (find_spec("torch") and find_spec("transformers")):
            raise NotRun("This Python lacks torch or transformers, which are too large to bring.")
        from .transformers_peer import Transformers

        with ExitStack() as stack:
            eligo = self._eligo(stack, shape, "Q8_0", device)
            peer = Transformers(shape, eligo, on_cuda=device.startswith("CUDA"))
            tables = self._tables({"Eligo": eligo, "transformers": peer})
            return f"{tables}\n\n{inspect.getdoc(Transformers)}"

    def by_threads(self, shape: str) -> str:
        cores = self.bundle.info("--device", "cpu")["runtime"]["threads"]
        counts = sorted({cores, *(2**i for i in range(cores.bit_length()))}, reverse=True)
        program, model = self.bundle.build / "eligo", self.model(shape, "Q8_0")
        engines: dict[str, Engine] = {
            f"-t {count}": Eligo(Setup(program, model, ["--device", "cpu"], count, {}))
            for count in counts
        }
        return table(alternate(engines, "2048", min(self.rounds, 3)))
