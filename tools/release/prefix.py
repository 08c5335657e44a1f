"""A folder that holds all the libraries of a target, and how to compile against it."""

import os
import shutil
import sysconfig
from pathlib import Path

from . import debian
from .targets import GLIBC, MACOS, ROOT, Target, run

JOBS = os.cpu_count() or 1

# conda-forge's own pkg-config files for Windows are written for another linker, or are missing.
# These are the modules, with their libraries' names for -l.
_WINDOWS_MODULES = {
    "expat": "libexpat",
    "libcrypto": "libcrypto",
    "libcurl": "libcurl",
    "libjpeg": "jpeg",
    "libmicrohttpd": "microhttpd",
    "libpcre2-8": "pcre2-8",
    "libpng": "libpng16",
    "libutf8proc": "utf8proc",
    "libwebp": "libwebp",
    "libwebpdemux": "libwebpdemux",
    "libzip": "zip",
    "libzstd": "zstd",
    "sqlite3": "sqlite3",
    "xlsxwriter": "xlsxwriter",
    "yaml-0.1": "yaml",
    "zlib": "zlib",
}


class Prefix:
    def __init__(self, target: Target, work: Path, sources: Path) -> None:
        self.target, self.work, self.sources = target, work, sources
        self.environment = work / "prefix"
        self.root = self.environment / "Library" if target.is_windows else self.environment
        self.libraries = self.root / ("bin" if target.is_windows else "lib")
        self.tools = work / "tools"
        self.llama_cpp = ROOT / "build/llama.cpp/source"
        self.ggml = work / "ggml"  # installed apart, since the plug-in carries all of it

    def prepare(self) -> None:
        """Installs and builds what is missing, and points later commands at it."""
        installed, built = self.work / "installed", self.work / "built"
        wanted = f"{self.target.packages}\n{self.target.sources}\n"
        os.environ["PKG_CONFIG_LIBDIR"] = f"{self.tools}:{self.root}/lib/pkgconfig"
        os.environ["MACOSX_DEPLOYMENT_TARGET"] = MACOS
        os.environ["PATH"] += f":{self.environment}/bin"
        if not installed.exists() or installed.read_text() != wanted:
            shutil.rmtree(self.work, ignore_errors=True)
            self._install_packages()
            installed.write_text(wanted)
        self._write_tools()
        if not built.exists():
            debian.fetch(self.target.sources.split(), self.sources)
            self.build(
                ROOT / "packaging/sources", "sources", self.root, f"-DSOURCES={self.sources}"
            )
            built.touch()
        if self.target.gpu:
            self._build_ggml(self.target.gpu)

    def build(self, source: Path, name: str, destination: Path, *flags: str) -> None:
        folder = self.work / name
        run("cmake", "-S", source, "-B", folder, *self._cmake_flags(), *flags)
        run("cmake", "--build", folder, "--parallel", JOBS)
        run("cmake", "--install", folder, "--prefix", destination)

    def _build_ggml(self, kind: str) -> None:
        run(ROOT / "tools/get-llama-cpp", self.llama_cpp)
        flags = [f"-DSOURCE={self.llama_cpp}", f"-DKIND={kind}"]
        self.build(ROOT / "packaging/ggml", "ggml-build", self.ggml, *flags)

    def _install_packages(self) -> None:
        if not shutil.which("micromamba"):
            raise SystemExit("The libraries are installed by micromamba, which is not on the PATH.")
        # The solver then takes nothing that needs a newer system.
        os.environ.update(CONDA_OVERRIDE_GLIBC=GLIBC, CONDA_OVERRIDE_OSX=MACOS)
        place = ["-p", self.environment, "--platform", self.target.conda]
        channel = ["--override-channels", "-c", "conda-forge"]
        run("micromamba", "create", "-y", *place, *channel, *self.target.packages.split())

    def _write_tools(self) -> None:
        self.tools.mkdir(exist_ok=True)
        modules = {"xlsxwriter": f"-L{self.root}/lib -lxlsxwriter"}
        if self.target.is_windows:
            zig = Path(sysconfig.get_path("purelib")) / "ziglang/zig"
            modules = {
                name: f"-L{self.root}/lib -l{library}" for name, library in _WINDOWS_MODULES.items()
            }
            for tool, words in (
                ("cc", "cc -target x86_64-windows-gnu"),
                ("ar", "ar"),
                ("ranlib", "ranlib"),
            ):
                script = self.tools / tool
                script.write_text(f'#!/bin/sh\nexec "{zig}" {words} "$@"\n')
                script.chmod(0o755)
        for name, flags in modules.items():
            # The versions that matter are those of `Target.packages`.
            fields = [f"Name: {name}", "Description:", "Version: 99", f"Libs: {flags}"]
            fields.append(f"Cflags: -I{self.root}/include\n")
            (self.tools / f"{name}.pc").write_text("\n".join(fields))

    def _cmake_flags(self) -> list[str]:
        settings: dict[str, object] = {
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_C_COMPILER": self.target.compiler,
            "CMAKE_PREFIX_PATH": self.root,
            "CMAKE_INSTALL_PREFIX": self.root,
            "CMAKE_INSTALL_LIBDIR": "lib",
            "CMAKE_BUILD_RPATH": self.libraries,
            "CMAKE_C_FLAGS": f"-ffile-prefix-map={ROOT}=.",
        }
        if self.target.gpu:
            settings["CMAKE_CXX_COMPILER"] = self.target.cxx_compiler
            settings["CMAKE_CXX_FLAGS"] = settings["CMAKE_C_FLAGS"]
        if self.target.system == "Linux":
            settings["Iconv_IS_BUILT_IN"] = "ON"
        if self.target.is_windows:
            settings |= {
                "CMAKE_SYSTEM_NAME": "Windows",
                "CMAKE_SYSTEM_PROCESSOR": "AMD64",
                "CMAKE_C_COMPILER": self.tools / "cc",
                "CMAKE_AR": self.tools / "ar",
                "CMAKE_RANLIB": self.tools / "ranlib",
                "CMAKE_C_FLAGS": f"-ffile-prefix-map={ROOT}=. -g0",
                "CMAKE_LINK_DEPENDS_USE_LINKER": "OFF",
                "CMAKE_FIND_ROOT_PATH": self.root,
                "Iconv_IS_BUILT_IN": "OFF",
                "Iconv_LIBRARY": self.root / "lib/iconv.lib",
                "ZLIB_LIBRARY": self.root / "lib/zlib.lib",
            }
        return [f"-D{name}={value}" for name, value in settings.items()]
