"""Several models in one server, and llama-server's command lines."""

import os
import re
import shutil

import pytest

from support.media import SAMPLES, url
from support.mock_hub import Hub
from support.running import ask, eligo, refusal
from support.scripted import dead_url
from support.server import ENDLESS, SMALL, Reply, Server, loaded


def need(model):
    info = eligo("info", model)
    return info["memory_bytes"] + info.get("tower_bytes", 0)


@pytest.fixture
def three(make):
    """Models of one size, and the flags that serve them as a, b and c."""
    models = dict(zip("abc", (make(), make("tiny-turbo"), make(mask="causal")), strict=True))
    return models, [
        word for name, path in models.items() for word in ("-m", path, "-a", f"{name},{name}2")
    ]


def test_names_and_the_least_recently_used(three):
    models, flags = three
    with Server(*flags, "--memory-limit", 2 * need(models["a"])) as server:
        assert loaded(server) == ["a"]
        for given, name, left in (
            ("b", "b", "ab"),
            ("typesafe-ai/jev", "a", "ab"),
            ("c2", "c", "ac"),
            ("b:latest", "b", "bc"),
            (None, "a", "ab"),
        ):
            reply = server.ask(SMALL | {"model": given})
            assert (reply["model"], reply["answers"]) == (
                name,
                ask(models[name], [SMALL])[0]["answers"],
            )
            assert loaded(server) == list(left)
        assert server.get("/props?model=c").json["is_sleeping"]
        for name in "d3-lite", "vllm-sr/d3-mini", str(models["a"]):
            reply = server.call(SMALL | {"model": name})
            assert (reply.status, reply.json["code"]) == (404, "model_not_found")
            assert reply.message.endswith("only a, b, c")


def test_a_model_is_found_by_its_other_spellings(make, tmp_path):
    cached = tmp_path / "hf/hub/models--HuggingFaceTB--SmolLM2-135M-Instruct"
    shutil.copytree(make("tiny-llama"), cached / "snapshots" / ("0" * 40))
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text("0" * 40)
    nano, lite = "ggml-org/vllm-d3-nano-GGUF:Q8_0", ["d3-lite:Q8_0", "d3-lite:Q4_0"]
    names = ["d3-mini:Q4_0", "d3-mini", nano, *lite, "acme/d3-edge"]
    flags = [word for name in names for word in ("-m", make(), "-a", name)]
    with Server(*flags, "-m", "smollm2-135m") as server:
        for given, name in {
            "vllm-sr/d3-mini": "d3-mini",
            "vllm-sr/d3-mini:latest": "d3-mini",
            "ggml-org/vllm-d3-mini-GGUF:Q4_0": "d3-mini:Q4_0",
            "vllm-sr/d3-nano": nano,
            "D3-Nano": nano,
            "HuggingFaceTB/SmolLM2-135M-Instruct": "smollm2-135m",
            "d3-nano:Q4_0": None,
            "acme/d3-mini": None,
            "vllm-sr/d3-edge": None,
            "vllm-sr/d3-lite": None,
        }.items():
            assert server.get(f"/props?model={given}").json.get("model_alias") == name, given
        assert server.ask(SMALL | {"model": "vllm-sr/d3-mini"})["model"] == "d3-mini"


def test_a_model_in_use_is_never_unloaded(three):
    _, flags = three
    with Server(*flags, "--models-max", 1, "--isa", "scalar", "--idle-unload", 1) as server:
        using = server.send(ENDLESS)
        server.wait_for("llamacpp:requests_processing", 1)
        assert server.call(SMALL | {"model": "b", "options": {"deadline_ms": 1500}}).status == 504
        assert server.ask(SMALL)["model"] == "a"
        waiting = [server.send(SMALL | {"model": name}) for name in "bcb"]
        server.wait_for("eligo_queued_requests", 4)
        assert loaded(server) == ["a"]
        using.close()
        assert [Reply.read(connection).json["model"] for connection in waiting] == list("bcb")


def test_an_idle_model_is_unloaded_and_comes_back(make):
    with Server("-m", make(), "--sleep-idle-seconds", 1) as server:
        before = server.ask(SMALL)
        server.wait_for("eligo_model_loaded", 0)
        assert server.get("/health").status == 200
        assert server.ask(SMALL) == before


def test_a_model_that_cannot_fit_is_refused_with_both_sizes(make):
    small, large = make(), make("tiny-wide")
    sizes = (
        f"needs {-(-need(large) // 2**20)} MiB of memory, and the server's --memory-limit is 20 MiB"
    )
    assert sizes in refusal(2, "serve", "-m", large, "--memory-limit", "20M", "--port", 0)
    with Server("-m", small, "-m", large, "--memory-limit", "20M") as server:
        reply = server.call(SMALL | {"model": "tiny-wide"})
        assert (reply.status, sizes in reply.message, loaded(server)) == (400, True, ["tiny"])


def test_a_folder_of_models(make, tmp_path):
    shutil.copytree(make("tiny-llama"), tmp_path / "chat")
    shutil.copytree(make(form="gguf", parts=3).parent, tmp_path / "in parts")
    shutil.copy(make(form="gguf"), tmp_path / "lone.gguf")
    (tmp_path / "broken.gguf").write_bytes(b"GGUF")
    (tmp_path / "notes.txt").write_text("x")
    photo = SMALL | {"images": [url((SAMPLES / "small.png").read_bytes())]}
    with Server("--models-dir", tmp_path) as server:
        assert [m["id"] for m in server.get("/v1/models").json["data"]] == [
            "chat",
            "in parts",
            "lone",
        ]
        assert (loaded(server), "broken.gguf is left out" in server.messages) == ([], True)
        assert [server.call(photo | {"model": m}).status for m in ("chat", "in parts", "lone")] == [
            400,
            200,
            400,
        ]


def test_a_llama_server_command_line_starts_unchanged(make, tmp_path):
    model, repository = make(form="gguf", dtype="Q8_0"), "ggml-org/vllm-d3-mini-GGUF"
    files = {
        "vllm-d3-mini-Q8_0.gguf": model,
        "mmproj-vllm-d3-mini-Q8_0.gguf": model.with_name("mmproj-tiny.gguf"),
    }
    hub = Hub({repository: {name: path.read_bytes() for name, path in files.items()}})
    env = {k: v for k, v in os.environ.items() if k != "HF_HUB_OFFLINE"} | {"HF_ENDPOINT": hub.url}
    line = f"-hf {repository}:Q8_0 -b 4096 -ub 4096 -fa on -ngl -1 --jinja -t -1"
    line += " --ctx-size=0 --device none -fa --image-max-tokens 16"
    photo = SMALL | {"images": [url((SAMPLES / "photo.jpg").read_bytes())]}
    hub.go_on.clear()
    with Server(*line.split(), env=env, wait=False) as server:
        assert hub.halfway.wait(60)
        for reply in server.get("/health"), server.call(SMALL):
            assert (reply.status, reply.message, reply.headers["Retry-After"]) == (
                503,
                "Loading model",
                "5",
            )
        assert server.get("/health/live").status == 200
        hub.go_on.set()
        server.said("ready")
        reply = server.ask(photo)
    assert reply["model"] == f"{repository}:Q8_0"
    assert reply["answers"] == ask(model, [photo], max_pixels=16 * 1024)[0]["answers"]
    [notice] = [line for line in server.messages.splitlines() if "ignored" in line]
    assert notice.endswith(": -b -ub -fa -ngl --jinja -t --ctx-size -fa")

    by_file = [
        "--hf-repo",
        repository,
        "--hf-file",
        "vllm-d3-mini-Q8_0.gguf",
        "--offline",
        "--alias",
        "mini",
    ]
    with Server(*by_file, "-mm", files["mmproj-vllm-d3-mini-Q8_0.gguf"], env=env) as server:
        assert server.ask(photo)["model"] == "mini"
    hub.close()


def test_a_flag_takes_effect_or_is_named(make, tmp_path):
    def ignored(*flags):
        with Server(*flags) as server:
            return set(re.findall(r"--([\w-]+) is ignored", server.messages))

    local = ["-t", 1, "--precision", "f32", "--max-pixels", 4096, "--memory-limit", "1G"]
    remote = ["--concurrency", 2]
    assert ignored("-m", make(), "-m", dead_url(), *local, *remote, "--family", "d3") == set()
    assert ignored("-m", dead_url(), *local, *remote, "--family", "d3") == {
        "threads",
        "precision",
        "max-pixels",
        "memory-limit",
        "family",
    }
    others = ["--base", make(), "--api-key", "k", "--allowed-hosts", "a", "--json"]
    assert ignored("-m", make("tiny-llama"), *local, *remote, *others) == {
        "max-pixels",
        "concurrency",
        "base",
        "allowed-hosts",
        "json",
    }
    (config := tmp_path / "c.yaml").write_text(
        f"deciders: {{a: {{model: {make()}, precision: int8}}}}"
    )
    assert ignored("--config", config, *local) == {"precision"}


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--lora", "a.gguf"], "there is no flag --lora"),
        (["--port", 70000], "--port cannot be"),
        (["--memory-limit", "lots"], "--memory-limit cannot be"),
        (["--ssl-key-file", "k"], "TLS needs both"),
        (["-a", "x", "-a", "y", "--port", 0], "needs a model of its own"),
        (["--models-dir", "missing", "--port", 0], "is no folder"),
    ],
)
def test_wrong_usage(make, args, cause):
    assert cause in refusal(2, "serve", "-m", make(), *args)
