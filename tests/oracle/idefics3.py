"""An Idefics3 folder, such as SmolVLM's, run by transformers and its own processor in float32."""

from copy import deepcopy

import torch
from transformers import AutoModelForImageTextToText, Idefics3Processor

from support.media import SAMPLES

from .vision import read_clip, read_photo


def frames_of(video):
    if isinstance(video, list):
        return [read_photo(name) for name in video]
    return [frame.copy() for frame in read_clip(SAMPLES / video, taken_a_second=1)[0].values()]


class Idefics3:
    """It has the media of the last request that it was shown."""

    def __init__(self, folder):
        load = {"dtype": torch.float32, "attn_implementation": "eager", "output_loading_info": True}
        self.model, report = AutoModelForImageTextToText.from_pretrained(folder, **load)
        assert not report["missing_keys"], report
        assert not report["unexpected_keys"], report
        self.processor = Idefics3Processor.from_pretrained(folder)  # mlx-vlm replaces the Auto one
        self.tokenizer = self.processor.tokenizer.backend_tokenizer

    @torch.no_grad()
    def show(self, request):
        """Runs the start of the user's turn with its pictures, and gives those tokens."""
        images = [read_photo(name) for name in request.get("images", [])]
        images += [frame for video in request.get("videos", []) for frame in frames_of(video)]
        edge = request.get("longest_edge")
        tiling = {"size": {"longest_edge": edge}} if edge else {"do_image_splitting": False}
        text = "<|im_start|>User" + (":" + "<image>" * len(images) if images else "")
        media = {"images": [images], **tiling} if images else {}
        inputs = self.processor(text=[text], return_tensors="pt", **media)
        self.shown = inputs["input_ids"][0].tolist()
        self.past = self.model(**inputs, logits_to_keep=1).past_key_values
        return self.shown, bool(images)

    def encode(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False).ids

    @torch.no_grad()
    def logits(self, ids, rows):
        rest = torch.tensor([ids[len(self.shown) :]])
        out = self.model(input_ids=rest, past_key_values=deepcopy(self.past), logits_to_keep=1)
        return out.logits[0, -1, list(rows)].tolist()
