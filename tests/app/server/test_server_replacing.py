"""A served model's files are overwritten, damaged and repaired."""

import json
import os
import shutil

import pytest
from gguf import GGUFReader

from random_model.folder import write_folder
from random_model.gguf_file import write_gguf
from random_model.model import Model
from random_model.shapes import SHAPES
from random_model.vocabulary import Vocabulary
from support.running import ask, eligo
from support.server import SMALL, Reply, Server, loaded, wait_until

WITH_META = SMALL | {"options": {"return_meta": True}}


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    """The tiny model with other weights, in both forms."""
    model, place = Model(SHAPES["tiny"], Vocabulary.small(), 1), tmp_path_factory.mktemp("other")
    return {
        "gguf": write_gguf(model, place / "tiny.gguf", "BF16"),
        "folder": write_folder(model, place / "tiny"),
    }


@pytest.fixture
def served(make, tmp_path):
    return shutil.copy(make(form="gguf"), tmp_path / "served.gguf")


def as_alone(model):
    return ask(model, [SMALL])[0]["answers"], eligo("info", model)["identity"]


def as_served(server, **more):
    reply = server.ask(WITH_META | more)
    return reply["answers"], reply["meta"]["digest"]


def test_new_weights_answer_whole_and_under_their_own_identity(served, other):
    with Server("-m", served) as server:
        assert as_served(server) == as_alone(served)
        shutil.copy(other["gguf"], served)
        assert as_served(server) == as_alone(served)


def test_a_model_of_another_family_is_read_as_that(make, tmp_path):
    served = shutil.copy(make(form="gguf"), tmp_path / "served.gguf")
    with Server("-m", served) as server:
        shutil.copy(make("tiny-llama", "gguf"), served)
        assert as_served(server) == as_alone(served)


def test_a_folder_is_not_loaded_halfway_through_its_copy(make, other, tmp_path):
    served = shutil.copytree(make(), tmp_path / "served")
    with Server("-m", served) as server:
        shutil.copy(other["folder"] / "model.safetensors", served)
        waiting = server.send(SMALL)
        wait_until(lambda: os.utime(served / "model.safetensors") or "unloaded" in server.messages)
        shutil.copy(other["folder"] / "readout.safetensors", served)
        assert Reply.read(waiting).json["answers"] == as_alone(other["folder"])[0]


def test_a_stage_of_a_cascade_is_replaced_too(make, served, other, tmp_path):
    stages = [{"decider": str(make()), "threshold": 2}, {"decider": str(served)}]
    deciders = {"default": str(make()), "both": {"cascade": stages}}
    (config := tmp_path / "deciders.json").write_text(json.dumps({"deciders": deciders}))
    with Server("--config", config) as server:
        _, before = as_served(server, model="both")
        shutil.copy(other["gguf"], served)
        answers, after = as_served(server, model="both")
    assert (answers, after != before) == (as_alone(served)[0], True)


def test_a_model_that_is_replaced_by_a_rename_answers_until_it_is_unloaded(make, served, other):
    with Server("-m", served, "-m", make(), "--models-max", 1) as server:
        before = as_served(server)
        os.replace(shutil.copy(other["gguf"], served.with_suffix(".new")), served)
        assert as_served(server) == before
        server.ask(SMALL | {"model": "tiny"})
        assert as_served(server) == as_alone(served) != before


def test_a_larger_model_is_held_to_the_memory_limit(make, served):
    with Server("-m", make(), "-m", served, "--memory-limit", "20M") as server:
        server.ask(SMALL | {"model": "served"})
        shutil.copy(make("tiny-wide", "gguf"), served)
        assert server.call(SMALL | {"model": "served"}).json["code"] == "model_too_large"
        listed = server.get("/v1/models").json["data"][1]
        assert (listed["meta"]["n_embd"], listed["status"]["failed"]) == (256, True)
        assert server.get("/health").status == 200
        shutil.copy(make(form="gguf"), served)
        assert as_served(server, model="served") == as_alone(served)


def cut(path):
    os.truncate(path, 100_000)


def spoil(path):
    [tensor] = [t for t in GGUFReader(path, "r+").tensors if t.name == "blk.2.ffn_up.weight"]
    tensor.data[0, :2] = 0xFF
    tensor.data.flush()
    os.utime(path)


@pytest.mark.parametrize("damage", [cut, spoil])
def test_health_follows_damage_and_repair(make, served, damage):
    with Server("-m", served) as server:
        before = as_served(server)
        damage(served)
        if damage is cut:  # weights that are not numbers show only in a pass
            wait_until(lambda: server.get("/health").status == 503)
        assert server.call(SMALL).status == 500
        assert server.get("/health").status == 503
        assert server.get("/v1/models").json["data"][0]["status"]["failed"]
        shutil.copy(make(form="gguf"), served)
        wait_until(lambda: server.get("/health").status == 200)
        assert (loaded(server), as_served(server)) == (["served"], before)
