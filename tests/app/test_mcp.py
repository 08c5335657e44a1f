"""eligo mcp, with the official client."""

import asyncio
import json
import os
import shutil

import pytest
from mcp import Client, StdioServerParameters

from oracle.cases import THREE
from support.media import SAMPLES, url
from support.running import BUILD, replies, run
from support.scripted import as_stated, dead_url, decider


@pytest.mark.parametrize(("mode", "version"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
def test_the_official_client_gets_the_answers_of_ask(make, mode, version):
    text, photo = (
        {"state": {"n": 1.5}, "questions": THREE},
        {"questions": THREE, "paths": ["small.png"]},
    )
    words = ["mcp", "-m", str(make()), "--media-folder", str(SAMPLES)]
    server = StdioServerParameters(command=str(BUILD / "eligo"), args=words, env=dict(os.environ))
    faulty = [{"questions": {}}, photo | {"paths": ["../samples/small.png"]}]

    async def talk():
        async with Client(server, mode=mode) as client:
            assert client.protocol_version == version
            results = [await client.call_tool("decide", given) for given in [*faulty, text, photo]]
            return (await client.list_tools()).tools, results

    [tool], (empty, outside, *results) = asyncio.run(talk())
    assert {"state", "questions", "paths"} <= set(tool.input_schema["properties"])
    assert (empty.is_error, "questions" in empty.content[0].text) == (True, True)
    assert (outside.is_error, "stay inside" in outside.content[0].text) == (True, True)
    wanted = replies(
        make(), [text, {"questions": THREE, "images": [url((SAMPLES / "small.png").read_bytes())]}]
    )
    assert [result.structured_content for result in results] == wanted
    assert [json.loads(result.content[0].text) for result in results] == wanted


def test_messages_that_are_not_calls():
    lines = [
        '{"id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05"}}',
        '{"method":"notifications/initialized"}',
        "{",
        "",
        '{"id":"a","method":"resources/list"}',
        '{"id":2,"method":"tools/call","params":{"name":"other"}}',
        '[{"id":3,"method":"ping"},{"method":"x"},7]',
        '{"id":4,"method":"tools/call","params":{"name":"decide","arguments":{"paths":["a"]}}}',
    ]
    done = run("mcp", "-m", "./absent", stdin="\r\n".join(lines).encode())
    hello, *errors, (pong, seven), call = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, hello["result"]["protocolVersion"]) == (0, "2024-11-05")
    codes = [(error["id"], error["error"]["code"]) for error in [*errors, seven]]
    assert codes == [(None, -32700), ("a", -32601), (2, -32602), (None, -32600)]
    assert pong == {"jsonrpc": "2.0", "id": 3, "result": {}}
    assert "--media-folder" in call["result"]["content"][0]["text"]


def call(number, **arguments):
    """With its id last, as the TypeScript client writes it."""
    params = {"name": "decide", "arguments": {"questions": {"a": {"type": "noul"}}} | arguments}
    return json.dumps({"method": "tools/call", "params": params, "id": number})


def talk(lines, *flags, **options):
    done = run("mcp", *flags, stdin="\n".join(lines).encode(), **options)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_requests_without_a_handshake():
    def asking(method, version):
        meta = {"io.modelcontextprotocol/protocolVersion": version}
        return json.dumps({"id": 1, "method": method, "params": {"_meta": meta}})

    lines = [asking(method, "2026-07-28") for method in ("server/discover", "tools/list")]
    lines += [asking("tools/list", "2031-01-01"), '{"id":1,"method":"tools/list"}']
    discovered, listed, later, earlier = talk(lines, "-m", "./absent")
    assert discovered["result"]["supportedVersions"] == ["2026-07-28"]
    for result in discovered["result"], listed["result"]:
        assert (result["resultType"], result["cacheScope"]) == ("complete", "private")
        assert result["ttlMs"] > 0
        assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "eligo"
    assert later["error"]["code"] == -32022
    assert later["error"]["data"] == {"supported": ["2026-07-28"], "requested": "2031-01-01"}
    assert earlier["result"] == {"tools": listed["result"]["tools"]}


def test_only_regular_files_inside_the_folder_are_read(tmp_path):
    folder, beside = tmp_path / "media", tmp_path / "media-private"
    for place in folder, beside:
        place.mkdir()
        shutil.copy(SAMPLES / "small.png", place / "a.png")
    (tmp_path / "link").symlink_to(folder)
    (folder / "near.png").symlink_to("a.png")
    (folder / "far.png").symlink_to(beside / "a.png")
    (folder / "door").symlink_to(beside)
    shutil.copy(folder / "a.png", folder / "12:30.png")
    os.mkfifo(folder / "pipe.png")
    inside = ["a.png", "./near.png", "12:30.png", folder / "a.png", tmp_path / "link" / "a.png"]
    outside = ["far.png", "door/a.png", "door/absent.png", beside / "a.png", "a.png\0x", ""]
    lines = [call(0, paths=[str(path)]) for path in [*inside, *outside, "pipe.png"]]
    with decider() as server:
        *answers, pipe = talk(lines, "-m", server.url, "--media-folder", "link/", cwd=tmp_path)
    texts = [answer["result"]["content"][0]["text"] for answer in answers]
    assert ["stay inside" in text for text in texts] == [False] * 5 + [True] * 6
    assert "no regular file" in pipe["result"]["content"][0]["text"]
    photo = url((folder / "a.png").read_bytes()).split(",")[1]
    assert [sent.json["images"][0].split(",")[1] for sent in server.calls] == [photo] * 5


def test_a_call_over_a_limit_gets_its_error_and_the_next_is_answered():
    long, dense = call(1, state='"}\\' + "x" * (65 << 20)), call("b", state=[0] * 4_000_001)
    lines = [long, dense, '{"id":3,"method":"ping"}', "x" * (65 << 20)]
    first, second, pong, last = talk(lines, "-m", "./absent")
    assert (first["id"], "64 MiB" in first["error"]["message"]) == (1, True)
    assert (second["id"], "4000000 values" in second["error"]["message"]) == ("b", True)
    assert (pong["result"], last["id"], last["error"]["code"]) == ({}, None, -32600)


def test_a_reply_has_its_stages_fallback_action_and_caveat(tmp_path):
    calibration = {"format": "eligo-calibration", "threshold": 0.9}
    other = {"questions": [{"id": "x", "wording": "0" * 16}]}
    (tmp_path / "any.json").write_text(json.dumps(calibration))
    (tmp_path / "other.json").write_text(json.dumps(calibration | other))
    lines = [call(1, state={"a": 0.95}), call(2, state={"a": 0.6})]
    with decider(as_stated) as server:
        stages = [{"decider": "small", "threshold": 0.8}, {"decider": "dead"}]
        deciders = {"both": {"cascade": stages}, "small": server.url, "dead": dead_url()}
        (tmp_path / "c.yaml").write_text(json.dumps({"deciders": deciders}))
        results = [
            answer["result"]
            for name in ("any.json", "other.json")
            for answer in talk(lines, "--config", "c.yaml", "--calibration", name, cwd=tmp_path)
        ]
    sure, unsure, unfitted, _ = shown = [result["structuredContent"] for result in results]
    assert [json.loads(result["content"][0]["text"]) for result in results] == shown
    assert list(sure)[3:] == ["stages", "action"]
    assert (sure["stages"], sure["action"]) == ({"a": "small"}, "act")
    assert (unsure["fallback"][:6], unsure["action"]) == ("dead: ", "review")
    assert (unfitted["action"], "other questions" in unfitted["caveat"]) == ("review", True)
