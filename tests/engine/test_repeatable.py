"""Promise 2: an answer's bits depend on the request alone."""

import pytest

from oracle.cases import REQUESTS, THREE, words
from support.running import ask, probe

MODELS = [
    ("tiny", {}),
    ("tiny-turbo", {}),
    ("tiny-qwen3.5", {"readout": "names"}),
    ("tiny-llama", {"readout": "names"}),
]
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


@pytest.mark.parametrize("precision", ["int8", "f32"])
@pytest.mark.parametrize(("name", "options"), MODELS)
def test_threads_batches_and_caches_change_no_bit(make, isa, name, options, precision):
    if isa == "scalar" and name != "tiny":
        pytest.skip("plain C is slow, and the masks share its kernels")
    options = options | {"isa": isa, "precision": precision}
    wanted = answers(ask(make(name), MIX, threads=1, cache_size=0, **options))
    warm = ask(make(name), MIX, threads=2, **options)
    assert warm[-1]["cached"] > 150
    assert answers(warm) == wanted
    together = probe("ask-together", MIX[::-1], make(name), threads=11, cache_size="1M", **options)
    assert answers(together) == wanted[::-1]


@pytest.mark.parametrize(("name", "options"), MODELS)
def test_a_question_is_answered_as_if_it_were_alone(make, name, options):
    apart = [{"state": STATE, "questions": {key: question}} for key, question in THREE.items()]
    *alone, together = ask(make(name), [*apart, MIX[1]], cache_size=0, **options)
    assert {key: a for reply in alone for key, a in reply["answers"].items()} == together["answers"]


@pytest.mark.parametrize(("name", "options"), MODELS)
def test_more_requests_than_one_pass_or_the_cache_holds(make, name, options):
    requests = [{"state": words(20 + i % 7, i % 90), "questions": THREE} for i in range(100)]
    wanted = answers(ask(make(name), requests, cache_size=0, **options))
    assert answers(probe("ask-together", requests, make(name), **options)) == wanted
    assert answers(ask(make(name), requests, cache_size="3M", **options)) == wanted


def test_whole_heads_and_strips_of_heads_give_the_same_bits(make):
    model = make(delta_key_heads=8, delta_value_heads=16)
    assert answers(ask(model, MIX[:2], threads=2)) == answers(ask(model, MIX[:2], threads=3))
