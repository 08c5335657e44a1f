"""Copies beside Eligo's binaries every library that they need, with its licence."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import debian
from .binaries import FORMATS
from .prefix import Prefix

_NOTICE = """\
Eligo is under the Apache-2.0 licence. These libraries come with it, each under its own, whose
text is in the folder of its name. They are separate files, and you may replace them with other
builds. Their sources are those of the conda-forge or Debian package of that name and version.

"""


def gpu_binaries(folder: Path) -> dict[str, Path]:
    """Those of the plug-in in that folder. They are opened by name, so each keeps its own."""
    return {path.name: path for path in folder.glob("eligo-gpu/lib*")}


def bundle(
    prefix: Prefix,
    own: dict[str, Path],
    libraries: Path,
    licences: Path,
    spare: Sequence[str] = (),
) -> None:
    """`own` has Eligo's binaries, by the names under which they need one another. The `spare`
    libraries are the system's, and go in a folder of that name for a system that lacks them."""
    kind = FORMATS[prefix.target.system]
    placed, waiting = dict(own), list(own.values())
    taken = [_find(prefix, name) for name in spare]
    for name, library in zip(spare, taken, strict=True):
        waiting.append(libraries / "spare" / name)
        waiting[-1].parent.mkdir(exist_ok=True)
        _copy(library, waiting[-1], prefix)
    while waiting:
        binary = waiting.pop()
        needs = kind.needs(binary)
        for name in needs:
            if name not in placed:
                taken.append(_find(prefix, name))
                placed[name] = libraries / kind.private_name(name)
                _copy(taken[-1], placed[name], prefix)
                waiting.append(placed[name])
        kind.relink(binary, {name: placed[name] for name in needs})
    _copy_licences(prefix, taken, licences)


def _find(prefix: Prefix, name: str) -> Path:
    for path in prefix.libraries.iterdir():
        if path.name.lower() == name.lower():
            return path.resolve()
    raise SystemExit(f"{name} is needed, but is not in {prefix.libraries}")


def _copy(library: Path, destination: Path, prefix: Prefix) -> None:
    """Some look for settings under the folder that they were installed in. On a user's machine
    anyone might own that path, so it becomes /usr, which takes the same room with more slashes."""
    place = bytes(prefix.environment)
    destination.write_bytes(library.read_bytes().replace(place, b"/usr".ljust(len(place), b"/")))
    destination.chmod(0o755)


def _copy_licences(prefix: Prefix, taken: list[Path], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines, unknown = [], set(taken)
    for path in sorted(prefix.environment.glob("conda-meta/*.json")):
        package = json.loads(path.read_text())
        files = {prefix.environment.resolve() / name for name in package["files"]}
        if files & unknown:
            unknown -= files
            _copy_texts(package, folder / package["name"])
            lines.append(
                f"{package['name']} {package['version']} (conda-forge): {package['license']}"
            )
    for name in prefix.target.sources.split():
        source = prefix.sources / name
        unknown = {path for path in unknown if name.removeprefix("lib") not in path.name}
        (folder / name).mkdir()
        for text in [
            source / "debian/copyright",
            *source.glob("COPYING*"),
            *source.glob("L[Ii][Cc]*"),
        ]:
            shutil.copy(text, folder / name)
        lines.append(f"{name} {debian.version(source)} (Debian): see its copyright file")
    if prefix.target.gpu:
        shutil.copytree(prefix.ggml / "share/ggml", folder / "ggml")
        lines.append("ggml (llama.cpp's, as tools/get-llama-cpp gets it): MIT")
    if unknown:
        raise SystemExit(f"no licence is known for {', '.join(map(str, unknown))}")
    (folder / "README.txt").write_text(_NOTICE + "\n".join(sorted(lines)) + "\n")


def _copy_texts(package: dict[str, Any], folder: Path) -> None:
    unpacked = Path(package["extracted_package_dir"])
    if (unpacked / "info/licenses").is_dir():
        shutil.copytree(unpacked / "info/licenses", folder)
    elif "GCC-exception" in package["license"]:  # GCC's libraries bring the exception alone
        shutil.copytree(unpacked / "share/licenses", folder)
        shutil.copy("/usr/share/common-licenses/GPL-3", folder)
    elif package["license"] != "blessing":  # SQLite is in the public domain
        raise SystemExit(f"{package['name']} has no licence's text")
