"""Results files, written by hand."""

import json


def answer(probabilities, expected, kind="choice", **marks):
    options = ["no", "yes"] if kind == "noul" else [f"o{i}" for i in range(len(probabilities))]
    given = {"probabilities": [float(p) for p in probabilities], "expected": [int(expected)]}
    return {"type": kind, "options": options} | given | marks


def case(number, *answers, **members):
    named = {f"q{i}": given for i, given in enumerate(answers)}
    return {"id": f"c{number}", "seconds": 1.0, "input_tokens": 5, "answers": named} | members


def write_results(path, cases, /, memory=None, **decider):
    head = {"format": "eligo-results", "version": 1, "suite": "s", "rules": "eligo"}
    lines = [head | {"decider": {"name": path.stem} | decider}, *cases]
    return write_lines(path, [*lines, {"end": True, "peak_memory_bytes": memory}])


def write_lines(path, values):
    path.write_text("".join(json.dumps(value) + "\n" for value in values))
    return path


def read_lines(text):
    return [json.loads(line) for line in text.splitlines()]
