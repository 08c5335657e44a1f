import os
from dataclasses import replace
from functools import cache

import pytest

from random_model.__main__ import FIXED
from random_model.families import write_release, write_release_gguf
from random_model.folder import write_folder
from random_model.gguf_file import write_gguf, write_projector
from random_model.model import Model
from random_model.shapes import FAMILY_SHAPES, SHAPES
from random_model.vocabulary import Vocabulary
from support import real_weights
from support.running import BUILD, ISAS, ROOT, available_isas, outside
from support.scripted import decider
from support.server import Server
from support.tables import run_batch

USERS_ENVIRONMENT = dict(os.environ)

# The program and the Python package under test, as if they were installed.
os.environ["PATH"] = f"{BUILD}{os.pathsep}{os.environ['PATH']}"
os.environ |= {"PYTHONPATH": str(ROOT / "python"), "ELIGO_LIBRARY": str(BUILD)}


@pytest.fixture(autouse=True)
def private_hub(tmp_path, monkeypatch):
    """No test sees the user's cache, keys, proxy or default model, or goes online unasked."""
    for name in list(os.environ):
        own = name in ("ELIGO_MODEL", "ELIGO_API_KEY") or name.lower().endswith("_proxy")
        if own or name.startswith(("HF_", "HUGGINGFACE_", "LLAMA_", "TYPESAFE_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


@pytest.fixture
def own_core():
    """Beside another worker, ggml's threads would spend their time spinning for one another."""
    cores, worker = sorted(os.sched_getaffinity(0)), os.environ.get("PYTEST_XDIST_WORKER")
    if worker:
        os.sched_setaffinity(0, [cores[int(worker.removeprefix("gw")) % len(cores)]])
    yield
    os.sched_setaffinity(0, cores)


@pytest.fixture(params=ISAS)
def isa(request):
    if request.param not in available_isas():
        pytest.skip(f"this CPU lacks {request.param}")
    return request.param


@pytest.fixture(scope="session")
def make(tmp_path_factory):
    """make(shape, "folder" or "gguf", ...) writes a random model once, and gives its path."""

    @cache
    def make(
        name="tiny", form="folder", dtype="BF16", parts=1, real=False, layout="stacked", **changes
    ):
        words = Vocabulary.read(outside("ELIGO_QWEN_TOKENIZER")) if real else Vocabulary.small()
        model = Model(replace(SHAPES[name], **changes), words)
        place = tmp_path_factory.mktemp("model") / name
        if form == "gguf":
            if model.shape.tower and name.startswith("tiny"):
                plain = dtype if isinstance(dtype, str) else "BF16"
                write_projector(model, place.with_name(f"mmproj-{name}.gguf"), plain)
            return write_gguf(model, place.with_name(f"{name}.gguf"), dtype, parts, layout)
        return write_folder(model, place, dtype, parts)

    return make


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The same for the other families. The form "own gguf" is Ollama's or the makers' layout."""

    @cache
    def release(name, form="folder", real=False, dtype="BF16", **changes):
        words = Vocabulary.read(outside("ELIGO_QWEN_TOKENIZER")) if real else Vocabulary.small()
        model = Model(replace(FAMILY_SHAPES[f"tiny-{name}"], **changes), words)
        place = tmp_path_factory.mktemp("release") / name
        if form == "folder":
            return write_release(model, place)
        return write_release_gguf(model, place.with_name(f"{name}.gguf"), dtype, form == "own gguf")

    return release


@pytest.fixture(scope="module")
def server(make):
    """The tiny d3, served with the defaults."""
    with Server("-m", make()) as running:
        yield running


@pytest.fixture(scope="session")
def fixed(tmp_path_factory):
    """The same for the tiny networks that have one size and form, such as "tiny-bert"."""
    return cache(lambda name: FIXED[name](tmp_path_factory.mktemp("fixed") / name))


@cache
def real_model(name):
    """The folder of real weights, in the user's own cache."""
    return real_weights.pull(name, USERS_ENVIRONMENT)


@pytest.fixture
def smollm2():
    return real_model("smollm2-360m")


@pytest.fixture
def smolvlm():
    return real_model("smolvlm-256m")


@pytest.fixture
def minilm():
    return real_model("minilm")


@pytest.fixture(scope="module")
def uniform_server():
    with decider() as running:
        yield running


@pytest.fixture
def read(uniform_server, tmp_path):
    """read(path or content, flags...) runs a batch on it, and gives an Outcome."""

    def read(source, *flags, name="in.csv", **options):
        if isinstance(source, str | bytes):
            (tmp_path / name).write_bytes(source.encode() if isinstance(source, str) else source)
            source = tmp_path / name
        return run_batch(uniform_server, source, *flags, **options)

    return read
