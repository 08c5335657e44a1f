"""The families other than d3: their prompts' bytes, and their answers against the oracle's."""

import numpy as np
import pytest
from tokenizers import Tokenizer

from oracle.cases import THREE, TILED_SIZES, family_requests, words
from oracle.wordings import WORDINGS
from random_model.shapes import FAMILY_SHAPES
from support.media import NOUL, png, with_samples
from support.running import ask, chances, differences, probe, recorded

NAMES = [name.removeprefix("tiny-") for name in FAMILY_SHAPES if name.startswith("tiny-")]
FORMS = [(name, form) for name in NAMES for form in ("folder", "gguf")]
FORMS += [("clef", "own gguf"), ("decision2-qwen3.5", "own gguf")]
FORMS.remove(("kev", "folder"))
FORMS.remove(("decision2-qwen3.5", "gguf"))
INDEPENDENT = ["tev1", "openjev", "lev", "pplx-v1", "kev", "decision2", "decision2-qwen3.5", "d1"]


def family_of(name):
    return FAMILY_SHAPES[f"tiny-{name}"].family


def opened(release, name, form=None):
    """A model's path, and the options that it needs."""
    form = form or ("own gguf" if name.startswith("decision2") else "gguf")
    path = release(name, form, dtype="F32")
    options = {"family": "tev1"} if name == "tev1" else {}
    if name in ("nimble", "lev") and form == "folder":
        options["base"] = f"{path}-base"
    return path, options


def errors(path, record, requests, **options):
    wanted, found = recorded(record), []
    assert list(wanted) == list(requests)
    replies = ask(path, map(with_samples, requests.values()), **options)
    for reply, (key, entry) in zip(replies, wanted.items(), strict=True):
        assert reply["usage"]["input_tokens"] == entry["input_tokens"], key
        found += differences(chances(reply), entry["probabilities"])
    print(f"{record}: {len(found)} probabilities, largest difference {max(found):.1e}")
    return found


@pytest.mark.parametrize("name", WORDINGS)
def test_the_bytes_and_ids_of_prompts(release, name):
    folder = release(name).with_name(f"{name}-base" if name in ("nimble", "lev", "kev") else name)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    normalised = tokenizer.normalizer.normalize_str if tokenizer.normalizer else str
    requests = family_requests(name)
    del requests["one option"]  # whose prompt most families need not run
    path, options = opened(release, name)
    for request, plan in zip(
        requests.values(), probe("plan", requests.values(), path, **options), strict=True
    ):
        for ids, pieces in zip(plan["prompts"], WORDINGS[name](request), strict=True):
            assert tokenizer.decode(ids, False) == normalised("".join(pieces))
            assert ids == [i for piece in pieces for i in tokenizer.encode(piece).ids]


@pytest.mark.parametrize(("name", "form"), FORMS)
def test_answers_equal_the_oracles(release, name, form):
    path, options = opened(release, name, form)
    requests = family_requests(family_of(name))
    assert max(errors(path, f"tiny-{name}", requests, precision="f32", **options)) < 1e-4


@pytest.mark.parametrize(
    ("name", "form"),
    [("clef", "folder"), ("clef", "gguf"), ("openjev", "folder"), ("pplx-v1.1", "gguf")]
    + [("pplx-v1.1", "folder"), ("pplx-v1.3", "folder")]
    + [(name, form) for name in ("d1", "d1-bicubic") for form in ("folder", "gguf")],
)
def test_answers_about_media_equal_the_oracles(release, name, form):
    requests = family_requests(family_of(name), media=True)
    path, _ = opened(release, name, form)
    assert max(errors(path, f"tiny-{name}-media", requests, precision="f32")) < 1e-3


def test_a_quantised_head_and_a_merged_adapter_stay_close_at_int8(release):
    clef, lev = release("clef", "gguf", dtype="Q8_0"), release("lev")
    assert max(errors(clef, "tiny-clef", family_requests("clef"))) < 0.05
    assert max(errors(lev, "tiny-lev", family_requests("lev"), base=f"{lev}-base")) < 0.05


def test_d1_stays_close_at_int8(release, isa):
    path, requests = release("d1", "gguf", dtype="Q8_0"), family_requests("d1", media=True)
    [reply] = ask(path, [with_samples(requests["three photos"])], isa=isa)
    wanted = recorded("tiny-d1-media")["three photos"]["probabilities"]
    assert max(differences(chances(reply), wanted)) < 0.05


def test_d1_tiles_as_transformers_does_and_within_max_pixels(release):
    def tokens(sizes, **options):
        blanks = [png(np.zeros(size[::-1], bool)) for size in sizes]
        requests = [{"state": None, "images": [blank], "questions": NOUL} for blank in blanks]
        return [r["usage"]["input_tokens"] for r in ask(release("d1-bicubic"), requests, **options)]

    wanted = recorded("d1-tiling")
    found = tokens(TILED_SIZES)
    assert [count - found[0] for count in found] == [
        count - wanted["32x32"] for count in wanted.values()
    ]
    [four_tiles], [whole] = (tokens([(3000, 3000)], max_pixels=n * 512**2) for n in (6, 2))
    assert (four_tiles - found[0], whole - found[0]) == (4 * 257 + 257 - 64, 256 - 64)
    assert tokens([(2900, 15)], max_pixels=64 * 1024) == [found[0] - 64 + 111]  # one row


@pytest.mark.parametrize("name", INDEPENDENT)
def test_the_state_runs_once_and_answers_equal_those_asked_alone(release, name):
    path, options = opened(release, name)
    request = {"state": words(400, 2), "questions": THREE}
    apart = [request | {"questions": {key: question}} for key, question in THREE.items()]
    together, *alone = ask(path, [request, *apart], cache_size=0, **options)
    assert chances(together) == [chances(reply)[0] for reply in alone]
    assert together["multiply_adds"] < 0.55 * sum(reply["multiply_adds"] for reply in alone)


def test_nimble_runs_its_state_and_schema_once(release):
    request = {"state": words(400, 2), "questions": THREE}
    first = request | {"questions": {"team": THREE["team"]}}
    three, one = ask(opened(release, "nimble")[0], [request, first], cache_size=0)
    assert three["multiply_adds"] < 1.5 * one["multiply_adds"]


@pytest.mark.parametrize("name", ["clef", "kev", "pplx-v1.2", "decision2", "d1"])
def test_answers_are_the_same_whatever_the_cache_batch_and_threads(release, name):
    path, state = opened(release, name)[0], words(60, 4)
    requests = [
        {"state": state, "questions": THREE},
        {"state": state, "questions": {"mood": THREE["mood"]}},
        {"state": state + " more", "questions": THREE},
        {"state": state, "questions": THREE},
    ]
    cold = [*map(chances, ask(path, requests, cache_size=0, threads=1))]
    warm = ask(path, requests, threads=3)
    assert [*map(chances, warm)] == cold
    assert warm[1]["cached"] > 60
    assert [*map(chances, probe("ask-together", requests, path))] == cold
