"""A decoder's features, which learned heads read."""

import numpy as np
import pytest
from tokenizers import Tokenizer

from oracle.cases import THREE, words
from random_model.shapes import FAMILY_SHAPES
from support.media import pattern, png
from support.running import first_prompts, probe

JOINT = "clef", "nimble", "pplx-v1.2"


def features(model, requests, **options):
    found = probe("features", requests, model, **options)
    return [
        np.reshape(f, (1 + len(r["questions"]), -1)) for f, r in zip(found, requests, strict=True)
    ]


def test_they_are_the_last_row_and_the_mean_of_the_states_rows(make):
    """Each row is found anew, by a pass of the bare network over the tokens up to it."""
    model, one = make("tiny-llama"), {"urgent": THREE["urgent"]}
    requests = [{"state": "late parcel", "questions": q} for q in (one, {"team": THREE["team"]})]
    ids, other = first_prompts(requests, model)
    starts = [{"input_ids": ids[: n + 1], "attention_mode": "causal"} for n in range(len(ids))]
    rows = np.array(probe("forward", starts, model, precision="f32"))
    [[mean, last]] = features(model, requests[:1], precision="f32")
    assert last == pytest.approx(rows[-1], abs=1e-5)
    shared = next(n for n in range(len(ids)) if ids[n] != other[n])
    spans = [(a, b) for b in range(shared + 1) for a in range(b)]
    [(first, end)] = [(a, b) for a, b in spans if np.abs(rows[a:b].mean(0) - mean).max() < 1e-5]
    assert Tokenizer.from_file(str(model / "tokenizer.json")).decode(ids[first:end]) == (
        "# Evidence\nlate parcel\n\n"
    )


def check_rows(model, joint, **more):
    """The same state comes three times, so that the cache has it."""
    state = words(90, 1)
    requests = [
        {"state": s, "questions": THREE, **more} for s in (state, state, state, state + " x")
    ]
    first, *again, longer = features(model, requests)
    [alone] = features(model, requests[:1], cache_size=0, threads=1)
    assert all(np.array_equal(alone, rows) for rows in (first, *again))
    assert np.abs(first).sum(axis=1).min() > 0
    assert not np.array_equal(first[1], longer[1])
    if not joint:
        assert not np.array_equal(first[1], first[2])
        [one] = features(model, [requests[0] | {"questions": {"mood": THREE["mood"]}}])
        assert np.array_equal(one, first[[0, 3]])


@pytest.mark.parametrize("name", [n[5:] for n in FAMILY_SHAPES if n.startswith("tiny-")])
def test_every_family_gives_the_same_rows_whatever_is_cached(release, name):
    check_rows(
        release(name, "gguf" if name in ("nimble", "lev", "kev") else "folder"),
        joint=name in JOINT,
    )


def test_d3_and_chat_models_do_too(make, fixed):
    check_rows(make(), joint=False, images=[png(pattern(40, 30))])
    check_rows(make("tiny-llama"), joint=False)
    check_rows(fixed("tiny-idefics3"), joint=False, images=[png(pattern(40, 30))])
