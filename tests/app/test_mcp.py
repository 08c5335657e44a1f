"""eligo mcp, with the official client."""

import asyncio
import json
import os

from mcp import Client, StdioServerParameters

from oracle.cases import THREE
from support.media import SAMPLES, url
from support.running import BUILD, replies, run


def test_the_official_client_gets_the_answers_of_ask(make):
    text, photo = (
        {"state": {"n": 1.5}, "questions": THREE},
        {"questions": THREE, "paths": ["small.png"]},
    )
    words = ["mcp", "-m", str(make()), "--media-folder", str(SAMPLES)]
    server = StdioServerParameters(command=str(BUILD / "eligo"), args=words, env=dict(os.environ))
    faulty = [{"questions": {}}, photo | {"paths": ["../samples/small.png"]}]

    async def talk():
        async with Client(server) as client:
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
