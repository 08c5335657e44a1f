"""eligo watch, on cameras, behind a proxy, and on parts of files."""

import base64
import io
import json
import os
import ssl
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image

from support import cameras
from support.media import encoded, numbered, numbers_of, scenery, write_clip
from support.running import refusal, run
from support.scripted import decider
from support.tables import CASES


def watched(source, *flags, **options):
    """Each look's start, and its frame."""
    with decider() as server:
        done = run(
            "watch", "-m", server.url, "--noul", "x", "--all", "--frame", source, *flags, **options
        )
    assert done.returncode == 0, done.stderr
    files = [base64.b64decode(call.json["images"][0].split(",")[1]) for call in server.calls]
    frames = [np.array(Image.open(io.BytesIO(file))) for file in files]
    starts = [json.loads(line)["from"] for line in done.stdout.splitlines()]
    return starts, frames[-len(starts) :]


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.gif"])
def test_a_part_of_a_file(tmp_path, name):
    flags = ["-pix_fmt", "gray"] if "gif" in name else ["-c:v", "libx264", "-preset", "ultrafast"]
    clip = write_clip(tmp_path / name, numbered(700), 10, *flags)
    starts, frames = watched(clip, "--from", "1:01", "--to", 63)
    assert (starts, numbers_of(frames)) == ([61, 61.5, 62, 62.5], [610, 615, 620, 625])
    with decider() as server:
        words = "watch", "-m", server.url, "--noul", "x", clip, "--from", 90
        assert "not before the video's end" in refusal(2, *words)


def test_hdr_is_tone_mapped_and_pixels_are_made_square():
    _, [hdr] = watched(CASES / "media" / "hdr-hlg.mov", "--to", 0.5)
    _, [wide] = watched(CASES / "media" / "anamorphic.mp4", "--to", 0.5)
    assert (hdr[48, 192].tolist(), wide.shape) == (
        pytest.approx([199, 39, 40], abs=4),
        (192, 256, 3),
    )


def test_an_mjpeg_camera_goes_by_the_wall_clock():
    """At the 25 frames a second that FFmpeg assumes, it would have to send 62 for these looks."""
    with cameras.mjpeg_camera(encoded(scenery(64, 48), "JPEG"), 2) as camera:
        starts, _ = watched(f"http://{camera.address}/video", "--to", 3)
    requests = [i for i, heard in enumerate(camera.heard) if heard != "frame"]
    assert (len(starts), len(requests)) == (6, 2)
    assert len(camera.heard) - requests[1] < 60


def test_rtsp_comes_over_tcp(tmp_path):
    stream = write_clip(
        tmp_path / "a.ts", numbered(100), 10, "-c:v", "libx264", "-bf", 0
    ).read_bytes()
    with cameras.rtsp_camera(stream) as camera:
        _, frames = watched(f"rtsp://{camera.address}/a", "--to", 2)
    assert np.diff(numbers_of(frames)).tolist() == [5, 5, 5]
    assert ["RTP/AVP/TCP" in head for head in camera.heard if head.startswith("SETUP")] == [True]


def test_https_behind_a_proxy(tmp_path):
    write_clip(tmp_path / "a.mkv", numbered(10), 10)
    pem = tmp_path / "key.pem"
    words = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    words += ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(
        [*words, "-keyout", pem, "-out", tmp_path / "a.crt"], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "a.crt", pem)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with cameras.proxy(server.server_port) as proxy:
            env = os.environ | {"http_proxy": f"http://{proxy.address}"}
            env["SSL_CERT_FILE"] = str(tmp_path / "a.crt")  # FFmpeg 9 checks it
            _, frames = watched(f"https://127.0.0.1:{server.server_port}/a.mkv", env=env)
        server.shutdown()
    assert (numbers_of(frames), proxy.heard[0].split()[0]) == ([0, 5], "CONNECT")
