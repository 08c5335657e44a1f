"""The ggml back end on each of its devices, against golden data and transformers."""

import json
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

import test_encoder
import test_faithful
import test_faithful_media
import test_families
import test_golden
import test_growing_state
import test_mlx
from oracle.cases import (
    ENCODER_REQUESTS,
    IDEFICS3_REQUESTS,
    LAYA_REQUESTS,
    MEDIA_REQUESTS,
    REQUESTS,
    THREE,
    family_requests,
    words,
)
from support.devices import DEVICES, NEEDED_DEVICES, bad_driver, needs_plugin
from support.marks import thorough
from support.media import with_samples
from support.results import write_lines
from support.running import ask, chances, differences, eligo, probe, recorded, refusal, run
from support.server import Reply, Server

pytestmark = [needs_plugin, pytest.mark.usefixtures("own_core")]

# In a probability. Devices round inside their products even at f32, and at int8 keys have 16 bits.
BOUNDS = {"f32": 0.005, "int8": 0.02}
QUANTISED = 0.05  # as on the CPU
NAMES = [d["name"] for d in DEVICES] or [None]
SOFTWARE = [d["name"] for d in DEVICES if d["kind"] == "software"]


@pytest.fixture(params=NAMES)
def device(request):
    return request.param


def bound_at_f32(device):
    return 1e-5 if device == "ggml-cpu" else BOUNDS["f32"]


def slow(device):
    return device in SOFTWARE and device != "ggml-cpu"


# For what would take a software Vulkan minutes, and for what would take it long.
on_fast_devices = pytest.mark.parametrize("device", [name for name in NAMES if not slow(name)])
mostly_on_fast_devices = pytest.mark.parametrize(
    "device", [thorough(name) if slow(name) else name for name in NAMES]
)


def errors(model, record, requests, **options):
    """A software Vulkan gets the shortest two, of those that have several questions."""
    wanted = recorded(record)
    # The machine that a report is about may lack FFmpeg.
    keys = [key for key in wanted if shutil.which("ffmpeg") or not requests[key].get("videos")]
    if slow(options["device"]):
        keys.sort(key=lambda k: (len(wanted[k]["probabilities"]) < 2, wanted[k]["input_tokens"]))
        del keys[2:]
    replies = ask(model, [with_samples(requests[key]) for key in keys], **options)
    found = []
    for key, reply in zip(keys, replies, strict=True):
        assert reply.get("usage", {}).get("input_tokens") == wanted[key]["input_tokens"], reply
        found += differences(chances(reply), wanted[key]["probabilities"])
    print(f"{record} {options}: largest difference {max(found):.1e}")
    return max(found)


def test_the_devices_that_ci_asks_for_are_there():
    names = {d["name"] for d in DEVICES}
    assert {"ggml-cpu", *NEEDED_DEVICES} <= names


def test_the_tiny_checkpoint(device):
    readout = load_file(test_golden.TINY / "readout.safetensors")["weight"]
    cases = test_golden.CASES + test_faithful_media.CASES
    requests = [
        *test_golden.CASES,
        *map(test_faithful_media.tiny_request, test_faithful_media.CASES),
    ]
    hidden = np.array(probe("forward", requests, test_golden.TINY, device=device, precision="f32"))
    error = np.abs(hidden @ readout.T - [case["logits"] for case in cases]).max()
    print(f"d3-tiny on {device}: logits within {error:.1e}")
    assert error < 0.03  # of logits with a spread of 2


@pytest.mark.parametrize(
    ("name", "form", "precision"),
    [
        thorough("tiny", "folder", "f32"),
        ("tiny", "gguf", "int8"),
        thorough("tiny-turbo", "folder", "int8"),
        thorough("tiny-ultra", "folder", "f32"),
    ],
)
@mostly_on_fast_devices
def test_each_mask(make, device, name, form, precision):
    found = errors(make(name, form), name, REQUESTS, device=device, precision=precision)
    assert found < BOUNDS[precision]


@pytest.mark.thorough
def test_quantised_weights(make, device):
    model = make("tiny-wide", "gguf", "Q8_0")
    assert errors(model, "tiny-wide", REQUESTS, device=device) < QUANTISED


def family_error(release, device, name, form, media):
    path, options = test_families.opened(release, name, form)
    record, requests = f"tiny-{name}" + "-media" * media, family_requests(name, media)
    return errors(path, record, requests, device=device, **options)


@mostly_on_fast_devices
def test_mlx_weights(tmp_path, device):
    folder, plain = test_mlx.both(tmp_path, test_mlx.D3, test_mlx.mixed)
    wanted = ask(plain, test_mlx.TEXT, precision="f32", device="cpu")
    found = test_mlx.largest_difference(ask(folder, test_mlx.TEXT, device=device), wanted)
    assert found < QUANTISED


@mostly_on_fast_devices
@pytest.mark.parametrize("name", ["tiny-laya", "tiny-julia"])
def test_layas_head_layers(fixed, device, name):
    assert errors(fixed(name), name, LAYA_REQUESTS, device=device, precision="f32") < BOUNDS["f32"]


def test_clef(release, device):
    assert family_error(release, device, "clef", "gguf", media=False) < BOUNDS["int8"]


@pytest.mark.parametrize(
    ("name", "form", "media"),
    [
        ("clef", "folder", True),
        ("lev", "folder", False),
        ("decision2", "folder", False),
        ("d1", "gguf", True),
    ],
)
@pytest.mark.thorough
@on_fast_devices
def test_other_families(release, device, name, form, media):
    assert family_error(release, device, name, form, media) < BOUNDS["int8"]


@pytest.mark.thorough
@on_fast_devices
def test_a_chat_model_and_an_odd_tower(make, device):
    found = test_faithful.errors(make("tiny-llama", "gguf"), "tiny-llama-letters", device=device)
    assert max(found) < BOUNDS["int8"]
    found = errors(make("tiny-odd-tower"), "tiny-odd-tower-media", MEDIA_REQUESTS, device=device)
    assert found < BOUNDS["int8"]


@pytest.mark.parametrize("name", test_encoder.TINY)
def test_a_sentence_encoder(fixed, device, name):
    assert (
        errors(fixed(name), name, ENCODER_REQUESTS, device=device, precision="f32") < BOUNDS["f32"]
    )


def test_idefics3(fixed, device):
    model, record = fixed("tiny-idefics3"), "tiny-idefics3-names"
    assert errors(model, record, IDEFICS3_REQUESTS, device=device, precision="f32") < BOUNDS["f32"]
    if slow(device):  # which has had two requests of text
        request = [with_samples(IDEFICS3_REQUESTS["jpeg and no state"])]
        found, wanted = (ask(model, request, device=d, precision="f32")[0] for d in (device, "cpu"))
        assert max(differences(chances(found), chances(wanted))) < BOUNDS["f32"]


@pytest.mark.real_weights
@on_fast_devices
def test_real_weights(minilm, smolvlm, device):
    options = {"device": device, "precision": "f32"}
    assert errors(minilm, "minilm", ENCODER_REQUESTS, **options) < BOUNDS["f32"]
    assert errors(smolvlm, "smolvlm-256m", MEDIA_REQUESTS, **options) < BOUNDS["f32"]


@pytest.mark.parametrize("mask", ["causal", thorough("prefix_bidir")])
@mostly_on_fast_devices
def test_a_state_is_kept_on_the_device(make, device, tmp_path, mask):
    model = make(mask=mask)
    request = {"state": words(30 if slow(device) else 600, 0), "questions": THREE}
    first, again = ask(model, [request] * 2, device=device, precision="f32", cache_size="64M")
    [wanted] = ask(model, [request], device="cpu", precision="f32")
    for reply in first, again:
        assert max(differences(chances(reply), chances(wanted))) < BOUNDS["f32"]
    if not slow(device):
        report = eligo("bench", "-m", model, "--device", device, "--runs", 1, "cached")
        assert report["workloads"][0]["cached_tokens"] > 900


@pytest.mark.parametrize("name", ["tiny-llama", "tiny-qwen3.5"])
@mostly_on_fast_devices
def test_a_growing_state_resumes_on_the_device(make, device, name):
    requests = test_growing_state.chat(turns=3)
    found, wanted = (ask(make(name), requests, device=d, precision="f32") for d in (device, "cpu"))
    for reply, other in zip(found, wanted, strict=True):
        assert reply["cached"] == other["cached"]
        assert max(differences(chances(reply), chances(other))) < BOUNDS["f32"]


@pytest.mark.parametrize("name", ["tiny-ultra", thorough("d1")])
@on_fast_devices
def test_a_prompt_of_several_blocks(make, release, device, name):
    """Its rows go through the recurrence, a convolution and the feed-forward 2,048 at a time."""
    model = release(name) if name == "d1" else make(name)
    request = {"state": "0123456789" * 206, "questions": THREE}
    [found] = ask(model, [request], device=device, precision="f32")
    [wanted] = ask(model, [request], device="cpu", precision="f32")
    assert max(differences(chances(found), chances(wanted))) < bound_at_f32(device)


def test_a_prompt_that_an_older_ggml_could_not_index_is_refused(make):
    if not eligo("info")["runtime"]["ggml"].startswith("0."):
        pytest.skip("this ggml takes it")
    flags = ["ask", "-m", make(), "--device", "ggml-cpu", "-s", "0" * 66_000, "--noul", "x"]
    assert "too long for ggml-cpu, where ggml takes 65,535 tokens" in refusal(2, *flags)


@on_fast_devices
def test_the_server_answers_several_clients_from_a_device(make, device):
    model = make(mask="causal")
    requests = [{"state": words(n, n), "questions": THREE} for n in (400, 1, 2, 3)]
    requests.append(with_samples(next(iter(MEDIA_REQUESTS.values()))))
    with Server("-m", model, "-dev", device, "--precision", "f32") as server:
        replies = [Reply.read(sent).json for sent in list(map(server.send, requests))]
    assert f"runs on {device} (" in server.messages
    wanted = ask(model, requests, device="cpu", precision="f32")
    for reply, other in zip(replies, wanted, strict=True):
        assert max(differences(chances(reply), chances(other))) < BOUNDS["f32"]


@pytest.mark.parametrize("name", ["tiny", "tiny-wide", "tiny-turbo", "tiny-qwen3.5", "tiny-llama"])
@mostly_on_fast_devices
def test_it_shares_and_caches_as_much_as_the_cpu(make, device, name):
    model = make(name)
    one = dict([next(iter(THREE.items()))])
    asked = [(0, THREE), (0, THREE), (0, one), (1, one), (1, THREE)]
    requests = [{"state": words(40, seed), "questions": questions} for seed, questions in asked]
    found, wanted = (ask(model, requests, device=d, precision="f32") for d in (device, "cpu"))
    assert wanted[1]["cached"] > 40
    for reply, other in zip(found, wanted, strict=True):
        assert reply["cached"] == other["cached"]
        assert 0 < reply["multiply_adds"] <= other["multiply_adds"]
        assert max(differences(chances(reply), chances(other))) < bound_at_f32(device)


@pytest.mark.parametrize("layers", ["GA", "A", "AG"])
@mostly_on_fast_devices
def test_prompts_fork_in_the_first_or_last_layer(make, device, layers):
    model = make(layers=layers)
    requests = [{"state": words(40, 0), "questions": THREE}] * 2
    found, wanted = (ask(model, requests, device=d, precision="f32") for d in (device, "cpu"))
    for reply, other in zip(found, wanted, strict=True):
        assert max(differences(chances(reply), chances(other))) < bound_at_f32(device)


@pytest.mark.parametrize("form", ["folder", "gguf"])
@mostly_on_fast_devices
def test_the_heads_that_cudas_chunked_kernel_takes(make, device, form):
    """As from d3-mini up: 16 key heads, with twice as many value heads in either order."""
    model = make(form=form, layers="GAG", delta_key_heads=16, delta_value_heads=32, mask="causal")
    request = {"state": words(60, 0), "questions": THREE}
    [found], [wanted] = (ask(model, [request], device=d, precision="f32") for d in (device, "cpu"))
    assert max(differences(chances(found), chances(wanted))) < bound_at_f32(device)


def test_it_says_where_it_runs_and_what_it_holds_there(make, device, tmp_path):
    case = {"state": "x", "questions": {"q": {"type": "noul"}}, "expected": {"q": "yes"}}
    cases = write_lines(tmp_path / "cases.jsonl", [case])
    done = run("eval", "-m", make(), "--device", device, cases)
    assert f"tiny runs on {device} (" in done.stderr
    weights = eligo("info", make(), "--precision", "f32")["weight_bytes"]
    assert json.loads(done.stdout)["device_memory_bytes"] > weights
    assert json.loads(done.stdout)["decider"]["device"] == device
    assert eligo("eval", "-m", make(), "--device", "cpu", cases)["device_memory_bytes"] == 0


def test_running_out_of_memory_fails_one_request(make, device):
    states = ["x", "0" * 7000, "x"]
    lines = "".join(json.dumps({"state": s, "questions": THREE}) + "\n" for s in states)
    flags = ["batch", "-m", make("tiny-llama"), "--device", device, "--cache-size", 0]
    done = run(*flags, stdin=lines.encode(), env=bad_driver(bytes=4 << 20))
    first, large, last = map(json.loads, done.stdout.splitlines())
    assert f"out of memory on {device}" in large["error"]
    assert max(differences(chances(first["reply"]), chances(last["reply"]))) < BOUNDS["int8"]
