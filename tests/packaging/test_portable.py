"""The archives and wheels of `make dist` and `make dist-windows`, which `.ci/run dist` builds."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from conftest import USERS_ENVIRONMENT
from support.running import ROOT, installed

pytestmark = [pytest.mark.portable, pytest.mark.real_weights]
SMOKE = [sys.executable, ROOT / "tools/release/smoke.py"]
GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|pthread|rt|resolv))\.so\.\d+")
OUTSIDE = {k: v for k, v in USERS_ENVIRONMENT.items() if k not in ("PYTHONPATH", "ELIGO_LIBRARY")}


def output(*command, **variables):
    done = subprocess.run(command, capture_output=True, text=True, env=OUTSIDE | variables)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def built(pattern):
    return max((ROOT / "dist").glob(pattern), key=os.path.getmtime)


def unpacked(pattern, folder):
    shutil.unpack_archive(built(pattern), folder)
    [top] = folder.iterdir()
    return top


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return unpacked("*-linux-*.tar.gz", tmp_path_factory.mktemp("archive with spaces"))


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """A fresh Python's folder."""
    folder = tmp_path_factory.mktemp("wheel")
    output(sys.executable, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    output(*pip, "install", built("*manylinux*.whl"))
    return folder


@pytest.mark.parametrize("form", ["archive", "wheel"])
def test_it_does_the_job(request, form, minilm, smolvlm):
    assert "the review page: True" in output(*SMOKE, request.getfixturevalue(form) / "bin/eligo")


@pytest.mark.parametrize("form", ["archive", "wheel"])
def test_it_needs_only_glibc_2_28(request, form):
    folder = request.getfixturevalue(form).resolve()
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    assert len(binaries) > 20
    for binary in binaries:
        assert bytes(ROOT) not in binary.read_bytes(), binary
        for name, place in re.findall(r"\t(\S+) => (.+?)(?: \(0x|$)", output("ldd", binary), re.M):
            assert GLIBC.fullmatch(name) or place.startswith(str(folder)), (binary, name, place)
        versions = re.findall(r"Name: GLIBC_2\.(\d+)", output("readelf", "-V", binary))
        assert max(map(int, versions), default=0) <= 28, binary


def test_each_library_has_its_licence(archive):
    listed = (archive / "licences/README.txt").read_text()
    names = re.findall(r"^(\S+) \S+ \((?:conda-forge|Debian)\): (.*)", listed, re.M)
    assert {"libheif", "libde265", "libcsv", "openssl", "libstdcxx"} <= {name for name, _ in names}
    for name, licence in names:
        assert licence == "blessing" or any((archive / "licences" / name).iterdir()), name
    with zipfile.ZipFile(built("*manylinux*.whl")) as wheel:
        [notice] = [name for name in wheel.namelist() if name.endswith("bundled/README.txt")]
        assert wheel.read(notice).decode() == listed


@pytest.mark.parametrize("imports", ["eligo, pandas, pyarrow", "pandas, pyarrow, eligo"])
def test_the_wheel_beside_other_packages_libraries(wheel, smolvlm, imports):
    """They bring the system's libstdc++, OpenSSL and zlib into the process."""
    [packages] = wheel.glob("lib/*/site-packages")
    photo = ROOT / "tools/release/receipt.heic"
    script = f"""
import json, sqlite3, ssl, {imports}
assert eligo.__file__.startswith({str(packages)!r})
asked = {{"q": {{"type": "choice", "criteria": {{"receipt": None, "cat": None}}}}}}
frame = pandas.DataFrame({{"photo": [{str(photo)!r}]}})
table = eligo.table(eligo.load({str(smolvlm)!r}), frame, asked, image_columns="photo")
print(json.dumps([table["q"][0], str(pyarrow.array([1.5]))]))
"""
    answer, shown = json.loads(output(sys.executable, "-c", script, PYTHONPATH=str(packages)))
    assert (answer, "1.5" in shown) == ("receipt", True)


def test_a_c_program_links_against_the_archive(archive, make, tmp_path):
    flags = [f"-I{archive}/include/eligo", f"-L{archive}/lib", f"-Wl,-rpath,{archive}/lib"]
    source, program = ROOT / "examples/embedding/urgent.c", tmp_path / "urgent"
    output("cc", source, *flags, "-leligo-kit", "-leligo", "-o", program)
    assert 0 < float(output(program, make()).removeprefix("urgent: ")) < 1


def test_the_windows_zip_under_wine(tmp_path, minilm, smolvlm):
    program = unpacked("*-windows-*.zip", tmp_path) / "bin/eligo.exe"
    cache = str(minilm.parents[2])
    variables = {"WINEDEBUG": "-all", "WINEPREFIX": str(ROOT / "build/wine"), "LC_ALL": "C.UTF-8"}
    said = output(
        *SMOKE, "--png", installed("wine"), program, HF_HUB_CACHE=f"Z:{cache}", **variables
    )
    assert "the review page: True" in said
