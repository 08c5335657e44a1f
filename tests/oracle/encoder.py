"""A sentence encoder's folder, run by transformers in float32 as docs/models.md describes it."""

import json
import math

import torch
from tokenizers import Tokenizer
from transformers import AutoModel

from .prompts import softmax, text


def values(content):
    if isinstance(content, dict):
        content = list(content.values())
    if isinstance(content, list):
        return " ".join(map(values, content))
    return "" if content is None else text(content)


class Encoder:
    def __init__(self, folder):
        load = {"dtype": torch.float32, "attn_implementation": "eager", "output_loading_info": True}
        self.model, report = AutoModel.from_pretrained(folder, **load)
        assert all(key.startswith("pooler.") for key in report["missing_keys"]), report
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()
        settings = json.loads((folder / "sentence_bert_config.json").read_text())
        pooling = json.loads((folder / "1_Pooling" / "config.json").read_text())
        self.room = settings["max_seq_length"] - 2
        self.by_cls = pooling.get("pooling_mode") == "cls" or pooling.get("pooling_mode_cls_token")

    def windows(self, content):
        cls, sep = map(self.tokenizer.token_to_id, ["[CLS]", "[SEP]"])
        encoding = self.tokenizer.encode(content, add_special_tokens=False)
        ids, words = encoding.ids, encoding.word_ids
        while ids:
            size = math.ceil(len(ids) / math.ceil(len(ids) / self.room))
            between = [n for n in range(1, size + 1) if n == len(ids) or words[n] != words[n - 1]]
            size = max(between, default=size)
            yield [cls, *ids[:size], sep]
            ids, words = ids[size:], words[size:]

    @torch.no_grad()
    def vector(self, content):
        rows = [
            self.model(torch.tensor([ids])).last_hidden_state[0] for ids in self.windows(content)
        ]
        if self.by_cls:
            rows = [own[:1].expand_as(own) for own in rows]
        return torch.nn.functional.normalize(torch.cat(rows).mean(0), dim=0)


def similarity(model, request):
    state, answers = model.vector(values(request["state"])), []
    for question in request["questions"].values():
        texts = [
            values(d).strip() or key.replace("_", " ") for key, d in question["criteria"].items()
        ]
        answers.append(softmax([20 * float(state @ model.vector(option)) for option in texts]))
    return answers, sum(map(len, model.windows(values(request["state"]))))
