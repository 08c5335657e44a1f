# mypy: disable-error-code="import-not-found, import-untyped"
"""Opens a converted model in OpenVINO or ONNX Runtime, and finds its fastest setting."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnxruntime as ort
import openvino as ov

from .cases import Ids, Rows

ort.disable_telemetry_events()

Stream = Callable[[Ids], Rows]  # for one thread at a time
Setting = dict[str, Any]
Choices = dict[str, list[Any]]  # the values to try for each key of a setting

PER_TOKEN = 2**64 - 1  # OpenVINO's group size for one scale to a row of activations


def cpu_plugin() -> str:
    return str(next(Path(ov.__file__).with_name("libs").glob("*openvino_intel_cpu_plugin.*")))


def _open_openvino(model: Path, setting: Setting, threads: int) -> list[Stream]:
    core, streams = ov.Core(), setting.get("streams", 1)
    core.add_extension(cpu_plugin())  # for GatedDeltaNet
    options = {
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": streams,
        "ENABLE_HYPER_THREADING": True,
        "ENABLE_CPU_PINNING": False,  # or a process started from this thread could inherit one core
        "INFERENCE_PRECISION_HINT": setting["floats"],
    }
    if group := setting.get("group"):
        options["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = str(PER_TOKEN if group == "row" else group)
    compiled = core.compile_model(core.read_model(model), "CPU", options)

    def stream(request: Any) -> Stream:
        return lambda ids: request.infer([ids])[0]

    return [stream(compiled.create_infer_request()) for _ in range(streams)]


def _open_onnx_runtime(model: Path, setting: Setting, threads: int) -> list[Stream]:
    options, streams = ort.SessionOptions(), setting.get("streams", 1)
    options.intra_op_num_threads = threads // streams
    session = ort.InferenceSession(model, options, ["CPUExecutionProvider"])
    stream: Stream = lambda ids: session.run(None, {"ids": ids})[0]  # noqa: E731
    return [stream for _ in range(streams)]


@dataclass(frozen=True)
class Peer:
    label: str
    choices: Choices  # "file" names the converted models

    @property
    def is_openvino(self) -> bool:
        return bool(self.choices["file"][0].endswith(".xml"))

    @property
    def version(self) -> str:
        return str(ov.__version__ if self.is_openvino else ort.__version__).partition("-")[0]

    def open(self, folder: Path, setting: Setting, threads: int) -> list[Stream]:
        opener = _open_openvino if self.is_openvino else _open_onnx_runtime
        return opener(folder / setting["file"], setting, threads)

    def fastest(self, seconds: Callable[[Setting], float]) -> Setting:
        """Varies one key at a time, in their order, and keeps its fastest value."""
        best = {key: values[0] for key, values in self.choices.items()}
        times: dict[str, float] = {}

        def trial(setting: Setting) -> float:
            if (name := describe(setting)) not in times:
                times[name] = seconds(setting)
                print(f"{self.label}: {name}: {times[name]:.3f} s", file=sys.stderr)
            return times[name]

        for key, values in self.choices.items():
            if len(values) > 1:
                best = min((best | {key: value} for value in values), key=trial)
        return best


def describe(setting: Setting) -> str:
    return ", ".join(f"{key} {value}" for key, value in setting.items())


def openvino_floats() -> list[str]:
    capabilities = ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return ["f32", "bf16"] if "BF16" in capabilities else ["f32"]
