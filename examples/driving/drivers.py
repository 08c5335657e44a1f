"""Ways to turn a frame into steering and throttle."""

import base64
import io
import json
import os
import urllib.request
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import eligo

Frame = NDArray[np.uint8]
Driver = Callable[[Frame], tuple[float, float]]

CONTROLS = {
    "steering": {"left": -1.0, "straight": 0.0, "right": 1.0},
    "throttle": {"slow": 0.3, "fast": 1.0},
}
STATE = "The front camera of a car. It must follow the yellow line in the middle of the road."
ASKED = {"steering": "Which way should it steer?", "throttle": "How fast should it go?"}
QUESTIONS = {
    name: {"type": "choice", "instructions": ASKED[name], "criteria": dict.fromkeys(options)}
    for name, options in CONTROLS.items()
}


def by_decider(decider: eligo.Decider, weighted: bool) -> Driver:
    def drive(frame: Frame) -> tuple[float, float]:
        answers = decider.system_one(STATE, QUESTIONS, frame)["answers"]
        steering, throttle = (
            sum(values[key] * p for key, p in answers[name]["probabilities"].items())
            if weighted
            else values[answers[name]["choice"]]
            for name, values in CONTROLS.items()
        )
        return steering, throttle

    return drive


def by_chat(url: str, model: str) -> Driver:
    """An OpenAI-compatible server; its key is CHAT_KEY. A reply of other words goes straight."""
    headers = {"Content-Type": "application/json"}
    if "CHAT_KEY" in os.environ:
        headers["Authorization"] = f"Bearer {os.environ['CHAT_KEY']}"

    def drive(frame: Frame) -> tuple[float, float]:
        file = io.BytesIO()
        Image.fromarray(frame).save(file, "PNG")
        photo = {"url": "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()}
        text = f"{STATE} Reply with two words: left, straight or right; then slow or fast."
        content = [{"type": "image_url", "image_url": photo}, {"type": "text", "text": text}]
        body = json.dumps({"model": model, "messages": [{"role": "user", "content": content}]})
        request = urllib.request.Request(
            f"{url.rstrip('/')}/chat/completions", body.encode(), headers
        )
        with urllib.request.urlopen(request, timeout=120) as reply:
            said = (json.load(reply)["choices"][0]["message"]["content"] or "").lower()
        steering, throttle = (
            next((value for word, value in values.items() if word in said), usual)
            for values, usual in zip(CONTROLS.values(), (0.0, 0.3), strict=True)
        )
        return steering, throttle

    return drive
