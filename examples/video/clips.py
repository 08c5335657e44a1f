"""Writes drawn frames as a video."""

import subprocess
from collections.abc import Callable
from pathlib import Path

from PIL import Image, ImageDraw

WIDTH, HEIGHT, RATE = 320, 192, 6


def write_clip(
    path: Path, seconds: int, draw: Callable[[ImageDraw.ImageDraw, float], None]
) -> None:
    """`draw` gets a frame, and its time in seconds."""
    frames = [Image.new("RGB", (WIDTH, HEIGHT)) for _ in range(seconds * RATE)]
    for number, frame in enumerate(frames):
        draw(ImageDraw.Draw(frame), number / RATE)
    source = f"-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r {RATE} -i -".split()
    command = ["ffmpeg", "-v", "error", "-y", *source, "-pix_fmt", "yuv420p", f"file:{path}"]
    subprocess.run(command, input=b"".join(frame.tobytes() for frame in frames), check=True)
