"""The systems that packages are built for, and where their libraries come from."""

import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GLIBC = "2.28"
MACOS = "12.0"

# Later libcurls bring ICU, which is larger than all the rest.
_EVERYWHERE = (
    "expat libcurl=8.18 libjpeg-turbo libpng libsqlite libwebp-base openssl=3 pcre2 yaml zlib zstd"
)
# libheif's other builds link an encoder that is under the GPL.
_UNIX = f"{_EVERYWHERE} libheif=*=lgpl* libmicrohttpd libutf8proc libzip"
_UNIX_SOURCES = "libcsv liblbfgs libxlsxwriter"
# A glslang that is newer than spirv-tools writes shaders that the other cannot optimise.
_VULKAN = (
    "shaderc=2026.2 glslang=16.3 spirv-tools=2026.2 spirv-headers=1.4.350 "
    "libvulkan-headers=1.4.341 libvulkan-loader"
)
SOURCES = f"{_UNIX_SOURCES} libmicrohttpd libzip utf8proc"


@dataclass(frozen=True)
class Target:
    system: str  # as CMake names it
    conda: str
    wheel_tag: str
    packages: str  # from conda-forge
    sources: str  # Debian's, for what conda-forge lacks
    compiler: str = "cc"
    cxx_compiler: str = "c++"
    gpu: str | None = None  # the kind that its plug-in is for

    @property
    def is_windows(self) -> bool:
        return self.system == "Windows"


def _linux(machine: str, conda: str) -> Target:
    return Target(
        system="Linux",
        conda=conda,
        wheel_tag=f"manylinux_{GLIBC.replace('.', '_')}_{machine}",
        packages=f"{_UNIX} {_VULKAN} gxx_impl_{conda}=13 sysroot_{conda}={GLIBC} patchelf",
        sources=_UNIX_SOURCES,
        compiler=f"{machine}-conda-linux-gnu-gcc",
        cxx_compiler=f"{machine}-conda-linux-gnu-g++",
        gpu="vulkan",
    )


TARGETS = {
    "linux-x86_64": _linux("x86_64", "linux-64"),
    "linux-aarch64": _linux("aarch64", "linux-aarch64"),
    "darwin-arm64": Target(
        system="Darwin",
        conda="osx-arm64",
        wheel_tag=f"macosx_{MACOS.replace('.', '_')}_arm64",
        packages=f"{_UNIX} libiconv",
        sources=_UNIX_SOURCES,
        gpu="metal",
    ),
    "windows-x86_64": Target(
        system="Windows",
        conda="win-64",
        wheel_tag="win_amd64",
        packages=f"{_EVERYWHERE} libiconv",
        sources=SOURCES,
    ),
}
HOST = f"{platform.system().lower()}-{platform.machine()}"


def run(*command: object, cwd: Path | None = None) -> str:
    """A command's output, which is shown only if it fails."""
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{done.stdout[-4000:]}{done.stderr[-4000:]}\n{command[0]} failed")
    return done.stdout
