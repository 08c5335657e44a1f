# mypy: disable-error-code="import-not-found, import-untyped"
"""A Hugging Face folder's network in float32, as transformers runs it."""

from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel

from .cases import Ids, Rows


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        whole = AutoModel.from_pretrained(folder, dtype=torch.float32).eval().requires_grad_(False)
        self.network: Any = getattr(whole, "language_model", whole)
        self.config: Any = self.network.config
        self.weights: dict[str, Any] = {k: v.numpy() for k, v in self.network.state_dict().items()}

    def rope(self, tokens: int) -> tuple[Any, Any]:
        """Cosines and sines, [tokens, pairs]."""
        angles = torch.outer(torch.arange(tokens).float(), self.network.rotary_emb.inv_freq)
        return angles.cos().numpy(), angles.sin().numpy()

    def last_rows(self, ids: Ids) -> Rows:
        hidden = self.network(input_ids=torch.from_numpy(ids), use_cache=False).last_hidden_state
        rows: Rows = hidden[:, -1].numpy()
        return rows

    def sentence_vectors(self, ids: Ids) -> Rows:
        rows: Rows = SentenceEncoder(self.network)(torch.from_numpy(ids)).numpy()
        return rows


class SentenceEncoder(torch.nn.Module):  # type: ignore[misc, unused-ignore]
    """The mean over the tokens, at length 1. It takes no padding."""

    def __init__(self, bert: Any) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, ids: Any) -> Any:
        hidden = self.bert.encoder(self.bert.embeddings(input_ids=ids)).last_hidden_state
        return torch.nn.functional.normalize(hidden.mean(1))
