"""--log-decisions"""

import json
import re
import resource

from support.media import SAMPLES, url
from support.running import refusal
from support.scripted import dead_url
from support.server import NOUL, SMALL, Server, multipart

PHOTO, CLIP = (SAMPLES / "small.png").read_bytes(), (SAMPLES / "clip.webm").read_bytes()


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_log_holds_enough_to_ask_again(make, tmp_path):
    log = tmp_path / "week" / "log.jsonl"
    assets = {"state": "See <p>", "questions": NOUL, "assets": {"<p>": {"part": "a"}}}
    calls = [
        {"body": SMALL | {"state": "two\nlines"}, "headers": {"X-Request-Id": "ticket-1"}},
        {"body": SMALL | {"files": [url(CLIP), url(PHOTO)], "videos": [[url(PHOTO)] * 2]}},
        multipart(assets, a=PHOTO),
        {"body": {"input": "x", "questions": [{"type": "predicate"}]}, "path": "/v1/decisions"},
        {"body": {"states": {"a": SMALL, "b": SMALL}}},
        {"body": b"{"},
    ]

    def inline(path):
        return (
            [*map(inline, path)]
            if isinstance(path, list)
            else url((log.parent / path).read_bytes())
        )

    with Server("-m", make(), "--log-decisions", log) as server:
        ids = [server.call(**call).headers["x-request-id"] for call in calls]
        *answered, refused = lines = lines_of(log)
        assert [line["id"] for line in lines] == ["ticket-1", *ids[1:5], *ids[4:]]
        assert [line.get("entry") for line in answered] == [None] * 4 + ["a", "b"]
        assert (refused["version"], refused["error"]["status"], "request" in refused) == (
            1,
            422,
            False,
        )
        log.rename(tmp_path / "rotated")
        for line in answered:
            media = {key: inline(line["request"].get(key, [])) for key in ("images", "videos")}
            assert server.ask(line["request"] | media) == line["reply"]
    assert len(lines_of(log)) == len(answered)
    assert sorted(
        file.read_bytes() for file in (log.parent / "log.jsonl.media").iterdir()
    ) == sorted([PHOTO, CLIP])


def test_a_full_disk_fails_no_request_and_spoils_no_line(make, tmp_path):
    (log := tmp_path / "log.jsonl").write_text('{"version":1,"id":"half a li')

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    with Server("-m", make(), "--log-decisions", log, preexec_fn=limit_files) as server:
        for request in (
            SMALL,
            SMALL | {"state": "x" * 3000},
            SMALL | {"images": [url(PHOTO)]},
            SMALL,
        ):
            server.ask(request)
        assert server.metric("eligo_log_failures_total") == 2
    assert server.messages.count("answered, but not logged") == 1
    assert "logged again; 2 were not" in server.messages
    assert [json.loads(line)["request"] for line in log.read_text().splitlines()[1:]] == [SMALL] * 2
    assert list((tmp_path / "log.jsonl.media").iterdir()) == []

    with Server("-m", make(), "--log-decisions", "/dev/full") as server:
        server.ask(SMALL)
    assert "no space left" in server.messages


def test_a_cascades_stages_and_its_failure_are_logged(make, tmp_path):
    log, dead = tmp_path / "log.jsonl", dead_url()
    stages = [{"decider": "small", "threshold": 2}, {"decider": "large"}]
    deciders = {"both": {"cascade": stages}, "small": str(make()), "large": dead}
    (config := tmp_path / "deciders.json").write_text(json.dumps({"deciders": deciders}))
    with Server("--config", config, "--log-decisions", log) as server:
        replies = [server.ask(SMALL | {"model": name}) for name in ("both", "small")]
    cascade, alone = lines = lines_of(log)
    assert [line["reply"] for line in lines] == replies
    assert cascade["stages"] == {"q": "small"}
    assert cascade["fallback"].startswith(f"large: {dead}: the connection failed")
    assert not {"stages", "fallback"} & alone.keys()


def test_a_log_is_for_its_owner_alone(make, tmp_path):
    log, media = tmp_path / "log.jsonl", tmp_path / "log.jsonl.media"
    with Server("-m", make(), "--log-decisions", log, umask=0) as server:
        log.rename(rotated := tmp_path / "rotated")
        server.ask(SMALL | {"images": [url(PHOTO)]})
    assert [path.stat().st_mode & 0o777 for path in (rotated, log, media)] == [0o600, 0o600, 0o700]
    assert "warning" not in server.messages

    log.chmod(0o644)
    media.chmod(0o750)
    with Server("-m", make(), "--log-decisions", log) as server:
        server.ask(SMALL)
    assert re.findall(r"every user of this machine can read (\S+),", server.messages) == [str(log)]
    assert log.stat().st_mode & 0o777 == 0o644


def test_another_file_is_not_taken_for_a_log(make, tmp_path):
    (notes := tmp_path / "notes.csv").write_text("id,label\n")
    assert "is no decision log" in refusal(2, "serve", "-m", make(), "--log-decisions", notes)
    assert notes.read_text() == "id,label\n"
