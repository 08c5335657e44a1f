"""Clips as phones, screen recorders and editors leave them, and parts of clips."""

import json

import numpy as np
import pytest
from PIL import Image

from support.media import encoded, ffmpeg, numbered, numbers_of, scenery, seen, write_clip
from support.running import eligo, refusal, run
from support.scripted import decider
from support.tables import CASES

MEDIA = CASES / "media"
SLOWING = ["-vf", "setpts='if(lt(N,30),N,30+(N-30)*6)/30/TB'", "-vsync", "vfr", "-bf", 0]
SLOWING_TIMES = np.array([n if n < 30 else 30 + (n - 30) * 6 for n in range(60)]) / 30


def on_screen(times, moments):
    return (np.searchsorted(times, np.array(moments) + 1e-3) - 1).tolist()


def assert_near(found, wanted):
    assert len(found) == len(wanted)
    assert np.abs(np.subtract(found, wanted)).max() <= 1, (found, wanted)


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts"])
def test_a_variable_rate_clip_is_read_by_time(tmp_path, ending):
    # 30 frames in the first second, and then 30 in six
    clip = write_clip(tmp_path / f"a.{ending}", numbered(60), 30, "-c:v", "libx264", *SLOWING)
    frames, times = seen(clip)
    assert_near(numbers_of(frames)[:13], on_screen(SLOWING_TIMES, np.linspace(0, 6.8, 13)))
    assert times[-1] == pytest.approx(6.8, abs=0.1)


def test_a_screen_recordings_later_screens_are_seen():
    frames, times = seen(MEDIA / "screen-vfr.mp4")
    stored = ffmpeg(
        "-i", MEDIA / "screen-vfr.mp4", "-vsync", 0, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"
    )
    screens = np.frombuffer(stored, np.uint8).reshape(123, -1, 3).mean(1)[[120, 121]]
    colours = frames.mean((1, 2))
    counts = [(np.abs(colours - screen).max(1) < 2).sum() for screen in screens]
    assert (len(frames), counts[0], counts[1] >= 12, times[-1]) == (32, 9, True, 19.6)


def test_an_edit_list_gives_the_frames_that_are_shown(tmp_path):
    assert len(seen(MEDIA / "trim-04.mp4")[0]) == 4
    whole = write_clip(tmp_path / "a.mp4", numbered(300), 30, "-g", 300)
    ffmpeg("-ss", 8, "-i", whole, "-c", "copy", cut := tmp_path / "b.mp4")
    assert numbers_of(seen(cut)[0]) == [240, 260, 279, 299]


def test_a_start_offset_and_a_false_duration_are_seen_through():
    frames, times = seen(MEDIA / "offset.mkv")
    assert (len(frames), times[-1]) == (12, pytest.approx(5.8, abs=0.2))


def test_a_transport_stream_that_was_cut_or_joined(tmp_path):
    first, second = (
        write_clip(tmp_path / "a.ts", frames, 10, "-c:v", "libx264", "-g", 10).read_bytes()
        for frames in (numbered(80)[:40], numbered(80)[40:])
    )
    assert numbers_of(seen(first + second)[0]) == np.linspace(0, 79, 16).round().tolist()
    numbers = numbers_of(seen(first[188 * 12 :])[0])
    assert (numbers[0], numbers[-1]) == (10, 39)


def test_hdr_is_tone_mapped(tmp_path):
    wanted = seen(MEDIA / "sdr.mp4")[0]
    tags = ["-color_trc", "smpte2084", "-color_primaries", "bt2020", "-colorspace", "bt2020nc"]
    to_pq = (
        "zscale=t=linear:npl=203,format=gbrpf32le,zscale=t=smpte2084:p=bt2020:m=bt2020nc:npl=203"
    )
    flags = ["-vf", f"{to_pq},format=yuv420p10le", "-c:v", "ffv1", *tags]
    ffmpeg("-i", MEDIA / "sdr.mp4", *flags, pq := tmp_path / "pq.mkv")
    for clip in MEDIA / "hdr-hlg.mov", pq:
        frames = seen(clip)[0]
        assert frames[0, 48, 192].tolist() == pytest.approx([199, 39, 40], abs=4)
        assert np.abs(frames - wanted.astype(float)).mean() < 6


def test_pixels_are_made_square_unless_they_nearly_are(tmp_path):
    assert seen(MEDIA / "anamorphic.mp4")[0].shape[1:3] == (192, 256)
    frames = [scenery(128, 96)] * 4
    plain, near = (
        seen(write_clip(tmp_path / "a.mp4", frames, 2, "-vf", f"setsar={ratio}:max=2000"))[0]
        for ratio in ("1", "1280/1281")
    )
    assert np.array_equal(plain, near)


def test_mjpeg_is_a_video_and_a_photo_with_a_second_picture_is_not():
    frames, times = seen(MEDIA / "a.mjpeg")
    assert (len(frames), times[-1]) == (14, 6.9)
    photo, smaller = (encoded(scenery(*size), "JPEG") for size in ((320, 256), (160, 128)))
    assert len(seen(photo + smaller)[0]) == 1


def animation(kind, frames, durations):
    first, *rest = map(Image.fromarray, frames)
    return encoded(
        first, kind, save_all=True, append_images=rest, duration=durations, lossless=True
    )


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF"])
def test_an_animated_picture_is_a_video(kind):
    durations = [100] * 10 + [3000, 1000]
    frames, _ = seen(animation(kind, numbered(12), durations))
    assert numbers_of(frames) == on_screen(
        np.cumsum([0, *durations[:-1]]) / 1000, np.linspace(0, 4.97, 10)
    )


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP"])
def test_its_transparency_is_laid_over_white(kind):
    frames = np.zeros((2, 64, 64, 4), np.uint8)
    frames[0, 20:30, 20:30] = frames[1, 20:40, 20:40] = 200, 0, 0, 255
    found, _ = seen(animation(kind, frames, 500))
    assert (found[:, 0, 0].tolist(), found[1, 35, 35].tolist()) == ([[255] * 3] * 2, [200, 0, 0])


# ---- Parts ----


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts", "a.avi", "late.mkv", "a.gif"])
def test_a_part_of_a_clip_that_is_too_long(tmp_path, name):
    codec = ["-pix_fmt", "gray"] if "gif" in name else ["-g", 20, "-preset", "ultrafast"]
    codec += [] if name in ("a.gif", "a.avi") else ["-c:v", "libx264", "-bf", 2]
    codec += ["-output_ts_offset", 1000] if "late" in name else []
    clip = write_clip(tmp_path / name, numbered(2000), 5, *codec)
    frames, times = seen(clip, part=(333, 337))
    assert (numbers_of(frames), times[0]) == ((1665 + np.linspace(0, 19, 8).round()).tolist(), 0.3)
    assert numbers_of(seen(clip, part=(399, 0))[0]) == [1995, 1996, 1998, 1999]
    assert numbers_of(seen(clip, part=(0, 0.8))[0]) == [0, 1, 2, 3]


def test_a_part_in_which_the_screen_stands_still(tmp_path):
    still = ["-vf", "setpts='if(lt(N,2),N,100+N)/TB'", "-vsync", "vfr", "-bf", 0]
    clip = write_clip(tmp_path / "a.mkv", numbered(4), 1, *still)
    assert set(numbers_of(seen(clip, part=(10, 20))[0])) == {1}
    assert numbers_of(seen(clip, part=(98, 102.5))[0])[:9] == [1] * 8 + [2]
    webp = animation("WEBP", numbered(10), 1000)
    (tmp_path / "a.webp").write_bytes(webp)
    assert numbers_of(seen(tmp_path / "a.webp", part=(5, 9))[0]) == [5, 6, 7, 8]


def test_from_and_to_give_the_answer_of_the_cut_clip(make, tmp_path):
    frames = [scenery(64, 48, i) for i in range(700)]
    lossless = "-c:v", "png", "-pix_fmt", "rgb24"
    whole = write_clip(tmp_path / "a.mov", frames, 2, *lossless)
    cut = write_clip(tmp_path / "b.mov", frames[130:141], 2, *lossless)
    words = "ask", "-m", make(), "--noul", "x", "--video"
    assert "take a part of it with --from and --to" in refusal(2, *words, whole)
    assert eligo(*words, whole, "--from", "1:05", "--to", "0:01:10.5") == eligo(*words, cut)
    assert "the part is longer" in refusal(2, *words, whole, "--from", 10)
    assert "not before the video's end" in refusal(2, *words, whole, "--from", "6:00")
    assert "later than --from" in refusal(2, *words, whole, "--from", 9, "--to", 9)
    assert "seconds or a time" in refusal(2, *words, whole, "--from", "1:75")
    done = run(*words, MEDIA / "a.gif", "--from", 1)
    assert ("--from is ignored" in done.stderr, "answers" in json.loads(done.stdout)) == (
        True,
        True,
    )


def test_a_server_is_never_sent_the_whole_for_a_part():
    with decider() as server:
        done = run("ask", "-m", server.url, "--noul", "x", "--video", MEDIA / "sdr.mp4", "--to", 1)
    assert (server.calls, "no place for a part of a video" in done.stderr) == ([], True)
