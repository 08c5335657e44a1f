"""Downloading, listing and removing, against a hub of our own."""

import json
import subprocess
import time
from pathlib import Path

import pytest
from huggingface_hub import scan_cache_dir, try_to_load_from_cache

from support.media import SAMPLES
from support.mock_hub import Hub, hash_of, serving
from support.running import SANITIZED, command, eligo, on_terminal, refusal, run

LITE, FOLDER = "ggml-org/vllm-d3-lite-GGUF", "maker/tiny"
Q8_0 = "vllm-d3-lite-Q8_0.gguf"
ASK = ["ask", "-s", "x", "--noul", "x"]


@pytest.fixture
def hub(make, monkeypatch):
    def files_of(folder):
        return {file.name: file.read_bytes() for file in folder.iterdir()}

    parts = files_of(make(form="gguf", parts=3).parent)
    gguf = {
        "vllm-d3-lite-BF16.gguf": make(form="gguf").read_bytes(),
        Q8_0: make(form="gguf", dtype="Q8_0").read_bytes(),
        **{f"split/{name.replace('tiny', 'lite-F16')}": data for name, data in parts.items()},
    }
    extras = {"README.md": b"unneeded", "../../outside.json": b"{}", "onnx/model.onnx": b"large"}
    with serving({LITE: gguf, FOLDER: files_of(make(parts=3)) | extras}, monkeypatch) as server:
        yield server


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "hf" / "hub"


def fetched(hub):
    return [path.rsplit("/", 1)[1] for path, _ in hub.log if "/resolve/" in path]


def downloaded():
    return [model["name"] for model in eligo("models")["models"] if model["downloaded"]]


def pull_lite(hub):
    assert Path(eligo("pull", "d3-lite")["path"]).read_bytes() == hub.repositories[LITE][Q8_0]


def start_pull_and_stall(hub, cache):
    hub.go_on.clear()
    process = subprocess.Popen(command("pull", "d3-lite"), stdout=subprocess.PIPE)
    assert hub.halfway.wait(60)
    while not any(file.stat().st_size >= hub.sent for file in cache.rglob("*.incomplete")):
        assert process.poll() is None
        time.sleep(0.01)
    return process


def test_first_use_pulls_the_q8_0_file_and_later_ones_need_no_network(hub, make):
    reply = eligo(*ASK)
    assert fetched(hub) == [Q8_0]
    assert reply["model"] == "d3-lite"
    assert reply["answers"] == eligo(*ASK, "-m", make(form="gguf", dtype="Q8_0"))["answers"]
    hub.log.clear()
    assert eligo(*ASK, "-m", f"{LITE}:q8_0")["answers"] == reply["answers"]
    assert hub.log == []


@pytest.mark.parametrize("name", [FOLDER, "d3-lite:F16", f"hf.co/{LITE}:BF16"])
def test_only_the_needed_files_are_fetched(hub, make, name):
    wanted = eligo(*ASK, "-m", make(form="folder" if name == FOLDER else "gguf"))
    assert eligo(*ASK, "-m", name)["answers"] == wanted["answers"]
    assert not {"README.md", "outside.json", "model.onnx", Q8_0} & set(fetched(hub))


def test_hugging_faces_client_reads_our_cache(hub, cache):
    path = eligo("pull", "d3-lite")["path"]
    assert try_to_load_from_cache(LITE, Q8_0, cache_dir=cache) == path
    report = scan_cache_dir(cache)
    assert (report.warnings, report.size_on_disk) == ([], len(hub.repositories[LITE][Q8_0]))


def test_a_file_that_another_client_fetched_is_not_fetched_again(hub, cache):
    content = hub.repositories[LITE][Q8_0]
    blobs = cache / f"models--{LITE.replace('/', '--')}" / "blobs"
    blobs.mkdir(parents=True)
    (blobs / hash_of(Q8_0, content)).write_bytes(content)
    pull_lite(hub)
    assert fetched(hub) == []


def test_a_killed_download_is_no_model_and_resumes(hub, cache):
    with start_pull_and_stall(hub, cache) as process:
        process.kill()
    had = hub.sent
    assert downloaded() == []
    assert "not downloaded" in refusal(1, "info", "d3-lite")
    hub.go_on.set()
    pull_lite(hub)
    assert hub.log[-1][1]["Range"] == f"bytes={had}-"


@pytest.mark.parametrize("resumes", [True, False])
def test_a_wrong_leftover_is_replaced(hub, cache, resumes):
    with start_pull_and_stall(hub, cache) as process:
        process.kill()
    next(cache.rglob("*.incomplete")).write_bytes(b"wrong")
    hub.go_on.set()
    hub.resumes = resumes
    pull_lite(hub)


@pytest.fixture(params=["with links", "without links"])
def any_disk(request, tmp_path, monkeypatch):
    """Windows gives most users no links, and exFAT has none."""
    if request.param == "with links":
        return
    if SANITIZED:
        pytest.skip("a sanitizer must be the first library")
    source = "#include <errno.h>\nint symlink(char *a, char *b) { errno = EPERM; return -1; }"
    compiler = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "no_links.so"]
    subprocess.run(compiler, input=source.encode(), check=True)
    monkeypatch.setenv("LD_PRELOAD", str(tmp_path / "no_links.so"))


def test_files_with_the_same_content(hub, any_disk, request):
    files = hub.repositories[FOLDER]
    files["tokenizer_config.json"] = files["preprocessor_config.json"] = b"{}"
    folder = Path(eligo("pull", FOLDER)["path"])
    for name in "tokenizer_config.json", "preprocessor_config.json":
        assert (folder / name).read_bytes() == b"{}"
        assert (folder / name).is_symlink() == ("with links" in request.node.name)


def test_two_pulls_at_once_fetch_once(hub, cache, any_disk):
    first = start_pull_and_stall(hub, cache)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    second = subprocess.Popen(command("pull", "d3-lite"), **pipes)
    while b"waiting for another download" not in second.stderr.readline():
        assert second.poll() is None
    hub.go_on.set()
    assert json.loads(first.communicate()[0]) == json.loads(second.communicate()[0])
    assert fetched(hub) == [Q8_0]


def test_broken_connections_and_busy_servers_are_tried_again(hub):
    hub.cut_after, hub.statuses = 200_000, [503, 429]
    pull_lite(hub)
    assert hub.sent == len(hub.repositories[LITE][Q8_0])


@pytest.mark.parametrize("name", ["d3-lite", FOLDER])
def test_a_download_that_fails_its_checksum_is_discarded(hub, cache, name):
    hub.damage = True
    assert "fails its checksum" in refusal(1, "pull", name)
    assert [file for file in cache.glob("models--*/**/*") if file.is_file()] == []


def test_pull_repairs_a_damaged_file_and_follows_a_new_revision(hub):
    with open(eligo("pull", "d3-lite")["path"], "r+b") as file:
        file.seek(500_000)
        file.write(b"rot")
    pull_lite(hub)
    old = hub.commit(LITE)
    hub.repositories[LITE][Q8_0] = hub.repositories[LITE]["vllm-d3-lite-BF16.gguf"]
    assert eligo("info", "d3-lite")["weight_type"] == "Q8_0"
    pull_lite(hub)
    assert eligo("info", "d3-lite")["weight_type"] == "BF16"
    assert eligo("info", f"d3-lite@{old}")["weight_type"] == "Q8_0"


@pytest.mark.parametrize("source", ["variable", "file"])
def test_the_token_goes_to_the_hub_and_follows_no_redirect(hub, cache, monkeypatch, source):
    store = Hub(hub.repositories)
    hub.token, hub.redirect = "hf_secret", store.url
    assert "set HF_TOKEN" in refusal(1, "pull", "d3-lite")
    if source == "variable":
        monkeypatch.setenv("HF_TOKEN", "hf_secret")
    else:
        cache.mkdir(parents=True)
        (cache.parent / "token").write_text("hf_secret\n")
    pull_lite(hub)
    store.close()
    assert [headers["Authorization"] for _, headers in store.log] == [None]


def test_offline_uses_the_cache_and_nothing_else(hub, monkeypatch):
    pull_lite(hub)
    hub.log.clear()
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    pull_lite(hub)
    assert "HF_HUB_OFFLINE forbids" in refusal(1, *ASK, "-m", FOLDER)
    assert hub.log == []


def test_what_the_hub_lacks(hub):
    assert "HTTP 404" in refusal(1, "pull", "d3-mini")
    assert "vllm-d3-lite-BF16, vllm-d3-lite-Q8_0" in refusal(1, "pull", "d3-lite:Q4_K_M")
    del hub.repositories[LITE][Q8_0]
    assert "has no Q8_0 file" in refusal(1, *ASK)
    hub.close()
    assert "the connection to" in refusal(1, *ASK)


def test_progress_is_a_bar_on_a_terminal_and_one_line_elsewhere(hub):
    assert run("pull", "d3-lite").stderr == "eligo: downloading d3-lite (1 MB)\n"
    assert "2 MB of 2 MB" in on_terminal("pull", "d3-lite:BF16")


def test_removing_a_model_leaves_the_others(hub, cache):
    for name in "d3-lite", "d3-lite:BF16", FOLDER:
        eligo("pull", name)
    assert downloaded() == ["d3-lite", f"{LITE}:vllm-d3-lite-BF16", FOLDER]
    assert eligo("models", "--remove", "d3-lite")["bytes"] == len(hub.repositories[LITE][Q8_0])
    assert "not downloaded" in refusal(1, "models", "--remove", "d3-lite")
    assert FOLDER in on_terminal("models")
    for name in downloaded():
        eligo("models", "--remove", name)
    assert list(cache.glob("models--*")) == []


def test_a_projector_comes_with_its_model_and_goes_with_the_last_that_needs_it(hub, make, cache):
    model, projector = make(form="gguf", dtype="Q8_0"), f"mmproj-{Q8_0}"
    hub.repositories[LITE] |= {
        projector: model.with_name("mmproj-tiny.gguf").read_bytes(),
        "mmproj-vllm-d3-lite-F32.gguf": b"a larger one",
    }
    photo = ["--image", SAMPLES / "small.png"]
    assert eligo(*ASK, *photo)["answers"] == eligo(*ASK, *photo, "-m", model)["answers"]
    eligo("pull", "d3-lite:BF16")
    assert fetched(hub) == [Q8_0, projector, "vllm-d3-lite-BF16.gguf"]
    eligo("models", "--remove", "d3-lite")
    assert "image" in eligo("info", "d3-lite:BF16")["inputs"]
    eligo("models", "--remove", "d3-lite:BF16")
    assert list(cache.glob("models--*")) == []


def test_a_users_own_files_are_never_removed(make):
    assert "of your own" in refusal(2, "models", "--remove", make())


def test_a_smollm2_short_name_reads_names_and_says_so(hub, make):
    model = make("tiny-llama")
    files = {file.name: file.read_bytes() for file in model.iterdir()}
    hub.repositories["HuggingFaceTB/SmolLM2-135M-Instruct"] = files
    done = run(*ASK, "-m", "smollm2-135m")
    assert "shown no descriptions" in done.stderr
    wanted = eligo(*ASK, "-m", model, "--readout", "names")
    assert json.loads(done.stdout)["answers"] == wanted["answers"]
