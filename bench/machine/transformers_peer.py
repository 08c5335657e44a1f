"""transformers on the same shape, with weights that it draws on the device."""

import base64
import io
import json
import time
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from PIL import Image

from engines import Engine, Timing
from random_model.folder import config_of
from random_model.model import Model
from random_model.shapes import SHAPES
from random_model.vocabulary import Vocabulary

from .journal import NotRun


class Transformers:
    """transformers' time is the network's alone: the tower once, and then a batch with a prompt of
    the mean length for each question."""

    def __init__(self, shape: str, counter: Engine, on_cuda: bool) -> None:
        """`counter` says how many tokens a request has."""
        self.torch, library = import_module("torch"), import_module("transformers")
        if on_cuda and not self.torch.cuda.is_available():
            raise NotRun("This torch has no CUDA.")
        self.device, self.counter = "cuda" if on_cuda else "cpu", counter
        self.type = self.torch.bfloat16 if on_cuda else self.torch.float32
        config = library.AutoConfig.for_model(**config_of(Model(SHAPES[shape], Vocabulary.small())))
        with self.torch.device(self.device):
            self.model = library.AutoModel.from_config(config, dtype=self.type).eval()
        self.build = f"{library.__version__}, {self.type} on {self.device}"
        if lacking := [name for name in ("fla", "causal_conv1d") if not find_spec(name)]:
            self.build += f", slowed by the lack of {' and '.join(lacking)}"
        self.tokens: dict[str, int] = {}

    def _patches(self, url: str) -> tuple[Any, Any]:
        """Random ones, as many as the photo has, and their grid."""
        width, height = Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).size
        rows, columns = height // 16, width // 16
        patches = self.torch.randn(rows * columns, 1536, dtype=self.type, device=self.device)
        return patches, self.torch.tensor([[1, rows, columns]], device=self.device)

    def run(self, workload: str) -> Timing:
        if workload not in self.tokens:
            self.tokens[workload] = self.counter.run(workload).tokens
            self.run(workload)  # to warm it up
        request, tokens = json.loads(Path(workload).read_text()), self.tokens[workload]
        prompts = len(request["questions"])
        ids = self.torch.randint(256, (prompts, round(tokens / prompts)), device=self.device)
        photos = [self._patches(url) for url in request.get("images", [])]
        start = time.perf_counter()
        with self.torch.inference_mode():
            for patches, grid in photos:
                self.model.visual(patches, grid_thw=grid)
            self.model.language_model(ids, use_cache=False).last_hidden_state[:, -1].cpu()
        return Timing(time.perf_counter() - start, tokens, self.build)
