"""What programs are written against, as lines. `python -m support.interface` prints them."""

import inspect
import json
import re

import eligo as package

from .running import ROOT, run


def _without_name(parameter):
    return re.sub(r"(?<=[ *])\w+$", "", parameter.strip()).strip()


def _of_header(name):
    source = (ROOT / "include" / name).read_text()
    text = " ".join(re.sub(r"/\*.*?\*/|^#.*?$", "", source, flags=re.S | re.M).split())
    for head, parameters in re.findall(r"(?:ELIGO_API|typedef) ([\w *]+)\((.*?)\);", text):
        yield f"c {head}({', '.join(map(_without_name, parameters.split(',')))})"
    for constant in re.findall(r"ELIGO_\w+ = \d+", text):
        yield f"c {constant}"
    for block in re.findall(r"/\* ---- Options ----.*?\*/", source, re.S):
        yield from (f"option {key}" for key in re.findall(r"^ \*   ([a-z-]+) ", block, re.M))


def _of_program():
    script = run("generate", "fish").stdout.decode()
    for command in re.findall(r"__fish_use_subcommand -a (\w+)", script):
        yield f"command {command}"
        shown = run(command, "--help").stdout.decode()
        for short, flag in re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", shown, re.M):
            yield from (f"flag {command} {name}" for name in (flag, short) if name)


def _of_server():
    document = json.loads((ROOT / "src/app/web/openapi.json").read_text())
    for path, item in document["paths"].items():
        yield from (f"route {method} {path}" for method in item)

    def members(place, schema):
        for key, inner in schema.get("properties", {}).items():
            yield f"member {place}.{key}"
            yield from members(f"{place}.{key}", inner)
        within = [schema.get("items"), schema.get("additionalProperties")]
        for inner in within + schema.get("anyOf", []) + schema.get("oneOf", []):
            yield from members(place, inner) if isinstance(inner, dict) else ()

    for name, schema in document["components"]["schemas"].items():
        yield from members(name, schema)


def _of_package():
    yield from (f"python eligo.{name}" for name in package.__all__)
    for name, kind in inspect.getmembers(package.errors, inspect.isclass):
        yield from (f"python eligo.errors.{name}({base.__name__})" for base in kind.__bases__)
    for name, value in [("load", package.load), *vars(package.Decider).items()]:
        if not name.startswith("_"):
            words = inspect.signature(value).parameters if callable(value) else [""]
            yield from (f"python {name} {i} {word}".strip() for i, word in enumerate(words))


def current():
    parts = _of_header("eligo.h"), _of_header("eligo_kit.h"), _of_program(), _of_server()
    return sorted({line for part in (*parts, _of_package()) for line in part})


if __name__ == "__main__":
    print("\n".join(current()))
