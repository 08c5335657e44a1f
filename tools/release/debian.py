"""Debian's source packages, from the mirrors that this machine's apt uses."""

import shutil
import tempfile
from pathlib import Path

from .targets import run


def fetch(names: list[str], folder: Path) -> None:
    """Unpacks each as folder/NAME. The machine's own list of sources stays as it is."""
    missing = [name for name in names if not (folder / name).is_dir()]
    if not missing:
        return
    if not shutil.which("apt-get"):
        raise SystemExit(f"Run `python -m release sources` on Debian, and copy them to {folder}.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        work = Path(temporary)
        line = "deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)"
        lines = run(
            "apt-get", "indextargets", "--no-release-info", "--format", line, "Created-By: Packages"
        )
        (work / "sources.list").write_text("\n".join(sorted(set(lines.splitlines()))))
        (work / "lists/partial").mkdir(parents=True)
        apt = [
            "apt-get",
            f"-oDir::Etc::SourceList={work}/sources.list",
            "-oDir::Etc::SourceParts=-",
        ]
        apt += [f"-oDir::State::Lists={work}/lists", f"-oDir::Cache={work}"]
        run(*apt, "update")
        run(*apt, "source", *missing, cwd=work)
        for name in missing:
            [unpacked] = work.glob(f"{name}-*/debian")
            unpacked.parent.rename(folder / name)


def version(source: Path) -> str:
    """The changelog starts with "NAME (VERSION) ..."."""
    return (source / "debian/changelog").read_text().split(maxsplit=2)[1].strip("()")
