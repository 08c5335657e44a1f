"""Running the program and the probe."""

import json
import os
import pty
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("ELIGO_BUILD", ROOT / "build")).resolve()
ISAS = ["scalar", "avx2", "avxvnni", "avx512", "neon"]
_CACHE = BUILD / "CMakeCache.txt"  # which a packaged build lacks
SANITIZED = _CACHE.exists() and "ELIGO_SANITIZE:STRING=\n" not in _CACHE.read_text()


def command(*args):
    return [BUILD / "eligo", *(arg if isinstance(arg, bytes) else str(arg) for arg in args)]


def run(*args, stdin=b"", **options):
    done = subprocess.run(command(*args), input=stdin, capture_output=True, timeout=600, **options)
    # How many lines of progress there are depends on the machine.
    done.stderr = re.sub(r"(?m)^eligo: done: .*\n", "", done.stderr.decode())
    return done


def eligo(*args, **options):
    """The JSON of a command that must succeed."""
    done = run(*args, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(status, *args, **options):
    """The message of a command that must fail."""
    done = run(*args, **options)
    assert (done.returncode, done.stdout) == (status, b""), done.stderr
    assert all(line.startswith("eligo: ") for line in done.stderr.splitlines()), done.stderr
    return done.stderr


def on_terminal(*args):
    """All that a command shows on a terminal."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(command(*args), stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = b""
        try:
            while more := os.read(ours, 65536):
                shown += more
        except OSError:  # how Linux says that the other side has closed
            pass
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def peak_memory(*args):
    """The most bytes that a command had resident, by its own count."""
    return eligo("bench", "--runs", 1, *args)["peak_memory_bytes"]


def probe_bytes(*args, stdin):
    done = subprocess.run([BUILD / "tests" / "probe", *args], input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def probe(name, values, path=None, **options):
    """Sends each value as a line of JSON, or as it is if it is bytes."""
    lines = [value if isinstance(value, bytes) else json.dumps(value).encode() for value in values]
    settings = [f"{key.replace('_', '-')}={value}" for key, value in options.items()]
    out = probe_bytes(name, *([path] if path else []), *settings, stdin=b"\n".join([*lines, b""]))
    return [json.loads(line) for line in out.split(b"\n")[:-1]]


def ask(model, requests, **options):
    return probe("ask", requests, model, **options)


def replies(model, requests, **options):
    """Without the probe's own measures."""
    members = "model", "answers", "usage"
    return [{key: reply[key] for key in members} for reply in ask(model, requests, **options)]


def first_prompts(requests, model, **options):
    return [plan["prompts"][0] for plan in probe("plan", requests, model, **options)]


def chances(reply):
    """Each question's probabilities: false and true, or the options in order."""
    return [
        [1 - a["noul"], a["noul"]] if a["type"] == "noul" else list(a["probabilities"].values())
        for a in reply["answers"].values()
    ]


def differences(answers, others):
    pairs = zip(answers, others, strict=True)
    return [abs(p - q) for answer, other in pairs for p, q in zip(answer, other, strict=True)]


@cache
def available_isas():
    return eligo("info")["runtime"]["available_isas"]


def outside(variable):
    """The folder of third-party data that an environment variable names."""
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable]).resolve()


def installed(program):
    """The path of a program that only some tests need."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def recorded(name):
    return json.loads((ROOT / "tests" / "oracle" / "recorded" / f"{name}.json").read_text())
