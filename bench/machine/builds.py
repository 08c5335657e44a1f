"""Building ggml, the plug-in and llama.cpp, with only CMake and compilers."""

import os
import shutil
import subprocess
from pathlib import Path

from .bundle import Bundle, output
from .journal import NotRun


def _cmake(source: Path, folder: Path, targets: list[str], **settings: object) -> None:
    for program in "cmake", os.environ.get("CXX", "c++"):
        if not shutil.which(program):
            raise NotRun(f"{program} is not installed.")
    generator = ["-GNinja"] if shutil.which("ninja") else []
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    output("cmake", "-S", source, "-B", folder, *generator, "-DCMAKE_BUILD_TYPE=Release", *flags)
    jobs = len(os.sched_getaffinity(0))
    output("cmake", "--build", folder, "--parallel", jobs, "--target", *targets)


def _find_nvcc() -> str | None:
    """Only if there is a card to compile for, or CUDAARCHS names one."""
    listing = ["nvidia-smi", "-L"]
    card = shutil.which(listing[0]) and not subprocess.run(listing, capture_output=True).returncode
    found = os.environ.get("CUDACXX") or shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    return found if (card or "CUDAARCHS" in os.environ) and shutil.which(found) else None


def build_ggml(bundle: Bundle) -> str:
    nvcc = _find_nvcc()
    if nvcc:
        os.environ["CUDACXX"] = nvcc
    _cmake(
        bundle.source / "packaging/ggml",
        bundle.work / "ggml-build",
        ["install"],
        KIND="cuda" if nvcc else "cpu",
        SOURCE=bundle.top / "llama.cpp",
        CMAKE_INSTALL_PREFIX=bundle.work / "ggml",
    )
    if nvcc:
        return f"With CUDA: {output(nvcc, '--version').splitlines()[-1]}"
    return "Without CUDA, for lack of a card or of nvcc. Vulkan's back end is the packaged one."


def build_plugin(bundle: Bundle) -> str:
    """It takes the packaged one's place in a copy, where Vulkan's back end stays."""
    folder, fresh = bundle.work / "plug-in-build", bundle.work / "eligo.new"
    _cmake(
        bundle.source, folder, ["eligo-gpu"], ELIGO_GPU_ONLY="ON", ELIGO_GGML=bundle.work / "ggml"
    )
    if not (bundle.work / "eligo").exists():
        shutil.rmtree(fresh, ignore_errors=True)
        shutil.copytree(bundle.build, fresh, symlinks=True)
        fresh.rename(bundle.work / "eligo")
    shutil.copytree(folder / "eligo-gpu", bundle.build / "eligo-gpu", dirs_exist_ok=True)
    runtime = bundle.info()["runtime"]
    if "ggml" not in runtime:
        raise SystemExit(runtime["gpu_note"])
    return f"It has ggml {runtime['ggml']}."


def build_llama_cpp(bundle: Bundle) -> str:
    folder, programs = bundle.work / "llama.cpp-build", ["llama-server", "llama-quantize"]
    _cmake(
        bundle.source / "bench/machine/llama.cpp",
        folder,
        programs,
        SOURCE=bundle.top / "llama.cpp",
        GGML=bundle.work / "ggml",
    )
    for name in programs:
        shutil.copy(folder / "bin" / name, bundle.llama_program(name))
    return "It runs on the same ggml as Eligo."
