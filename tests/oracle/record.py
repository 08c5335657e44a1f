"""Rewrites recorded/. It needs PyTorch; CONTRIBUTING.md gives the command."""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import transformers
from huggingface_hub import snapshot_download
from PIL import Image

from random_model.families import write_release
from random_model.folder import write_folder
from random_model.model import Model
from random_model.shapes import FAMILY_SHAPES, SHAPES
from random_model.vocabulary import Vocabulary

from . import cases, converter, families, prompts
from .network import Network
from .vision import SeeingNetwork

RECORDED = Path(__file__).parent / "recorded"


def save(name, entries):
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    (RECORDED / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record(name, network, family, requests):
    entries = {}
    for key, request in requests.items():
        sizes = [len(q.get("criteria", ())) for q in request["questions"].values()]
        if family is not prompts.letters or max(sizes) <= 26:
            answers, tokens = family(network, request)
            rounded = [[float(f"{p:.7g}") for p in answer] for answer in answers]
            entries[key] = {"input_tokens": tokens, "probabilities": rounded}
    save(name, entries)


def record_media(scratch):
    shapes = {name: SHAPES[name] for name in ("tiny", "tiny-ultra", "tiny-odd-tower")}
    for name, shape in (shapes | {"tiny-causal": replace(SHAPES["tiny"], mask="causal")}).items():
        folder = write_folder(Model(shape, Vocabulary.small()), scratch / f"{name}-media")
        record(folder.name, SeeingNetwork(folder), prompts.d3, cases.MEDIA_REQUESTS)


def record_families(scratch):
    for name, shape in FAMILY_SHAPES.items():
        if not name.startswith("tiny"):
            continue
        model = Model(shape, Vocabulary.small())
        release = families.Release(model, write_release(model, scratch / name))
        record(name, release, families.answer, cases.family_requests(shape.family))
        if name in ("tiny-clef", "tiny-openjev", "tiny-pplx-v1.1") or shape.family == "d1":
            requests = cases.family_requests(shape.family, media=True)
            record(f"{name}-media", release, families.answer, requests)


def record_tiling(folder):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    processor = transformers.Lfm2VlProcessor(transformers.Lfm2VlImageProcessor(), tokenizer)
    ids = [
        processor(Image.new("RGB", size), "<image>")["input_ids"][0] for size in cases.TILED_SIZES
    ]
    save(
        "d1-tiling",
        {f"{w}x{h}": len(own) for (w, h), own in zip(cases.TILED_SIZES, ids, strict=True)},
    )


def record_random(scratch, tokenizer, llama_cpp):
    shapes = {name: shape for name, shape in SHAPES.items() if name.startswith("tiny")}
    del shapes["tiny-odd-tower"]  # on text, it is the same as tiny
    for name, shape in (shapes | {"tiny-causal": replace(SHAPES["tiny"], mask="causal")}).items():
        network = Network(write_folder(Model(shape, Vocabulary.small()), scratch / name))
        if shape.decides:
            record(name, network, prompts.d3, cases.REQUESTS)
        else:
            record(f"{name}-letters", network, prompts.letters, cases.REQUESTS)
            record(f"{name}-names", network, prompts.names, cases.REQUESTS)

    folder = write_folder(Model(SHAPES["tiny"], Vocabulary.read(tokenizer)), scratch / "real")
    record("tiny-real-vocabulary", Network(folder), prompts.d3, cases.REQUESTS)
    files = [
        converter.convert(llama_cpp, folder, scratch / "model.gguf"),
        converter.convert(llama_cpp, folder, scratch / "mmproj.gguf", "--mmproj"),
    ]
    save("converter", converter.summary(files[0]) | converter.summary(files[1]))


def record_smollm2(jevbench):
    needed = ["*.json", "model.safetensors"]
    folder = snapshot_download("HuggingFaceTB/SmolLM2-360M-Instruct", allow_patterns=needed)
    network = Network(Path(folder))
    requests, _ = cases.jevbench(jevbench / "easy.jsonl")
    record("smollm2-360m-letters", network, prompts.letters, requests)
    record("smollm2-360m-names", network, prompts.names, requests)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "--tokenizer", "--jevbench", "--llama-cpp":
        parser.add_argument(name, type=Path, required=True, metavar="FOLDER")
    args = parser.parse_args()
    assert transformers.__version__ == "5.17.0", "the makers' code runs on transformers 5.17.0"
    with tempfile.TemporaryDirectory() as scratch:
        record_media(Path(scratch))
        record_families(Path(scratch))
        record_tiling(Path(scratch) / "tiny-d1")
        record_random(Path(scratch), args.tokenizer, args.llama_cpp)
    record_smollm2(args.jevbench)


if __name__ == "__main__":
    main()
