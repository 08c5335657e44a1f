"""Reading which libraries a binary needs, and making it find them beside itself."""

import os
import re
from pathlib import Path
from typing import Protocol

from elftools.elf.elffile import ELFFile

from .targets import run


class Format(Protocol):
    def needs(self, binary: Path) -> list[str]:
        """The names of its libraries, without those that every such system has."""

    def private_name(self, name: str) -> str:
        """A bundled library's name, which must not be taken for another's in the same process."""

    def relink(self, binary: Path, needed: dict[str, Path]) -> None:
        """Makes it find what it needs in those files, wherever they are moved together."""


class Elf:
    # Vulkan's loader comes with a driver, and only ggml's Vulkan back end needs it.
    _SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|mvec|dl|pthread|rt|resolv|util|vulkan))\.so\.\d+")

    def needs(self, binary: Path) -> list[str]:
        names = run("patchelf", "--print-needed", binary).split()
        return [name for name in names if not self._SYSTEM.fullmatch(name)]

    def private_name(self, name: str) -> str:
        return name.replace(".so", "-eligo.so", 1)

    def relink(self, binary: Path, needed: dict[str, Path]) -> None:
        run("strip", "--strip-unneeded", binary)
        _keep_symbols_to_itself(binary)
        for name, file in needed.items():
            run("patchelf", "--replace-needed", name, file.name, binary)
        if "-eligo.so" in binary.name or binary.suffix == ".so":
            run("patchelf", "--set-soname", binary.name, binary)
        # Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH.
        ways = {
            f"$ORIGIN/{os.path.relpath(file.parent, binary.parent)}" for file in needed.values()
        }
        run("patchelf", "--force-rpath", "--set-rpath", ":".join(sorted(ways)) or "$ORIGIN", binary)


def _keep_symbols_to_itself(binary: Path) -> None:
    """Makes GNU_UNIQUE symbols weak. The loader has one of each in a process, so our libstdc++
    would share half of its locales' state with the one that NumPy or Arrow has loaded."""
    unique, weak, place_of_info = 10, 2, 4
    with binary.open("r+b") as file:
        table = ELFFile(file).get_section_by_name(".dynsym")
        if table is None:
            return
        symbols = bytearray(table.data())
        for at in range(place_of_info, len(symbols), table["sh_entsize"]):
            if symbols[at] >> 4 == unique:
                symbols[at] = weak << 4 | symbols[at] & 15
        file.seek(table["sh_offset"])
        file.write(symbols)


class MachO:
    def _references(self, binary: Path) -> dict[str, str]:
        own = run("otool", "-D", binary).splitlines()[1:]
        paths = [line.split()[0] for line in run("otool", "-L", binary).splitlines()[1:]]
        system = ("/usr/lib/", "/System/")
        return {Path(p).name: p for p in paths if p not in own and not p.startswith(system)}

    def needs(self, binary: Path) -> list[str]:
        return list(self._references(binary))

    def private_name(self, name: str) -> str:
        return name  # a library is known by its whole path

    def relink(self, binary: Path, needed: dict[str, Path]) -> None:
        for name, path in self._references(binary).items():
            way = os.path.relpath(needed[name], binary.parent)
            run("install_name_tool", "-change", path, f"@loader_path/{way}", binary)
        run("codesign", "--force", "--sign", "-", binary)


class Pe:
    _WINDOWS = re.compile(
        r"(api-ms-win-.*|advapi32|bcrypt|crypt32|dnsapi|gdi32|iphlpapi|kernel32|normaliz|ntdll|ole32"
        r"|psapi|secur32|shell32|shlwapi|user32|userenv|version|wldap32|ws2_32)\.dll",
        re.IGNORECASE,
    )

    def needs(self, binary: Path) -> list[str]:
        names = re.findall(r"DLL Name: (\S+)", run("objdump", "-p", binary))
        return [name.lower() for name in names if not self._WINDOWS.fullmatch(name)]

    def private_name(self, name: str) -> str:
        return name

    def relink(self, binary: Path, needed: dict[str, Path]) -> None:
        assert all(file.parent == binary.parent for file in needed.values())  # where Windows looks


FORMATS: dict[str, Format] = {"Linux": Elf(), "Darwin": MachO(), "Windows": Pe()}
