"""The Python package, on the libraries of the build."""

import io
import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from PIL import Image

from oracle.cases import MEDIA_REQUESTS, REQUESTS, THREE
from support.media import SAMPLES, url, with_samples
from support.running import SANITIZED, chances, differences, recorded, replies
from support.scripted import Scripted, as_stated, dead_url, decider, reply_of, uniform

if SANITIZED:
    pytest.skip("Python cannot load sanitized libraries", allow_module_level=True)

import eligo

PHOTO, CLIP = SAMPLES / "small.png", SAMPLES / "clip.webm"


@pytest.fixture(scope="module")
def model(make):
    with eligo.load(make(), precision="f32", threads=1) as opened:
        yield opened


def test_answers_equal_those_of_transformers(model):
    for record, requests, key in [
        ("tiny", REQUESTS, "three questions"),
        ("tiny-media", MEDIA_REQUESTS, "mp4"),
    ]:
        reply, wanted = model.system_one(**with_samples(requests[key])), recorded(record)[key]
        assert list(reply) == ["model", "answers", "usage"]
        assert reply["usage"]["input_tokens"] == wanted["input_tokens"]
        assert max(differences(chances(reply), wanted["probabilities"])) < 1e-4


def test_a_photo_in_every_form(model, make):
    data, image = PHOTO.read_bytes(), Image.open(PHOTO).convert("RGB")
    pixels = np.asarray(image)
    [wanted] = replies(make(), [{"questions": THREE, "images": [url(data)]}], precision="f32")
    forms = [PHOTO, str(PHOTO), data, bytearray(data), url(data), io.BytesIO(data), image, pixels]
    forms += [image.convert("RGBA"), np.asarray(image.convert("RGBA")), pixels.transpose(2, 0, 1)]
    for form in forms:
        assert model.system_one(questions=THREE, images=[form]) == wanted, type(form)
    for alone in PHOTO, pixels, pixels[None]:
        assert model.system_one(questions=THREE, images=alone) == wanted


def test_an_opened_image_is_seen_as_its_file_is(model, tmp_path):
    rng, turned = np.random.default_rng(0), Image.Exif()
    turned[0x0112] = 6
    Image.open(PHOTO).convert("RGB").save(tmp_path / "turned.jpg", exif=turned)
    Image.fromarray(rng.integers(0, 256, (9, 9, 4), np.uint8)).save(tmp_path / "clear.png")
    Image.fromarray(rng.integers(0, 65536, (9, 9), np.uint16)).save(tmp_path / "deep.png")
    for path in tmp_path.glob("*.*g"):
        assert model.system_one(None, THREE, Image.open(path)) == model.system_one(
            None, THREE, path
        )


def test_a_video_in_every_form(model):
    wanted = model.system_one("x", THREE, videos=[url(CLIP.read_bytes())])
    assert model.system_one("x", THREE, videos=CLIP) == wanted
    frames = np.random.default_rng(0).integers(0, 256, (4, 64, 96, 3), np.uint8)
    wanted = model.system_one("x", THREE, videos=[[*map(Image.fromarray, frames)]])
    for form in frames, [frames], frames[None], [list(frames)]:
        assert model.system_one("x", THREE, videos=form) == wanted


def test_a_batch_gives_the_bits_of_single_calls_and_keeps_its_errors_in_place(model):
    requests = [{"state": {"n": np.int64(n)}, "questions": THREE} for n in range(3)]
    singly = [model.system_one(**request) for request in requests]
    assert model.batch(iter(requests)) == singly
    first, bad, *rest = model.batch([requests[0], {"state": 1}, *requests[1:]], return_errors=True)
    assert ([first, *rest], type(bad), model.batch([])) == (singly, eligo.RequestError, [])


@pytest.mark.parametrize(
    ("given", "kind", "message"),
    [
        ({"questions": {"q": {"type": "nool"}}}, eligo.RequestError, "nool"),
        ({"state": float("nan")}, ValueError, "Out of range"),
        ({"state": {1j}}, eligo.RequestError, "a set cannot"),
        ({"state": "\ud800"}, eligo.RequestError, "surrogate"),
        ({"state": "0" * 300_000}, eligo.TooLongError, "tokens"),
        ({"images": [b"GIF89a" + bytes(20)]}, eligo.MediaError, "GIF"),
        ({"images": ["absent.png"]}, FileNotFoundError, "absent.png"),
        ({"images": ["https://example.org/a.png"]}, eligo.MediaError, "none is fetched"),
        ({"images": [np.zeros((8, 8, 3))]}, eligo.MediaError, "float64"),
        ({"images": ["data:image/png;base64,é"]}, eligo.MediaError, "damaged"),
    ],
)
def test_a_fault_has_its_own_exception(model, given, kind, message):
    with pytest.raises(kind, match=message) as caught:
        model.system_one(**{"state": "x", "questions": THREE} | given)
    assert vars(pickle.loads(pickle.dumps(caught.value))) == vars(caught.value)


def test_faults_in_loading_and_in_a_server(make):
    with pytest.raises(eligo.NotFoundError):
        eligo.load("./absent.gguf")
    with pytest.raises(eligo.OptionError, match="precision"):
        eligo.load(make(), precision="f64")
    with pytest.raises(ConnectionError):
        eligo.load(dead_url()).system_one("x", THREE)


def test_a_reply_has_its_stages_fallback_action_and_caveat(tmp_path, caplog):
    calibration = {"format": "eligo-calibration", "threshold": 0.9}
    other = {"questions": [{"id": "x", "wording": "0" * 16}]}
    (tmp_path / "any.json").write_text(json.dumps(calibration))
    (tmp_path / "other.json").write_text(json.dumps(calibration | other))
    questions = {"a": {"type": "noul"}, "b": {"type": "noul"}}
    requests = [{"state": {"a": 0.01, "b": p}, "questions": questions} for p in (0.9, 0.6, 0.7)]
    with decider(as_stated) as server:
        stages = [{"decider": "small", "threshold": 0.8}, {"decider": "dead"}]
        deciders = {"both": {"cascade": stages}, "small": server.url, "dead": dead_url()}
        (tmp_path / "c.yaml").write_text(json.dumps({"deciders": deciders}))
        (sure, unsure, _), (unfitted, *_) = (
            eligo.load("both", config=tmp_path / "c.yaml", calibration=path).batch(requests)
            for path in (tmp_path / "any.json", tmp_path / "other.json")
        )
    assert list(sure)[3:] == ["stages", "action"]
    assert (sure["stages"], sure["action"]) == ({"a": "small", "b": "small"}, "act")
    assert (unsure["fallback"][:6], unsure["action"]) == ("dead: ", "review")
    assert (unfitted["action"], "other questions" in unfitted["caveat"]) == ("review", True)
    assert (caplog.text.count("other questions"), caplog.text.count("a stage failed")) == (1, 2)


def test_an_option_that_has_no_effect_is_a_warning(caplog):
    eligo.load(dead_url(), max_pixels=5000)
    assert [(r.levelname, r.message[:21]) for r in caplog.records] == [
        ("WARNING", "max-pixels is ignored")
    ]


def test_other_threads_run_during_a_call():
    """The server is a thread of this process, so a call that held the GIL would never end."""
    with Scripted(lambda http, call: http.reply(reply_of(call.json, uniform))) as server:
        got, remote = [], eligo.load(server.url)
        thread = threading.Thread(target=lambda: got.append(remote.system_one("x", THREE)))
        thread.start()
        thread.join()
    assert chances(got[0])[0] == [0.25] * 4


def test_ctrl_c_stops_the_work_and_the_model_goes_on(make):
    script = f"""
import eligo, json, signal, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
model, asked = eligo.load({str(make())!r}), {THREE!r}
def tell():
    while threading.active_count() < 3: time.sleep(0.01)
    print(flush=True)
threading.Thread(target=tell).start()
try:
    model.batch([{{"state": f"{{n:090000}}"[::-1], "questions": asked}} for n in range(200)])
except KeyboardInterrupt:
    print(json.dumps(model.system_one("x", asked)))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        try:
            reply = json.loads(process.communicate(timeout=120)[0])
        finally:
            process.kill()  # all of it would take days
    assert [reply] == replies(make(), [{"state": "x", "questions": THREE}])


@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_workers_reopen_a_pickled_model(make, monkeypatch, method):
    monkeypatch.chdir(make().parent)
    model = eligo.load("./tiny", precision="f32")
    os.chdir("/")
    assert len(pickle.dumps(model)) < 500
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(model.system_one, "x", THREE).result() == model.system_one("x", THREE)
