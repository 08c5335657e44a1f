"""Each floor of docs/architecture.md includes only the floors that it may."""

import re

import pytest

from support.running import ROOT

SHARED = ["base/", "protocol/"]
ENGINE = ["engine/kernels/", "engine/weights/", "engine/text/", "engine/media/", "engine/backends/"]
MAY_INCLUDE = {
    "base": [],
    "protocol": ["base/"],
    "engine/kernels": ["base/"],
    "engine/weights": ["base/", "engine/kernels/"],
    "engine/text": ["base/"],
    "engine/media": ["base/"],
    "engine/backends": ["base/", "engine/kernels/", "engine/weights/"],
    "engine/families": [*SHARED, *ENGINE],
    "engine/runtime": [*SHARED, *ENGINE, "engine/families/"],
    "kit": SHARED,
    "app": [*SHARED, "kit/common/", "workbench/"],
}


def includes(folder):
    files = [path for path in (ROOT / "src" / folder).rglob("*") if path.suffix in (".c", ".h")]
    pattern = re.compile(r'^#\s*include "(.+/.+)"', re.MULTILINE)
    return [(path.name, header) for path in files for header in pattern.findall(path.read_text())]


@pytest.mark.parametrize("floor", MAY_INCLUDE)
def test_a_floor_includes_only_those_below_it(floor):
    allowed, found = (f"{floor}/", *MAY_INCLUDE[floor]), includes(floor)
    assert found
    assert [(file, header) for file, header in found if not header.startswith(allowed)] == []


def test_no_family_knows_the_device():
    devices = ("engine/backends/cpu/", "engine/backends/ggml/", "engine/backends/gpu.h")
    assert [pair for pair in includes("engine/families") if pair[1].startswith(devices)] == []
