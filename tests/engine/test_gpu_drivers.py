"""Choosing a GPU, and what becomes of a driver's faults, on a made-up card."""

import json
import signal
import subprocess
import sys
import time
from itertools import count

import pytest

from oracle.cases import THREE, words
from support.devices import NO_REAL_GPU, bad_driver, card, needs_plugin
from support.running import BUILD, ask, chances, differences, eligo, refusal, run
from support.server import SMALL, Reply, Server, loaded

pytestmark = [needs_plugin, pytest.mark.usefixtures("own_core")]
FLAGS = ["-s", "x", "--noul", "x"]


def ask_on_card(model, requests, environment, *settings):
    """The probe's reply or error for each request, one after another."""
    done = subprocess.run(
        [BUILD / "tests" / "probe", "ask", model, "device=gpu", *settings],
        input="".join(json.dumps(request) + "\n" for request in requests),
        capture_output=True,
        text=True,
        env=environment,
    )
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def graphs_of(model, requests, folder, *settings, **driver):
    """What the driver traced, and the replies."""
    path = folder / "trace.jsonl"
    path.unlink(missing_ok=True)
    replies = ask_on_card(model, requests, card(trace=path, **driver), *settings)
    return [json.loads(line) for line in path.read_text().splitlines()], replies


def about(state):
    return {"state": state, "questions": THREE}


def is_right(reply, wanted):
    return max(differences(chances(reply), chances(wanted))) < 1e-5


# ---- Choosing ----


def test_a_software_device_is_taken_only_by_its_name(make):
    environment = bad_driver() | NO_REAL_GPU
    said = refusal(1, "info", "--device", "CUDA99", env=environment)
    assert "no device CUDA99; its devices are cpu, ggml-cpu (software)" in said
    assert eligo("info", env=environment)["runtime"]["device"] == "cpu"
    said = refusal(1, "ask", "-m", make(), "--device", "gpu", *FLAGS, env=environment)
    assert "has no GPU that Eligo can use" in said


@pytest.mark.parametrize(
    ("driver", "flags", "note"),
    [
        ({}, [], "Card0 (a made-up card)"),
        ({"card": "integrated", "api": "MTL"}, [], "Card0 (a made-up card)"),
        ({"free": 10**8}, [], "cpu (Card0 has 100 MB free, and the model needs"),
        ({"errs": 1}, [], "cpu (Card0 fails the self-check"),
        ({"throws": 0}, [], "cpu (Card0 failed: no 16-bit storage)"),
        ({"throws": 1}, [], "cpu (Card0 failed: ErrorDeviceLost)"),
        ({}, ["--precision", "f32"], "cpu (Card0 would round below f32)"),
        ({}, ["--precision", "f32", "--device", "gpu"], "Card0 (a made-up card; its products may"),
    ],
)
def test_auto_takes_a_gpu_that_is_sound_and_has_room(make, driver, flags, note):
    done = run("ask", "-m", make("tiny-llama"), *FLAGS, *flags, env=card(**driver))
    assert (done.returncode, f"runs on {note}" in done.stderr) == (0, True), done.stderr


def test_an_integrated_vulkan_gpu_must_be_asked_for():
    environment = card(card="integrated", api="Vulkan")
    for wanted, taken in ("auto", "cpu"), ("gpu", "Card0"):
        runtime = eligo("info", "--device", wanted, env=environment)["runtime"]
        assert (runtime["device"], runtime["devices"][1]["eligible"]) == (taken, taken != "cpu")


def test_a_named_device_that_errs_is_refused(make):
    flags = ["ask", "-m", make(), "--device", "ggml-cpu", *FLAGS]
    assert "fails the self-check" in refusal(1, *flags, env=bad_driver(errs=1))


@pytest.mark.parametrize("flags", ["-dev none", "--device=none", "--device ggml-cpu -ngl 0"])
def test_llama_servers_flags_for_the_cpu(make, flags):
    with Server("-m", make(), *flags.split(), env=card()) as server:
        server.ask(SMALL)
    assert "runs on" not in server.messages
    assert "ignored" not in server.messages


# ---- Beside other models ----


def test_the_server_makes_room_on_the_gpu_and_not_in_the_machine(make):
    model = make("tiny-llama")
    flags = ["-m", model, "-a", "a", "-m", model, "-a", "b", "--memory-limit", "1K"]
    room_for_one = card(free=eligo("info", model)["gpu_bytes"] * 3 // 2)
    with Server(*flags, env=room_for_one) as server:
        server.ask(SMALL | {"model": "b"})
        assert loaded(server) == ["b"]
    assert server.messages.count("(a made-up card)") == 2
    serving = ["serve", *flags, "--port", 0]
    assert "--memory-limit" in refusal(2, *serving, env=card(free=10**8))
    assert "--memory-limit" in refusal(2, *serving, "--precision", "f32", env=card())


def test_a_cpu_model_answers_while_the_gpu_is_busy(make, tmp_path):
    small, large, hold = make(), make("tiny-llama"), tmp_path / "hold"
    environment = card(free=eligo("info", large)["gpu_bytes"] - 1, waits=hold)
    with Server("-m", small, "-a", "small", "-m", large, "-a", "large", env=environment) as server:
        for name in "small", "large":
            server.ask(SMALL | {"model": name})
        hold.touch()
        waiting = server.send(SMALL | {"model": "small"})
        while not hold.stat().st_size:
            time.sleep(0.01)
        try:
            assert server.ask(SMALL | {"model": "large"})["answers"]
        finally:
            hold.unlink()
        assert Reply.read(waiting).json["answers"]
    assert "small runs on Card0" in server.messages
    assert "large runs on cpu" in server.messages


# ---- Graphs ----


@pytest.mark.parametrize("form", ["folder", "gguf"])
def test_the_self_check_reaches_the_chunked_deltanet(make, tmp_path, form):
    model = make(form=form, delta_key_heads=16, delta_value_heads=32, mask="causal")
    [graph, _tower], _ = graphs_of(model, [], tmp_path)
    assert {step["key_heads"] for step in graph["deltanets"]} == {16}
    lengths = sorted({step["tokens"] for step in graph["deltanets"]})
    assert lengths[0] < 8
    assert len([length for length in lengths if length > 64]) == 2  # from no state, and from one


def count_replays(graphs):
    last, replays = {}, []
    for graph in graphs:
        replays.append(last.get(graph["address"]) == graph["bytes"])
        last[graph["address"]] = graph["bytes"]
    return replays


@pytest.mark.parametrize("name", ["tiny", "tiny-qwen3.5", "tiny-llama"])
@pytest.mark.parametrize("cache", ["0", "64M"])
def test_passes_of_one_shape_have_graphs_that_cuda_would_replay(make, tmp_path, name, cache):
    """New states are kept in the cache, and the last two are then restored from it."""
    states = [f"{digit} {words(30, 0)}" for digit in "12345656565"]
    requests, settings = list(map(about, states)), ["precision=f32", f"cache-size={cache}"]
    wanted = ask(make(name), requests, device="cpu", precision="f32", cache_size=cache)
    for end in 6, len(states):
        graphs, replies = graphs_of(make(name), requests[:end], tmp_path, *settings)
        assert all(count_replays(graphs)[-4:-1] if cache == "0" else count_replays(graphs)[-2:])
        assert all(map(is_right, replies, wanted))
        assert [reply["cached"] for reply in replies] == [r["cached"] for r in wanted[:end]]


def test_a_short_pass_is_one_graph_and_a_larger_card_takes_more_in_a_pass(make, tmp_path):
    model = make("tiny-llama")
    loading, _ = graphs_of(model, [], tmp_path)
    questions = {f"q{i}": {"type": "noul", "instructions": words(100, i)} for i in range(30)}
    request = {"state": "x", "questions": questions}
    passes = {}
    for kind in "discrete", "integrated":
        graphs, [reply] = graphs_of(model, [request], tmp_path, card=kind)
        passes[kind] = len(graphs) - len(loading)
    assert 4096 < reply["usage"]["input_tokens"] < 16384
    assert passes["discrete"] == 1 < passes["integrated"]


# ---- Faults ----


@pytest.mark.parametrize(
    ("fault", "api", "said"),
    [
        (
            "loses",
            "MTL",
            "Card0 failed, perhaps for lack of memory; ggml said: error: Insufficient",
        ),
        ("throws", "Vulkan", "Card0 failed: ErrorDeviceLost"),
    ],
)
def test_a_failed_graph_fails_its_request_and_no_other(make, tmp_path, fault, api, said):
    """Whichever it is. After a pass's last, the buffers hold the rows of the request before."""
    model = make()
    requests = [about(f"{digit} {words(20, 0)}") for digit in "1221"]
    wanted = ask(model, requests, device="cpu", precision="f32")
    loading, _ = graphs_of(model, [], tmp_path)
    for number in count(len(loading) + 1):
        replies = ask_on_card(model, requests, card(api=api, **{fault: number}), "precision=f32")
        errors = [json.dumps(reply) for reply in replies if "answers" not in reply]
        for reply, other in zip(replies, wanted, strict=True):
            assert "answers" not in reply or is_right(reply, other)
        if not errors:
            break
        [error] = errors
        assert said in error
    assert number == len(loading) + 2 * len(requests) + 1  # to the fork, and from there


def test_an_abort_says_what_ggml_had_logged(make):
    done = run("ask", "-m", make(), *FLAGS, env=card(aborts=1))
    assert done.returncode == -signal.SIGABRT
    assert "no kernel image is available\nggml-cuda.cu:1: CUDA error\n" in done.stderr
    assert "the device cpu" in done.stderr


@pytest.mark.parametrize("holder", ["time.sleep(600)", "ask(model)"])
def test_python_exits_cleanly_on_metal_with_a_model_that_is_never_freed(make, holder):
    """A daemon thread's variables outlive the interpreter, as a web server's do."""
    script = f"""
import eligo, threading, time
def ask(model):
    model.system_one("some state " * 30, {{"q": {{"type": "noul"}}}})
    asked.set()
def hold(model):
    ask(model)
    while True:
        {holder}
asked = threading.Event()
threading.Thread(target=hold, args=[eligo.load({str(make())!r}, device="gpu")], daemon=True).start()
asked.wait()
"""
    done = subprocess.run([sys.executable, "-c", script], env=card(api="MTL"), capture_output=True)
    assert done.returncode == 0, done.stderr
