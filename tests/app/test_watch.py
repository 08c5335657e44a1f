"""eligo watch"""

import json
import re
import signal
import subprocess
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from itertools import pairwise

import numpy as np
import pytest

from support.media import NOUL, SAMPLES, ffmpeg, png, scenery, write_clip
from support.running import ask, command, on_terminal, refusal, run
from support.scripted import dead_url, decider

QUESTION = ["--noul", NOUL["q"]["instructions"]]
LOSSLESS = ["-c:v", "png", "-pix_fmt", "rgb24"]
FRAMES = [scenery(64, 64, frame) for frame in range(105)]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    """10.5 seconds, whose every fifth frame is taken."""
    return write_clip(tmp_path_factory.mktemp("watch") / "a.mov", FRAMES, 10, *LOSSLESS)


def watch(model, *args, **options):
    done = run("watch", "-m", model, *QUESTION, *args, **options)
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


def spans(looks):
    return [(look["from"], look["to"]) for look in looks]


def assert_as_if_asked(model, looks, state=None):
    windows = [FRAMES[round(10 * start) : round(10 * end) : 5] for start, end in spans(looks)]
    requests = [{"state": state, "questions": NOUL, "videos": [[*map(png, w)]]} for w in windows]
    wanted = [reply["answers"]["q"] for reply in ask(model, requests, cache_size=0)]
    assert [look["answers"]["q1"] for look in looks] == wanted


def test_all_walks_window_by_window(make, clip):
    looks = watch(make(), "--all", clip, "--state", "A street.")
    assert spans(looks) == [(0, 4), (4, 8), (8, 10.5)]
    assert [(look["look"], look["skipped"]) for look in looks] == [(1, 0), (2, 0), (3, 0)]
    assert_as_if_asked(make(), looks, "A street.")


def test_a_failed_stage_shows_in_each_look_and_a_caveat_once(clip, tmp_path):
    other = {"questions": [{"id": "x", "wording": "0" * 16}], "threshold": 0.1}
    (tmp_path / "c.json").write_text(json.dumps({"format": "eligo-calibration"} | other))
    with decider() as server:
        stages = [{"decider": "small", "threshold": 0.8}, {"decider": "dead"}]
        deciders = {"both": {"cascade": stages, "calibration": "c.json"}}
        deciders |= {"small": server.url, "dead": dead_url()}
        (tmp_path / "c.yaml").write_text(json.dumps({"deciders": deciders}))
        words = "watch", "--config", tmp_path / "c.yaml", *QUESTION, "--all", clip
        done, shown = run(*words), on_terminal(*words, "--confidence", "entropy")
    looks = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(look["stages"], look["fallback"][:6], look["action"]) for look in looks] == [
        ({"q1": "small"}, "dead: ", "review")
    ] * 3
    for text in done.stderr, shown:
        assert (text.count("other questions"), text.count("a stage failed: dead: ")) == (1, 1)
    assert shown.count(", by small, a stage failed, review\n") == 3
    assert "--confidence is ignored" in shown


def test_a_window_that_is_widened_to_whole_pairs_gets_a_notice(make, clip):
    done = run("watch", "-m", make(), *QUESTION, "--all", clip, "--window", 3, "--fps", 1)
    assert spans([json.loads(done.stdout.splitlines()[0])]) == [(0, 4)]
    assert "a look covers 4 s" in done.stderr


def test_all_finds_one_second_in_a_clip_that_ask_refuses(make, tmp_path):
    frames = [np.full((32, 32, 3), 255 * (333.3 <= i / 5 < 334.3), np.uint8) for i in range(2000)]
    looks = watch(
        make(), "--all", write_clip(tmp_path / "a.mov", frames, 5, *LOSSLESS), "--window", 8
    )
    assert len(looks) == 50
    assert spans(look for look in looks if look["answers"] != looks[0]["answers"]) == [(328, 336)]


def test_a_file_is_played_and_its_pairs_are_reused(make, clip, tmp_path):
    ffmpeg("-i", clip, "-t", 4.5, "-c", "copy", short := tmp_path / "a.mov")
    looks = watch(make(), short, "--window", 3)
    assert spans(looks)[-1] == (2, 4.5)
    assert all(
        look["lag"] >= 0 and look["from"] == max(0, round(look["to"] + 0.1) - 3) for look in looks
    )
    assert all(earlier["to"] < later["to"] for earlier, later in pairwise(looks))
    assert (
        sum(look["encoded"] for look in looks)
        <= 5
        < sum(look["to"] - look["from"] for look in looks)
    )
    assert_as_if_asked(make(), looks)


def test_frames_that_come_faster_than_looks_are_skipped_and_counted(make, tmp_path):
    stream = ffmpeg("-f", "lavfi", "-i", "testsrc=s=160x128:r=2:d=120", "-f", "mpegts", "-")
    looks = watch(make(), "-", "--isa", "scalar", stdin=stream)
    assert len(looks) < 30
    assert spans(looks)[-1] == (116, 120)
    for earlier, later in pairwise([{"to": 0}, *looks]):
        assert later["skipped"] == max(0, later["from"] - earlier["to"])


def test_frame_looks_at_one_as_a_photo(make, clip, tmp_path):
    ffmpeg("-i", clip, "-t", 1.5, "-c", "copy", short := tmp_path / "a.mov")
    looks = watch(make(), "--frame", short)
    assert spans(looks)[-1] == (1.4, 1.5)
    requests = [
        {"questions": NOUL, "images": [png(FRAMES[round(10 * look["from"])])]} for look in looks
    ]
    assert [look["answers"]["q1"] for look in looks] == [
        r["answers"]["q"] for r in ask(make(), requests)
    ]
    assert spans(watch(make(), "--frame", "--all", short)) == [(0, 0.5), (0.5, 1), (1, 1.5)]


def test_a_stream_from_a_server_of_our_own(make, clip, tmp_path):
    ffmpeg("-i", clip, "-c", "copy", tmp_path / "a.mkv")
    ffmpeg("-i", clip, tmp_path / "private.ts")
    (tmp_path / "a.m3u8").write_text(
        f"#EXTM3U\n#EXT-X-TARGETDURATION:11\n#EXTINF:11,\nfile:{tmp_path}/private.ts\n#EXT-X-ENDLIST\n"
    )
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"
        looks = watch(make(), "--all", f"{root}/a.mkv")
        missing = refusal(1, "watch", "-m", make(), *QUESTION, f"{root}/b.mkv")
        local = refusal(1, "watch", "-m", make(), *QUESTION, f"{root}/a.m3u8")
        server.shutdown()
    assert len(looks) == 3
    assert_as_if_asked(make(), looks)
    assert "404" in missing
    assert "not on whitelist" in local


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_it_cleanly(make, clip, number):
    words = command("watch", "-m", make(), *QUESTION, clip)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        first = json.loads(process.stdout.readline())
        process.send_signal(number)
        rest, messages = process.communicate()
    assert (process.returncode, messages, first["look"]) == (0, b"", 1)
    assert all(json.loads(line)["to"] < 10.5 for line in rest.splitlines())


def test_the_timeline_on_a_terminal(make, clip):
    more = ["--choice", "What is it?", "car", "\x1b[2Jbus", "--score", "How busy?", "empty", "full"]
    shown = on_terminal("watch", "-m", make(), "--all", clip, *QUESTION, *more)
    assert shown.startswith("q1: Is anything moving?\nq2: What is it?\nq3: How busy?\n\nTIME ")
    assert (
        len(re.findall(r"^00:0\d-00:\d\d .* \d+% (yes|no) .*% (empty|full) .* s$", shown, re.M))
        == 3
    )
    assert "\x1b" not in shown


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "give a video file"),
        (["missing.mp4"], "missing.mp4: no such file"),
        (["/dev/video99"], "there is no camera at /dev/video99"),
        (["ftp://127.0.0.1:9/a.mp4"], "a stream's URL starts with"),
        ([SAMPLES / "small.png"], "this is a photo"),
        (["-"], "standard input: no frame could be read"),
        (["-", "--window", 17], "a look takes 32 at most"),
        (["-", "--window", 2, "--frame"], "either --frame or --window"),
    ],
)
def test_wrong_usage(make, args, cause):
    assert cause in refusal(2, "watch", "-m", make(), *QUESTION, *args)


def test_audio_cannot_be_watched(make, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "sine=d=1", sound := tmp_path / "a.m4a")
    assert "has no picture" in refusal(2, "watch", "-m", make(), *QUESTION, sound)
