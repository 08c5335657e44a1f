"""cmake/find_ggml.cmake, on prefixes that are laid out as packagers do."""

import platform
import subprocess

import pytest

from support.running import ROOT

MULTIARCH = f"lib/{platform.machine()}-linux-gnu"
OLD_STEP = "ggml_gated_delta_net(\n struct ggml_tensor * state);\nvoid other(int64_t n);\n"
NEW_STEP = "ggml_gated_delta_net(\n struct ggml_tensor * state,\n int64_t K);\n"


def configure(folder, header, libraries, back_ends):
    names = [f"{libraries}/libggml.so", f"{libraries}/libggml-base.so", "include/ggml-backend.h"]
    for name in *names, f"{back_ends}/libggml-cpu-haswell.so":
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    (folder / "include/ggml.h").write_text(header)
    (folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user NONE)\n"
        f'include("{ROOT}/cmake/find_ggml.cmake")\nmessage("${{ggml_definitions}}")\n'
    )
    command = ["cmake", "-S", folder, "-B", folder / "out", f"-DELIGO_GGML={folder}"]
    return subprocess.run(command, capture_output=True, text=True).stderr.strip().split(";")


@pytest.mark.parametrize(
    ("libraries", "back_ends"),
    [
        ("lib", "lib"),
        ("lib64", "bin"),
        pytest.param("lib", "libexec", id="Homebrew"),
        pytest.param(MULTIARCH, f"{MULTIARCH}/ggml/backends0", id="Debian"),
    ],
)
def test_the_folder_of_back_ends(tmp_path, libraries, back_ends):
    found = configure(tmp_path, OLD_STEP, libraries, back_ends)
    assert found == [f'GG_BACK_ENDS="{tmp_path / back_ends}"']


@pytest.mark.parametrize(
    ("header", "definitions"),
    [
        (NEW_STEP, ["GG_COUNTS_SNAPSHOTS"]),
        (
            f"{NEW_STEP}bool ggml_prec_set_acc(void);",
            ["GG_COUNTS_SNAPSHOTS", "GG_SETS_ACCUMULATOR"],
        ),
    ],
)
def test_each_change_of_its_interface_is_found_by_itself(tmp_path, header, definitions):
    assert configure(tmp_path, header, "lib", "lib")[1:] == definitions


def test_one_without_the_deltanet_is_refused(tmp_path):
    assert "too old" in " ".join(configure(tmp_path, "", "lib", "lib")[0].split())
