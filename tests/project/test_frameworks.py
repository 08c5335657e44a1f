"""The snippets of docs/frameworks.md, against our own server on loopback."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from conftest import USERS_ENVIRONMENT
from support.running import ROOT, eligo
from support.scripted import dead_url
from support.server import Server

PAGE = (ROOT / "docs/frameworks.md").read_text()
SNIPPETS = dict(re.findall(r"^## (.+?)\n.*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
PHOTO = ROOT / "examples/demo/receipt.png"


@pytest.mark.slow
def test_each_prints_the_servers_answer(make, tmp_path):
    """One test, so that the frameworks are installed once."""
    python = tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    packages = re.findall(r'`pip install "?([^"`]+)', PAGE)
    install = ["pip", "--python", python, "install", "--quiet", "--no-compile", *packages]
    subprocess.run([sys.executable, "-m", *install], check=True, env=USERS_ENVIRONMENT)
    shutil.copy(PHOTO, tmp_path)
    # Anything that is meant for another host goes to a closed port.
    environment = os.environ | dict.fromkeys(["http_proxy", "https_proxy"], dead_url())
    environment |= {"no_proxy": "127.0.0.1", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    environment |= {"DSPY_CACHEDIR": str(tmp_path / "dspy")}
    log = tmp_path / "log.jsonl"

    assert list(SNIPPETS) == ["LangChain", "Pydantic AI", "LiteLLM", "DSPy"]
    with Server("-m", make(), "--log-decisions", log) as server:
        printed = [
            subprocess.check_output(
                [python, "-c", code.replace("http://127.0.0.1:9931", server.url)],
                cwd=tmp_path,
                env=environment,
                text=True,
            ).strip()
            for code in SNIPPETS.values()
        ]
    lines = map(json.loads, log.read_text().splitlines())
    for name, shown, line in zip(SNIPPETS, printed, lines, strict=True):
        request = line["request"]
        photos = [(tmp_path / path).read_bytes() for path in request.pop("images", [])]
        assert photos == ([] if name == "DSPy" else [PHOTO.read_bytes()]), name
        flags = ["--image", PHOTO] * len(photos)
        reply = eligo("ask", "-m", make(), "-", *flags, stdin=json.dumps(request).encode())
        [chance] = [answer["noul"] for answer in reply["answers"].values()]
        if name == "Pydantic AI":
            assert shown == str(chance > 0.5)
        else:
            assert float(shown) == pytest.approx(chance, abs=1e-6), name
