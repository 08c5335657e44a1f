"""Laya and Julia-1, against what the laya package has recorded for tiny ones."""

import json
import shutil
from functools import cache

import pytest
from tokenizers import Tokenizer

from oracle.cases import LAYA_REQUESTS, THREE, choice, words
from random_model.laya import LAYAS, Laya, write_laya, write_laya_gguf
from support.mock_hub import Hub
from support.running import ask, chances, differences, eligo, probe, recorded, refusal, run
from support.server import Server
from test_tokenizer import assert_same_ids, strings

FORMS = pytest.mark.parametrize("form", ["folder", "gguf"])
NAMES = pytest.mark.parametrize("name", LAYAS)


@pytest.fixture(scope="module")
def laya(tmp_path_factory):
    @cache
    def laya(name="tiny-laya", form="folder", dtype="F32"):
        place = tmp_path_factory.mktemp("laya") / name
        if form == "folder":
            return write_laya(LAYAS[name], place)
        return write_laya_gguf(LAYAS[name], place.with_name(f"{name}.gguf"), dtype)

    return laya


def errors(model, name, **options):
    found = []
    replies = ask(model, LAYA_REQUESTS.values(), **options)
    for reply, (key, wanted) in zip(replies, recorded(name).items(), strict=True):
        assert reply["usage"]["input_tokens"] == wanted["input_tokens"], key
        found += differences(chances(reply), wanted["probabilities"])
    return found


def sent(request):
    return json.dumps(request).encode()


@NAMES
@FORMS
def test_ids_and_answers_are_the_packages(laya, name, form):
    plans = probe("plan", LAYA_REQUESTS.values(), laya(name, form))
    assert [plan["prompts"] for plan in plans] == list(recorded(f"{name}-ids").values())
    assert max(errors(laya(name, form), name, precision="f32")) < 1e-4
    assert eligo("info", laya(name, form))["family"] == name.split("-")[1]


def test_it_stays_close_at_int8(laya, isa):
    assert max(errors(laya(form="gguf", dtype="Q8_0"), "tiny-laya", isa=isa)) < 0.05


@NAMES
def test_answers_are_the_same_whatever_the_batch_and_threads(laya, name):
    requests = [{"state": words(9, seed % 20), "questions": THREE} for seed in range(30)]
    alone = [
        chances(reply)[0]
        for reply in ask(
            laya(name),
            [r | {"questions": {"q": q}} for r in requests for q in THREE.values()],
            threads=1,
        )
    ]
    together = probe("ask-together", requests, laya(name), threads=3)
    assert [answer for reply in together for answer in chances(reply)] == alone


@pytest.mark.parametrize("name", ["tiny-laya", "tiny-julia"])
@FORMS
def test_the_tokenizers(laya, name, form):
    own = ["▁", "▁▁x", "<table>", "[unused0]", "|||IP|||", "     ", "\n\n\n", "<0x41>", "<eos"]
    texts = [
        a + own[i % len(own)] + b
        for i, (a, b) in enumerate(zip(*[iter(strings(4000, 4))] * 2, strict=True))
    ]
    texts = [text for text in texts + strings(2000, 5) if "<eos>" not in text]
    assert_same_ids(laya(name, form), LAYAS[name].tokenizer[0], texts)


@pytest.mark.parametrize("name", ["tiny-laya", "tiny-julia"])
@FORMS
def test_text_never_becomes_a_special_token(laya, name, form):
    tokenizer, names = LAYAS[name].tokenizer
    special = {Tokenizer.from_str(json.dumps(tokenizer)).token_to_id(t) for t in names.values()}
    text = " a".join(names.values())
    [plan] = probe(
        "plan", [{"state": text, "questions": {"q": choice([text, "b"])}}], laya(name, form)
    )
    assert sum(token in special for token in plan["prompts"][0]) == 6  # CLS, 2 markers, 3 SEP


# ---- Budgets ----


@FORMS
def test_a_state_beyond_the_budget_is_refused_until_that_is_raised(laya, form):
    model, request = laya(form=form), sent({"state": words(400, 1), "questions": THREE})
    message = refusal(2, "ask", "-m", model, stdin=request)
    assert message.startswith("eligo: state: the prompt has")
    assert "context is 512; shorten the state, or raise --context" in message
    reply = eligo("ask", "-m", model, "--context", 4096, stdin=request)
    assert reply["usage"]["input_tokens"] > 3 * 512
    assert "at most 8192 tokens" in refusal(2, "ask", "-m", model, "--context", 8193, stdin=request)


def test_another_context_is_another_decider(laya, make):
    def identity(model, *flags):
        return eligo("info", model, *flags)["full_identity"]

    assert (
        identity(laya()) == identity(laya(), "--context", 512) != identity(laya(), "--context", 600)
    )
    # For any other family it is only a limit.
    assert identity(make()) == identity(make(), "--context", 100)
    request = sent({"state": words(100, 1), "questions": THREE})
    assert "context is 100" in refusal(2, "ask", "-m", make(), "--context", 100, stdin=request)


@pytest.mark.parametrize("key", ["a long option", "many options", "long instructions"])
def test_a_question_that_is_cut_gets_a_notice_at_every_door(laya, tmp_path, key):
    request, notice = LAYA_REQUESTS[key], "reads only the start of some instructions or options"
    assert notice in run("ask", "-m", laya(), stdin=sent(request)).stderr
    (tmp_path / "q.json").write_bytes(sent(request["questions"]))
    (tmp_path / "in.csv").write_text("text\nlate\nlost\n")
    batch = run("batch", "-m", laya(), "-q", tmp_path / "q.json", tmp_path / "in.csv")
    assert batch.stderr.count(notice) == 1
    with Server("-m", laya()) as server:
        assert notice in str(server.call(request).headers)
    raised = run("ask", "-m", laya(), "--context", 4096, stdin=sent(request))
    assert (notice in raised.stderr) == (key == "a long option")


def test_a_question_that_fits_gets_none(laya):
    assert run("ask", "-m", laya(), stdin=sent(LAYA_REQUESTS["three questions"])).stderr == ""


def test_options_that_it_could_not_tell_apart(laya):
    request = sent({"state": "", "questions": {"q": choice(f"topic {i}" for i in range(60))}})
    message = refusal(2, "ask", "-m", laya(), stdin=request)
    assert (
        'room for 3 tokens of each option, and so cannot tell "topic 0" from "topic 1"' in message
    )
    assert eligo("ask", "-m", laya(), "--context", 1024, stdin=request)["answers"]
    assert "at most 20 options" in refusal(2, "ask", "-m", laya("tiny-julia"), stdin=request)


# ---- Files ----


def test_a_pull_takes_the_top_model_alone_and_a_server_finds_it(laya, monkeypatch):
    files = {str(p.relative_to(laya())): p.read_bytes() for p in laya().rglob("*") if p.is_file()}
    hub = Hub(
        {"convaiinnovations/laya": files | {f"multilingual/{n}": c for n, c in files.items()}}
    )
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    request = LAYA_REQUESTS["three questions"]
    wanted = eligo("ask", "-m", laya(), stdin=sent(request))["answers"]
    assert eligo("ask", "-m", "laya", stdin=sent(request))["answers"] == wanted
    assert not [path for path, _ in hub.log if "multilingual" in path]
    assert [m["name"] for m in eligo("models")["models"] if m["downloaded"]] == ["laya"]
    with Server("--models-dir", laya().parent) as server:
        assert server.call(request | {"model": "tiny-laya"}).json["answers"] == wanted


def refused(folder):
    return refusal(1, "ask", "-m", folder, "-s", "x", "--noul", "x")


@pytest.mark.parametrize(
    ("file", "members", "message"),
    [
        ("rl_agent_config", {"option_layout": "parallel"}, 'option_layout "parallel"'),
        ("rl_agent_config", {"head_layers": 3}, '"head.layers.2.norm1.weight" is missing'),
        ("rl_agent_config", {"head_layers": 1}, 'not supported: tensor "head.layers.1.'),
        ("rl_agent_config", {"head_layers": -1}, "head_layers is no possible number"),
        ("rl_agent_config", {"temperature": 2}, "not a list of three"),
        ("rl_agent_config", {"max_len": 9000}, "max_len of 9000 at most 8192"),
        ("rl_agent_config", {"head_max_len": 3}, "head_max_len of 3 must be at least"),
        ("encoder/config", {"attention_bias": True}, "attention_bias"),
        ("encoder/config", {"hidden_activation": "silu"}, 'hidden_activation "silu"'),
        ("encoder/config", {"rope_scaling": {"type": "yarn"}}, 'rope_scaling "yarn"'),
        ("encoder/config", {"num_attention_heads": 4}, "only after 64-value attention heads"),
        ("encoder/config", {"num_hidden_layers": 3}, 'not supported: tensor "encoder.layers.3.'),
        ("encoder/config", {"intermediate_size": 128}, 'mlp.Wi.weight" has the shape'),
        ("tokenizer/tokenizer_config", {"mask_token": "<m>"}, "mask_token is missing, or is no"),
    ],
)
def test_settings_that_cannot_be_run(laya, tmp_path, file, members, message):
    path = shutil.copytree(laya(), tmp_path / "model") / f"{file}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | members))
    assert message in refused(tmp_path / "model")


@pytest.mark.parametrize(
    "file",
    [
        "encoder/config.json",
        "tokenizer/tokenizer.json",
        "model.safetensors",
        "rl_agent_config.json",
    ],
)
def test_a_truncated_or_missing_file(laya, tmp_path, file):
    path = shutil.copytree(laya(), tmp_path / "model") / file
    path.write_bytes(path.read_bytes()[:-20])
    assert f"{file}: " in refused(tmp_path / "model")
    path.unlink()
    assert file.replace("rl_agent_", "") in refused(tmp_path / "model")


def test_a_truncated_gguf_and_a_later_julia(laya, tmp_path):
    (tmp_path / "a.gguf").write_bytes(laya(form="gguf").read_bytes()[:-2000])
    assert "truncated" in refused(tmp_path / "a.gguf")
    folder = write_laya(Laya(julia=True), tmp_path / "julia")
    (folder / "julia_config.json").write_text('{"format_version": 2}')
    assert "format_version = 2 is not supported" in refused(folder)
