"""Photos as people have them, against how Pillow shows them, and files that must be refused."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps

from support.media import encoded, ffmpeg, pattern, scenery, seen
from support.running import SANITIZED, eligo, peak_memory, refusal

SIZE = (320, 256)  # which is not resized
RGB = Image.fromarray(scenery(*SIZE))
CLEAR = Image.merge("RGBA", [*RGB.split(), Image.fromarray(pattern(*SIZE)[..., 0])])


def on_white(content):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGBA")
    return np.array(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image))[..., :3]


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def orientation(value, order="<"):
    exif = Image.Exif()
    exif.endian = order
    exif[0x010F], exif[0x0112] = "A camera", value
    return exif


FILES = {
    "grey png": encoded(RGB.convert("L")),
    "one-bit png": encoded(RGB.convert("1")),
    "palette png": encoded(RGB.quantize(200)),
    "four-bit palette png": encoded(RGB.quantize(16), bits=4),
    "palette png with a clear colour": encoded(RGB.quantize(16), transparency=3),
    "png with a clear colour": encoded(RGB, transparency=(250, 20, 20)),
    "png with alpha": encoded(CLEAR),
    "grey png with alpha": encoded(CLEAR.convert("LA")),
    "png with bytes after its end": encoded(RGB) + b"\0" * 99,
    "jpeg": encoded(RGB, "JPEG"),
    "grey jpeg": encoded(RGB.convert("L"), "JPEG"),
    "progressive jpeg": encoded(RGB, "JPEG", progressive=True),
    "jpeg with restarts": encoded(RGB, "JPEG", restart_marker_rows=1),
    "cmyk jpeg": encoded(Image.frombytes("CMYK", SIZE, CLEAR.tobytes()), "JPEG"),
    "cmyk jpeg without adobe's marker": encoded(RGB.convert("CMYK"), "JPEG").replace(
        b"Adobe", b"Other"
    ),
    "jpeg with a second picture": encoded(RGB, "MPO", save_all=True, append_images=[RGB.rotate(9)]),
    "lossy webp": encoded(RGB, "WEBP"),
    "lossless webp with alpha": encoded(CLEAR, "WEBP", lossless=True),
}


@pytest.mark.parametrize("name", FILES)
def test_a_photo_is_seen_as_it_looks(name):
    [pixels], _ = seen(FILES[name])
    assert np.array_equal(pixels, on_white(FILES[name]))


def test_a_jpeg_that_lacks_only_its_end_marker():
    assert np.array_equal(seen(FILES["jpeg"][:-2])[0][0], on_white(FILES["jpeg"]))


def test_sixteen_bit_grey_keeps_its_high_byte():
    grey = np.array(RGB.convert("L"))
    [pixels], _ = seen(encoded(grey.astype(np.uint16) * 256 + 99))
    assert np.array_equal(pixels, np.dstack([grey] * 3))


@pytest.mark.parametrize(
    "flags", ["-flags +ildct", "-pix_fmt rgba64be", "-flags +ildct -pix_fmt rgba64be"]
)
def test_interlaced_and_sixteen_bit_png(flags):
    content = ffmpeg(
        "-i", "-", *flags.split(), "-c:v", "png", "-f", "image2pipe", "-", stdin=encoded(CLEAR)
    )
    assert (content[24] == 16, content[28] == 1) == ("64" in flags, "ildct" in flags)
    assert np.array_equal(seen(content)[0][0], on_white(content))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("value", range(1, 9))
def test_an_orientation_gives_the_bytes_of_the_upright_photo(kind, value):
    content = encoded(pattern(401, 297), kind, exif=orientation(value, "<>"[value % 2]))
    assert np.array_equal(seen(content)[0], seen(encoded(on_white(content)))[0])


def test_a_48_megapixel_phone_photo(make, tmp_path):
    upright = Image.fromarray(scenery(600, 800))
    stored = upright.transpose(Image.Transpose.ROTATE_90).resize(
        (8000, 6000), Image.Resampling.NEAREST
    )
    stored.save(photo := tmp_path / "IMG 0001.JPG", exif=orientation(6))
    [pixels], _ = seen(photo)
    assert np.abs(pixels - np.array(upright.resize((1088, 1472)), float)).mean() < 1.5
    reply = eligo(
        "ask", "-m", make(), "--image", photo, "--noul", "Upright?", "--max-pixels", "640x480"
    )
    assert 300 < reply["usage"]["input_tokens"] < 450


@pytest.mark.skipif(SANITIZED, reason="sanitizers hold memory of their own")
def test_the_tower_holds_no_matrix_of_patches_by_patches(make):
    added = peak_memory("-m", make(), "large-photo") - peak_memory("-m", make(), "short")
    assert added < 6400 * 6400 * 2  # half of one in floats


def with_size(content, width, height):
    if content.startswith(b"\x89PNG"):
        return (
            content[:8]
            + chunk(b"IHDR", struct.pack(">II", width, height) + content[24:29])
            + content[33:]
        )
    at = content.index(b"\xff\xc0") + 5
    return content[:at] + struct.pack(">HH", height, width) + content[at + 4 :]


def half(content):
    return content[: len(content) // 2]


def scrambled(content):
    return half(content) + bytes(200) + content[len(content) // 2 + 200 :]


def branded(*brands):
    return (
        struct.pack(">I", 12 + 4 * len(brands))
        + b"ftyp"
        + brands[0]
        + bytes(4)
        + b"".join(brands[1:])
        + bytes(99)
    )


REFUSED = {
    "the file is empty": [b""],
    "the PNG is truncated": [half(encoded(RGB)), encoded(RGB)[:12]],
    "the JPEG is truncated": [
        half(FILES["jpeg"]),
        half(FILES["progressive jpeg"]),
        FILES["jpeg"][:40],
    ],
    "the WebP is truncated": [half(FILES["lossy webp"])],
    "the PNG is damaged": [scrambled(encoded(RGB)), with_size(encoded(RGB), 320, 999)],
    "the JPEG cannot be read": [with_size(FILES["jpeg"], 320, 999)],
    "60000 x 60000 pixels; the limit is 268 megapixels": [
        with_size(encoded(RGB), 60000, 60000),
        with_size(FILES["jpeg"], 60000, 60000),
    ],
    "ratio of its sides is 200": [encoded(pattern(2010, 10)), encoded(pattern(1, 201), "JPEG")],
    "has no pixels": [with_size(encoded(RGB), 0, 9)],
    "a raw camera image": [
        branded(b"crx ", b"isom"),
        encoded(RGB, "TIFF", tiffinfo={50706: b"\1\4\0\0"}),
    ],
    "neither a photo": [b"Dear sirs,\n", b"BMW is late, and so is everything else"],
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(make, tmp_path, cause):
    for content in REFUSED[cause]:
        (photo := tmp_path / "photo.png").write_bytes(content)
        message = refusal(2, "ask", "-m", make(), "--image", photo, "--noul", "x")
        assert message.startswith(f"eligo: {photo}: ")
        assert cause in message


def test_a_ratio_of_exactly_200_is_read():
    assert seen(encoded(pattern(2000, 10)))[0].shape == (1, 32, 3648, 3)
