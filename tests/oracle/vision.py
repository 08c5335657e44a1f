"""A Qwen3.5 folder asked about media, as the makers do it: with Pillow, OpenCV and transformers."""

import cv2
import numpy as np
import torch
from PIL import Image
from transformers import (
    AutoModelForImageTextToText,
    AutoTokenizer,
    Qwen2VLImageProcessor,
    Qwen3VLProcessor,
    Qwen3VLVideoProcessor,
)
from transformers.video_utils import VideoMetadata

from support.media import SAMPLES

from .network import Network

PATCHES = {"patch_size": 16, "merge_size": 2, "image_mean": [0.5] * 3, "image_std": [0.5] * 3}


def read_photo(name):
    return Image.open(SAMPLES / name).convert("RGB")


def read_clip(path, taken_a_second=2):
    """Where the rate varies, Eligo departs from the makers: it takes 30 screens a second."""
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
    total, rate = int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), capture.get(cv2.CAP_PROP_FPS)
    read = [(capture.read()[1], capture.get(cv2.CAP_PROP_POS_MSEC) / 1000) for _ in range(total)]
    decoded = [frame for frame, _ in read]
    times = np.array([time for frame, time in read if frame is not None])
    if np.abs(times - np.linspace(0, times[-1], len(times))).max() > 0.25:
        total, rate = round(times[-1] * 30) + 1, 30
        decoded = [decoded[i - 1] for i in np.searchsorted(times, np.arange(total) / 30 + 1e-4)]
    count = min(max(int(total / rate * taken_a_second), 4), 32, total)
    wanted = np.linspace(0, total - 1, count).round().astype(int).tolist()
    return {i: decoded[i][..., ::-1] for i in wanted if decoded[i] is not None}, rate


def read_video(video):
    if isinstance(video, list):
        frames, rate = {i: np.array(read_photo(name)) for i, name in enumerate(video)}, 2
    else:
        frames, rate = read_clip(SAMPLES / video)
    numbers = [*frames, max(frames)][: len(frames) + len(frames) % 2]
    about = VideoMetadata(max(frames) + 1, fps=rate, frames_indices=numbers)
    return np.stack([frames[i] for i in numbers]), about


def media_of(request):
    """The processor's arguments."""
    videos = [read_video(video) for video in request.get("videos", [])]
    media = {"images": [read_photo(name) for name in request.get("images", [])] or None}
    if videos:
        media["videos"], media["video_metadata"] = map(list, zip(*videos, strict=True))
    return media


class SeeingChat(Network):
    """A chat model with a tower, under Qwen's own rules for media but for the size of an image."""

    def __init__(self, folder):
        self.model = AutoModelForImageTextToText.from_pretrained(
            folder, dtype=torch.float32, attn_implementation="eager"
        )
        self.processor = Qwen3VLProcessor(
            Qwen2VLImageProcessor(
                size={"shortest_edge": 65536, "longest_edge": 2048**2}, **PATCHES
            ),
            AutoTokenizer.from_pretrained(folder),
            Qwen3VLVideoProcessor(
                size={"shortest_edge": 4096, "longest_edge": 25165824},
                do_sample_frames=False,
                **PATCHES,
            ),
        )
        self.tokenizer, self.thinks = self.processor.tokenizer.backend_tokenizer, True

    def show(self, request):
        self.media = media_of(request)

    def encode(self, text):
        if "<|vision_start|>" not in text:
            return super().encode(text)
        self.inputs = self.processor(text=[text], return_tensors="pt", **self.media)
        return self.inputs["input_ids"][0].tolist()

    @torch.no_grad()
    def logits(self, ids, rows):
        kinds = self.inputs["mm_token_type_ids"]
        kinds = torch.nn.functional.pad(kinds, (0, len(ids) - kinds.shape[1]))
        inputs = {key: value for key, value in self.inputs.items() if key != "attention_mask"}
        inputs |= {"input_ids": torch.tensor([ids]), "mm_token_type_ids": kinds}
        return self.model(**inputs, use_cache=False).logits[0, -1, list(rows)].tolist()


class SeeingNetwork(Network):
    """It has the media of the last request that it was shown."""

    def __init__(self, folder):
        super().__init__(folder)
        self.processor = Qwen3VLProcessor(
            Qwen2VLImageProcessor(
                size={"shortest_edge": 65536, "longest_edge": 1638400}, **PATCHES
            ),
            AutoTokenizer.from_pretrained(folder),
            Qwen3VLVideoProcessor(
                size={"shortest_edge": 4096, "longest_edge": 2**30},
                do_sample_frames=False,
                cap_pixels_per_frame=True,
                max_video_tokens=196,
                **PATCHES,
            ),
        )

    def show(self, request):
        self.media = media_of(request)

    def encode(self, text):
        self.inputs = self.processor(text=[text], return_tensors="pt", **self.media)
        return self.inputs["input_ids"][0].tolist()

    def tokens_within(self, text, characters):
        added = len(self.encode(text)) - len(super().encode(text))
        return super().tokens_within(text, characters) + added

    @torch.no_grad()
    def logits(self, ids, rows, block=0):
        inputs = {key: value for key, value in self.inputs.items() if key != "attention_mask"}
        grids = {key: inputs.get(key) for key in ("image_grid_thw", "video_grid_thw")}
        positions, _ = self.model.get_rope_index(
            inputs["input_ids"], inputs["mm_token_type_ids"], **grids
        )
        out = self.model(
            **inputs,
            position_ids=positions,
            attention_mask=self.mask(len(ids), block),
            use_cache=False,
        )
        return (self.readout[list(rows)] @ out.last_hidden_state[0, -1]).tolist()
