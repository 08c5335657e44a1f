"""Video files: which frames are read, how they lie, and what is refused."""

import json
import os
import re
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from support.media import SAMPLES, ffmpeg, numbered, numbers_of, scenery, seen, write_clip
from support.running import ROOT, eligo, probe, refusal

SAMPLING = json.loads((ROOT / "tests/golden/d3-preprocess.json").read_text())["video_sampling"]
QUICK = ["-preset", "ultrafast"]


def times_of(case):
    return [float(stamp[1:].split()[0]) for stamp in case["timestamps"]]


def ask_about(make, clip):
    return ["ask", "-m", make(), "--video", clip, "--noul", "x"]


@pytest.mark.parametrize("case", SAMPLING, ids=lambda c: f"{c['total_frames']} at {c['fps']:.4g}")
@pytest.mark.thorough
def test_the_golden_choice_of_frames_from_a_real_file(case, tmp_path):
    assert probe("choose", [case]) == [sorted(set(case["indices"]))]
    rate = case["fps"] if case["fps"].is_integer() else "30000/1001"
    frames, times = seen(write_clip(tmp_path / "a.mp4", numbered(case["total_frames"]), rate))
    assert (numbers_of(frames), times) == (case["indices"], times_of(case))


FORMS = {
    "a.mov": [],
    "a.mkv": [],
    "a.webm": ["-deadline", "realtime"],
    "vp8.webm": ["-c:v", "libvpx"],
    "hevc.mp4": ["-c:v", "libx265", "-x265-params", "log-level=none", "-pix_fmt", "yuv420p10le"],
    "index first.mp4": ["-movflags", "faststart"],
    "fragments.mp4": ["-g", 10, "-movflags", "frag_keyframe"],
    "only fragments.mp4": ["-g", 10, "-movflags", "frag_keyframe+empty_moov"],
    "recorded live.webm": ["-deadline", "realtime", "-live", 1],
    "-i concat:a|b %d.mp4": [],
    "a.avi": [],
    "h264.avi": ["-c:v", "libx264"],
    "a.ts": ["-c:v", "libx264"],
    "mpeg2.ts": [],
    "camcorder.m2ts": ["-c:v", "libx264"],
    "a.mjpeg": ["-pix_fmt", "yuvj420p"],
    "camera.mjpg": ["-pix_fmt", "yuvj420p", "-f", "mpjpeg"],
    "a.gif": ["-pix_fmt", "gray"],
    "a.apng": ["-pix_fmt", "rgb24"],
    "late start.mkv": ["-output_ts_offset", 1000],
}


@pytest.mark.parametrize("name", FORMS)
def test_every_container_from_a_file_and_from_memory(name, tmp_path):
    [case] = [case for case in SAMPLING if case["total_frames"] == 75]
    clip = write_clip(tmp_path / name, numbered(75), 25, *FORMS[name])
    for frames, times in seen(clip), seen(clip.read_bytes()):
        assert (numbers_of(frames), times) == (case["indices"], times_of(case))


def test_a_recording_that_changes_its_size(tmp_path):
    frames, raw = numbered(40), ["-f", "h264", "-bf", 0]
    first = write_clip(tmp_path / "1", frames[:20], 10, *raw).read_bytes()
    second = write_clip(tmp_path / "2", frames[20:], 10, "-s", "256x64", *raw).read_bytes()
    ffmpeg("-r", 10, "-i", "-", "-c", "copy", clip := tmp_path / "a.mp4", stdin=first + second)
    assert numbers_of(seen(clip)[0]) == [0, 6, 11, 17, 22, 28, 33, 39]


def test_a_one_frame_clip_is_answered(make, tmp_path):
    for name in "a.mp4", "a.webm":
        clip = write_clip(tmp_path / name, [scenery(64, 48)], 30)
        assert 0 < eligo(*ask_about(make, clip))["answers"]["q1"]["noul"] < 1


MATRICES = {
    "quarter": ((0, 1, -1, 0), lambda frame: np.rot90(frame, -1)),
    "half": ((-1, 0, 0, -1), lambda frame: np.rot90(frame, 2)),
    "three quarters": ((0, -1, 1, 0), np.rot90),
    "mirror": ((-1, 0, 0, 1), np.fliplr),
}


@pytest.mark.parametrize("name", MATRICES)
def test_a_rotation_tag_is_applied_as_a_player_applies_it(name, tmp_path):
    (a, b, c, d), turn = MATRICES[name]
    content = bytearray(write_clip(tmp_path / "a.mp4", [scenery(128, 96)] * 2, 2).read_bytes())
    upright = turn(seen(bytes(content))[0][0])
    at = content.index(b"tkhd") + 44
    content[at : at + 20] = struct.pack(">5i", a << 16, b << 16, 0, c << 16, d << 16)
    (tagged := tmp_path / "b.mp4").write_bytes(content)
    assert np.array_equal(seen(tagged)[0][0], upright)
    played = ffmpeg("-i", tagged, "-frames:v", 1, "-pix_fmt", "rgb24", "-f", "rawvideo", "-")
    assert np.abs(np.frombuffer(played, np.uint8) - upright.astype(float).ravel()).mean() < 3


@pytest.mark.parametrize(
    "name", ["a.mp4", "index first.mp4", "only fragments.mp4", "a.mkv", "a.webm", "a.avi"]
)
def test_a_truncated_video_is_refused(make, tmp_path, name):
    clip = write_clip(
        tmp_path / name, [scenery(128, 96, f) for f in range(30)], 25, *FORMS.get(name, [])
    )
    clip.write_bytes(clip.read_bytes()[: clip.stat().st_size * 4 // 5])
    assert f"{clip}: the video is truncated" in refusal(2, *ask_about(make, clip))


def test_frames_that_cannot_be_decoded(make, tmp_path):
    content = (SAMPLES / "clip.mp4").read_bytes()
    start, end = content.index(b"mdat") + 4, content.rindex(b"moov") - 4
    (clip := tmp_path / "a.mp4").write_bytes(content[:start] + bytes(end - start) + content[end:])
    assert "frames cannot be decoded" in refusal(2, *ask_about(make, clip))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "recorded live.webm"])
def test_a_clip_over_300_seconds(make, tmp_path, name):
    clip = write_clip(tmp_path / name, numbered(302), 1, *FORMS.get(name, []))
    assert "longer than the limit of 300 s" in refusal(2, *ask_about(make, clip))


@pytest.mark.parametrize("name", ["a.m4a", "a.webm", "a.mp3", "a.wav", "cover.m4a"])
def test_audio_with_no_picture(make, tmp_path, name):
    cover = [
        "-i",
        SAMPLES / "small.png",
        "-map",
        0,
        "-map",
        1,
        "-c:v",
        "copy",
        "-disposition:v",
        "attached_pic",
    ]
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", *(cover if "cover" in name else []), tmp_path / name)
    assert "has no picture" in refusal(2, *ask_about(make, tmp_path / name))


def test_frames_with_a_ratio_over_200(make, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [scenery(2000, 8)], 1)
    assert "ratio of its sides is 200" in refusal(2, *ask_about(make, clip))


def test_too_many_tokens_of_video(make, tmp_path):
    clip = write_clip(tmp_path / "a.mp4", [scenery(448, 448)] * 32, 2, *QUICK)
    message = refusal(2, *ask_about(make, clip), *["--video", clip] * 5)
    assert "the videos take 18816 tokens; the limit is 16384" in message


def test_a_playlist_posing_as_a_video_opens_nothing(make, tmp_path):
    shutil.copy(SAMPLES / "clip.mp4", tmp_path / "other.mp4")
    entry = f"#EXTINF:3,\n{tmp_path}/other.mp4"
    hls = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n{entry}\n#EXT-X-ENDLIST\n".encode()
    posing = {
        hls: "a playlist",
        b"ffconcat version 1.0\nfile other.mp4\n": "a playlist",
        b"\0\0\0\x08free\0\0\0\x08moov\n" + hls: "the video cannot be read|has no picture",
    }
    for content, cause in posing.items():
        (clip := tmp_path / "a.mp4").write_bytes(content)
        assert re.search(cause, refusal(2, *ask_about(make, clip)))


def stand_in(folder, name, script):
    """An environment in which a script of ours is that program."""
    (program := folder / name).write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return os.environ | {"PATH": f"{folder}:{os.environ['PATH']}"}


@pytest.mark.parametrize("program", ["ffprobe", "ffmpeg"])
def test_the_demuxer_and_the_one_protocol_are_named(make, tmp_path, program):
    env = stand_in(
        tmp_path, program, f'echo "$@" >{tmp_path}/words; exec {shutil.which(program)} "$@"'
    )
    eligo(*ask_about(make, SAMPLES / "clip.webm"), env=env)
    assert (
        "-protocol_whitelist file -f matroska -i file:/dev/stdin"
        in (tmp_path / "words").read_text()
    )


@pytest.mark.thorough
def test_a_program_that_hangs_is_given_up_and_killed(make, tmp_path):
    env = stand_in(tmp_path, "ffprobe", f"echo $$ >{tmp_path}/pid; exec sleep 600")
    assert "did not read the video within 10 s" in refusal(
        2, *ask_about(make, SAMPLES / "clip.mp4"), env=env
    )
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


def test_without_ffmpeg_it_says_how_to_install_it(make, tmp_path):
    env = os.environ | {"PATH": str(tmp_path)}
    assert "apt install ffmpeg" in refusal(1, *ask_about(make, SAMPLES / "clip.mp4"), env=env)
    assert "apt install ffmpeg" in refusal(
        1, "watch", "-m", make(), SAMPLES / "clip.mp4", "--noul", "x", env=env
    )
    assert eligo("ask", "-m", make(), "--image", SAMPLES / "small.png", "--noul", "x", env=env)[
        "answers"
    ]
