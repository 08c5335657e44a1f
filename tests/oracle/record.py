"""Rewrites recorded/. It needs PyTorch; CONTRIBUTING.md gives the command."""

import argparse
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import transformers
from huggingface_hub import snapshot_download
from PIL import Image

from random_model.encoders import write_bert, write_modernbert
from random_model.families import write_release
from random_model.folder import write_folder
from random_model.idefics3 import write_idefics3
from random_model.laya import LAYAS, write_laya
from random_model.model import Model
from random_model.shapes import FAMILY_SHAPES, SHAPES
from random_model.vocabulary import Vocabulary

from . import cases, converter, families, laya_package, photos, prompts
from .encoder import Encoder, similarity, values
from .idefics3 import Idefics3
from .network import Network
from .vision import SeeingChat, SeeingNetwork

RECORDED = Path(__file__).parent / "recorded"


def save(name, entries):
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
    (RECORDED / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record(name, network, family, requests):
    entries = {}
    for key, request in requests.items():
        sizes = [len(q.get("criteria", ())) for q in request["questions"].values()]
        if family not in (prompts.letters, prompts.idefics3_letters) or max(sizes) <= 26:
            answers, tokens = family(network, request)
            rounded = [[float(f"{p:.7g}") for p in answer] for answer in answers]
            entries[key] = {"input_tokens": tokens, "probabilities": rounded}
    save(name, entries)


def record_media(scratch):
    shapes = {name: SHAPES[name] for name in ("tiny", "tiny-ultra", "tiny-odd-tower")}
    for name, shape in (shapes | {"tiny-causal": replace(SHAPES["tiny"], mask="causal")}).items():
        folder = write_folder(Model(shape, Vocabulary.small()), scratch / f"{name}-media")
        record(folder.name, SeeingNetwork(folder), prompts.d3, cases.MEDIA_REQUESTS)


def record_families(scratch, start="tiny"):
    for name, shape in FAMILY_SHAPES.items():
        if not name.startswith(start):
            continue
        model = Model(shape, Vocabulary.small())
        release = families.Release(model, write_release(model, scratch / name))
        record(name, release, families.answer, cases.family_requests(shape.family))
        if name in ("tiny-clef", "tiny-openjev", "tiny-pplx-v1.1") or shape.family in (
            "d1",
            "pplx-v1.3",
        ):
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
    del shapes["tiny-odd-tower"], shapes["tiny-qwen3.5-vision"]  # which differ only in their towers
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


def downloaded(repository):
    return Path(snapshot_download(repository, allow_patterns=["*.json", "model.safetensors"]))


def record_smollm2(jevbench):
    network = Network(downloaded("HuggingFaceTB/SmolLM2-360M-Instruct"))
    requests, _ = cases.jevbench(jevbench / "easy.jsonl")
    record("smollm2-360m-letters", network, prompts.letters, requests)
    record("smollm2-360m-names", network, prompts.names, requests)


def record_seeing_chats(scratch):
    network = Idefics3(write_idefics3(scratch / "tiny-idefics3"))
    record("tiny-idefics3-names", network, prompts.idefics3, cases.IDEFICS3_REQUESTS)
    record("tiny-idefics3-letters", network, prompts.idefics3_letters, cases.IDEFICS3_REQUESTS)
    name = "tiny-qwen3.5-vision"
    network = SeeingChat(write_folder(Model(SHAPES[name], Vocabulary.small()), scratch / name))
    requests = {k: cases.MEDIA_REQUESTS[k] for k in ("jpeg and no state", "three photos", "mp4")}
    record(f"{name}-letters", network, prompts.letters, requests)
    record(f"{name}-names", network, prompts.names, requests)


def record_smolvlm(folder, scratch):
    network = Idefics3(downloaded("HuggingFaceTB/SmolVLM-256M-Instruct"))
    record("smolvlm-256m-photos", network, prompts.idefics3, photos.requests(folder, scratch))
    requests = {key: cases.MEDIA_REQUESTS[key] for key in ("jpeg and no state", "mp4")}
    record("smolvlm-256m", network, prompts.idefics3, requests)


def record_encoders(scratch):
    folders = {
        "tiny-bert": write_bert(scratch / "tiny-bert"),
        "tiny-modernbert": write_modernbert(scratch / "tiny-modernbert"),
        "minilm": downloaded("sentence-transformers/all-MiniLM-L6-v2"),
    }
    for name, folder in folders.items():
        encoder = Encoder(folder)
        record(name, encoder, similarity, cases.ENCODER_REQUESTS)
        vectors = {
            key: encoder.vector(values(r["state"])) for key, r in cases.ENCODER_REQUESTS.items()
        }
        save(f"{name}-vectors", {k: [round(x, 8) for x in v.tolist()] for k, v in vectors.items()})


def record_layas(scratch):
    for name, laya in LAYAS.items():
        model = laya_package.Laya(write_laya(laya, scratch / name))
        record(name, model, laya_package.answer, cases.LAYA_REQUESTS)
        prompts = {key: model.prompts(request) for key, request in cases.LAYA_REQUESTS.items()}
        save(f"{name}-ids", {key: [ids for ids, _ in own] for key, own in prompts.items()})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "--tokenizer", "--jevbench", "--llama-cpp", "--photos":
        parser.add_argument(name, type=Path, required=True, metavar="FOLDER")
    args = parser.parse_args()
    assert transformers.__version__ == "5.17.0", "the makers' code runs on transformers 5.17.0"
    with tempfile.TemporaryDirectory() as scratch:
        record_media(Path(scratch))
        record_families(Path(scratch))
        record_tiling(Path(scratch) / "tiny-d1")
        record_random(Path(scratch), args.tokenizer, args.llama_cpp)
        record_seeing_chats(Path(scratch))
        record_encoders(Path(scratch))
        record_layas(Path(scratch))
        record_smolvlm(args.photos, Path(scratch))
    record_smollm2(args.jevbench)


if __name__ == "__main__":
    main()
