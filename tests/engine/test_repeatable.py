"""Promise 2: an answer's bits depend on the request alone."""

import pytest

from oracle.cases import REQUESTS, THREE, words
from support.marks import thorough, thorough_except
from support.running import ISAS, ask, probe

MODELS = {  # and their options
    "tiny": {},
    "tiny-turbo": {},
    "tiny-qwen3.5": {"readout": "names"},
    "tiny-llama": {"readout": "names"},
}
STATE = words(150, 2)
MIX = [
    REQUESTS["three questions"],
    {"state": STATE, "questions": THREE},
    {"state": STATE, "questions": {"mood": THREE["mood"]}},
    {"state": f"{STATE} and more", "questions": THREE},
    REQUESTS["names that start alike"],
    REQUESTS["one option"],
    {"state": STATE, "questions": THREE},
]


def answers(replies):
    return [(reply["answers"], reply["usage"]) for reply in replies]


# Plain C is slow and the masks share its kernels, so it gets one model.
ISAS_AND_MODELS = [
    (isa, name) for isa in ISAS for name in MODELS if isa != "scalar" or name == "tiny"
]


@pytest.mark.parametrize("precision", ["int8", thorough("f32")])
@pytest.mark.parametrize(
    ("isa", "name"),
    [case if case[0] in ("avx512", "neon") else thorough(*case) for case in ISAS_AND_MODELS],
    indirect=["isa"],
)
def test_threads_batches_and_caches_change_no_bit(make, isa, name, precision):
    options = MODELS[name] | {"isa": isa, "precision": precision}
    wanted = answers(ask(make(name), MIX, threads=1, cache_size=0, **options))
    warm = ask(make(name), MIX, threads=2, **options)
    assert warm[-1]["cached"] > 150
    assert answers(warm) == wanted
    together = probe("ask-together", MIX[::-1], make(name), threads=11, cache_size="1M", **options)
    assert answers(together) == wanted[::-1]


@pytest.mark.parametrize("name", MODELS)
def test_a_question_is_answered_as_if_it_were_alone(make, name):
    options = MODELS[name]
    apart = [{"state": STATE, "questions": {key: question}} for key, question in THREE.items()]
    *alone, together = ask(make(name), [*apart, MIX[1]], cache_size=0, **options)
    assert {key: a for reply in alone for key, a in reply["answers"].items()} == together["answers"]


@pytest.mark.parametrize("name", thorough_except(MODELS, "tiny-llama"))
def test_more_requests_than_one_pass_or_the_cache_holds(make, name):
    options = MODELS[name]
    requests = [{"state": words(20 + i % 7, i % 90), "questions": THREE} for i in range(100)]
    wanted = answers(ask(make(name), requests, cache_size=0, **options))
    assert answers(probe("ask-together", requests, make(name), **options)) == wanted
    assert answers(ask(make(name), requests, cache_size="3M", **options)) == wanted


def test_whole_heads_and_strips_of_heads_give_the_same_bits(make):
    model = make(delta_key_heads=8, delta_value_heads=16)
    assert answers(ask(model, MIX[:2], threads=2)) == answers(ask(model, MIX[:2], threads=3))
