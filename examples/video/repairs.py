"""Sorts a repair shop's clips into queues. Flags go to `eligo batch`."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from PIL import ImageDraw

from clips import HEIGHT, WIDTH, write_clip

FAULTS = ["sound", "flickering", "cracked", "dead", "hidden", "cracked-flickering"]


def draw_phone(fault: str, pen: ImageDraw.ImageDraw, time: float) -> None:
    lit = fault != "dead" and not ("flickering" in fault and time % 1 >= 0.5)
    pen.rectangle((0, 0, WIDTH, HEIGHT), "tan")
    pen.rounded_rectangle((115, 12, 205, 180), 12, "black")
    pen.rectangle((121, 24, 199, 168), "lightskyblue" if lit else "#181818")
    for icon in range(12 * lit):
        x, y = 127 + 24 * (icon % 3), 34 + 28 * (icon // 3)
        pen.rounded_rectangle((x, y, x + 18, y + 18), 4, f"hsl({30 * icon}, 70%, 50%)")
    for end in [(199, 40), (199, 130), (150, 168), (121, 60)] * ("cracked" in fault):
        pen.line([(150, 90), end], "white", 2)
    if fault == "hidden":
        pen.ellipse((60 + 4 * time, -30, 270, 230), "saddlebrown")


def main() -> None:
    here, folder = Path(__file__).parent, Path("repairs")
    folder.mkdir(exist_ok=True)
    for fault in FAULTS:
        write_clip(folder / f"{fault}.mp4", 3, partial(draw_phone, fault))
    given = [
        folder,
        "-q",
        here / "repairs.yaml",
        "--rules",
        here / "queues.yaml",
        "-o",
        "queues.csv",
    ]
    raise SystemExit(subprocess.run(["eligo", "batch", *map(str, given), *sys.argv[1:]]).returncode)


if __name__ == "__main__":
    main()
