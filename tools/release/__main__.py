"""Leaves in dist/ an archive and a wheel that carry their libraries, and the report's bundle."""

import argparse
import shutil
import sys
from pathlib import Path

from . import debian
from .bundle import bundle, gpu_binaries
from .prefix import Prefix
from .report_bundle import make_report_bundle, make_test_build
from .targets import HOST, ROOT, SOURCES, TARGETS, run


def own_binaries(installed: Path) -> dict[str, Path]:
    """The program and the libraries, by the names under which they are needed."""
    found = {path.name: path for path in installed.glob("bin/*")}
    for pattern in "lib/*.so.?", "lib/*.?.dylib":
        found |= {
            path.name: path.resolve() for path in installed.glob(pattern) if path.is_symlink()
        }
    return found


def make_archive(prefix: Prefix, installed: Path, name: str, output: Path) -> str:
    folder = prefix.work / "packed" / name
    # The static libraries and pkg-config's files would need the other libraries' own packages.
    left_out = shutil.ignore_patterns(
        "libeligo.a", "libeligo-kit.a", "pkgconfig", "systemd", "*workbench*"
    )
    shutil.copytree(installed, folder, symlinks=True, ignore=left_out)
    is_windows = prefix.target.is_windows
    libraries = folder / ("bin" if is_windows else "lib")
    bundle(prefix, own_binaries(folder) | gpu_binaries(libraries), libraries, folder / "licences")
    shutil.copy(ROOT / "LICENSE", folder)
    kind = "zip" if is_windows else "gztar"
    return shutil.make_archive(
        str(output / name), kind, folder.parent, name, owner="root", group="root"
    )


def unpack_python_package(work: Path) -> Path:
    """The wheel that pip would make of the checkout, without its binaries."""
    settings = ["-Cwheel.cmake=false", "-Cwheel.platlib=true"]
    run(sys.executable, "-m", "pip", "wheel", "--no-build-isolation", *settings, "-w", work, ROOT)
    [plain] = work.glob("*.whl")
    run(sys.executable, "-m", "wheel", "unpack", "-d", work, plain)
    plain.unlink()
    [folder] = work.iterdir()
    return folder


def make_wheel(prefix: Prefix, installed: Path, folder: Path, output: Path) -> str:
    package, [record] = folder / "eligo", folder.glob("*.dist-info")
    own = {}
    workbench = {
        path.name: path for path in installed.glob("lib/*workbench*") if path.suffix != ".a"
    }
    for name, path in (own_binaries(installed) | workbench).items():
        # A wheel has no links, so each library has the one name that Python opens.
        own[name] = package / name.replace(".so.0", ".so").replace(".0.dylib", ".dylib")
        shutil.copy(path, own[name])
    if prefix.target.gpu:
        shutil.copytree(installed / "lib/eligo-gpu", package / "eligo-gpu")
    bundle(prefix, own | gpu_binaries(package), package, record / "licenses/bundled")
    shutil.copy(ROOT / "packaging/launcher.py", folder / "_eligo_launcher.py")
    (record / "entry_points.txt").write_text("[console_scripts]\neligo = _eligo_launcher:main\n")
    lines = [
        line for line in (record / "WHEEL").read_text().splitlines() if line[:4] not in ("", "Tag:")
    ]
    tag = f"py3-none-{prefix.target.wheel_tag}"
    (record / "WHEEL").write_text("\n".join([*lines, f"Tag: {tag}\n"]))
    run(sys.executable, "-m", "wheel", "pack", "-d", output, folder)
    return f"{output / folder.name}-{tag}.whl"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m release", description=__doc__)
    parser.add_argument("target", nargs="?", default=HOST, choices=[*TARGETS, "sources"])
    parser.add_argument("--work", type=Path, default=ROOT / "build/dist")
    parser.add_argument("--output", type=Path, default=ROOT / "dist")
    args = parser.parse_args()
    work, output = args.work.resolve(), args.output.resolve()
    if args.target == "sources":
        debian.fetch(SOURCES.split(), work / "sources")
        return
    if args.target not in (HOST, "windows-x86_64"):
        parser.error(f"{args.target} can be built only on such a machine, and this is {HOST}")

    prefix = Prefix(TARGETS[args.target], work / args.target, work / "sources")
    print("Getting and building the libraries", file=sys.stderr)
    prefix.prepare()
    print("Building Eligo", file=sys.stderr)
    shutil.rmtree(prefix.work / "packed", ignore_errors=True)
    installed = prefix.work / "packed/installed"
    ggml = prefix.ggml if prefix.target.gpu else ""
    prefix.build(ROOT, "eligo", installed, "-DELIGO_BUNDLED=ON", f"-DELIGO_GGML={ggml}")
    output.mkdir(parents=True, exist_ok=True)
    python = unpack_python_package(prefix.work / "packed/wheel")
    print(make_archive(prefix, installed, f"{python.name}-{args.target}", output))
    print(make_wheel(prefix, installed, python, output))
    if prefix.target.system == "Linux":
        test_build = make_test_build(prefix, own_binaries(installed), installed)
        name = f"{python.name}-report-{args.target}"
        print(make_report_bundle(prefix, test_build, name, output))


if __name__ == "__main__":
    main()
