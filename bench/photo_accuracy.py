"""How far 8-bit arithmetic moves SmolVLM's probabilities about photos, in Eligo and in llama.cpp.

Each engine is compared with its own float32 answers. Both get the same files and pixels. llama.cpp
always cuts a photo into tiles, so for two by two of them, convert a copy of the model whose
preprocessor_config.json has a size.longest_edge of 1024.
"""

import argparse
import base64
import io
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from accuracy import Answers, Served, eligo_answers, row
from engines import Setup, llama_server
from oracle import photos, prompts

SIDE = 1024
TILED = {"max-pixels": str(SIDE * SIDE)}


@dataclass(frozen=True)
class Case:
    photo: str  # a PNG file in base64
    question: dict[str, Any]
    meant_for_it: bool


def square(path: Path) -> str:
    file = io.BytesIO()
    Image.open(path).convert("RGB").resize((SIDE, SIDE), Image.Resampling.LANCZOS).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def cases_in(folder: Path) -> list[Case]:
    """Every question about every photo. Those meant for another photo get less certain answers."""
    squares = {name: square(folder / name) for name in photos.QUESTIONS}
    return [
        Case(photo, photos.question(text, options), name == own)
        for name, photo in squares.items()
        for own, questions in photos.QUESTIONS.items()
        for text, options, _ in questions
    ]


def llama_answers(program: Path, model: Path, cases: list[Case], *flags: str) -> Answers:
    projector = model.with_name(f"mmproj-{model.name}")
    answers = []
    with llama_server(Setup(program, model, ["--mmproj", str(projector), *flags], 2, {})) as server:
        served, marker = Served(server), server.call("/props")["media_marker"]
        for case in cases:
            asked, names = prompts.idefics3_question(case.question, by_letters=False)
            first_tokens = [served.encode(name)[0] for name in names]
            assert len(set(first_tokens)) == len(names)
            text = f"<|im_start|>User:{marker}{asked}"
            prompt = {"prompt_string": text, "multimodal_data": [case.photo]}
            answers.append(prompts.softmax(served.logits(prompt, first_tokens)))
    return answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "--library", "--llama-server", "--f32", "--q8", "--photos":
        parser.add_argument(name, type=Path, required=True)
    parser.add_argument("--isa", nargs="+", default=["auto"])
    args = parser.parse_args()
    cases = cases_in(args.photos)
    requests = [{"images": [case.photo], "questions": {"q": case.question}} for case in cases]

    exact = "-fa", "off", "-ctk", "f32", "-ctv", "f32"
    their_f32 = llama_answers(args.llama_server, args.f32, cases, *exact)
    f32 = eligo_answers(args.library, args.f32, requests, precision="f32", **TILED)
    table = {"the two engines' f32": (f32, their_f32)}
    table["llama.cpp Q8_0"] = llama_answers(args.llama_server, args.q8, cases), their_f32
    for isa in args.isa:
        for source, model in ("Q8_0", args.q8), ("floats", args.f32):
            int8 = eligo_answers(args.library, model, requests, isa=isa, **TILED)
            table[f"Eligo int8 from {source}, {isa}"] = int8, f32
    print("| Questions | Mean move | Largest | Winners changed |\n" + "|---" * 4 + "|")
    for label, (got, wanted) in table.items():
        pairs = list(zip(got, wanted, strict=True))
        meant = [pair for pair, case in zip(pairs, cases, strict=True) if case.meant_for_it]
        print(row(f"{len(meant)}: {label}", meant), row(f"{len(pairs)}: {label}", pairs), sep="\n")


if __name__ == "__main__":
    main()
