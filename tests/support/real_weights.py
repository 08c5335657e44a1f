"""Downloading real weights, and telling a hub that will not give them from a fault of ours."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from support.running import eligo, run

# CI allows the first reason for a skip and not the second; see .ci/allowed-skips.
REASONS_TO_SKIP = {
    "the hub refused real weights": r"\bHTTP (401|403|404|429)\b",
    "the hub is out of reach": r"the connection to \S+ failed|HF_HUB_OFFLINE",
}


def pull(name, environment):
    """The model's path. A crash, or any failure without one of those reasons, fails the test."""
    done = run("pull", name, env=environment)
    lines = done.stderr.splitlines()
    if done.returncode == 1 and lines and lines[-1].startswith("eligo: "):
        for reason, pattern in REASONS_TO_SKIP.items():
            if re.search(pattern, lines[-1]):
                pytest.skip(f"{reason}: {lines[-1]}")
    assert done.returncode == 0, f"eligo pull ended with {done.returncode}: {done.stderr}"
    return Path(eligo("info", name, env=environment)["path"])


def snapshot(repository, environment):
    """The folder of a network that is no decider, which `eligo pull` would refuse."""
    script = (
        "import sys, huggingface_hub as hub\n"
        "print(hub.snapshot_download(sys.argv[1], allow_patterns=['*.json', 'model.safetensors']))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, repository], env=environment, capture_output=True, text=True
    )
    if re.search(r"\b(401|403|404|429)\b", done.stderr) and done.returncode:
        pytest.skip(f"the hub refused real weights: {repository}")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
