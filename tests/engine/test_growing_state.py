"""A state that grows resumes from the cache, with the same bits. These count; they time nothing."""

from itertools import pairwise

import pytest

from oracle.cases import THREE, words
from support.media import png, scenery
from support.running import ask, eligo, probe

TURNS = 12
SEAM = 16  # tokens around a turn's end, which may run again
GATE = {"safe": {"type": "noul", "instructions": "Is it safe?"}}
MIXERS = ["tiny-llama", "tiny-qwen3.5", "d1", "clef"]
OTHERS = ["tiny-qwen3", "d3", "nimble", "tev1", "openjev", "lev", "pplx-v1", "kev", "decision2"]
ADAPTERS = ["nimble", "lev", "kev"]  # whose folders would need a base


@pytest.fixture
def model(request, make, release):
    if request.param == "d3":
        return make(mask="causal")
    if request.param.startswith("tiny"):
        return make(request.param)
    return release(request.param, "gguf" if request.param in ADAPTERS else "folder")


def on(names):
    return pytest.mark.parametrize("model", names, indirect=True)


def messages(count, seed=0, length=30):
    roles = "user", "assistant"
    return [{"role": roles[i % 2], "content": words(length, 100 * seed + i)} for i in range(count)]


def transcript(count):
    return "\n".join(f"{m['role']}: {m['content']} é." for m in messages(count))


def tool_call(count):
    return {"messages": messages(count), "tool": {"name": "rm", "path": words(count % 3, count)}}


def about(states, questions=GATE, **media):
    return [{"state": state, "questions": questions} | media for state in states]


def chat(form=messages, turns=TURNS):
    return about(form(count + 1) for count in range(turns))


def interleaved(chats, turns):
    return about(messages(count + 1, seed) for count in range(turns) for seed in range(chats))


def tokens(reply):
    return reply["usage"]["input_tokens"]


def share(replies):
    return sum(reply["cached"] for reply in replies) / sum(map(tokens, replies))


def answers(replies):
    return [(reply["answers"], reply["usage"]) for reply in replies]


def checked(model, requests, **options):
    """The replies, which must be those without a cache to the last bit."""
    replies = ask(model, requests, threads=2, **options)
    assert answers(replies) == answers(ask(model, requests, threads=1, cache_size=0))
    return replies


@on(MIXERS)
def test_most_of_a_chat_comes_from_the_cache(model):
    """The small vocabulary spells a question in hundreds of tokens, so the turns are long too."""
    assert share(checked(model, chat(lambda count: messages(count, length=70)))) >= 0.7


@pytest.mark.parametrize(
    ("model", "form"),
    [(name, messages) for name in MIXERS + OTHERS]
    + [(name, form) for name in MIXERS for form in (transcript, tool_call)],
    indirect=["model"],
)
def test_a_turn_resumes_where_the_last_one_ended(model, form):
    *turns, empty = checked(model, chat(form, 4) + about([form(0)]))
    for earlier, later in pairwise(turns):
        after_the_messages = tokens(empty) - empty["cached"]
        assert later["cached"] >= tokens(earlier) - after_the_messages - SEAM


@on(MIXERS)
def test_interleaved_chats_each_resume(model):
    replies = checked(model, interleaved(3, 4))
    for earlier, later in zip(replies, replies[6:], strict=False):
        assert later["cached"] > tokens(earlier) - tokens(replies[0]) / 2


@on(MIXERS)
def test_turns_in_one_pass_and_with_several_questions(model):
    requests = about((messages(count, seed) for count in (1, 3, 2) for seed in (0, 1)), THREE)
    requests *= 4  # so that later passes find parts of the first one's entries
    wanted = answers(ask(model, requests[:6], cache_size=0)) * 4
    assert answers(probe("ask-together", requests, model)) == wanted


@on(MIXERS)
def test_an_edited_turn_resumes_from_the_turns_before(model):
    edited = messages(6)
    edited[3] = edited[3] | {"content": "Never mind."}
    *turns, reply = checked(model, chat(turns=6) + about([edited]))
    assert turns[3]["cached"] <= reply["cached"] < turns[4]["cached"]


@on(MIXERS)
def test_a_start_that_states_share_is_kept(model):
    states = (f"{words(60, 0)} {seed} {words(90, seed)}" for seed in (1, 2, 3))
    first, _, third = checked(model, about(states))
    assert third["cached"] > tokens(first) / 4


@on(MIXERS)
@pytest.mark.parametrize("size", ["300K", "2M", "5M"])
def test_a_small_cache_changes_no_bit(model, size):
    checked(model, interleaved(2, 5), cache_size=size)


@pytest.mark.parametrize(
    ("model", "size"), [("tiny-llama", "8M"), ("tiny-qwen3.5", "32M")], indirect=["model"]
)
def test_a_busy_chat_does_not_crowd_out_a_quiet_one(model, size):
    quiet = about(messages(count, 1) for count in (2, 3))
    requests = [quiet[0], *chat(turns=8), quiet[1], chat()[1]]
    *_, resumed, early_turn = ask(model, requests, cache_size=size, precision="f32")
    assert resumed["cached"] == ask(model, quiet)[1]["cached"]
    if "llama" not in model.name:  # the cache was too small for all the turns
        assert early_turn["cached"] < resumed["cached"] / 2


@on(["clef", "d1"])
def test_a_chat_about_a_picture_resumes_only_with_that_picture(model):
    one, other = png(scenery(96, 64)), png(scenery(96, 64, 9))
    requests = [
        *about([messages(2), messages(3)], images=[one]),
        *about([messages(4)], images=[other]),
        *about([messages(4), messages(5)], images=[one, other]),
    ]
    first, second, changed, added, last = checked(model, requests)
    assert changed["cached"] < tokens(first) / 4 < second["cached"]
    assert added["cached"] < second["cached"] < last["cached"]


@on(["tiny-qwen3.5"])
@pytest.mark.parametrize("state", ["", "é", [], {}, [[]], {"messages": 7}, {"a": {"b": "日本語"}}])
def test_a_state_with_little_to_grow_from(model, state):
    checked(model, about([state, state]))


def test_bench_runs_a_chat(make):
    [figures] = eligo("bench", "-m", make("tiny-llama"), "--runs", 1, "chat")["workloads"]
    assert figures["input_tokens"] > 60 * sum(range(TURNS + 1))
    assert figures["cached_tokens"] >= 0.7 * figures["input_tokens"]
