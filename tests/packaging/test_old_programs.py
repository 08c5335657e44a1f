"""A program built against release 0.1.0 runs on these libraries without being built again."""

import json
import os
import re
import subprocess

import pytest

from support.media import SAMPLES
from support.mock_hub import Hub
from support.running import BUILD, ROOT

pytestmark = pytest.mark.slow

RELEASE_COMMIT = "9345cf2ad29b91442f45d42aef6271b6b1f77b28"
CLIENT = ROOT / "tests" / "packaging" / "released_client.c"
CONFIG = """version: 1
deciders:
  cascade:
    cascade:
      - {decider: tiny, threshold: 0.6}
      - {decider: averaged}
  averaged: {decider: tiny, orders: 2}
  tiny: {model: tiny, precision: f32}
"""


def output(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


@pytest.fixture
def old_release(tmp_path):
    """The release's source, with its libraries in build/. Unoptimised, they build in seconds."""
    git = ["git", "-C", ROOT]
    if subprocess.run([*git, "cat-file", "-e", RELEASE_COMMIT], capture_output=True).returncode:
        pytest.skip("this clone lacks the commit of release 0.1.0")
    source = tmp_path / "release"
    source.mkdir()
    output(*git, "archive", "--output", tmp_path / "release.tar", RELEASE_COMMIT)
    output("tar", "-xf", tmp_path / "release.tar", "-C", source)
    quickly = ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-O0 -DEL_KEEP_LOOPS"]
    output("cmake", "-S", source, "-B", source / "build", *quickly)
    output("cmake", "--build", source / "build", "--target", "eligo-kit-shared", "--parallel", 2)
    return source


def leaves(value, path):
    """Each number, string and null of a JSON value, by its path."""
    if not isinstance(value, dict | list):
        return {path: value}
    members = value.items() if isinstance(value, dict) else enumerate(value)
    return {p: v for key, part in members for p, v in leaves(part, f"{path}.{key}").items()}


def observed(client, libraries, folder, hub):
    environment = os.environ | {"LD_LIBRARY_PATH": str(libraries), "HF_ENDPOINT": hub.url}
    environment |= {"no_proxy": "127.0.0.1", "HF_HUB_OFFLINE": "0"}
    loaded = re.findall(r"libeligo\S* => (\S+)/", output("ldd", client, env=environment))
    assert loaded == [str(libraries)] * 2
    said = output(
        client, "./tiny", SAMPLES / "small.png", "config.yaml", cwd=folder, env=environment
    )
    lines = (line.split("\t") for line in said.splitlines())
    return leaves({name: json.loads(value) for name, value in lines}, "")


def test_a_program_built_for_0_1_0_sees_the_same_results(old_release, make, tmp_path, request):
    client, old_libraries = tmp_path / "client", old_release / "build"
    flags = [f"-I{old_release}/include", f"-L{old_libraries}", "-leligo-kit", "-leligo"]
    output("cc", "-Wall", "-Werror", CLIENT, *flags, "-o", client)
    headers = "".join(path.read_text() for path in (old_release / "include").glob("*.h"))
    declared = set(re.findall(r"^ELIGO_API [^(]*\b(eligo_\w+)\(", headers, re.MULTILINE))
    assert declared - set(output("nm", "-uj", client).split()) == set()

    (tmp_path / "tiny").symlink_to(make())
    (tmp_path / "config.yaml").write_text(CONFIG)
    hub = Hub({"maker/tiny": {file.name: file.read_bytes() for file in make().iterdir()}})
    request.addfinalizer(hub.close)
    then = observed(client, old_libraries, tmp_path, hub)
    now = observed(client, BUILD, tmp_path, hub)
    assert then[".bad request.field"] == "questions.q.criteria"
    assert then[".own result.1.0"] == "second"
    # JSON objects may gain members.
    assert {path: now.get(path, "absent") for path in then} == pytest.approx(then, abs=1e-5)
