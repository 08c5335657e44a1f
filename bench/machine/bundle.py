"""The folders of the report's bundle, and running its programs."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any


def output(*command: object, **options: Any) -> str:
    words = list(map(str, command))
    done = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", **options
    )
    if done.returncode:
        raise SystemExit(f"{done.stdout[-3000:]}\n{words[0]} ended with {done.returncode}")
    return str(done.stdout)


@dataclass(frozen=True)
class Bundle:
    top: Path
    work: Path

    @property
    def source(self) -> Path:
        return self.top / "source"

    @property
    def build(self) -> Path:
        """The packaged binaries, with the plug-in that was built here once there is one."""
        built = self.work / "eligo"
        return built if built.exists() else self.top / "packaged"

    def llama_program(self, name: str) -> Path:
        """It looks for ggml's back ends in its own folder."""
        return self.build / "eligo-gpu" / name

    def info(self, *words: object) -> Any:
        command = list(map(str, [self.build / "eligo", "info", "--json", *words]))
        return json.loads(subprocess.check_output(command))
