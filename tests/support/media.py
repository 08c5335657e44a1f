"""Photos and videos for the tests."""

import base64
import io
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from .running import ROOT, probe

SAMPLES = ROOT / "tests" / "golden" / "media"
NOUL = {"q": {"type": "noul", "instructions": "Is anything moving?"}}


def pattern(width, height, frame=0):
    """The picture of the golden data."""
    y, x, c = np.ogrid[:height, :width, :3]
    checks = 128 * ((x // 5 + y // 7) % 2)
    return ((x * x + 3 * y * y + 7 * x * y + 85 * c + 29 * frame + checks) % 256).astype(np.uint8)


def scenery(width, height, frame=0):
    """Smooth colours with no symmetry, and a square that moves with the frame."""
    y, x, c = np.ogrid[:height, :width, :3]
    pixels = 128 + 90 * np.sin(x / width * (3 + c) + y / height * (5 - 2 * c) + c)
    left, side = 3 * frame % width, height // 4
    pixels[side : 2 * side, left : left + side] = (250, 20 + 7 * frame % 200, 20)
    return pixels.astype(np.uint8)


def encoded(pixels, kind="PNG", **options):
    out = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(out, kind, **options)
    return out.getvalue()


def url(content):
    return "data:application/octet-stream;base64," + base64.b64encode(content).decode()


def png(pixels):
    return url(encoded(pixels, compress_level=1))


def ffmpeg(*args, stdin=None):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    command = ["ffmpeg", "-v", "error", "-y", *map(str, args)]
    return subprocess.run(command, input=stdin or b"", check=True, stdout=subprocess.PIPE).stdout


def write_clip(path, frames, rate, *flags):
    height, width, _ = frames[0].shape
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", rate]
    ffmpeg(
        *source, "-i", "-", "-pix_fmt", "yuv420p", *flags, path, stdin=np.stack(frames).tobytes()
    )
    return path


def numbered(count):
    """Frames whose numbers can be read back after any codec: a stripe for each bit."""
    bits = (np.arange(count)[:, None] >> np.arange(16) & 1).astype(np.uint8)
    return [np.tile(np.repeat(255 * row, 8)[None, :, None], (32, 1, 3)) for row in bits]


def numbers_of(frames):
    return [int((frame[16, 4::8, 1] > 128) @ (1 << np.arange(16))) for frame in frames]


def seen(medium, part=None):
    """The frames that d3 is shown of a file's content or path, and the times of their pairs."""
    member = {"paths": [str(medium)]} if isinstance(medium, Path) else {"files": [url(medium)]}
    member |= {"part": part} if part else {}
    with tempfile.NamedTemporaryFile() as rgb:
        [drawn] = probe("draw", [{"questions": NOUL, "rgb": rgb.name} | member])
        frames = np.fromfile(rgb.name, np.uint8).reshape(-1, drawn["height"], drawn["width"], 3)
    return frames, drawn["times"]


def with_samples(request):
    """The request with the samples that it names put inside it."""

    def inline(name):
        return (
            [*map(inline, name)] if isinstance(name, list) else url((SAMPLES / name).read_bytes())
        )

    return request | {key: inline(request[key]) for key in ("images", "videos") if key in request}
