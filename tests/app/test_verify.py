"""eligo info --verify, with transformers' answers for a tiny d3 in the place of published ones."""

import json
import shutil

import pytest

from oracle.cases import MEDIA_REQUESTS, REQUESTS, THREE
from support.media import with_samples
from support.running import eligo, on_terminal, outside, recorded, refusal, run

ASKED = {"text": REQUESTS["three questions"], "photo": with_samples(MEDIA_REQUESTS["png"])}


def case(request, record, key, model="makers/d3-tiny"):
    entry, answers = recorded(record)[key], {}
    for (name, question), p in zip(THREE.items(), entry["probabilities"], strict=True):
        kind = question["type"]
        keys = question["criteria"] if kind == "choice" else map(str, range(len(p)))
        own = (
            {"noul": p[1]} if kind == "noul" else {"probabilities": dict(zip(keys, p, strict=True))}
        )
        answers[name] = {"type": kind} | own
    about = {"model": model, "arithmetic": "f32", "tolerance": 0.001, "request": request}
    return about | {"answers": answers, "input_tokens": entry["input_tokens"]}


@pytest.fixture
def verify(tmp_path):
    def verify(*cases):
        (tmp_path / "answers.json").write_text(json.dumps({"requests": ASKED, "cases": cases}))
        return ["info", "--verify", "--answers", tmp_path / "answers.json", "--precision", "f32"]

    return verify


@pytest.fixture
def model(make, tmp_path):
    return shutil.copytree(make(), tmp_path / "vllm-d3-tiny-BF16")


TEXT, PHOTO = case("text", "tiny", "three questions"), case("photo", "tiny-media", "png")
OTHER = case("text", "tiny-turbo", "three questions", "makers/d3")


def test_the_models_own_cases_agree(verify, model):
    report = eligo(*verify(OTHER, TEXT, PHOTO), model)
    assert report["model"] == "d3-tiny"
    assert [(c["request"], c["verdict"]) for c in report["cases"]] == [
        ("text", "agrees"),
        ("photo", "agrees"),
    ]
    assert max(c["largest_difference"] for c in report["cases"]) < 1e-4
    assert "photo    agrees" in on_terminal(*verify(TEXT, PHOTO), model)


def test_other_probabilities_or_another_count_of_tokens_fail(verify, model):
    done = run(*verify(OTHER | {"input_tokens": None}), model, "--as", "d3")
    [found] = json.loads(done.stdout)["cases"]
    pairs = zip(
        *(recorded(n)["three questions"]["probabilities"] for n in ("tiny", "tiny-turbo")),
        strict=True,
    )
    gap = max(abs(p - q) for ours, theirs in pairs for p, q in zip(ours, theirs, strict=True))
    assert (done.returncode, found["verdict"]) == (1, "differs")
    assert found["largest_difference"] == pytest.approx(gap, abs=1e-5)
    assert "1 of 2 cases differ" in run(*verify(TEXT | {"input_tokens": 5}, PHOTO), model).stderr


def test_a_model_without_its_tower_runs_the_text(verify, make, tmp_path):
    alone = shutil.copy(make(form="gguf"), tmp_path / "d3-tiny.gguf")
    assert [c["verdict"] for c in eligo(*verify(TEXT, PHOTO), alone)["cases"]] == [
        "agrees",
        "not run",
    ]
    assert run(*verify(PHOTO), alone).returncode == 1


def test_what_it_lacks(verify, make, model):
    assert "--verify needs --answers FILE" in refusal(2, "info", "--verify", model)
    assert "--as takes one of: d3-tiny, d3" in refusal(2, *verify(TEXT, PHOTO, OTHER), make())
    assert "case 1 of the answers" in refusal(2, *verify(TEXT | {"request": "none"}), model)
    assert 'no list of "cases"' in refusal(2, *verify(), model)


def test_the_published_file_runs_with_the_published_counts_of_tokens(make):
    answers = outside("ELIGO_D3_RECORDS") / "d3-answers.json"
    done = run("info", "--verify", make(real=True), "--answers", answers, "--as", "d3-edge")
    cases = json.loads(done.stdout)["cases"]
    assert [c["verdict"] for c in cases] == ["differs"] * 6  # since its weights are random
    assert [c["input_tokens"] for c in cases[2:]] == [
        c["published_input_tokens"] for c in cases[2:]
    ]
