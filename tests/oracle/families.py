"""The other families from request to probabilities: transformers' backbones, and PyTorch's own
modules for the heads. An answer lists false before true, and otherwise the options as asked."""

import json
from string import ascii_lowercase, ascii_uppercase

import cv2
import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn.functional import cosine_similarity, gelu, layer_norm, linear
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoTokenizer,
    Lfm2VlImageProcessor,
    Lfm2VlProcessor,
    Qwen2VLImageProcessor,
    Qwen3VLProcessor,
    Qwen3VLVideoProcessor,
)
from transformers.video_utils import VideoMetadata

from random_model import families, heads
from random_model.vocabulary import CODES
from support.media import SAMPLES

from . import d1, wordings
from .prompts import softmax
from .vision import PATCHES, read_photo


def all_frames(video):
    if isinstance(video, list):
        return np.stack([read_photo(name) for name in video]), VideoMetadata(len(video), fps=24)
    capture, frames = cv2.VideoCapture(str(SAMPLES / video), cv2.CAP_FFMPEG), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame[..., ::-1])
    return np.stack(frames), VideoMetadata(len(frames), fps=capture.get(cv2.CAP_PROP_FPS))


class Release:
    def __init__(self, model, folder):
        self.random, self.family, self.folder = model, model.shape.family, folder
        adapter = folder / "adapter_config.json"
        lora = json.loads(adapter.read_text()) if adapter.exists() else None
        place = folder / "backbone" if self.family == "decision2" else folder
        place = lora["base_model_name_or_path"] if lora else place
        whole = AutoModelForImageTextToText if model.shape.tower else AutoModelForCausalLM
        loaded, report = (AutoModel if model.shape.decides else whole).from_pretrained(
            place, dtype=torch.float32, attn_implementation="eager", output_loading_info=True
        )
        assert not report["missing_keys"], report
        if lora:
            self.merge(loaded, lora["lora_alpha"] / lora["r"])
        self.backbone = loaded if model.shape.decides else loaded.model
        self.output = (
            load_file(folder / "readout.safetensors")["weight"]
            if model.shape.decides
            else loaded.lm_head.weight
        )
        self.tokenizer = AutoTokenizer.from_pretrained(place)

    def merge(self, network, scale):
        adapter = self.load("adapter_model")
        for name, weight in network.named_parameters():
            stem = f"base_model.model.{name.removesuffix('.weight')}.lora_"
            if f"{stem}A.weight" in adapter:
                weight.data += (
                    scale * adapter.pop(f"{stem}B.weight") @ adapter.pop(f"{stem}A.weight")
                )
        assert not adapter

    def load(self, name):
        return {key: t.float() for key, t in load_file(self.folder / f"{name}.safetensors").items()}

    def encode_media(self, piece, request):
        max_pixels = 16777216
        if self.family.startswith("pplx"):
            settings = json.loads((self.folder / "decision_config.json").read_text())
            max_pixels = settings.get("max_pixels", 262144)
        processor = Qwen3VLProcessor(
            Qwen2VLImageProcessor(
                size={"shortest_edge": 65536, "longest_edge": max_pixels}, **PATCHES
            ),
            self.tokenizer,
            Qwen3VLVideoProcessor(
                size={"shortest_edge": 4096, "longest_edge": 25165824}, **PATCHES
            ),
        )
        media = {"images": [read_photo(name) for name in request.get("images", [])] or None}
        if videos := [all_frames(video) for video in request.get("videos", [])]:
            media |= {"videos": [v for v, _ in videos], "video_metadata": [m for _, m in videos]}
        inputs = processor(text=[piece], return_tensors="pt", **media)
        return inputs["input_ids"][0].tolist(), {
            k: v for k, v in inputs.items() if "pixel" in k or "grid" in k
        }

    def run(self, pieces, request):
        """The ids, the rows, and where the pieces that are spans lie."""
        ids, spans, inputs = [], [], {}
        for piece in pieces:
            own = self.tokenizer.encode(piece, add_special_tokens=False)
            if "<|vision_start|>" in piece:
                own, inputs = self.encode_media(piece, request)
            spans += [slice(len(ids), len(ids) + len(own))] * isinstance(piece, wordings.Span)
            ids += own
        batch = torch.tensor([ids])
        if inputs:
            kinds = (batch == self.id("<|image_pad|>")) + 2 * (batch == self.id("<|video_pad|>"))
            grids = {key: inputs.get(key) for key in ("image_grid_thw", "video_grid_thw")}
            inputs["position_ids"] = self.backbone.get_rope_index(batch, kinds, **grids)[0]
        if self.random.shape.mask != "causal":
            everything = torch.zeros(1, 1, len(ids), len(ids))
            inputs["attention_mask"] = {"full_attention": everything, "linear_attention": None}
        network = (
            self.backbone
            if "position_ids" in inputs
            else getattr(self.backbone, "language_model", self.backbone)
        )
        return ids, network(batch, use_cache=False, **inputs).last_hidden_state[0], spans

    def id(self, token):
        return self.tokenizer.convert_tokens_to_ids(token)

    def letters(self, row, count, temperature=1):
        codes = ascii_uppercase + ascii_lowercase if self.family == "openjev" else CODES
        rows = range(count) if self.random.shape.decides else map(self.id, codes[:count])
        return softmax((self.output[list(rows)] @ row).tolist(), temperature)


def as_asked(question, shown, chances):
    by_key = dict(zip(shown, chances, strict=True))
    return [by_key[key] for key in wordings.options(question)]


def by_letters(release, questions, runs):
    for q, (_, rows, _) in zip(questions, runs, strict=True):
        shown = wordings.options(q, release.family == "openjev")
        temperatures = {
            "openjev": 0.85 * (1.829074 if q["type"] == "noul" else 1),
            "pplx-v1": families.PPLX_TEMPERATURE,
            "pplx-v1.3": families.PPLX_TEMPERATURE,
        }
        yield as_asked(
            q, shown, release.letters(rows[-1], len(shown), temperatures.get(release.family, 1))
        )


def lev(release, questions, runs):
    rows = (rows[-1] for _, rows, _ in runs)
    for q in questions:
        count, known = len(wordings.options(q)), families.LEV_TEMPERATURES
        band = "small" if count <= 8 else "mid" if count <= 26 else "large"
        temperature = known.get(f"{q['type']}.{band}", known[q["type"]])
        p = np.array(release.letters(next(rows), 9 if q["type"] == "noul" else count, temperature))
        if q["type"] == "choice" and count > 1:
            p = (p + release.letters(next(rows), count, temperature)[::-1]) / 2
        yes = float(p @ np.linspace(0, 1, len(p)))
        yield [1 - yes, yes] if q["type"] == "noul" else p.tolist()


def pplx_joint(release, questions, runs):
    [(ids, rows, _)] = runs
    markers = rows[torch.tensor(ids) == release.id("<|fim_suffix|>")]
    for q, row in zip(questions, markers, strict=True):
        yield release.letters(row, len(wordings.options(q)), families.PPLX_TEMPERATURE)


def kev(release, _questions, runs):
    w = {name: torch.tensor(values) for name, values in heads.kev(release.random).items()}
    for ids, rows, _ in runs:
        keys = linear(
            rows[torch.tensor(ids) == release.id("<|box_end|>")], w["k.weight"], w["k.bias"]
        )
        query = linear(rows[-1], w["q.weight"], w["q.bias"])
        yield softmax((keys @ query / len(query) ** 0.5).tolist(), families.KEV_TEMPERATURE)


class Parts:
    def __init__(self, weights):
        self.weights = weights

    def norm(self, name, x):
        return layer_norm(
            x, x.shape[-1:], self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        )

    def dense(self, name, x):
        return linear(x, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias"))

    def filled(self, module, prefix):
        own = {k.removeprefix(prefix): v for k, v in self.weights.items() if k.startswith(prefix)}
        module.load_state_dict(own)
        return module.eval()


def decision2(release, questions, runs):
    head = Parts(release.load("decision_head"))
    for q, (_, rows, spans) in zip(questions, runs, strict=True):
        a = head.norm("candidate_norm", rows[[span.stop - 1 for span in spans]])
        b = head.norm("query_norm", rows[-1])
        query = head.dense("query", b)
        inner = gelu(head.dense("candidate_mlp", a) + head.dense("query_mlp", b))
        z = head.dense("key", a) @ query / len(query) ** 0.5 + head.dense("scalar", inner)[:, 0]
        if q["type"] == "score":
            z += torch.tensor(families.SCORE_BIAS.get(str(len(z)), 0))
        yield as_asked(q, wordings.decision2_options(q), softmax(z.tolist()))


def clef(release, questions, runs):
    [(ids, rows, spans)] = runs
    head = Parts(release.load("joint_head"))
    config = json.loads((release.folder / "joint_head_config.json").read_text())
    width, norm, dense = config["width"], head.norm, head.dense
    sizes = [len(wordings.options(q)) for q in questions]
    starts = [i + sum(sizes[:i]) for i in range(len(sizes))]
    owner = torch.repeat_interleave(torch.tensor(sizes))
    listed = [span for i, span in enumerate(spans) if i not in starts]

    h = norm("hidden_norm", rows)
    memory = dense("memory_projection", h)
    asked = torch.stack([h[spans[i]].mean(0) for i in starts])
    lexical = torch.stack([release.output[ids[span]].mean(0) for span in listed])
    o = dense("option_context_projection", torch.stack([h[span].mean(0) for span in listed]))
    o += (
        dense("option_lexical_projection", lexical)
        + dense("option_question_projection", asked)[owner]
    )
    for r in range(config["routing_layers"]):
        at = f"evidence_layers.{r}."
        attention = head.filled(nn.MultiheadAttention(width, config["heads"]), f"{at}attention.")
        evidence = norm(f"{at}memory_norm", memory)
        o += attention(norm(f"{at}query_norm", o), evidence, evidence)[0]
        o += dense(
            f"{at}feedforward.3",
            gelu(dense(f"{at}feedforward.0", norm(f"{at}feedforward_norm", o))),
        )
    f = dense("question_projection", asked)
    sums = [
        (own @ b / width**0.5).softmax(0) @ own for own, b in zip(o.split(sizes), f, strict=True)
    ]
    f += norm("option_summary_norm", torch.stack(sums)) + dense("global_projection", h[-1])
    f += head.weights["type_embedding.weight"][
        [["noul", "choice", "score"].index(q["type"]) for q in questions]
    ]
    for i in range(config["layers"]):
        layer = nn.TransformerDecoderLayer(
            width, config["heads"], config["feedforward"], activation="gelu", norm_first=True
        )
        f = head.filled(layer, f"layers.{i}.")(f, memory)
    u, v = norm("field_norm", f)[owner], norm("option_norm", o)
    pairs = torch.cat([u, v, u * v, (u - v).abs()], 1)
    residual = dense("residual_scorer.3", gelu(dense("residual_scorer.0", pairs)))[:, 0]
    prior, joint = (
        head.weights[f"{name}_logit_scale"].exp().clamp(max=100) for name in ("prior", "joint")
    )
    z = prior * cosine_similarity(lexical, (asked + h[-1])[owner])
    z += head.weights["residual_gate"].sigmoid() * (joint * cosine_similarity(u, v) + residual)
    for q, logits in zip(questions, z.split(sizes), strict=True):
        yield as_asked(q, wordings.clef_options(q), softmax(logits.tolist()))


def d1_answer(release, request):
    settings = json.loads((release.folder / "processor_config.json").read_text())["image_processor"]
    processor = Lfm2VlProcessor(Lfm2VlImageProcessor(**settings), release.tokenizer)
    images = [read_photo(name) for name in request.get("images", [])]
    answers, tokens = [], 0
    for q, [prompt] in zip(request["questions"].values(), d1.prompts(request), strict=True):
        inputs = processor(text=[prompt], images=[images] if images else None, return_tensors="pt")
        logits = release.output @ release.backbone(**inputs).last_hidden_state[0, -1]
        answers.append(softmax([logits[ids].max().item() for ids in d1.labels(q)]))
        tokens += inputs["input_ids"].shape[1]
    return answers, tokens


@torch.no_grad()
def answer(release, request):
    if release.family == "d1":
        return d1_answer(release, request)
    runs = [release.run(pieces, request) for pieces in wordings.WORDINGS[release.family](request)]
    own = {"clef": clef, "lev": lev, "pplx-v1.2": pplx_joint, "kev": kev, "decision2": decision2}
    read = own.get(release.family, by_letters)
    return list(read(release, list(request["questions"].values()), runs)), sum(
        len(ids) for ids, _, _ in runs
    )
