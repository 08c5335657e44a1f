"""No work is done twice, and there is work for many cores. These count; they time nothing."""

import pytest

from oracle.cases import THREE, words
from support.running import ask, eligo, first_prompts

LITE = {"vocabulary": 0, "layers": "GGGAGA"}


def work(model, *workloads, **flags):
    words = [word for key, value in flags.items() for word in (f"--{key}", value)]
    report = eligo("bench", "-m", model, "--runs", 1, *words, *workloads)
    return report["workloads"]


@pytest.mark.parametrize("changes", [{"mask": "causal"}, {"mask": "prefix_bidir"}])
def test_the_state_runs_once_where_the_mask_allows(make, changes):
    one, eight = work(make(**changes), "one", "eight")
    assert eight["multiply_adds"] < 1.8 * one["multiply_adds"]  # its questions have long spellings


def test_d3_shares_its_first_layers_and_trims_its_last(make):
    """Counted by hand for the layers G G A G A."""
    feed_forward, delta = 3 * 160 * 64, (1024 + 512 + 4 + 4 + 512) * 64
    keys, queries, out = 2 * 512 * 64, 2048 * 64, 1024 * 64
    request = {"state": words(100, 3), "questions": THREE}
    apart = [request | {"questions": {"q": question}} for question in THREE.values()]
    prompts = first_prompts(apart, make())
    distinct = len({tuple(ids[: i + 1]) for ids in prompts for i in range(len(ids))})
    [reply] = ask(make(), [request])
    assert reply["multiply_adds"] == (
        distinct * (2 * (delta + feed_forward) + keys + queries)
        + sum(map(len, prompts)) * (out + feed_forward + delta + feed_forward + keys)
        + len(prompts) * (queries + out + feed_forward)
    )


def test_the_cache_supplies_the_head_and_then_the_state(make):
    first, second = ({"state": words(200, seed), "questions": THREE} for seed in (4, 5))
    replies = ask(make(mask="causal"), [first, second, first])
    assert [r["cached"] > 200 for r in replies] == [False, False, True]
    assert [r["cached"] > 0 for r in replies] == [False, True, True]
    assert replies[2]["multiply_adds"] < replies[0]["multiply_adds"] / 2


def test_the_cache_keeps_to_its_size_and_drops_the_oldest(make):
    a, b, c = ({"state": digit * 200, "questions": THREE} for digit in "123")
    size = (8 << 20) * 4 // 3  # of which the prefixes' part holds two states and a head
    replies = ask(make(mask="causal"), [a, b, a, c, a, b], cache_size=size, precision="f32")
    assert [reply["cached"] > 200 for reply in replies] == [False, False, True, False, True, False]
    assert ask(make(mask="causal"), [a, a], cache_size="100K")[1]["cached"] == 0


@pytest.mark.parametrize("threads", [16, 64])
def test_every_barrier_has_work_for_many_cores(make, threads):
    request = {"state": "7" * 125, "questions": {"q": {"type": "noul"}}}
    [reply] = ask(make("d3-lite", "gguf", **LITE), [request], threads=threads, cache_size=0)
    assert reply["usage"]["input_tokens"] == 256
    print(reply["tasks"])
    # The last seven are the one token of the last layer.
    assert min(reply["tasks"][:-7]) >= threads
