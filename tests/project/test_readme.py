"""The README's commands, as they stand there, with a tiny model as the default."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from conftest import USERS_ENVIRONMENT
from support.media import SAMPLES
from support.review import Review
from support.running import BUILD, ROOT, SANITIZED
from support.server import NOUL, Server

pytestmark = pytest.mark.skipif(SANITIZED, reason="sanitizers are not shipped")
README = (ROOT / "README.md").read_text()
LINES = [
    line
    for kind, block in re.findall(r"```(sh|console)\n(.*?)```", README, re.DOTALL)
    for line in block.replace("\\\n", "").splitlines()
    if kind == "sh" or line.startswith("$ ")
]
COMMANDS = [shlex.split(line.removeprefix("$ "), comments=True) for line in LINES]
OWN = [words for words in COMMANDS if words[0] == "build/eligo"]


@pytest.fixture
def user(tmp_path, monkeypatch, make):
    """A folder that has the files that the README names."""
    shutil.copy(SAMPLES / "small.png", tmp_path / "parcel.jpg")
    shutil.copy(SAMPLES / "clip.webm", tmp_path / "door.mp4")
    (tmp_path / "messages.csv").write_text("text\nWhere is my parcel?\n")
    (tmp_path / "build").symlink_to(BUILD)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ELIGO_MODEL", str(make()))


def test_the_other_commands_are_those_that_are_run_elsewhere():
    """`make test` is this run, and the demo is below."""
    others = [" ".join(words) for words in COMMANDS if words not in OWN]
    assert others == ["make demo", "make test"]


@pytest.mark.parametrize("words", OWN, ids=lambda words: words[1])
def test_a_command(user, request, words):
    if words[1] == "serve":
        with Server(*words[2:]) as server:  # on a free port
            assert 0 < server.ask({"state": "x", "questions": NOUL})["answers"]["q"]["noul"] < 1
        return
    if words[1] == "review":
        with Review(*words[2:]) as review:
            assert review.wait(lambda status: status["rows"])["rows"] == 1
        return
    fixtures = {"smollm2-360m": "smollm2", "smolvlm-256m": "smolvlm"}
    real = [request.getfixturevalue(fixtures[word]) for word in words if word in fixtures]
    environment = USERS_ENVIRONMENT if real else None
    done = subprocess.run(words, capture_output=True, env=environment, timeout=600)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout.splitlines()[-1])
    assert result.get("failed") == 0 or result["answers"]
    if "smolvlm-256m" in words:  # whose unsure answers move with the CPU's rounding
        shown = float(re.search(r"> yes \D+([\d.]+)%", README)[1]) / 100
        assert result["answers"]["q1"]["noul"] == pytest.approx(shown, abs=0.2)
    elif real:
        shown = float(re.search(r"> delivery \D+([\d.]+)%", README)[1]) / 100
        assert result["answers"]["q1"]["probabilities"]["delivery"] == pytest.approx(
            shown, abs=0.02
        )


def test_the_python(user, make):
    code = re.search(r"```python\n(.*?)```", README, re.DOTALL)[1]
    assert 0 < float(subprocess.check_output([sys.executable, "-c", code])) < 1


@pytest.mark.real_weights
def test_make_demo(minilm, smolvlm):
    """It builds nothing here, since other tests are using the build."""
    offline = USERS_ENVIRONMENT | {"HF_HUB_OFFLINE": "1", "MAKEFLAGS": ""}
    command = ["make", "-s", "-C", ROOT, "--old-file=all", "demo", f"BUILD={BUILD}"]
    done = subprocess.run(command, env=offline, capture_output=True, text=True, check=True)
    message, picture = map(json.loads, done.stdout.splitlines())
    assert message["answers"]["topic"]["choice"] == "delivery"
    assert picture["answers"]["kind"]["choice"] == "receipt"
    assert picture["answers"]["paid"]["choice"] == "card"
    assert ("could not be downloaded" in done.stderr) == (picture["model"] != "d3-lite")
