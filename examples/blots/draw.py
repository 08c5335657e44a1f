"""Draws dot blots and western blots whose answers are known."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Pixels = NDArray[np.float64]  # 0 is black, and 1 white
WIDTH, HEIGHT, RADIUS = 448, 352, 22
DOTS = {f"{r}{c + 1}": (96 + 96 * c, 90 + 96 * i) for i, r in enumerate("ABC") for c in range(4)}
INTENSITIES = [0, 0.03, 0.06, 0.1, 0.15, 0.25, 0.35, 0.6]
Y, X = np.mgrid[:HEIGHT, :WIDTH]


@dataclass
class Blot:
    group: str
    image: Image.Image
    question: dict[str, Any]
    expected: str
    facts: dict[str, Any] = field(default_factory=dict)


def distance(dot: str) -> Pixels:
    return np.asarray(np.hypot(X - DOTS[dot][0], Y - DOTS[dot][1]))


def membrane(rng: np.random.Generator) -> Pixels:
    """Unevenly lit, and grainy."""
    slope = rng.uniform(-0.08, 0.08, 2)
    light = 0.88 + slope[0] * (X / WIDTH - 0.5) + slope[1] * (Y / HEIGHT - 0.5)
    return np.asarray(light + rng.normal(0, 0.015, light.shape))


def photograph(pixels: Pixels, labels: dict[str, tuple[int, int]]) -> Image.Image:
    image = Image.fromarray(np.round(255 * pixels.clip(0, 1)).astype(np.uint8))
    for text, place in labels.items():
        ImageDraw.Draw(image).text(place, text, fill=0, anchor="mm", font_size=22)
    return image


def dot_blot(rng: np.random.Generator, dots: dict[str, float], flaw: str = "none") -> Image.Image:
    pixels = membrane(rng)
    for dot, intensity in dots.items():
        pixels *= 1 - intensity * ((RADIUS - distance(dot)) / 3).clip(0, 1)
    x, y = rng.uniform(120, 360), rng.uniform(110, 260)
    if flaw == "bubble":
        rim = np.hypot(X - x, Y - y) - 30
        pixels = np.where(rim < 0, 0.98, pixels) * (1 - 0.5 * np.exp(-(rim**2) / 6))
    if flaw == "scratch":
        pixels *= 1 - 0.7 * np.exp(-((Y - y - 0.4 * (X - x)) ** 2) / 3) * (abs(X - x) < 110)
    rows = {name[0]: (30, at[1]) for name, at in DOTS.items()}
    return photograph(pixels, rows | {name[1]: (at[0], 26) for name, at in DOTS.items()})


def western(rng: np.random.Generator, bands: list[float]) -> Image.Image:
    """Each lane has the band that is asked about, and a loading control below it."""
    pixels, lanes = membrane(rng), {str(i + 1): (80 + 72 * i, 26) for i in range(len(bands))}
    for (x, _), band in zip(lanes.values(), bands, strict=True):
        for y, intensity in (130, band), (270, 0.7):
            pixels *= 1 - intensity * np.exp(-(((X - x) / 26) ** 6) - ((Y - y) / 7) ** 2)
    return photograph(pixels, lanes)


def disc_minus_ring(image: Image.Image, dot: str) -> float:
    """The baseline: how much darker a dot is than the ring around it, as a share."""
    pixels, far = np.asarray(image, dtype=float), distance(dot)
    ring = pixels[(far > RADIUS + 4) & (far < RADIUS + 16)].mean()
    return float(1 - pixels[far < RADIUS - 3].mean() / ring)


def choice(instructions: str, names: list[str]) -> dict[str, Any]:
    return {"type": "choice", "instructions": instructions, "criteria": dict.fromkeys(names)}


def blots(seed: int, repeats: int) -> Iterator[Blot]:
    rng, names = np.random.default_rng(seed), list(DOTS)

    def others() -> dict[str, float]:
        return {dot: rng.choice([0, rng.uniform(0.2, 0.5)]) for dot in DOTS}

    for turn in range(repeats):
        for intensity in INTENSITIES:
            dot = str(rng.choice(names))
            image = dot_blot(rng, others() | {dot: intensity})
            asked = {"type": "noul", "instructions": f"Is a signal present at {dot}?"}
            facts = {"intensity": intensity, "baseline": disc_minus_ring(image, dot)}
            yield Blot("signal", image, asked, "yes" if intensity else "no", facts)
        dot = str(rng.choice(names))
        image = dot_blot(rng, others() | {dot: 0.9})
        yield Blot("darkest", image, choice("Which dot is the darkest?", names), dot)
        flaws = ["none", "bubble", "scratch"]
        for flaw in flaws:
            asked = choice("Which flaw does the membrane have?", flaws)
            yield Blot("flaw", dot_blot(rng, others(), flaw), asked, flaw)
        lane = (turn + seed) % 5
        image = western(rng, [rng.uniform(0.4, 0.8) * (i != lane) for i in range(5)])
        asked = choice("Which lane lacks the upper band?", list("12345"))
        yield Blot("western", image, asked, str(lane + 1))
