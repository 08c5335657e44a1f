"""Eligo against OpenVINO and ONNX Runtime, each at its fastest setting and with its error.

    pip install -r bench/requirements.txt && pip uninstall -y openvino-telemetry
    export PYTHONPATH=bench
    python -m peers.prepare decoder HuggingFaceTB/SmolLM2-360M-Instruct BANKING77 smollm
    python -m peers.prefill build smollm
    python -m peers.prepare encoder sentence-transformers/all-MiniLM-L6-v2 BANKING77 minilm
    python -m peers.sentences build minilm

BANKING77 is a folder with that data set's train.csv and test.csv. The build folder needs the tests'
probe. This file runs before any peer is imported, so it is where their telemetry is turned off.
"""

import os
from importlib.util import find_spec

if find_spec("openvino_telemetry"):
    raise SystemExit("OpenVINO would report its use. First run: pip uninstall openvino-telemetry")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
