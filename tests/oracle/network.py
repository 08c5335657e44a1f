"""A model's folder, run by transformers in float32."""

import json
from functools import cache

import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer


class Network:
    def __init__(self, folder):
        settings = folder / "decision_config.json"
        self.decision = json.loads(settings.read_text()) if settings.exists() else None
        load = {"dtype": torch.float32, "attn_implementation": "eager", "output_loading_info": True}
        kind = AutoModel if self.decision else AutoModelForCausalLM
        model, report = kind.from_pretrained(folder, **load)
        assert not report["missing_keys"], report
        assert not report["unexpected_keys"], report
        if self.decision:
            self.model, self.backbone = model, model.language_model
            self.readout = load_file(folder / "readout.safetensors")["weight"]
        else:
            self.backbone, self.readout = model.model, model.lm_head.weight
        self.tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
        self.thinks = self.tokenizer.token_to_id("<think>") is not None
        self.last_row = cache(self.last_row)

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    def tokens_within(self, text, characters):
        # Offsets lose track of composed characters, so count the bytes that the tokens stand for.
        left = len(self.tokenizer.normalizer.normalize_str(text[:characters]).encode())
        sizes = [len(token) for token in self.tokenizer.encode(text).tokens]
        return sum(sum(sizes[: i + 1]) <= left for i in range(len(sizes)))

    def mask(self, count, block):
        if not self.decision or self.decision["attention_mode"] == "causal":
            return None
        bias = torch.zeros(1, 1, count, count)
        bias[..., :block, block:] = -torch.inf
        return {"full_attention": bias, "linear_attention": None}

    @torch.no_grad()
    def last_row(self, ids, block):
        mask = self.mask(len(ids), block)
        out = self.backbone(torch.tensor([ids]), attention_mask=mask, use_cache=False)
        return out.last_hidden_state[0, -1]

    @torch.no_grad()
    def logits(self, ids, rows, block=0):
        """`block` is the length of the state's block under prefix_bidir."""
        return (self.readout[list(rows)] @ self.last_row(tuple(ids), block)).tolist()
