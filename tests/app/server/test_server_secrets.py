"""Replies show neither the server's folders nor the addresses of what stands behind it."""

import json
import os
import re
import shutil

from support.media import SAMPLES, url
from support.scripted import Scripted, dead_url, decider
from support.server import SMALL, Server

PHOTO = SMALL | {"images": [url((SAMPLES / "small.png").read_bytes())]}


def whole(reply):
    return f"{reply.headers}{reply.body.decode()}"


def test_no_reply_names_a_folder(make, tmp_path):
    folder = shutil.copytree(make(form="gguf").parent, tmp_path / "private")
    os.truncate(folder / "mmproj-tiny.gguf", 100)
    gone = shutil.copy(folder / "tiny.gguf", folder / "gone.gguf")
    with Server("-m", "private/tiny.gguf", "-m", gone, cwd=tmp_path) as server:
        gone.unlink()
        replies = [server.call(PHOTO), server.call(SMALL | {"model": "gone"}), server.get("/props")]
    assert [reply.status for reply in replies] == [400, 500, 200]
    assert "images or video: mmproj-tiny.gguf: byte" in replies[0].message
    assert replies[2].json["model_path"] == "tiny.gguf"
    assert not re.search(f"private|{tmp_path.name}", "".join(map(whole, replies)))
    assert f"request {replies[1].headers['x-request-id']} failed: {gone}" in server.messages


def test_no_reply_names_an_address(tmp_path):
    dead, refuse = dead_url(), lambda http, _: http.reply({"error": "too odd"}, 422)
    with decider() as live, Scripted(refuse) as refusing:
        stages = [{"decider": dead + "#d3", "threshold": 1}, {"decider": live.url}]
        deciders = {"dead": dead, "refusing": refusing.url, "both": {"cascade": stages}}
        (config := tmp_path / "deciders.json").write_text(json.dumps({"deciders": deciders}))
        with Server("-m", live.url, "--config", config) as server:
            replies = {name: server.call(SMALL | {"model": name}) for name in [live.url, *deciders]}
            listings = [server.get(path) for path in ("/v1/models", "/props", "/metrics")]
    assert [reply.status for reply in replies.values()] == [200, 502, 422, 200]
    assert "127.0.0.1" not in "".join(map(whole, [*replies.values(), *listings]))
    name = server.said(rf"{live.url} is served as (remote-\w+)")[1]
    assert (replies[live.url].json["model"], replies["both"].headers["x-eligo-stage"]) == (
        name,
        f"q={name}",
    )
    assert replies["refusing"].message == "refusing: HTTP 422: too odd"
    assert replies["dead"].message == "dead: the connection failed"
    fallback = replies["both"].headers["x-eligo-fallback"]
    assert re.fullmatch(r"remote-\w+: the connection failed", fallback)
    assert f"failed: {dead}: the connection failed: " in server.messages
