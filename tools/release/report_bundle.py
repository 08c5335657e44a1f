"""The bundle that measures a machine with no network and no -dev packages; see bench/machine."""

import shutil
import sys
from pathlib import Path

from .bundle import bundle, gpu_binaries
from .prefix import Prefix
from .targets import ROOT, run

LIMIT = 64 << 20
_SOURCE_FOLDERS = "bench cmake include packaging python src tests tools"
_UNUSED_IN_LLAMA_CPP = "benches ci conversion docs examples media models pocs tests"

# What the GPU tests and the random models need beside NumPy and Pillow. Each works in any Python 3
# from 3.11 on: PyYAML does without its C part.
_PINNED = "gguf prometheus-client pytest pytest-xdist safetensors tokenizers"
_THEIR_NEEDS = "execnet iniconfig packaging pluggy pygments pyyaml"


def make_test_build(prefix: Prefix, own: dict[str, Path], installed: Path) -> Path:
    """The package's binaries and the probe, laid out as the tests expect of a build."""
    folder, built = prefix.work / "packed/test-build", prefix.work / "eligo/tests"
    shutil.copytree(installed / "lib/eligo-gpu", folder / "eligo-gpu")
    (folder / "tests").mkdir()
    (folder / "tests/eligo-gpu").symlink_to("../eligo-gpu")
    placed = gpu_binaries(folder)
    for name, path in own.items():
        placed[name] = Path(shutil.copy(path, folder / name.replace(".so.0", ".so")))
    for name in "probe", "libbad_driver.so":
        placed[name] = Path(shutil.copy(built / name, folder / "tests"))
    bundle(prefix, placed, folder, folder / "licences", spare=["libvulkan.so.1"])
    return folder


def _add_python_packages(folder: Path) -> None:
    pins = (ROOT / "tests/requirements.txt").read_text().split()
    wanted = [pin for pin in pins if pin.partition("==")[0] in _PINNED.split()]
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target"]
    run(*install, folder, *wanted, *_THEIR_NEEDS.split())
    shutil.rmtree(folder / "bin")


def make_report_bundle(prefix: Prefix, test_build: Path, name: str, output: Path) -> Path:
    folder = prefix.work / "packed" / name
    shutil.copytree(test_build, folder / "packaged", symlinks=True)
    for part in _SOURCE_FOLDERS.split():
        shutil.copytree(
            ROOT / part, folder / "source" / part, ignore=shutil.ignore_patterns("__pycache__")
        )
    for part in "CMakeLists.txt", "LICENSE", "pyproject.toml":
        shutil.copy(ROOT / part, folder / "source")
    unused = _UNUSED_IN_LLAMA_CPP.split()
    shutil.copytree(
        prefix.llama_cpp,
        folder / "llama.cpp",
        ignore=lambda place, _: unused if Path(place) == prefix.llama_cpp else [],
    )
    _add_python_packages(folder / "python")
    shutil.copy(ROOT / "bench/machine/report", folder)
    archive = output / f"{name}.tar.xz"
    run("tar", "--owner=0", "--group=0", "-I", "xz -T0", "-cf", archive, name, cwd=folder.parent)
    if archive.stat().st_size >= LIMIT:
        raise SystemExit(f"{archive} has grown to {LIMIT >> 20} MiB")
    return archive
