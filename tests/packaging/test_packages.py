"""What users install, tried outside the checkout."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.devices import needs_plugin
from support.marks import thorough
from support.running import BUILD, ROOT, SANITIZED, eligo, installed

pytestmark = pytest.mark.skipif(SANITIZED, reason="sanitizers are not shipped")
STATE = "The shop has been down for an hour, and we are losing orders."
FLAGS = ["--state", STATE, "--noul", "Is this urgent?"]


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "PYTHONPATH", "ELIGO_LIBRARY":
        monkeypatch.delenv(name)


def output(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def check_prefix(prefix, model):
    wanted = eligo("ask", "-m", model, *FLAGS)
    assert json.loads(output(prefix / "bin/eligo", "ask", "-m", model, *FLAGS)) == wanted
    [pc] = prefix.rglob("eligo-kit.pc")
    flags = output("pkg-config", "--cflags", "--libs", "eligo-kit", PKG_CONFIG_PATH=pc.parent)
    output(
        "cc",
        "-Wall",
        "-Werror",
        ROOT / "examples/embedding/urgent.c",
        *flags.split(),
        "-o",
        "urgent",
    )
    said = output("./urgent", model, LD_LIBRARY_PATH=pc.parents[1])
    assert said == f"urgent: {wanted['answers']['q1']['noul']:.3f}\n"
    return said


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    place = tmp_path_factory.mktemp("installed")
    output("cmake", "--install", BUILD, "--prefix", place)
    return place


def test_pkg_config_and_cmake(prefix, make, tmp_path):
    said = check_prefix(prefix, make())
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(user C)\nfind_package(eligo 0.1 REQUIRED)\n"
        f"add_executable(user {ROOT}/examples/embedding/urgent.c)\n"
        "target_link_libraries(user eligo::kit)\n"
    )
    output("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}")
    output("cmake", "--build", "out")
    assert output("out/user", make()) == said


@needs_plugin
def test_an_installed_program_and_library_find_the_gpu_plugin(prefix):
    assert "ggml-cpu" in output(prefix / "bin/eligo", "info")
    source = "#include <eligo.h>\n#include <stdio.h>\nint main(void) { eligo_runtime *r; "
    source += "return eligo_runtime_open(&r, 0, 0) || puts(eligo_runtime_info(r)) < 0; }"
    Path("user.c").write_text(source)
    [library] = prefix.rglob("libeligo.so")
    output("cc", "user.c", f"-I{prefix}/include/eligo", library, "-o", "user")
    assert "ggml-cpu" in output("./user", LD_LIBRARY_PATH=library.parent)


def test_the_module_map(prefix, tmp_path):
    (tmp_path / "user.m").write_text("@import EligoKit;\neligo_decider *d;\neligo_status s;\n")
    modules = ["-fmodules", "-fmodules-cache-path=cache", f"-I{prefix}/include/eligo"]
    output(installed("clang"), *modules, "-fsyntax-only", "user.m")


def test_completions_in_bash(prefix):
    def offered(*typed):
        script = f'. "$0"; COMP_WORDS=("$@"); COMP_CWORD={len(typed) - 1}; '
        script += "_eligo; echo ${COMPREPLY[@]}"
        return output(
            "bash", "-c", script, prefix / "share/bash-completion/completions/eligo", *typed
        ).split()

    assert offered("eligo", "c") == ["compare", "calibrate"]
    assert offered("eligo", "batch", "--res") == ["--resume"]
    assert offered("eligo", "ask", "--precision", "") == ["int8", "bf16", "f32"]
    assert offered("eligo", "ask", "requ") == []  # which leaves it to the files


def test_completions_in_fish(prefix):
    script = f"source {prefix}/share/fish/vendor_completions.d/eligo.fish; "
    script += "complete -C 'eligo batch --res'"
    assert output(installed("fish"), "-c", script).startswith("--resume\t")


def test_completions_in_zsh(prefix):
    script = '_arguments() { print -l "$@" }; words=(eligo batch -); CURRENT=3; . "$0"'
    assert "--resume[go on" in output(
        installed("zsh"), "-c", script, prefix / "share/zsh/site-functions/_eligo"
    )


def test_the_man_page(prefix):
    page = prefix / "share/man/man1/eligo.1"
    assert "--max-error" in output(installed("mandoc"), "-Werror,stop", "-Thtml", page)


@pytest.mark.slow
def test_the_deb(make, tmp_path):
    output("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    [deb] = tmp_path.glob("eligo_*.deb")
    assert "libmicrohttpd" in output("dpkg-deb", "--field", deb, "Depends")
    output("dpkg-deb", "--extract", deb, "root")
    check_prefix(tmp_path / "root/usr", make())


@pytest.mark.slow
@pytest.mark.parametrize("source", [thorough("wheel"), "git"])
def test_pip(make, tmp_path, monkeypatch, source):
    """Unless ELIGO_OPTIMISE is set, it builds without optimising, in a third of the time."""
    quick = [] if os.environ.get("ELIGO_OPTIMISE") else ["-C", "cmake.build-type=None"]
    if quick:
        monkeypatch.setenv("CFLAGS", "-Og -DEL_KEEP_LOOPS")
    output(sys.executable, "-m", "venv", "--without-pip", "fresh")
    install = [sys.executable, "-m", "pip", "--python", "fresh/bin/python", "install"]
    if source == "wheel":
        output(sys.executable, "-m", "pip", "wheel", *quick, ROOT)
        output(*install, *tmp_path.glob("eligo-*.whl"))
    else:
        output(*install, *quick, f"git+file://{ROOT}")
    wanted = eligo("ask", "-m", make(), *FLAGS)
    assert json.loads(output("fresh/bin/eligo", "ask", "-m", make(), *FLAGS)) == wanted
    questions = {"q1": {"type": "noul", "instructions": FLAGS[-1]}}
    script = f"import eligo, json; model = eligo.load({str(make())!r}); "
    script += f"print(json.dumps(model.system_one({STATE!r}, {questions})))"
    assert json.loads(output("fresh/bin/python", "-c", script)) == wanted
