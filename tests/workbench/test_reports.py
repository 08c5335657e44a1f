"""What eval's reports and compare's verdict share: groups, figures in words, and names."""

import json
import os
import sys

import pytest

from support.results import answer, case, write_results
from support.running import eligo, on_terminal, run


def compare(tmp_path, gates, *files):
    (tmp_path / "gates.yaml").write_text(gates)
    return json.loads(run("compare", *files, "--gates", tmp_path / "gates.yaml").stdout)


def test_a_group_scores_as_its_cases_do_alone(tmp_path):
    cases = [
        case(
            i,
            answer([0.5 + i / 97, 0.5 - i / 97], i % 5 == 0),
            group=["b", "", "a"][i % 3],
            cluster=str(i // 6),
            seconds=i / 7,
        )
        for i in range(45)
    ]
    groups = eligo("eval", write_results(tmp_path / "all.jsonl", cases))["groups"]
    assert [group["name"] for group in groups] == ["", "a", "b"]
    for group in groups:
        name = group.pop("name")
        own = [c for c in cases if c["group"] == name]
        alone = eligo("eval", write_results(tmp_path / "own.jsonl", own))
        assert group == {key: alone[key] for key in group}


@pytest.mark.parametrize(("groups", "values"), [(["", ""], [2, None]), (["", "z"], [1, None])])
def test_a_gate_on_a_group_without_cases_never_passes(tmp_path, groups, values):
    cases = [case(i, answer([1, 0], 0), group=g, input_tokens=1) for i, g in enumerate(groups)]
    gates = 'groups:\n  "": {max_input_tokens: 9}\n  nowhere: {max_input_tokens: 9}\n'
    result = compare(tmp_path, gates, write_results(tmp_path / "a.jsonl", cases))
    assert [gate["value"] for gate in result["candidates"][0]["gates"]] == values
    assert "input tokens in the group nowhere could not be measured" in result["reasons"][1]


@pytest.mark.parametrize("seconds", [1.005, 1.125, 1.375, 2.675, 9.996, 99.95, 999.5, 12345])
def test_figures_round_as_printf_does(tmp_path, seconds):
    results = write_results(tmp_path / "a.jsonl", [case(0, answer([1, 0], 0), seconds=seconds)])
    reason = compare(tmp_path, "max_p50_seconds: 0.00000001", results)["reasons"][1]
    assert f"p50 latency: {seconds:.3g} s, over the limit of 1e-05 ms" in reason


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' file names are Unicode")
def test_a_run_named_after_its_file_is_shown_in_utf8(tmp_path):
    files = [
        write_results(tmp_path / os.fsdecode(name), [case(0, answer([1, 0], 0))], name="same")
        for name in (b"caf\xe9.jsonl", b"other.jsonl")
    ]
    result = eligo("compare", *files, "--html", tmp_path / "page.html")
    assert result["chosen"] == str(tmp_path / "caf\ufffd.jsonl")
    assert result["reasons"][0] in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert result["reasons"][0] in on_terminal("compare", *files)
