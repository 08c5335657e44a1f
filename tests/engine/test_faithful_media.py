"""Promise 1 with photos and video: against golden data, and against what transformers gave."""

import hashlib
import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from oracle.cases import MEDIA_REQUESTS
from support.marks import mostly_on_common_isas, thorough
from support.media import NOUL, pattern, png, with_samples
from support.running import ROOT, ask, chances, differences, outside, probe, recorded

BOUND = 1e-3
GOLDEN = json.loads((ROOT / "tests" / "golden" / "d3-preprocess.json").read_text())
TINY = ROOT / "tests" / "golden" / "d3-tiny"
CASES = [c for c in json.loads((TINY / "expected.json").read_text())["cases"] if "images" in c]


def size_of(case):
    return f"{case['width']}x{case['height']}"


def frames_of(case):
    return [png(pattern(case["width"], case["height"], f)) for f in range(case["frames"])]


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize("case", GOLDEN["image_pixels"] + GOLDEN["video_pixels"], ids=size_of)
def test_resized_pixels_and_patches(case, tmp_path):
    medium = frames_of(case) if "frames" in case else png(pattern(case["width"], case["height"]))
    files = {name: str(tmp_path / name) for name in ("rgb", "patches")}
    [drawn] = probe("draw", [{"questions": NOUL, "files": [medium]} | files])
    assert (drawn["width"], drawn["height"]) == (case["resized_width"], case["resized_height"])
    assert drawn["tokens"] * len(drawn["times"]) == case["tokens"]
    assert digest(tmp_path / "rgb") == case["resized_rgb_sha256"]
    assert digest(tmp_path / "patches") == case["patches_f32_sha256"]


@pytest.mark.parametrize("case", GOLDEN["image_sizes"] + GOLDEN["video_sizes"], ids=size_of)
def test_target_sizes(case):
    blank = png(np.zeros((case["height"], case["width"]), bool))
    medium = [blank] * case["frames"] if "frames" in case else blank
    [drawn] = probe("draw", [{"questions": NOUL, "files": [medium]}])
    assert (drawn["width"], drawn["height"]) == (case["resized_width"], case["resized_height"])
    assert drawn["tokens"] == case.get("tokens", case.get("tokens_per_pair"))


def tiny_request(case):
    images = [png(pattern(image["width"], image["height"])) for image in case["images"]]
    return case | {"questions": NOUL, "images": images, "videos": [*map(frames_of, case["videos"])]}


@mostly_on_common_isas
def test_the_tiny_checkpoints_tower(isa):
    sights = probe("see", map(tiny_request, CASES), TINY, isa=isa, precision="f32")
    for case, rows in zip(CASES, sights, strict=True):
        assert rows[0][:64] == pytest.approx(case["first_media_embedding"], abs=1e-4)
        assert rows[-1][-64:] == pytest.approx(case["last_media_embedding"], abs=1e-4)


@mostly_on_common_isas
def test_the_tiny_checkpoints_logits(isa):
    readout = load_file(TINY / "readout.safetensors")["weight"]
    hidden = np.array(probe("forward", map(tiny_request, CASES), TINY, isa=isa, precision="f32"))
    assert len(hidden) == 2
    assert np.abs(hidden @ readout.T - [case["logits"] for case in CASES]).max() < 1e-4


def test_the_token_count_of_a_video_equals_the_real_models(make):
    golden = json.loads((outside("ELIGO_D3_RECORDS") / "d3-answers.json").read_text())
    [case] = [case for case in golden["cases"] if case["request"] == "video_frames"]
    [reply] = ask(make(real=True), [golden["requests"]["video_frames"]])
    assert reply["usage"]["input_tokens"] == case["input_tokens"]


def errors(model, name, **options):
    wanted = recorded(f"{name}-media")
    if options.get("isa") == "scalar":  # plain C would take a minute over them all
        wanted = {key: wanted[key] for key in ("png", "mp4")}
    requests = [with_samples(MEDIA_REQUESTS[key]) for key in wanted]
    found = []
    for reply, (key, entry) in zip(ask(model, requests, **options), wanted.items(), strict=True):
        assert reply["usage"]["input_tokens"] == entry["input_tokens"], key
        found += differences(chances(reply), entry["probabilities"])
        print(f"{name}, {key}: {max(differences(chances(reply), entry['probabilities'])):.1e}")
    return found


@mostly_on_common_isas
def test_real_files_on_every_instruction_set(make, isa):
    assert max(errors(make(), "tiny", isa=isa, precision="f32")) < BOUND


@pytest.mark.parametrize("form", [thorough("folder"), "gguf"])
def test_heads_of_72_and_rows_of_any_length(make, form):
    assert max(errors(make("tiny-odd-tower", form), "tiny-odd-tower", precision="f32")) < BOUND


@pytest.mark.thorough
def test_the_other_masks(make):
    assert max(errors(make("tiny-ultra"), "tiny-ultra", precision="f32")) < BOUND
    assert max(errors(make(form="gguf", mask="causal"), "tiny-causal", precision="f32")) < BOUND


@pytest.mark.parametrize("name", ["tiny", "tiny-odd-tower"])
@mostly_on_common_isas
def test_the_tower_at_int8_stays_close(make, name, isa):
    request = with_samples({"questions": NOUL, "images": ["small.png"]})
    [[exact]] = probe("see", [request], make(name), precision="f32")
    model = make(name, "gguf", "Q8_0")
    [[stored]] = probe(
        "see", [request], model, isa=isa, mmproj=model.parent / f"mmproj-{name}.gguf"
    )
    [[rounded]] = probe("see", [request], make(name), isa=isa)
    # Q8_0 moves a product by 0.8%, and a tower this deep has a dozen of them.
    for rows in stored, rounded:
        assert np.linalg.norm(np.subtract(rows, exact)) < 0.03 * np.linalg.norm(exact)
