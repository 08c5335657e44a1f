"""Media in requests: the forms that clients send, the caches, and finding the tower."""

import base64
import json
import shutil

import pytest

from random_model.shapes import Tower
from support.media import NOUL, SAMPLES, encoded, png, scenery, url
from support.running import SANITIZED, ask, eligo, peak_memory, probe, refusal

A, B = png(scenery(96, 64)), png(scenery(96, 64, 9))
BARE = A.partition(",")[2]
CLIP = url((SAMPLES / "clip.webm").read_bytes())
THREE = {name: {"type": "noul", "instructions": name} for name in ("red", "round", "near")}


def about(state="A parcel.", questions=NOUL, **media):
    return {"state": state, "questions": questions} | media


def answers(replies):
    return [reply["answers"] for reply in replies]


def cold(model, requests, **options):
    return answers(ask(model, requests, cache_size=0, threads=1, **options))


def asset(content, kind="image"):
    return {"type": kind, "format": "png", "data_base64": content.partition(",")[2]}


def chat(*parts):
    return [{"role": "system", "content": "Be brief."}, {"role": "user", "content": [*parts]}]


TEXT = {"type": "text", "text": "Is it torn?"}
WRAPPED = base64.encodebytes(base64.b64decode(BARE)).decode()
SAME = {
    "files": (about(files=[A]), about(images=[A])),
    "files go first": (about(images=[B], files=[A]), about(images=[A, B])),
    "no list": (about(images=A), about(images=[A])),
    "bare base64": (about(images=[BARE]), about(images=[A])),
    "base64 in lines": (about(images=[WRAPPED]), about(images=[A])),
    "base64 for URLs": (
        about(images=[BARE.translate(str.maketrans("+/", "-_", "="))]),
        about(images=[A]),
    ),
    "an object": (about(images=[{"content_type": "image/png", "base64": BARE}]), about(images=[A])),
    "upper case": (about(images=["DATA:image/png;BASE64," + BARE]), about(images=[A])),
    "a video among the images": (about(images=[CLIP, A]), about(images=[A], videos=[CLIP])),
    "no state": ({"questions": NOUL, "images": [A]}, about(None, images=[A])),
    "chat parts": (
        about(chat({"type": "image_url", "image_url": {"url": A}}, TEXT), images=[B]),
        about(chat(TEXT), images=[B, A]),
    ),
    "chat parts under messages": (
        about({"id": 7, "messages": chat(TEXT, {"type": "video_url", "video_url": CLIP})}),
        about({"id": 7, "messages": chat(TEXT)}, videos=[CLIP]),
    ),
    "assets": (
        about(
            {"<a>": ["<ab> then <a>, <a>"]}, assets={"<a>": asset(A), "<ab>": asset(B)}, images=[A]
        ),
        about({"<a>": ["[image 2] then [image 3], [image 3]"]}, images=[A, B, A]),
    ),
    "the longest placeholder": (
        about("p10 p1", assets={"p1": asset(A), "p10": asset(B)}),
        about("[image 1] [image 2]", images=[B, A]),
    ),
    "assets in front": (
        about(["<a>", "<v>", {"n": 1}], assets={"<v>": asset(CLIP, "video"), "<a>": asset(A)}),
        about({"n": 1}, images=[A], videos=[CLIP]),
    ),
    "empty lists": (about(images=[], videos=None, assets={}), about()),
}


@pytest.mark.parametrize("name", SAME)
def test_a_form_that_clients_send(make, name):
    sent, plain, other = ask(make(), [*SAME[name], about(images=[B])])
    assert (sent["answers"], sent["usage"]) == (plain["answers"], plain["usage"])
    assert sent["answers"] != other["answers"]


REFUSED = [
    (about(images=[A, "https://127.0.0.1:9/a.png"]), "images[1]: this is a URL or a path"),
    (about(images=[str(SAMPLES / "small.png")]), "images[0]: this is a URL or a path"),
    (about(images=["data:image/png,abc"]), "images[0]: a data URL must be in base64"),
    (about(images=["AA!A"]), "images[0]: this is not base64, from character 3"),
    (about(images=[""]), "images[0]: the file is empty"),
    (about(images=[7]), "images[0]: must be a data URL"),
    (about(videos=[[]]), "videos[0]: the list of frames is empty"),
    (about(videos=[[A, png(scenery(9, 9))]]), "videos[0]: frame 1 is 9 x 9 pixels"),
    (about(videos=[[A, CLIP]]), "videos[0]: frame 1 is a video"),
    (about(videos=[[A, "AAAA"]]), "videos[0][1]: this is neither"),
    (
        about(images=[A, url(encoded(scenery(99, 99), "JPEG")[:-99])]),
        "images[1]: the JPEG is truncated",
    ),
    (about(images=[A] * 1025), "images[1024]: a request can hold 1024"),
    (about(chat({"type": "input_audio"})), "state[1].content[0]: audio is not supported"),
    (about(chat(TEXT, {"type": "image_url"})), "state[1].content[1]: must be a data URL"),
    (about(assets={"<a>": asset(A)}), 'does not hold the placeholder "<a>"'),
    (about("moving", assets={"moving": asset(A)}), "questions.q.instructions: "),
    (about("<a>", assets={"<a>": {"type": "image", "part": "p"}}), 'no part named "p"'),
    (about([""] * 99999, assets={f"<{i}>": asset(A) for i in range(99)}), "too much text"),
]


@pytest.mark.parametrize(("sent", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_media_are_refused_and_never_passed_over(make, sent, cause):
    assert cause in refusal(2, "ask", "-m", make(), stdin=json.dumps(sent).encode())


def test_media_beyond_the_context(make):
    [reply] = ask(make(context=300), [about(images=[A] * 9)])
    assert reply["error"].startswith("images[4]: with this one, the media take 350 tokens")


def test_flags_add_media_to_either_form_of_ask(make, tmp_path):
    photo, clip = SAMPLES / "small.png", SAMPLES / "clip.webm"
    [wanted] = ask(make(), [about(None, images=[url(photo.read_bytes())], videos=[CLIP])])
    (tmp_path / "r.json").write_text(json.dumps({"questions": NOUL}))
    question = ["--noul", NOUL["q"]["instructions"]]
    for form, stdin in (
        ([tmp_path / "r.json", "--video", clip, "--image", photo], b""),
        ([*question, "--image", photo, "--video", "-"], clip.read_bytes()),
        ([*question, "--image", "/dev/stdin", "--video", clip], photo.read_bytes()),
    ):
        reply = eligo("ask", "-m", make(), *form, stdin=stdin)
        assert [*reply["answers"].values()] == [*wanted["answers"].values()]


# ---- Caches ----

MASKS = ["noncausal_full_attention", "prefix_bidir", "causal"]


@pytest.mark.parametrize("mask", MASKS)
def test_equal_token_ids_do_not_mislead_a_cache_or_a_batch(make, mask):
    model, large = make(mask=mask), png(scenery(400, 300))
    on_its_side = png(scenery(96, 64).reshape(96, 64, 3))
    requests = [
        about(questions=THREE, images=images)
        for images in ([A], [B], [A, B], [A, A], [on_its_side])
    ]
    requests += [about(images=[large], max_pixels=pixels) for pixels in (20000, 60000)]
    requests += [about(videos=[frames]) for frames in ([A, B], [B, A], [A, B, B, A], [A, B, A, A])]
    wanted = cold(model, requests)
    assert len({json.dumps(answer) for answer in wanted}) == len(requests)
    warm = ask(model, requests * 2)
    assert answers(warm) == wanted * 2
    assert all(reply["encoded"] == 0 and reply["cached"] > 16 for reply in warm[len(requests) :])
    assert answers(probe("ask-together", requests * 2, model, threads=5)) == wanted * 2
    assert answers(ask(model, requests * 2, cache_size="100K")) == wanted * 2


def test_the_option_and_the_request_set_the_same_max_pixels(make):
    request = about(images=[png(scenery(400, 300))], videos=[CLIP])
    [by_option], [usual, by_request] = (
        ask(make(), [request], max_pixels="96x64"),
        ask(make(), [request, request | {"max_pixels": 6144}]),
    )
    assert by_option["answers"] == by_request["answers"]
    assert usual["usage"]["input_tokens"] - by_option["usage"]["input_tokens"] == (108 - 4) + 3 * (
        12 - 4
    )


def test_a_picture_goes_through_the_tower_once(make):
    frames = [png(scenery(64, 64, frame)) for frame in range(10)]
    requests = [
        about(questions=THREE, images=[A, A]),
        about("Another state.", images=[B, A]),
        about(videos=[frames[:8]]),
        about(videos=[frames[2:]]),
        about(videos=[CLIP]),
        about("Again.", videos=[CLIP]),
    ]
    assert [reply["encoded"] for reply in ask(make(), requests)] == [1, 1, 4, 1, 3, 0]
    assert [reply["encoded"] for reply in ask(make(), requests, cache_size=0)] == [1, 2, 4, 4, 3, 3]


def test_the_least_recently_used_picture_goes_first(make):
    c = png(scenery(96, 64, 20))
    requests = [about(images=[image]) for image in (A, B, A, c, A, B)]
    room = 4 * (2 * 70 * 64 * 4)  # a quarter of which holds two
    assert [reply["encoded"] for reply in ask(make(), requests, cache_size=room)] == [
        1,
        1,
        0,
        1,
        0,
        1,
    ]


def test_answers_do_not_depend_on_the_threads(make, isa):
    requests = [about(images=[A], videos=[[A, B]])]
    model = make("tiny-odd-tower")
    assert answers(ask(model, requests, threads=11, isa=isa)) == cold(model, requests, isa=isa)


# ---- The tower's files ----

PHOTO = ["--image", SAMPLES / "small.png", "--noul", "x"]


@pytest.fixture
def files(make, tmp_path):
    """files(model's name, projectors' names...) copies a GGUF model under those names."""

    def lay_out(name, *projectors):
        source = make(form="gguf")
        for projector in projectors:
            shutil.copy(source.with_name("mmproj-tiny.gguf"), tmp_path / projector)
        return shutil.copy(source, tmp_path / name)

    return lay_out


@pytest.mark.parametrize(
    ("model", "beside"),
    [
        (
            "vllm-d3-lite-BF16.gguf",
            ["mmproj-vllm-d3-lite-BF16.gguf", "mmproj-vllm-d3-lite-Q8_0.gguf"],
        ),
        (
            "vllm-d3-Q4_K_M.gguf",
            ["mmproj-vllm-d3-Q8_0.gguf", "mmproj-vllm-d3-BF16.gguf", "mmproj-F16.gguf"],
        ),
        ("D3-Lite.i1-IQ4_XS.gguf", ["d3-lite.mmproj-f16.gguf", "mmproj-d3-edge-IQ4_XS.gguf"]),
        ("lite-UD-Q4_K_XL.gguf", ["mmproj-model-f16.gguf", "mmproj-F32.gguf"]),
    ],
)
def test_the_projector_beside_a_model(files, tmp_path, model, beside):
    info = eligo("info", files(model, *beside))
    assert (info["mmproj"], info["inputs"][2:]) == (str(tmp_path / beside[0]), ["image", "video"])


def test_another_models_projector_is_used_only_when_it_is_named(files, make, tmp_path):
    model = files("d3-lite-Q8_0.gguf", "mmproj-d3-edge-Q8_0.gguf")
    assert eligo("info", model)["inputs"] == ["text", "json"]
    assert "it has no vision tower" in refusal(2, "ask", "-m", model, *PHOTO)
    named = eligo("ask", "-m", model, "--mmproj", tmp_path / "mmproj-d3-edge-Q8_0.gguf", *PHOTO)
    assert named["answers"] == eligo("ask", "-m", make(form="gguf"), *PHOTO)["answers"]


def test_a_damaged_projector_stops_only_media(files, tmp_path):
    model, projector = files("a.gguf", "mmproj-a.gguf"), tmp_path / "mmproj-a.gguf"
    projector.write_bytes(projector.read_bytes()[:99999])
    assert eligo("ask", "-m", model, "-s", "text", "--noul", "x")["answers"]
    assert "truncated" in refusal(2, "ask", "-m", model, *PHOTO)
    assert "truncated" in refusal(
        1, "ask", "-m", model, "--mmproj", projector, "-s", "text", "--noul", "x"
    )


def test_a_wrong_projector_is_refused(make):
    wide = make("tiny-wide", "gguf")
    for projector, cause in (
        (wide.with_name("mmproj-tiny-wide.gguf"), "another model's"),
        (wide, "no vision projector"),
    ):
        assert cause in refusal(2, "ask", "-m", make(), "--mmproj", projector, *PHOTO)


def test_a_chat_model_cannot_see(make):
    assert "cannot see images or video" in refusal(2, "ask", "-m", make("tiny-llama"), *PHOTO)
    clip = SAMPLES / "clip.mp4"
    assert "cannot see images or video" in refusal(
        2, "watch", "-m", make("tiny-llama"), clip, "--noul", "x"
    )


@pytest.mark.skipif(SANITIZED, reason="sanitizers hold memory of their own")
def test_text_alone_loads_no_tower(make):
    model = make(tower=Tower(4, 768, 3072, 12))
    added = peak_memory("-m", model, "short") - peak_memory("-m", make(), "short")
    assert added < eligo("info", model)["tower_bytes"] / 10
