"""Photos and videos, in the forms that Python programs hold them."""

import base64
import binascii
import io
import os
import re
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias
from urllib.parse import unquote_to_bytes

from ._native import Handle, array_of, core, make
from .errors import MediaError


class _Array(Protocol):
    def __array__(self) -> Any: ...


class _PillowImage(Protocol):
    def getexif(self) -> Any: ...


_File: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview | io.IOBase
Image: TypeAlias = _File | _PillowImage | _Array
"""A path, a data URL, a file's bytes, an open file, a PIL image, or an array of bytes."""


@dataclass(frozen=True)
class Part:
    """The seconds from `start` to `end` of a video file, or to its end."""

    video: _File
    start: float = 0
    end: float | None = None


Video: TypeAlias = _File | Part | Sequence[Image] | _Array
"""A file in the same forms, a part of one, a list of frames, or an array of them."""


def _decode_url(url: str) -> bytes:
    """Its type may hold commas, as video/webm;codecs=vp8,opus does."""
    head = re.search(";base64,", url[:1024], re.IGNORECASE)
    try:
        if head:
            return base64.b64decode("".join(url[head.end() :].split()), validate=True)
    except (binascii.Error, ValueError) as fault:
        raise MediaError(f"a data URL is damaged: {fault}") from None
    return unquote_to_bytes(url.partition(",")[2])


def _of_pixels(pixels: bytes, width: int, height: int) -> Handle:
    return make(core.eligo_medium_from_rgb, core.eligo_medium_free, pixels, width, height, 0)


def _of_bytes(data: bytes) -> Handle:
    return make(core.eligo_medium_from_bytes, core.eligo_medium_free, data, len(data))


def _of_rgba(pixels: bytes, width: int, height: int) -> Handle:
    """As a PNG, so that the library chooses what shows through it."""
    rows = b"".join(b"\0" + pixels[4 * width * y : 4 * width * (y + 1)] for y in range(height))
    header = struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows, 0), b"IEND"
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return _of_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


def _of_pillow(image: Any) -> Handle:
    """As a file is read: turned upright, and with its transparency."""
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda value: value / 256)
    if image.mode != "RGB" or "transparency" in image.info:
        return _of_rgba(image.convert("RGBA").tobytes(), image.width, image.height)
    return _of_pixels(image.tobytes(), image.width, image.height)


def _of_array(given: object) -> Handle:
    import numpy as np

    pixels = np.asarray(given)
    if pixels.dtype != np.uint8:
        raise MediaError(f"an array of pixels holds uint8 from 0 to 255, not {pixels.dtype}")
    if pixels.ndim == 4:
        return _of_frames(list(pixels))
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim == 3 and pixels.shape[2] > 4 and pixels.shape[0] <= 4:  # as PyTorch has them
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise MediaError(f"an image has the shape (height, width, 1, 3 or 4), not {pixels.shape}")
    height, width = pixels.shape[:2]
    if pixels.shape[2] == 4:
        return _of_rgba(pixels.tobytes(), width, height)
    return _of_pixels(np.broadcast_to(pixels, (height, width, 3)).tobytes(), width, height)


def _of_frames(given: Sequence[object]) -> Handle:
    frames = [medium_of(frame) for frame in given]
    release = core.eligo_medium_free
    return make(core.eligo_medium_from_frames, release, array_of(frames), len(frames), 0)


def medium_of(given: object) -> Handle:
    if isinstance(given, str) and given.startswith("data:"):
        given = _decode_url(given)
    if isinstance(given, io.IOBase):
        given = given.read()
    if isinstance(given, bytes | bytearray | memoryview):
        return _of_bytes(bytes(given))
    if isinstance(given, Part):
        if given.end is not None and given.end <= given.start:
            raise MediaError("a part ends after its start")
        span = given.start, given.end or 0
        return make(core.eligo_medium_part, core.eligo_medium_free, medium_of(given.video), *span)
    if isinstance(given, str) and given.startswith(("http://", "https://")):
        raise MediaError(f"{given[:200]} is a URL, and none is fetched; give its bytes or a path")
    if isinstance(given, str | os.PathLike):
        path = os.fsencode(os.path.abspath(given))
        if b"\0" in path:
            raise MediaError("a path cannot hold NUL")
        return make(core.eligo_medium_from_file, core.eligo_medium_free, path)
    if hasattr(given, "getexif"):
        return _of_pillow(given)
    if isinstance(given, list | tuple):
        return _of_frames(given)
    if hasattr(given, "__array__"):
        return _of_array(given)
    raise MediaError(f"a {type(given).__name__} is no photo or video")


def media_of(given: object, dimensions: int) -> list[Handle]:
    """A list, an array with one more dimension than a single medium has, or a single one."""
    if given is None:
        return []
    several: Any = given
    if isinstance(given, list | tuple) or getattr(given, "ndim", 0) > dimensions:
        return [medium_of(item) for item in several]
    return [medium_of(given)]
