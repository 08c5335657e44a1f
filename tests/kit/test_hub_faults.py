"""What real hubs, repositories and other clients' caches do."""

import hashlib
import json
import subprocess
import time
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download, scan_cache_dir
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store

from support.mock_hub import Hub, serving
from support.running import command, eligo, refusal, run

REPOSITORY, FILE = "maker/model-GGUF", "model-Q8_0.gguf"
ASK = ["ask", "-s", "x", "--noul", "x", "-m"]
PADDING = bytes(20 << 20)  # after which a file is no small one


@pytest.fixture
def gguf(make):
    return make(form="gguf", dtype="Q8_0").read_bytes()


@pytest.fixture
def folder(make):
    return {file.name: file.read_bytes() for file in make(parts=2).iterdir()}


@pytest.fixture
def hub(gguf, monkeypatch):
    with serving({REPOSITORY: {FILE: gguf}}, monkeypatch) as server:
        yield server


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "hf" / "hub"


def pulled(name=REPOSITORY):
    return Path(eligo("pull", name)["path"])


def stored(cache):
    return [
        f for f in cache.rglob("*") if f.is_file() and f.suffix != ".lock" and f.stat().st_size > 9
    ]


def changed(folder, file, **members):
    return folder | {file: json.dumps(json.loads(folder[file]) | members).encode()}


# ---- The network ----


def test_a_download_outlasts_a_hub_that_is_away_for_a_while(hub, gguf):
    hub.cut_after = len(gguf) // 2
    hub.go_on.clear()
    process = subprocess.Popen(
        command("pull", REPOSITORY), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert hub.halfway.wait(60)
    hub.shutdown()
    hub.socket.close()
    hub.go_on.set()
    while b"trying again" not in (line := process.stderr.readline()):
        assert line
    assert b"the connection to" in line
    back = Hub(hub.repositories, hub.server_port)
    assert Path(json.loads(process.communicate()[0])["path"]).read_bytes() == gguf
    assert back.sent == len(gguf) - len(gguf) // 2
    back.close()


def test_an_expired_token_does_not_fail_a_public_model(hub, monkeypatch):
    hub.expired_token = "hf_old"
    monkeypatch.setenv("HF_TOKEN", "hf_old")
    done = run("pull", REPOSITORY)
    assert done.returncode == 0
    assert done.stderr.count("refused your token (HTTP 401: OAuth token has expired)") == 1
    hub.token = "hf_new"
    message = refusal(1, "pull", REPOSITORY)
    assert "token has expired" in message
    assert "set HF_TOKEN" in message
    assert "hf_old" not in message


def test_the_hubs_own_explanation_is_shown_as_text(hub):
    hub.statuses = [(403, {"X-Error-Message": "Access is \x1b[31mrestricted"})]
    assert "(HTTP 403: Access is ?[31mrestricted)" in refusal(1, "pull", REPOSITORY)


@pytest.mark.parametrize("header", [{"RateLimit": '"api";r=0;t=1'}, {"Retry-After": "2"}])
def test_a_rate_limit_is_waited_out(hub, header):
    hub.statuses, start = [(429, header)], time.monotonic()
    done = run("pull", REPOSITORY)
    assert (done.returncode, "waiting 2 s, as it asks" in done.stderr) == (0, True)
    assert time.monotonic() - start >= 2


def test_a_long_wait_is_left_to_the_user(hub):
    hub.statuses = [(429, {"Retry-After": "3600"})]
    assert "HTTP 429; try again in 3600 s" in refusal(1, "pull", REPOSITORY)


def test_a_repository_of_sha_256(hub, folder, monkeypatch):
    hub.git, hub.repositories["maker/tiny"] = hashlib.sha256, folder
    commit = pulled("maker/tiny").name
    assert len(commit) == 64
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert eligo(*ASK, "maker/tiny")["answers"] == eligo(*ASK, f"maker/tiny@{commit}")["answers"]


def test_the_implicit_token_can_be_switched_off(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_secret")
    monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
    pulled()
    assert {headers["Authorization"] for _, headers in hub.log} == {None}


# ---- The cache ----


def test_links_can_be_switched_off_without_breaking_earlier_ones(hub, gguf, cache, monkeypatch):
    linked = pulled()
    hub.repositories[REPOSITORY]["README.md"] = b"a new revision"
    hub.repositories["maker/other"] = {FILE: gguf}
    monkeypatch.setenv("HF_HUB_DISABLE_SYMLINKS", "1")
    for path in pulled(), pulled("maker/other"):
        assert not path.is_symlink()
        assert path.read_bytes() == linked.read_bytes() == gguf
    assert len(stored(cache / "models--maker--other")) == 2  # with its ref


def test_removing_frees_a_file_of_the_shared_store_once_nothing_else_has_it(hub, gguf, cache):
    hub.repositories["maker/twin"] = {FILE: gguf}
    for name in hub.repositories:
        link = Path(hf_hub_download(name, FILE, cache_dir=cache, endpoint=hub.url))
        # This is what the client does next with a file that came by Xet.
        assert publish_blob_to_shared_store(
            blob_path=str(link.resolve()),
            xet_hash="ab" * 32,
            cache_dir=cache,
            expected_size=len(gguf),
        )
    hub.log.clear()
    answers = eligo(*ASK, REPOSITORY)["answers"]
    first = run("models", "--remove", REPOSITORY)
    assert json.loads(first.stdout)["bytes"] < 1000
    assert "another repository may share it" in first.stderr
    assert eligo(*ASK, "maker/twin")["answers"] == answers
    assert hub.log == []
    assert eligo("models", "--remove", "maker/twin")["bytes"] >= len(gguf)
    assert [file for file in stored(cache) if file.name != "CACHEDIR.TAG"] == []
    assert scan_cache_dir(cache).warnings == []


# ---- Which file ----


@pytest.mark.parametrize(
    ("others", "tag", "wanted"),
    [
        (["mtp-model-Q8_0", "model-imatrix-Q8_0"], "", "model-Q8_0"),
        (["model-UD-Q4_K_M"], ":Q4_K_M", "model-Q4_K_M"),
        (["model-Q4_K_M"], ":UD-Q4_K_M", "model-UD-Q4_K_M"),
        (["model-Q8_0"], ":Q4_K_XL", "model-UD-Q4_K_XL"),
        (["model-Q5_K_M"], "", "model-Q4_K_M"),
        (["mtp-model-Q8_0"], "", "model-IQ4_XS"),
        ([], "", "model-mtp-Q8_0"),
    ],
)
def test_the_file_that_a_name_means(hub, gguf, monkeypatch, others, tag, wanted):
    files = {f"{name}.gguf": b"another" for name in others}
    hub.repositories[REPOSITORY] = files | {f"{wanted}.gguf": gguf}
    done = run("pull", REPOSITORY + tag)
    assert Path(json.loads(done.stdout)["path"]).stem == wanted
    assert ("has no Q8_0 file, so it stands for" in done.stderr) == (
        not tag and "Q8_0" not in wanted
    )
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert Path(eligo("info", REPOSITORY + tag)["path"]).stem == wanted
    assert eligo("models", "--remove", REPOSITORY + tag)["bytes"] >= len(gguf)


def test_a_type_that_happens_to_be_cached_is_not_taken_for_the_usual_one(hub, gguf):
    hub.repositories[REPOSITORY]["model-Q4_K_M.gguf"] = gguf + bytes(32)
    pulled(f"{REPOSITORY}:Q4_K_M")
    assert "is not downloaded" in refusal(1, "info", REPOSITORY)
    hub.repositories[REPOSITORY] = {"a-Q5_K_M.gguf": gguf, "a-Q6_K.gguf": gguf}
    assert "one of: a-Q5_K_M, a-Q6_K" in refusal(1, "pull", REPOSITORY)


# ---- Models that cannot run ----


@pytest.mark.parametrize("resumes", [True, False])
def test_a_large_file_is_checked_by_its_start_and_fetched_once(hub, gguf, resumes):
    hub.repositories[REPOSITORY][FILE], hub.resumes = gguf + PADDING, resumes
    assert pulled().read_bytes() == gguf + PADDING
    assert hub.sent == len(gguf + PADDING) or not resumes


def test_a_gguf_file_is_refused_by_its_header(hub, gguf, cache):
    hub.repositories[REPOSITORY][FILE] = gguf.replace(b"qwen35", b"gemma4") + PADDING
    message = refusal(1, *ASK, REPOSITORY)
    assert 'Eligo could not run it: the architecture "gemma4"' in message
    assert (hub.sent, stored(cache)) == (1 << 20, [])


def test_a_header_of_several_megabytes_is_read_to_its_end(hub, make):
    real = make(form="gguf", real=True).read_bytes()
    hub.repositories[REPOSITORY][FILE] = real.replace(b"vllm-d3", b"vllm-d9")
    assert 'decision type "vllm-d9"' in refusal(1, "pull", REPOSITORY)
    assert hub.sent == 16 << 20 < len(real)


def test_a_folder_is_refused_by_its_small_files(hub, folder, cache):
    large = {name: data + PADDING * name.startswith("model-") for name, data in folder.items()}
    hub.repositories["maker/tiny"] = changed(large, "decision_config.json", attention_mode="sparse")
    assert 'attention_mode "sparse"' in refusal(1, "pull", "maker/tiny")
    assert hub.sent < 3 << 20
    assert stored(cache) == []


def test_a_family_that_the_user_names_counts_before_the_download(hub, release):
    files = {file.name: file.read_bytes() for file in release("d1").iterdir()}
    hub.repositories["maker/d1"] = changed(files, "config.json", auto_map={})
    assert "not supported on the lfm2 backbone" in refusal(1, *ASK, "maker/d1")
    assert eligo(*ASK, "maker/d1", "--family", "d1")["answers"]


def test_a_new_revision_that_cannot_run_is_never_passed_over_in_silence(hub, gguf, cache):
    old = pulled()
    hub.repositories[REPOSITORY][FILE] = gguf.replace(b"qwen35", b"gemma4")
    assert "stays at the revision that was pulled before" in refusal(1, "pull", REPOSITORY)
    assert Path(eligo("info", REPOSITORY)["path"]) == old
    hf_hub_download(REPOSITORY, FILE, cache_dir=cache, endpoint=hub.url)
    assert 'the architecture "gemma4"' in refusal(1, *ASK, REPOSITORY)


def test_of_older_revisions_the_last_is_taken_and_named(hub, gguf, cache):
    for i in range(1, 5):
        hub.repositories[REPOSITORY][FILE] = gguf + bytes(32 * i)
        last = pulled()
        time.sleep(0.02)
    hub.repositories[REPOSITORY] |= {"README.md": b"new"}
    hf_hub_download(REPOSITORY, "README.md", cache_dir=cache, endpoint=hub.url)
    assert Path(eligo("info", REPOSITORY)["path"]) == last
    assert f"is taken at the revision {last.parent.name[:12]}" in run(*ASK, REPOSITORY).stderr
