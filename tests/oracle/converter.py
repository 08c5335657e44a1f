"""llama.cpp's own converter, and a summary by which its files can be compared with ours."""

import hashlib
import subprocess
import sys

from gguf import GGUFReader

# The converter knows a way of splitting text only by a published vocabulary's hash.
NAMING_THE_SPLIT = """
import os, runpy, sys
script, split = sys.argv.pop(1), sys.argv.pop(1)
sys.path[:0] = [os.path.dirname(script), os.path.join(os.path.dirname(script), "gguf-py")]
from conversion.base import TextModel
TextModel.get_vocab_base_pre = lambda *_: split
runpy.run_path(script, run_name="__main__")
"""


def convert(llama_cpp, folder, output, *flags, split=None):
    script = llama_cpp / "convert_hf_to_gguf.py"
    start = ["-c", NAMING_THE_SPLIT, script, split] if split else [script]
    command = [sys.executable, *start, folder, "--outtype", "f32", "--outfile", output, *flags]
    subprocess.run(command, check=True, capture_output=True)
    return output


def summary(path):
    """Each tensor's type, shape and hash. Rates come from exp(), which libraries round apart."""
    return {
        tensor.name: [
            tensor.tensor_type.name,
            tensor.shape.tolist(),
            [f"{rate:.4g}" for rate in tensor.data]
            if tensor.name.endswith("ssm_a")
            else hashlib.sha256(tensor.data.tobytes()).hexdigest()[:16],
        ]
        for tensor in GGUFReader(path).tensors
    }
