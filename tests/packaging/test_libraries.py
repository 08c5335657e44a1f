"""Promise 5 as the linker sees it, and the example that the manual shows."""

import json
import re
import subprocess

import pytest

from support.running import BUILD, ROOT, SANITIZED

pytestmark = pytest.mark.skipif(SANITIZED, reason="sanitizers add symbols of their own")


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def symbols(*flags):
    return {line.split("@")[0] for line in output("nm", "-j", *flags).split() if ":" not in line}


@pytest.mark.parametrize(("name", "header"), [("eligo", "eligo.h"), ("eligo-kit", "eligo_kit.h")])
def test_a_library_exports_its_header_and_nothing_else(name, header):
    text = (ROOT / "include" / header).read_text()
    declared = set(re.findall(r"^ELIGO_API [^(]*\b(eligo_\w+)\(", text, re.MULTILINE))
    assert symbols("-D", "--defined-only", BUILD / f"lib{name}.so") == declared
    assert symbols("-g", "--defined-only", BUILD / f"lib{name}.a") == declared


@pytest.mark.parametrize("name", ["eligo", "eligo-kit"])
def test_a_library_has_no_writable_globals(name):
    sections = re.findall(r"^(\S+) +(\d+) ", output("size", "-A", BUILD / f"lib{name}.a"), re.M)
    writable = re.compile(r"\.t?(data|bss)(?!\.rel\.ro)")
    assert ".text" in dict(sections)
    assert [section for section, size in sections if writable.match(section) and int(size)] == []


@pytest.mark.parametrize("name", ["eligo", "eligo-kit"])
def test_a_library_cannot_exit_print_or_read_the_locale(name):
    # strtod() is only ever given digits and an exponent; unit/test_guest.c shows that in German.
    banned = re.compile(
        r"_*(exit|abort|assert_fail|v?f?printf|f?puts|perror|stdout|stderr|setlocale|signal|"
        r"sigaction|strerror|ctype_\w+|strcoll|rand|strtok)(_chk)?"
    )
    used = symbols("-u", BUILD / f"lib{name}.a")
    assert "calloc" in used
    assert [symbol for symbol in used if banned.fullmatch(symbol)] == []


def test_the_core_library_has_no_network_code():
    used = symbols("-u", BUILD / "libeligo.a")
    assert [s for s in used if re.match(r"curl_|socket|connect|getaddrinfo|getenv", s)] == []


@pytest.mark.parametrize("language", ["c", "c++"])
def test_the_example_in_the_manual(make, tmp_path, language):
    source = re.search(r"```c\n(.*?)```", (ROOT / "docs" / "library.md").read_text(), re.DOTALL)
    (tmp_path / "example.c").write_text(source[1])
    flags = ["-Wall", "-Werror", "-pedantic", f"-I{ROOT}/include", f"-L{BUILD}", "-leligo"]
    program = tmp_path / "example"
    output("cc", "-x", language, f"{program}.c", *flags, f"-Wl,-rpath,{BUILD}", "-o", program)
    assert 0 < json.loads(output(program, make()))["answers"]["urgent"]["noul"] < 1
