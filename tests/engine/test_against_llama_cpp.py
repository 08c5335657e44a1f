"""Whole requests in Eligo and in llama-server, on the F32 file of llama.cpp's own converter."""

import json
import shutil
import subprocess
import sys

import pytest

from engines import Setup, llama_server
from oracle import converter
from oracle.cases import family_requests
from random_model import families, heads
from random_model.model import Model
from random_model.shapes import FAMILY_SHAPES
from random_model.vocabulary import Vocabulary
from support.media import png, scenery
from support.running import ROOT, ask, outside

# Of the others, it refuses some. It normalises no text, and keeps only 64 bits of an integer.
ASKED = ["three questions", "white space at the edges", "26 options", "40 options"]
NESTED = {"total": 1.50, "tiny": 2.5e-7, "tags": ["a\n", None, True, [1, {"b": 2}]], "o": {}}


def put_base_in_the_cache(folder, hub):
    repository, commit = hub / "models--makers--base", "0" * 40
    shutil.copytree(f"{folder}-base", repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    settings = folder / "adapter_config.json"
    named = {"base_model_name_or_path": "makers/base"}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | named))


def largest_difference(ours, other):
    assert ours["usage"]["input_tokens"] == other["usage"]["input_tokens"]
    found = []
    for key, answer in ours["answers"].items():
        wanted = other["answers"][key]
        found += [abs(answer["noul"] - wanted["noul"])] if "noul" in answer else []
        found += [
            abs(p - wanted["probabilities"][k]) for k, p in answer.get("probabilities", {}).items()
        ]
    return max(found)


@pytest.mark.parametrize(
    "name", ["clef", "nimble", "openjev", "lev", "pplx-v1", "kev", "decision2", "d1"]
)
@pytest.mark.llama_cpp
def test_whole_requests(tmp_path, name):
    source, programs = outside("ELIGO_LLAMA_CPP"), outside("ELIGO_LLAMA_BIN")
    torch = pytest.importorskip("torch")
    model = Model(FAMILY_SHAPES[f"tiny-{name}"], Vocabulary.read(outside("ELIGO_QWEN_TOKENIZER")))
    folder = families.write_release(model, tmp_path / name)
    if name in families.ADAPTED:
        put_base_in_the_cache(folder, tmp_path / "hf" / "hub")
    if name == "kev":
        head = {key: torch.tensor(values) for key, values in heads.kev(model).items()}
        about = {"head_dim": model.shape.head_width, "temperature": families.KEV_TEMPERATURE}
        torch.save({"head": head} | about, folder / "head.pt")
    gguf = converter.convert(
        source, folder, tmp_path / "model.gguf", split="lfm2" if name == "d1" else None
    )

    requests = [family_requests(name)[key] for key in ASKED]
    requests.append(requests[0] | {"state": NESTED})
    exact = ["-c", "8192", "-ctk", "f32", "-ctv", "f32", "-fa", "off"]
    text_only = len(requests)
    if model.shape.tower:
        projector = converter.convert(source, folder, tmp_path / "mmproj-model.gguf", "--mmproj")
        # With a photo, it would put a second BOS before the one that d1's prompt writes.
        exact += [
            "--mmproj",
            str(projector),
            "--override-kv",
            "tokenizer.ggml.add_bos_token=bool:false",
        ]
        for size in [(320, 256), (1024, 512)][: 1 + (name == "d1")]:
            photo = png(scenery(*size)).replace("application/octet-stream", "image/png")
            requests.append(requests[0] | {"images": [photo]})
    with llama_server(Setup(programs / "llama-server", gguf, exact, 1, {})) as server:
        theirs = [server.call("/v1/systemone", request) for request in requests]
    ours = ask(gguf, requests, precision="f32", threads=1)
    found = [largest_difference(*pair) for pair in zip(ours, theirs, strict=True)]
    print(
        f"{name}: text {max(found[:text_only]):.1e}, photos {max(found[text_only:], default=0):.1e}"
    )
    assert max(found[:text_only]) < 1e-4
    assert max(found) < 1e-3


@pytest.mark.llama_cpp
def test_it_answers_from_the_d3_file_that_benchmarks_write(tmp_path):
    gguf = tmp_path / "model.gguf"
    subprocess.run(
        [sys.executable, "-m", "random_model", "tiny-wide", gguf, "--type", "F32"],
        cwd=ROOT / "tools",
        check=True,
    )
    requests = [json.loads((ROOT / "bench/five.json").read_text())]
    requests.append(requests[0] | {"state": NESTED})
    exact = ["-c", "8192", "-ctk", "f32", "-ctv", "f32", "-fa", "off"]
    setup = Setup(outside("ELIGO_LLAMA_BIN") / "llama-server", gguf, exact, 1, {})
    with llama_server(setup) as server:
        theirs = [server.call("/v1/systemone", request) for request in requests]
    for pair in zip(ask(gguf, requests, precision="f32"), theirs, strict=True):
        assert largest_difference(*pair) < 1e-4
