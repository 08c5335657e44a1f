"""A Laya folder, run by the laya package. Julia's runs there too, with its own options' texts."""

import json
from unittest import mock

import laya
import torch
from laya import common
from safetensors.torch import load_file
from transformers import AutoTokenizer

from .prompts import softmax, text


def julia_options(question):
    criteria = question["crit"] or {}
    if question["t"] == "noul":
        criteria = {key: criteria.get(key) for key in ("false", "true")}
    elif question["t"] == "score":
        criteria = dict(enumerate(criteria))
    return [str(key) if d in (None, "") else text(d) for key, d in criteria.items()]


class Laya:
    def __init__(self, folder, **budgets):
        self.julia = (folder / "julia_config.json").exists()
        name = "julia_config.json" if self.julia else "rl_agent_config.json"
        own = {"max_len": 8192, "head_max_len": 256} if self.julia else {}
        self.settings = own | json.loads((folder / name).read_text()) | budgets
        self.model = common.build_model(self.settings, str(folder / "encoder")).float().eval()
        self.model.load_state_dict(load_file(folder / "model.safetensors"))
        self.tokenizer = AutoTokenizer.from_pretrained(folder / "tokenizer")

    def sequence(self, state, question):
        """Eligo takes a question without instructions, as the protocol does."""
        instructions = question.get("instructions") or "Choose the best matching option."
        internal = laya.Agent._to_internal(question | {"instructions": instructions})
        options = julia_options if self.julia else common.render_options
        budgets = self.settings["max_len"], self.settings["head_max_len"]
        with mock.patch.object(common, "render_options", options):
            ids, markers, state = common.build_sequence(
                self.tokenizer, state, internal, *budgets, return_truncation_stats=True
            )
        assert not state["truncated"]
        return ids, markers

    @torch.no_grad()
    def probabilities(self, ids, markers, kind):
        ids, markers, kind = torch.tensor([ids]), torch.tensor([markers]), common.QTYPES[kind]
        logits = self.model(ids, torch.ones_like(ids), markers, markers >= 0, torch.tensor([kind]))[
            0
        ][0]
        by_type = self.settings.get("temperature", [1] * 3)[kind]
        bucket = common.temp_bucket(kind, len(logits))
        temperature = self.settings.get("temperature_by_options", {}).get(bucket, by_type)
        return softmax(logits.tolist(), common.clamp_temperature(temperature))

    def prompts(self, request):
        return [self.sequence(request["state"], q) for q in request["questions"].values()]


def answer(model, request):
    prompts, kinds = model.prompts(request), [q["type"] for q in request["questions"].values()]
    answers = [model.probabilities(*p, kind) for p, kind in zip(prompts, kinds, strict=True)]
    return answers, sum(len(ids) for ids, _ in prompts)
