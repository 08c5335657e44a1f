"""HEIC, AVIF, GIF, BMP, TIFF and PDF, and what shows through transparency."""

import io
import os
import struct

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from support.limits import capped
from support.media import NOUL, encoded, pattern, png, scenery, seen, url
from support.running import BUILD, SANITIZED, ask, eligo, installed, refusal, run
from support.tables import CASES

pillow_heif.register_heif_opener()
MEDIA = CASES / "media"
SIZE = (320, 256)  # which is not resized
RGB = Image.fromarray(pattern(*SIZE))
SMOOTH = Image.fromarray(scenery(*SIZE))
CLEAR = Image.merge("RGBA", [*SMOOTH.split(), RGB.split()[0]])
GREY_16 = Image.fromarray(pattern(*SIZE)[..., 0].astype(np.uint16) * 256 + 99)
EXACT_HEIC = {"quality": -1, "chroma": 444, "matrix_coefficients": 0}

LOSSLESS = {
    "gif": (RGB.quantize(200), "GIF", {}),
    "gif with a clear colour": (SMOOTH.quantize(16), "GIF", {"transparency": 3}),
    "bmp": (RGB, "BMP", {}),
    "palette bmp": (RGB.quantize(200), "BMP", {}),
    "one-bit bmp": (RGB.convert("1"), "BMP", {}),
    "tiff": (RGB, "TIFF", {}),
    "lzw tiff": (RGB, "TIFF", {"compression": "tiff_lzw"}),
    "deflated grey tiff": (RGB.convert("L"), "TIFF", {"compression": "tiff_adobe_deflate"}),
    "tiff with alpha": (CLEAR, "TIFF", {}),
    "sixteen-bit tiff": (GREY_16, "TIFF", {}),
    "fax tiff": (RGB.convert("1"), "TIFF", {"compression": "group4"}),
    "heic": (RGB, "HEIF", EXACT_HEIC),
    "heic with alpha": (CLEAR, "HEIF", EXACT_HEIC),
}


@pytest.mark.parametrize("name", LOSSLESS)
def test_a_lossless_format_gives_the_bits_of_the_png(name):
    image, kind, options = LOSSLESS[name]
    clear = {key: value for key, value in options.items() if key == "transparency"}
    assert np.array_equal(
        seen(encoded(image, kind, **options))[0], seen(encoded(image, **clear))[0]
    )


def distance(pixels, image):
    return np.abs(pixels - np.array(image.convert("RGB"), float)).mean()


@pytest.mark.parametrize("kind", ["HEIF", "AVIF", "TIFF"])
@pytest.mark.parametrize("value", range(1, 9))
def test_a_photo_is_upright(kind, value):
    stored = SMOOTH.copy()
    stored.getexif()[0x0112] = value
    content = encoded(
        stored, kind, exif=stored.getexif().tobytes(), **({} if kind == "TIFF" else {"quality": 90})
    )
    [pixels], _ = seen(content)
    assert distance(pixels, ImageOps.exif_transpose(stored)) < 2


def test_a_ten_bit_heic_in_tiles():
    samples = (np.array(SMOOTH, np.uint16) * 257).tobytes()
    out = io.BytesIO()
    pillow_heif.from_bytes("RGB;16", SIZE, samples).save(out, quality=90, tile_size=128)
    assert (b"grid" in out.getvalue(), distance(seen(out.getvalue())[0][0], SMOOTH) < 2) == (
        True,
        True,
    )


def test_an_hdr_heic_is_tone_mapped():
    grey = np.full((*SIZE[::-1], 3), 0.5 * 65535, np.uint16)  # 51 nits, a quarter of white
    out = io.BytesIO()
    hlg = {"color_primaries": 9, "transfer_characteristics": 18, "matrix_coefficients": 9}
    pillow_heif.from_bytes("RGB;16", SIZE, grey.tobytes()).save(out, **hlg)
    assert seen(out.getvalue())[0].mean() == pytest.approx(255 * (50.7 / 203) ** (1 / 2.4), abs=2)


@pytest.mark.parametrize("name", ["a.gif", "a.avi", "scan.pdf"])
def test_the_samples_are_answered(make, name):
    assert (
        0
        < eligo("ask", "-m", make(), "--image", MEDIA / name, "--noul", "x")["answers"]["q1"][
            "noul"
        ]
        < 1
    )


def test_heic_is_answered_or_the_build_says_what_it_lacks(make):
    """The threads stage of CI runs this on a build without libheif."""
    done = run("ask", "-m", make(), "--image", MEDIA / "a.heic", "--noul", "x")
    if "ELIGO_HEIF:BOOL=OFF" in (BUILD / "CMakeCache.txt").read_text():
        assert (done.returncode, "built without libheif" in done.stderr) == (1, True)
    else:
        assert (done.returncode, b'"noul"' in done.stdout) == (0, True)


# ---- Pages ----

PAGES = [Image.new("RGB", (300, 400), colour) for colour in ("red", "lime", "blue")]


def document(kind, pages=PAGES):
    return encoded(pages[0], kind, save_all=True, append_images=pages[1:])


def test_each_page_of_a_pdf_is_an_image():
    installed("pdftoppm")
    frames, _ = seen(document("PDF"))
    assert np.abs(frames[:, 500, 500] - 255.0 * np.eye(3)).max() < 4
    assert frames.shape[1] / frames.shape[2] == pytest.approx(4 / 3, abs=0.03)


@pytest.mark.parametrize("family", ["d3", "d1"])
def test_the_pages_of_a_tiff_are_answered_as_so_many_images(make, release, family):
    pages = [Image.fromarray(scenery(1100, 600, 40 * i)) for i in range(2)]
    given = [[url(document("TIFF", pages))], [*map(png, pages)]]
    model = make() if family == "d3" else release("d1")
    whole, apart = ask(
        model, [{"questions": NOUL, "images": images} for images in given], cache_size=0
    )
    assert (whole["answers"], whole["usage"]) == (apart["answers"], apart["usage"])


def test_without_poppler_it_says_how_to_install_it(make, tmp_path):
    words = "ask", "-m", make(), "--image", MEDIA / "scan.pdf", "--noul", "x"
    assert "apt install poppler-utils" in refusal(
        1, *words, env=os.environ | {"PATH": str(tmp_path)}
    )


# ---- Transparency ----


def test_white_lettering_on_a_clear_ground_shows():
    [pixels], _ = seen(MEDIA / "white-on-clear.png")
    assert (np.median(pixels), pixels.max()) == (128, 255)


def test_dark_lettering_and_a_window_with_round_corners_stay_on_white():
    letters = np.zeros((*SIZE[::-1], 4), np.uint8)
    letters[100:150, 100:150, 3] = 255
    window = np.full_like(letters, 255)
    window[:4, :4, 3] = 0
    assert [seen(encoded(pixels))[0][0, 0, 0, 0] for pixels in (letters, window)] == [255, 255]


# ---- What is refused ----


def half(content):
    return content[: len(content) // 2]


def claiming(content, at, form, *size):
    return content[:at] + struct.pack(form, *size) + content[at + struct.calcsize(form) :]


def large_heif(kind):
    content = encoded(SMOOTH, kind)
    return claiming(content, content.index(b"ispe") + 8, ">II", 30000, 30000)


def large_tiff():
    content = encoded(RGB, "TIFF")
    return claiming(claiming(content, 18, "<I", 30000), 30, "<I", 30000)


TINY = [Image.new("1", (8, 8))] * 101
REFUSED = {
    "the GIF is truncated": lambda: half(encoded(RGB, "GIF")),
    "the BMP cannot be read": lambda: half(encoded(RGB, "BMP")),
    "the TIFF cannot be read": lambda: half(encoded(RGB, "TIFF")),
    "the TIFF is truncated": lambda: half(encoded(RGB, "TIFF", compression="tiff_lzw")),
    "the HEIC cannot be read": lambda: half(encoded(RGB, "HEIF")),
    "the AVIF cannot be read": lambda: half(encoded(RGB, "AVIF")),
    "the PDF cannot be read": lambda: document("PDF")[:300],
    "the PDF has more than the limit of 100 pages": lambda: document("PDF", TINY),
    "the TIFF has more than the limit of 100 pages": lambda: document("TIFF", TINY),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(make, tmp_path, cause):
    (photo := tmp_path / "photo").write_bytes(REFUSED[cause]())
    assert f"{photo}: {cause}" in refusal(2, "ask", "-m", make(), "--image", photo, "--noul", "x")


LARGE = {
    "gif": lambda: claiming(encoded(RGB, "GIF"), 6, "<HH", 30000, 30000),
    "bmp": lambda: claiming(encoded(RGB, "BMP"), 18, "<ii", 30000, -30000),
    "tiff": large_tiff,
    "heic": lambda: large_heif("HEIF"),
    "avif": lambda: large_heif("AVIF"),
}


@pytest.mark.skipif(SANITIZED, reason="sanitizers hold memory of their own")
@pytest.mark.parametrize("name", LARGE)
def test_one_that_unpacks_beyond_its_limit_is_refused_under_a_cap(name):
    message = refusal(2, "ask", "--image", "-", "--noul", "x", stdin=LARGE[name](), **capped(64))
    assert "30000 x 30000 pixels; the limit is" in message
