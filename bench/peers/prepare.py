# mypy: disable-error-code="import-not-found, import-untyped"
"""Converts and quantises a model for the peers, and records its float32 rows. It times nothing.

A decoder is a Llama, or a Qwen3.5 with a causal mask, such as `random_model d3-lite --mask causal`
writes; that one gets int8 weights in OpenVINO alone. An encoder is a BERT that pools by the mean.
Calibration reads train.csv, and errors are measured on test.csv.
"""

import argparse
import csv
import logging
import random
from pathlib import Path
from typing import Any

import nncf
import numpy as np
import onnx
import openvino as ov
import torch
from huggingface_hub import snapshot_download
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from tokenizers import Tokenizer

from . import onnx_graph
from .cases import Cases, Ids, batches_of, stack
from .checkpoint import Checkpoint, SentenceEncoder
from .openvino_graph import Decoder

PROMPTS = 16  # of a decoder, for its error and again for its calibration
CALIBRATION_TEXTS = 300  # of an encoder


def tokenize(model: Path, table: Path) -> list[list[int]]:
    tokenizer = Tokenizer.from_file(str(model / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    with table.open(encoding="utf-8", newline="") as file:
        return [tokenizer.encode(row["text"]).ids for row in csv.DictReader(file)]


def shuffled(texts: list[list[int]]) -> list[list[int]]:
    return random.Random(0).sample(texts, len(texts))


def prompts(model: Path, table: Path, tokens: int) -> Ids:
    """Messages one after another, [PROMPTS, 1, tokens]."""
    joined = np.concatenate(shuffled(tokenize(model, table)))
    return joined[: PROMPTS * tokens].reshape(PROMPTS, 1, tokens)


def save_openvino_static(graph: Any, calibration: list[Ids], output: Path) -> None:
    data, kind = nncf.Dataset(calibration), nncf.ModelType.TRANSFORMER
    static = nncf.quantize(graph, data, model_type=kind, subset_size=len(calibration))
    ov.save_model(static, output / "static.xml", compress_to_fp16=False)


def save_onnx_dynamic(graph: Any, output: Path) -> None:
    quantization.quantize_dynamic(
        graph,
        output / "dynamic.onnx",
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
    )


class Calibration:
    """A list of inputs, as ONNX Runtime reads them."""

    def __init__(self, inputs: list[Ids]) -> None:
        self.inputs = ({"ids": ids} for ids in inputs)

    def get_next(self) -> dict[str, Ids] | None:
        return next(self.inputs, None)


def save_onnx_static(graph: Any, calibration: list[Ids], output: Path) -> None:
    path = output / "static.onnx"
    quantization.quantize_static(
        graph,
        path,
        Calibration(calibration),
        quant_format=quantization.QuantFormat.QOperator,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
    )
    # The static quantiser would leave the projection inside Attention in floats.
    quantization.quantize_dynamic(path, path, op_types_to_quantize=["Attention"], per_channel=True)


def prepare_decoder(model: Path, data: Path, output: Path, tokens: int) -> None:
    checkpoint, ids = Checkpoint(model), prompts(model, data / "test.csv", tokens)
    reference = [checkpoint.last_rows(prompt)[0].tolist() for prompt in ids]
    Cases(str(model), str(data / "test.csv"), ids[:, 0].tolist(), reference).save(output)

    decoder = Decoder(checkpoint, tokens)
    for name in "asym", "sym":
        mode = nncf.CompressWeightsMode(f"int8_{name}")
        graph = nncf.compress_weights(decoder.model(), mode=mode)
        ov.save_model(graph, output / f"weights-{name}.xml", compress_to_fp16=False)
    if decoder.is_qwen:
        return
    save_onnx_dynamic(onnx_graph.llama(checkpoint, tokens), output)
    for size in 64, 128:
        graph = onnx_graph.llama(checkpoint, tokens)
        # Level 4 rounds the activations to int8 too.
        blocks = MatMulNBitsQuantizer(
            graph, bits=8, block_size=size, is_symmetric=True, accuracy_level=4
        )
        blocks.process()
        onnx.save(blocks.model.model, output / f"blocks-{size}.onnx")
    save_openvino_static(decoder.model(), list(prompts(model, data / "train.csv", tokens)), output)


def prepare_encoder(model: Path, data: Path, output: Path) -> None:
    checkpoint, ids = Checkpoint(model), tokenize(model, data / "test.csv")
    reference = np.empty((len(ids), checkpoint.config.hidden_size))
    for batch in batches_of(ids, 64):
        reference[batch] = checkpoint.sentence_vectors(stack(ids, batch))
    Cases(str(model), str(data / "test.csv"), ids, reference.tolist()).save(output)

    texts = shuffled(tokenize(model, data / "train.csv"))[:CALIBRATION_TEXTS]
    calibration = [np.array([text], np.int64) for text in texts]
    example = torch.from_numpy(np.tile(calibration[0], (2, 1)))
    encoder = SentenceEncoder(checkpoint.network).eval()
    graph = ov.convert_model(encoder, example_input=example, input=[-1, -1])
    save_openvino_static(graph, calibration, output)
    save_onnx_dynamic(onnx_graph.bert(checkpoint), output)
    save_onnx_static(onnx_graph.bert(checkpoint), calibration, output)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m peers.prepare", description=__doc__)
    parser.add_argument("kind", choices=["decoder", "encoder"])
    parser.add_argument("model", help="a folder, or a name on Hugging Face")
    parser.add_argument("banking77", type=Path, help="the folder of train.csv and test.csv")
    parser.add_argument("output", type=Path)
    parser.add_argument("--tokens", type=int, default=256, help="in a decoder's prompt")
    args = parser.parse_args()
    logging.disable(logging.INFO)
    model, data = Path(args.model).absolute(), args.banking77.absolute()
    if not model.is_dir():
        model = Path(snapshot_download(args.model, allow_patterns=["*.json", "model.safetensors"]))
    args.output.mkdir(parents=True, exist_ok=True)
    if args.kind == "decoder":
        prepare_decoder(model, data, args.output, args.tokens)
    else:
        prepare_encoder(model, data, args.output)


if __name__ == "__main__":
    main()
