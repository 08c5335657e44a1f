"""How far a Q8_0 projector moves the vision tower's output, in Eligo and in llama.cpp.

Each engine is compared with itself on the F32 projector, over a generated 640 x 480 photo.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engines import Setup, llama_server
from photo import photo_request

REQUEST = photo_request(640, 480, 1, "PNG")
Rows = NDArray[np.float32]


def eligo_rows(probe: Path, model: Path, projector: Path, *options: str) -> Rows:
    command = [str(probe.absolute()), "see", str(model), f"mmproj={projector}", *options]
    out = subprocess.check_output(command, input=json.dumps(REQUEST) + "\n", text=True)
    return np.array(json.loads(out)[0], np.float32)


def llama_rows(server: Path, model: Path, projector: Path, *flags: str) -> Rows:
    with tempfile.NamedTemporaryFile() as dump:
        setup = Setup(
            server,
            model,
            ["--mmproj", str(projector), *flags],
            2,
            {"MTMD_DEBUG_EMBEDDINGS": dump.name},
        )
        with llama_server(setup) as running:
            running.call("/v1/systemone", REQUEST)
        return np.fromfile(dump.name, np.float32, offset=8)


def report(label: str, rows: Rows, exact: Rows) -> None:
    print(f"| {label} | {np.linalg.norm(rows - exact) / np.linalg.norm(exact):.3%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "probe", "llama_server", "model", "f32_projector", "q8_0_projector":
        parser.add_argument(name, type=Path)
    parser.add_argument("--isa", nargs="+", default=["auto"])
    args = parser.parse_args()
    ours = eligo_rows(args.probe, args.model, args.f32_projector, "precision=f32")
    theirs = llama_rows(args.llama_server, args.model, args.f32_projector, "-fa", "off")
    print("| Engine | Relative error of the output |\n|---|---|")
    report("llama.cpp at F32, against Eligo at f32", theirs, ours)
    report(
        "llama.cpp, Q8_0", llama_rows(args.llama_server, args.model, args.q8_0_projector), theirs
    )
    for isa in args.isa:
        report(
            f"Eligo, {isa}",
            eligo_rows(args.probe, args.model, args.q8_0_projector, f"isa={isa}"),
            ours,
        )


if __name__ == "__main__":
    main()
