"""python -m random_model SHAPE OUTPUT"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from .d3_template import FOR_LLAMA_SERVER
from .encoders import write_bert, write_modernbert
from .families import write_release, write_release_gguf
from .folder import write_folder
from .gguf_file import LAYOUTS, write_gguf, write_projector
from .idefics3 import write_idefics3
from .laya import LAYAS, write_laya
from .mlx import Converted, write_mlx
from .model import Model
from .shapes import FAMILY_SHAPES, SHAPES
from .vocabulary import Vocabulary

FIXED: dict[str, Callable[[Path], Path]] = {
    "tiny-bert": write_bert,
    "tiny-modernbert": write_modernbert,
    "tiny-idefics3": write_idefics3,
    **{name: partial(write_laya, laya) for name, laya in LAYAS.items()},
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m random_model",
        description="Write a checkpoint with random weights. The same flags give the same bytes.",
    )
    parser.add_argument("shape", choices=[*SHAPES, *FAMILY_SHAPES, *FIXED])
    parser.add_argument("output", type=Path, help="a folder, or a file that ends in .gguf")
    parser.add_argument("--type", choices=["BF16", "F16", "F32", "Q8_0", "MLX4"], default="BF16")
    parser.add_argument("--tokenizer", type=Path, help="a folder with tokenizer.json[.xz]")
    parser.add_argument("--mask", choices=["noncausal_full_attention", "prefix_bidir", "causal"])
    parser.add_argument("--layers", type=int, help="keep only the first so many")
    parser.add_argument("--parts", type=int, default=1, help="split the weights over so many files")
    parser.add_argument("--layout", choices=LAYOUTS, default="stacked", help="of a GGUF file")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    if args.shape in FIXED:
        plain = parser.parse_args([args.shape, str(args.output)])
        if args != plain or args.output.suffix == ".gguf":
            parser.error(f"{args.shape} is written as a folder, and takes no flags")
        FIXED[args.shape](args.output)
        return
    shape = (SHAPES | FAMILY_SHAPES)[args.shape]
    shape = replace(shape, layers=shape.layers[: args.layers], mask=args.mask or shape.mask)
    vocabulary = Vocabulary.read(args.tokenizer) if args.tokenizer else Vocabulary.small()
    model = Model(shape, vocabulary, args.seed)
    if args.type == "MLX4":
        if args.output.suffix == ".gguf":
            parser.error("MLX4 is for folders")
        write_mlx(Converted(shape, vocabulary, args.seed), args.output, args.parts)
        return
    if args.output.suffix != ".gguf":
        if args.type == "Q8_0":
            parser.error("Q8_0 is for GGUF files")
        (write_release if shape.family else write_folder)(model, args.output, args.type, args.parts)
        return
    if shape.mask == "prefix_bidir":
        parser.error("GGUF cannot describe prefix_bidir; write a folder")
    if shape.family:
        write_release_gguf(model, args.output, args.type)
        return
    extras = FOR_LLAMA_SERVER if shape.decides else None
    write_gguf(model, args.output, args.type, args.parts, args.layout, extras)
    if shape.tower:
        write_projector(model, args.output.with_name(f"mmproj-{args.output.name}"), args.type)


if __name__ == "__main__":
    main()
