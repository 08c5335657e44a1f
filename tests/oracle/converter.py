"""llama.cpp's own converter, and a summary by which its files can be compared with ours."""

import hashlib
import subprocess
import sys

from gguf import GGUFReader


def convert(llama_cpp, folder, output, *flags):
    script = llama_cpp / "convert_hf_to_gguf.py"
    command = [sys.executable, script, folder, "--outtype", "f32", "--outfile", output, *flags]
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
