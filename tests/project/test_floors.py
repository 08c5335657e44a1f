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
    "workbench": [*SHARED, "kit/common/"],
    "app": [*SHARED, "kit/common/", "workbench/"],
}


def find(pattern, folder):
    files = [path for path in (ROOT / "src" / folder).rglob("*") if path.suffix in (".c", ".h")]
    assert files
    return [
        (path.name, found)
        for path in files
        for found in re.findall(pattern, path.read_text(), re.MULTILINE)
    ]


def includes(folder):
    return find(r'^#\s*include "(.+/.+)"', folder)


@pytest.mark.parametrize("floor", MAY_INCLUDE)
def test_a_floor_includes_only_those_below_it(floor):
    allowed, found = (f"{floor}/", *MAY_INCLUDE[floor]), includes(floor)
    assert found
    assert [(file, header) for file, header in found if not header.startswith(allowed)] == []


def test_no_family_knows_the_device():
    devices = ("engine/backends/cpu/", "engine/backends/ggml/", "engine/backends/gpu.h")
    assert [pair for pair in includes("engine/families") if pair[1].startswith(devices)] == []


def test_every_folder_is_a_floor():
    source = ROOT / "src"
    folders = [
        path for path in [*source.iterdir(), *(source / "engine").iterdir()] if path.is_dir()
    ]
    assert {path.relative_to(source).as_posix() for path in folders} == {*MAY_INCLUDE, "engine"}


@pytest.mark.parametrize("floor", ["protocol", "engine", "kit", "workbench"])
def test_only_the_app_prints_or_exits(floor):
    printing = r"\b(?:v?f?printf|f?puts|f?putc|putchar|fwrite|perror|exit)\(|\bstd(?:out|err)\b"
    on_abort = [("log.c", "fprintf("), ("log.c", "stderr")]  # the GPU plug-in says why ggml aborts
    assert find(printing, floor) == (on_abort if floor == "engine" else [])


def test_the_workbench_writes_no_number_by_the_locale():
    assert find(r"%[-+ 0-9.*]*[efg]\b", "workbench") == []


def test_question_sets_and_requests_are_opaque_outside_libeligo():
    structs = r"\b(?:el_question_set|el_question|el_request)\b"
    assert [found for floor in ("kit", "workbench", "app") for found in find(structs, floor)] == []
