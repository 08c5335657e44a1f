"""Sentence encoders: against transformers and tokenizers, and the promises that they must keep."""

import csv
import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from oracle.cases import CHOICES, ENCODER_REQUESTS, THREE, choice, words
from random_model.encoders import wordpiece
from support.media import SAMPLES
from support.running import ask, chances, eligo, outside, probe, recorded, refusal, replies, run
from support.server import Server
from test_faithful import BOUND, errors
from test_tokenizer import assert_same_ids, stored, strings

TINY = ["tiny-bert", "tiny-modernbert"]
FLAGS = ["-s", "late", "--choice", "Which?", "a", "b"]


def vector_error(model, name, **options):
    found = probe("features", ENCODER_REQUESTS.values(), model, **options)
    error = np.abs(np.array(found) - list(recorded(f"{name}-vectors").values())).max()
    print(f"{name}: vectors within {error:.1e}")
    return error


def edited(folder, tmp_path, file, change):
    copy = shutil.copytree(folder, tmp_path / "model")
    content = json.loads((copy / file).read_text()) if (copy / file).exists() else {}
    (copy / file).write_text(json.dumps(change(content)))
    return copy


@pytest.mark.parametrize("name", TINY)
def test_against_transformers(fixed, isa, name):
    assert vector_error(fixed(name), name, isa=isa, precision="f32") < 1e-5
    assert max(errors(fixed(name), name, ENCODER_REQUESTS, isa=isa, precision="f32")) < BOUND
    # At int8, plain C shows what rounding alone costs on these random weights.
    assert vector_error(fixed(name), name, isa=isa) < 2 * vector_error(
        fixed(name), name, isa="scalar"
    )


@pytest.mark.real_weights
def test_minilm_against_transformers(minilm):
    assert vector_error(minilm, "minilm", precision="f32") < 1e-5
    assert vector_error(minilm, "minilm") < 0.01
    assert max(errors(minilm, "minilm", ENCODER_REQUESTS, precision="f32")) < BOUND


@pytest.mark.real_weights
def test_minilm_sorts_banking77_without_labels(minilm, tmp_path):
    table = outside("ELIGO_BANKING77") / "test.csv"
    with table.open(encoding="utf-8") as file:
        names = sorted({row["category"] for row in csv.DictReader(file)})
    (tmp_path / "questions.json").write_text(json.dumps({"category": choice(names)}))
    report = eligo("eval", "-m", minilm, "-q", tmp_path / "questions.json", table)
    assert (report["cases"]["count"], report["failed"]) == (3080, 0)
    assert report["accuracy"] >= 0.61


# ---- WordPiece ----


def without_limits(folder):
    return stored(folder) | {"padding": None, "truncation": None}


@pytest.mark.real_weights
def test_the_vocabulary_of_minilm(minilm):
    rng = random.Random(5)
    pieces = [token.removeprefix("##") for token in stored(minilm)["model"]["vocab"]][1000:]
    joined = [
        "".join(rng.choices([*pieces[:: rng.randint(1, 50)], *" " * 300], k=9)) for _ in range(2000)
    ]
    edges = ["a" * 100, "a" * 101, "é" * 100, "İSTANBUL ΟΔΟΣ ǅ ẞ", "##ing", "a\u200bb\ufffdc"]
    assert_same_ids(minilm, without_limits(minilm), [*strings(5000, 4), *joined, *edges])


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("strip_accents", [None, False, True])
def test_the_settings_of_wordpiece(fixed, tmp_path, lowercase, strip_accents):
    letters = "aAeEéÉiIİ\u0307\u0301你한\u1112\u1161\u11abσΣς"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "!", "$", "¿", "€"]
    tokenizer = wordpiece([*tokens, *letters, *(f"##{letter}" for letter in letters)])
    tokenizer["normalizer"] |= {"lowercase": lowercase, "strip_accents": strip_accents}
    tokenizer["normalizer"]["handle_chinese_chars"] = lowercase
    model = edited(fixed("tiny-bert"), tmp_path, "tokenizer.json", lambda _: tokenizer)
    rng = random.Random(6)
    texts = ["".join(rng.choices(letters + "!$¿€ \t\u00a0\x7f", k=8)) for _ in range(1000)]
    assert_same_ids(model, tokenizer, [*texts, "".join(texts) * 12])  # the last goes in slices


def test_text_stays_text(fixed):
    spelled, apart = probe("tokenize", ["[SEP][CLS]", "[ sep ] [ cls ]"], fixed("tiny-bert"))
    assert spelled == apart


# ---- What it reads ----


def test_it_reads_a_records_values_and_an_options_description_or_name(fixed):
    def asked(state, criteria):
        return {"state": state, "questions": {"q": {"type": "choice", "criteria": criteria}}}

    record = asked({"a": "late", "b": [12, None]}, {"the_order": None, "x": "code", "it": " "})
    plain = asked("late 12", {"the order": None, "code": None, "it": None})
    first, second = ask(fixed("tiny-bert"), [record, plain])
    assert chances(first) == chances(second)


def test_a_long_state_is_read_to_its_end(fixed):
    requests = [{"state": f"{words(5000, 1)} {end}", "questions": CHOICES} for end in "ab"]
    first, second = ask(fixed("tiny-bert"), requests)
    assert first["usage"]["input_tokens"] > 5000
    assert chances(first) != chances(second)


def test_the_state_runs_once_and_the_options_once_for_all_requests(fixed):
    """Even with the cache off, as in an evaluation."""
    one, both = ({"state": "late", "questions": q} for q in ({"team": CHOICES["team"]}, CHOICES))
    first, again, alone = ask(fixed("tiny-bert"), [both, both, one], cache_size=0)
    layer = 4 * 96 * 96 + 2 * 96 * 160
    assert again["multiply_adds"] == alone["multiply_adds"] == 3 * 3 * layer  # no padding
    assert first["multiply_adds"] > 10 * again["multiply_adds"]
    assert (first["answers"], first["usage"]) == (again["answers"], again["usage"])


@pytest.mark.parametrize("name", TINY)
def test_threads_and_batches_change_no_bit_of_an_encoder(fixed, name):
    requests = [{"state": words(1 + i * i % 300, i % 9), "questions": CHOICES} for i in range(150)]
    wanted = replies(fixed(name), requests, threads=1)
    together = probe("ask-together", requests[::-1], fixed(name), threads=5)
    assert [reply["answers"] for reply in together[::-1]] == [reply["answers"] for reply in wanted]


@pytest.mark.parametrize("name", TINY)
@pytest.mark.parametrize("threads", [1, 3])
def test_short_rows_that_threads_take_alone_have_the_same_bits(fixed, name, threads):
    requests = [{"state": words(2 + i % 11, i), "questions": CHOICES} for i in range(300)]
    lines = "".join(json.dumps(request) + "\n" for request in requests).encode()
    rows = run("batch", "-m", fixed(name), "-t", threads, stdin=lines).stdout.splitlines()
    assert [json.loads(row)["reply"] for row in rows] == replies(fixed(name), requests, threads=2)


def test_a_server_answers_several_clients(fixed):
    questions = [{"q": choice([f"item {i % 5}", "order"])} for i in range(40)]
    requests = [{"state": words(3, i), "questions": q} for i, q in enumerate(questions)]
    with Server("-m", fixed("tiny-bert")) as server, ThreadPoolExecutor(8) as clients:
        found = list(clients.map(server.ask, requests))
    assert list(map(chances, found)) == list(map(chances, ask(fixed("tiny-bert"), requests)))


def test_features_need_no_question_that_it_can_answer(fixed):
    requests = [{"state": "late", "questions": questions} for questions in (THREE, CHOICES)]
    first, second = probe("features", requests, fixed("tiny-bert"))
    assert first == second
    assert np.linalg.norm(first) == pytest.approx(1)
    assert len(first) == eligo("info", fixed("tiny-bert"))["features"]


# ---- What it refuses ----


def test_it_says_that_it_reads_no_instructions(fixed):
    assert "reads no instructions" in run("ask", "-m", fixed("tiny-bert"), *FLAGS).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["-s", "x", "--noul", "Late?"], "cannot answer a noul: it measures how alike"),
        (["-s", "x", "--score", "Late?", "a", "b"], "cannot answer a score: it measures how alike"),
        (["-s", " \u200b", *FLAGS[2:]], "state: it has no text"),
        (["-s", "🙂 ধন্যবাদ", *FLAGS[2:]], "state: it has no word that the model's vocabulary"),
        (["-s", "x", "--choice", "Which?", "a", "_"], "option 2 has no text"),
        ([*FLAGS, "--image", SAMPLES / "small.png"], "reads text alone"),
        ([*FLAGS, "--readout", "names"], "readout of its own"),
    ],
)
def test_a_request_that_it_cannot_answer(fixed, flags, message):
    assert message in refusal(2, "ask", "-m", fixed("tiny-bert"), *flags)


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("modules.json", lambda m: [*m[:2], {"type": "models.Dense"}], '"models.Dense"'),
        ("modules.json", lambda m: m[:1], "no sentence encoder"),
        ("1_Pooling/config.json", lambda c: c | {"pooling_mode_max_tokens": True}, "max_tokens"),
        ("sentence_bert_config.json", lambda _: {"max_seq_length": 513}, "max_seq_length is 513"),
        ("config_sentence_transformers.json", lambda _: {"default_prompt_name": "q"}, "a prompt"),
        ("config.json", lambda c: c | {"position_embedding_type": "relative_key"}, "relative_key"),
        ("config.json", lambda c: c | {"hidden_act": "relu"}, 'hidden_act "relu"'),
        ("tokenizer.json", lambda t: t | {"normalizer": {"type": "NFC"}}, "normalizer"),
    ],
)
def test_a_setting_that_would_change_its_vectors(fixed, tmp_path, file, change, message):
    model = edited(fixed("tiny-bert"), tmp_path, file, change)
    assert message in refusal(1, "ask", "-m", model, *FLAGS)
