"""What the machine is, and whether its devices give the right answers."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from .bundle import Bundle, output

_CPU_FEATURES = "avx2 avx_vnni avx512f avx512_vnni avx512_bf16 amx_int8 amx_bf16 asimddp i8mm"


def describe_machine(bundle: Bundle) -> str:
    cpu, info = Path("/proc/cpuinfo").read_text(), bundle.info()
    name = re.search(r"^model name\s*: (.*)", cpu, re.MULTILINE)
    features = [feature for feature in _CPU_FEATURES.split() if feature in cpu.split()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    lines = [
        f"Eligo {info['version']} on {platform.platform()}, Python {platform.python_version()}",
        f"{name[1] if name else platform.machine()}: {' '.join(features)}",
        f"{info['runtime']['threads']} cores, and {memory / 2**30:.0f} GiB",
    ]
    if shutil.which("nvidia-smi"):
        fields = "--query-gpu=name,driver_version,compute_cap"
        lines += subprocess.getoutput(f"nvidia-smi {fields} --format=csv,noheader").splitlines()
    return "\n".join(f"- {line}" for line in lines)


def describe_devices(bundle: Bundle) -> str:
    runtime = bundle.info()["runtime"]
    lines = [
        f"{d['name']}: {d['description']}, {d['kind']}, {d['free_bytes'] / 2**30:.1f} GiB free"
        for d in runtime["devices"][1:]
    ]
    return "\n".join(f"- {line}" for line in [*lines, runtime.get("gpu_note")] if line)


def devices_to_try(bundle: Bundle) -> list[dict[str, Any]]:
    """The first of each back end. A software Vulkan is listed only if it has been asked for."""
    first: dict[str, dict[str, Any]] = {}
    for device in bundle.info()["runtime"]["devices"][1:]:
        first.setdefault(device["name"].rstrip("0123456789"), device)
    return [device for name, device in first.items() if name != "ggml-cpu"]


def run_gpu_tests(bundle: Bundle, device: dict[str, Any]) -> str:
    """They compare it with transformers' recorded answers, and with Eligo on the CPU."""
    marks = "not real_weights" + " and not thorough" * (device["kind"] == "software")
    workers = min(4, len(os.sched_getaffinity(0)))
    words = ["-q", "-rfEP", "--tb=line", "-n", workers, "-m", marks, "-k", device["name"]]
    words += ["-p", "xdist", "-p", "no:cacheprovider", f"--basetemp={bundle.work / 'tests'}"]
    variables = {"ELIGO_BUILD": str(bundle.build), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    pytest = [sys.executable, "-m", "pytest", *words, "tests/engine/test_gpu.py"]
    said = output(*pytest, cwd=bundle.source, env=os.environ | variables).splitlines()
    figures = sorted(line for line in said if "largest difference" in line or "within" in line)
    lack = [] if shutil.which("ffmpeg") else ["Clips were left out, for lack of FFmpeg."]
    return "\n".join(["```", *figures, said[-1], "```", *lack])
