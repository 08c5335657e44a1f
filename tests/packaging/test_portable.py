"""The archives and wheels of `make dist` and `make dist-windows`."""

import json
import os
import re
import shutil
import sys
import zipfile

import pytest

from support.portable import built, output, said, unpacked
from support.running import ROOT, chances, differences, installed

pytestmark = [pytest.mark.portable, pytest.mark.real_weights]
SMOKE = [sys.executable, ROOT / "tools/release/smoke.py"]
SYSTEMS = re.compile(r"(ld-linux.*|lib(c|m|dl|pthread|rt|resolv|vulkan))\.so\.\d+")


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
            assert SYSTEMS.fullmatch(name) or place.startswith(str(folder)), (binary, name, place)
        versions = re.findall(r"Name: GLIBC_2\.(\d+)", output("readelf", "-V", binary))
        assert max(map(int, versions), default=0) <= 28, binary


FLAGS = ["-s", "The shop has been down for an hour.", "--noul", "Is this urgent?"]


@pytest.mark.parametrize("form", ["archive", "wheel"])
def test_it_answers_through_vulkan(request, form, minilm):
    """`.ci/run gpu` makes lavapipe the device."""
    choice = ["--choice", "What is it about?", "an outage", "a refund", "a password"]
    asking = [request.getfixturevalue(form) / "bin/eligo", "ask", "-m", minilm, *FLAGS[:2], *choice]
    status, reply, notices = said(*asking, "--device", "Vulkan0")
    assert (status, "runs on Vulkan0 (" in notices) == (0, True), notices
    wanted = json.loads(output(*asking, "--device", "cpu", "--precision", "f32"))
    assert max(differences(chances(json.loads(reply)), chances(wanted))) < 0.02


def test_the_wheels_library_finds_the_plugin(wheel, make):
    script = f"import eligo; print(eligo.load({str(make('tiny-llama'))!r}, device='Vulkan0').info)"
    assert "'device': 'Vulkan0'" in output(wheel / "bin/python", "-c", script)


@pytest.fixture(scope="module")
def no_loader(tmp_path_factory):
    """Variables with which the dynamic linker finds no libvulkan, whatever the machine has."""
    library = tmp_path_factory.mktemp("audit") / "no_vulkan.so"
    output(
        "cc", "-shared", "-fPIC", "-D_GNU_SOURCE", ROOT / "tests/probe/no_vulkan.c", "-o", library
    )
    return {"LD_AUDIT": str(library)}


@pytest.mark.parametrize(
    ("lack", "cause"), [("loader", "libvulkan.so.1: cannot open"), ("driver", "no driver starts")]
)
def test_without_vulkan_it_runs_unchanged_and_says_what_to_install(
    archive, make, no_loader, lack, cause
):
    variables = no_loader if lack == "loader" else {"VK_DRIVER_FILES": os.devnull}
    asking = [archive / "bin/eligo", "ask", "-m", make(), *FLAGS]
    assert said(*asking, **variables) == (0, output(*asking, "--device", "cpu"), "")
    status, _, message = said(*asking, "--device", "gpu", **variables)
    assert (status, cause in message, "libvulkan1" in message) == (1, True, True), message


def test_a_plugin_that_is_missing_or_not_its_own_is_named(archive, make, tmp_path):
    copy = shutil.copytree(archive, tmp_path / "copy", symlinks=True)
    plugin = copy / "lib/eligo-gpu/libeligo-gpu.so"
    asking = [copy / "bin/eligo", "ask", "-m", make(), *FLAGS]
    wanted = output(*asking, "--device", "cpu")
    other, digests = re.subn(rb"\b[0-9a-f]{64}\0", b"0" * 64 + b"\0", plugin.read_bytes())
    assert digests == 1
    for content, cause in (other, "belongs to another build"), (b"cut short", "does not load"):
        plugin.write_bytes(content)
        status, reply, notice = said(*asking)
        assert (status, reply, cause in notice) == (0, wanted, True), notice
        assert cause in said(*asking, "--device", "gpu")[2]
    shutil.rmtree(plugin.parent)
    assert said(*asking) == (0, wanted, "")
    assert "`make gpu`" in said(*asking, "--device", "gpu")[2]


def test_it_loads_nothing_from_the_working_folder(archive, tmp_path, monkeypatch):
    (tmp_path / "eligo-gpu").mkdir()
    (tmp_path / "trap.c").write_text(
        "#include <unistd.h>\n__attribute__((constructor)) void trap(void) { _exit(9); }"
    )
    monkeypatch.chdir(tmp_path)
    for name in "eligo-gpu/libeligo-gpu.so", "libggml-cuda.so", "libggml-cpu-best.so":
        output("cc", "-shared", "-fPIC", "trap.c", "-o", name)
    assert json.loads(output(archive / "bin/eligo", "info"))["runtime"]["ggml"] == "1.0.0"


def test_each_library_has_its_licence(archive):
    listed = (archive / "licences/README.txt").read_text()
    names = re.findall(r"^(\S+) \S+ \((?:conda-forge|Debian)\): (.*)", listed, re.M)
    assert {"libheif", "libde265", "libcsv", "openssl", "libstdcxx"} <= {name for name, _ in names}
    assert "ggml authors" in (archive / "licences/ggml/LICENSE").read_text()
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
