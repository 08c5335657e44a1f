"""Downloading real weights, and telling a hub that will not give them from a fault of ours."""

import re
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
