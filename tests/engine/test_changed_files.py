"""Weights that change under an open model give an error: never an answer, and never a signal."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from random_model.folder import write_folder
from random_model.gguf_file import write_gguf
from random_model.model import Model
from random_model.shapes import SHAPES
from random_model.vocabulary import Vocabulary
from support.running import SANITIZED, command

CHANGED = "it was changed while the model was open"

# Opens a model, and answers before and after each command. It runs apart, in case of a signal.
CLIENT = """
import json, subprocess, sys, eligo

def answer():
    try:
        return model.system_one("Late.", {"q": {"type": "noul"}})["answers"]["q"]["noul"]
    except eligo.EligoError as error:
        return str(error)

model = eligo.load(sys.argv[1])
seen = [answer()]
for line in sys.argv[2:]:
    subprocess.run(line, shell=True, check=True)
    seen.append(answer())
print(json.dumps(seen))
"""


@pytest.fixture(scope="module", params=["gguf", "safetensors"])
def originals(request, tmp_path_factory):
    """The weights of two models that differ in nothing else."""
    paths = []
    for seed in 0, 1:
        model = Model(SHAPES["tiny"], Vocabulary.small(), seed)
        folder = tmp_path_factory.mktemp("weights")
        if request.param == "gguf":
            paths.append(write_gguf(model, folder / "tiny.gguf", "BF16"))
        else:
            paths.append(write_folder(model, folder / "tiny", "BF16") / "model.safetensors")
        os.utime(paths[-1], (1, 1))
    return paths


def answers_around(originals, tmp_path, *lines):
    if SANITIZED:
        pytest.skip("Python cannot load sanitized libraries")
    old, new = originals
    weights = shutil.copytree(old.parent, tmp_path / "model") / old.name
    done = subprocess.run(
        [sys.executable, "-c", CLIENT, weights, *lines],
        env=os.environ | {"OLD": str(old), "NEW": str(new), "OPEN": str(weights)},
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    "line", ['cp "$NEW" "$OPEN"', 'cp -p "$NEW" "$OPEN"', ': > "$OPEN"'], ids=["cp", "cp -p", "cut"]
)
def test_weights_that_are_written_to_fail_for_good(originals, tmp_path, line):
    before, after, restored = answers_around(originals, tmp_path, line, 'cp -p "$OLD" "$OPEN"')
    assert 0 < before < 1
    assert CHANGED in str(after)
    assert CHANGED in str(restored)


def test_weights_that_only_lose_their_name_go_on_answering(originals, tmp_path):
    lines = [
        'chmod 400 "$OPEN"',
        'ln "$OPEN" "$OPEN.kept"',
        'cp "$NEW" "$OPEN.new" && mv -f "$OPEN.new" "$OPEN"',
        'rm -f "$OPEN" "$OPEN.kept"',
    ]
    first, *others = answers_around(originals, tmp_path, *lines)
    assert 0 < first < 1
    assert others == [first] * len(lines)


def resident_bytes(process):
    pages = Path(f"/proc/{process.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGESIZE")


@pytest.mark.parametrize("delay", [0, 0.01, 0.03])
def test_a_file_that_is_cut_during_its_load(make, tmp_path, delay):
    """Plain C packs slowly. If the cut comes after that, a request is under way."""
    weights = shutil.copy(make("tiny-wide", "gguf", layers="GGGA" * 4), tmp_path / "model.gguf")
    flags = ["-t", 1, "--isa", "scalar", "-s", "0" * 100, "--noul", "x"]
    with subprocess.Popen(command("ask", "-m", weights, *flags), stderr=subprocess.PIPE) as process:
        while process.poll() is None and resident_bytes(process) < 25e6:
            pass
        time.sleep(delay)
        os.truncate(weights, 100_000)
        message = process.stderr.read().decode()
    assert (process.returncode, "model.gguf" in message) == (1, True), message
