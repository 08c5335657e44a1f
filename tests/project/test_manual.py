"""What can be checked of the manual's pages without reading them."""

import json
import re

import pytest

from support.running import ROOT, eligo

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/**/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [p.name for p in ROOT.glob("docs/*.md") if f"(docs/{p.name})" not in readme] == []


def members(value):
    if isinstance(value, dict):
        return set(value).union(*map(members, value.values()))
    return set().union(*map(members, value)) if isinstance(value, list) else set()


def test_every_member_of_the_json_is_described(make, tmp_path):
    lines = (ROOT / "examples/suite/cases.jsonl").read_text().splitlines()
    cases = [line for line in lines if not {"images", "videos"} & set(json.loads(line))][::10]
    (tmp_path / "cases.jsonl").write_text("\n".join(cases))
    (tmp_path / "gates.yaml").write_text("max_failed: 100\n")
    results = [tmp_path / "a.jsonl", tmp_path / "b.jsonl"]
    found = members(eligo("info", make()))
    for model, saved in zip((make(), make("tiny-llama")), results, strict=True):
        found |= members(eligo("eval", "-m", model, tmp_path / "cases.jsonl", "-o", saved))
    found |= members(eligo("compare", *results, "--gates", tmp_path / "gates.yaml"))
    described = set(re.findall(r"`(\w+)`", (ROOT / "docs/json.md").read_text()))
    assert len(found) > 100
    assert found - described == set()
