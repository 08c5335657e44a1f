"""The chat router, between real clients and scripted deciders and back ends."""

import http.client
import itertools
import json
import os
import re
import threading
from contextlib import ExitStack

import openai
import pytest

from support.media import SAMPLES, url
from support.running import eligo, on_terminal, refusal, run
from support.scripted import Scripted, as_stated, dead_url, decider, reply_of
from support.server import Server, wait_until

CHAT = "/v1/chat/completions"
OWN = """
deciders:
  judge: {judge}
router:
  backends:
    quick: {quick}
    careful: {{url: "{careful}/v1", model: big-model, key_env: CAREFUL_KEY}}
  timeout: 60
  signals:
    risky: {{type: noul, instructions: "Would a wrong reply cost money?"}}
    topic: {{type: choice, criteria: {{tax: , other: }}}}
  routes:
    - {{name: any-tax, when: topic is tax, to: [quick, careful], choose: {{instructions: "Which?"}}}}
    - {{name: risky-tax, priority: 50, when: topic is tax and risky at least 0.6, to: [careful, quick]}}
"""
OCTOBER = """
version: v0.3
listeners: [{{name: http, address: 127.0.0.1, port: 8899}}]
providers:
  defaults: {{model: quick}}
  models:
    - name: careful
      provider_model_id: big-model
      backend_refs: [{{name: b, base_url: "{careful}/v1", api_key_env: CAREFUL_KEY}}]
    - name: quick
      backend_refs: [{{name: a, endpoint: "{quick_host}", protocol: http}}]
global:
  model_catalog:
    signal_timeout_ms: 60000
    deployments:
      primary: {{provider: systemone, endpoint: "{judge}/v1/systemone", model: d3}}
routing:
  signals:
    decision:
      - {{name: risky, deployment: primary, question: {{type: noul}}, predicate: {{gte: 0.6}}}}
      - name: topic
        question: {{type: choice, choices: [{{key: tax, description: Tax}}, {{key: other}}]}}
  decisions:
    - name: any-tax
      rules: {{type: decision, name: topic, label: tax}}
      modelRefs: [{{model: quick}}, {{model: careful}}]
      algorithm: {{type: decision, decision: {{instructions: "Which?", candidates: {{quick: Fast}}}}}}
    - name: risky-tax
      priority: 50
      rules:
        operator: AND
        conditions: [{{type: decision, name: topic, label: tax}}, {{type: decision, name: risky}}]
      modelRefs: [{{model: careful}}, {{model: quick}}]
"""
LATER = (
    OCTOBER.replace("routing:\n  signals", "recipes:\n- name: default\n  signals")
    .replace("decision,", "systemone,")
    .replace("decision:", "systemone:")
)


def said(risky=0.1, tax=0.0, careful=0.0):
    """A chat whose text tells the scripted decider what to answer."""
    answers = {"risky": risky, "topic": [tax, 1 - tax], "any-tax (choice)": [1 - careful, careful]}
    return [{"role": "user", "content": json.dumps(answers)}]


def event(text):
    return (
        b"data: %s\n\n"
        % json.dumps({"choices": [{"index": 0, "delta": {"content": text}}]}).encode()
    )


def backend(name):
    def respond(http, call):
        if not call.json.get("stream"):
            return http.reply(
                {"choices": [{"index": 0, "message": {"role": "assistant", "content": name}}]}
            )
        http.begin_stream()
        for piece in event(name[:2]), event(name[2:]), b"data: [DONE]\n\n", b"":
            http.chunk(piece)
        return None

    return Scripted(respond)


class Setting(ExitStack):
    """A decider, two back ends and a router between them."""

    def __init__(self, folder):
        super().__init__()
        self.file, self.environment = folder / "router.yaml", os.environ | {"CAREFUL_KEY": "theirs"}
        self.judge, self.quick, self.careful = map(
            self.enter_context, (decider(as_stated), backend("quick"), backend("careful"))
        )

    def write(self, text=OWN, **urls):
        urls = {name: getattr(self, name).url for name in ("judge", "quick", "careful")} | urls
        self.file.write_text(text.format(**urls, quick_host=urls["quick"].removeprefix("http://")))
        return ["--config", self.file]

    def start(self, text=OWN, *flags, wait=True, **urls):
        self.router = self.enter_context(
            Server(*self.write(text, **urls), *flags, env=self.environment, wait=wait)
        )
        return self.router

    def chat(self, messages, **headers):
        return self.router.call({"model": "auto", "messages": messages}, CHAT, headers)

    def stream(self):
        return self.router.send({"model": "auto", "messages": said(), "stream": True}, CHAT)


@pytest.fixture
def setting(tmp_path):
    with Setting(tmp_path) as own:
        yield own


def vsr(reply):
    return {k.removeprefix("x-vsr-"): v for k, v in reply.headers.items() if k.startswith("x-vsr-")}


@pytest.mark.parametrize("form", [OWN, OCTOBER, LATER], ids=["own", "october", "later"])
def test_the_openai_client_reaches_the_right_back_end(setting, form):
    router = setting.start(form, "--api-key", "ours")
    assert "warning" not in router.messages
    with openai.OpenAI(base_url=f"{router.url}/v1", api_key="ours", max_retries=0) as client:
        for messages, wanted in [
            (said(), "quick"),
            (said(0.6, 0.9), "careful"),
            (said(0.5, 0.9), "quick"),
            (said(0.5, 0.9, 0.8), "careful"),
        ]:
            whole = client.chat.completions.create(model="vllm-sr/auto", messages=messages)
            pieces = client.chat.completions.create(model="auto", messages=messages, stream=True)
            assert (
                whole.choices[0].message.content
                == "".join(p.choices[0].delta.content for p in pieces)
                == wanted
            )
        assert (
            client.chat.completions.create(model="careful", messages=said())
            .choices[0]
            .message.content
            == "careful"
        )
        assert {"auto", "quick", "careful"} < {model.id for model in client.models.list()}
    assert {
        (c.path, c.json["model"], c.headers.get("authorization"))
        for c in setting.quick.calls + setting.careful.calls
    } == {(CHAT, "quick", None), (CHAT, "big-model", "Bearer theirs")}
    assert list(setting.judge.calls[0].json["questions"]) == ["risky", "topic"]
    assert len(setting.judge.calls) == 8 + 4


def test_the_headers(setting):
    router = setting.start(OCTOBER)
    usual = {"schema-version": "2", "response-path": "upstream", "selected-recipe": "default"}
    assert vsr(setting.chat(said())) == usual | {
        "selected-model": "quick",
        "selected-algorithm": "static",
    }
    reply = setting.chat(said(0.1, 0.9, 0.75), **{"x-vsr-debug": "true", "X-Request-Id": "mine"})
    own = {
        "selected-model": "careful",
        "selected-decision": "any-tax",
        "selected-algorithm": "decision",
        "selected-confidence": "0.7500",
        "matched-decision-model": "topic:tax",
    }
    assert vsr(reply) == usual | own
    assert (
        reply.headers["x-request-id"] == setting.careful.calls[0].headers["x-request-id"] == "mine"
    )
    assert router.metric("eligo_chats_total", route="any-tax", backend="careful") == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            b'{ "n" :1.50e0, "x":{"model":"a,}\\""},\n "mod\\u0065l" : "auto" , ',
            b'{ "n" :1.50e0, "x":{"model":"a,}\\""},\n "mod\\u0065l" : "quick" , ',
        ),
        (b'{"model":null,', b'{"model":"quick",'),
        (b" {\t", b' {"model":"quick",\t'),
    ],
)
def test_the_body_is_unchanged_but_for_the_models_name(setting, before, after):
    rest = b'"messages": [{"role": "user", "content": "\\u00e9 \xc3\xa9"}] }\n'
    assert setting.start().call(before + rest, CHAT).status == 200
    assert setting.quick.calls[0].body == after + rest


def test_a_late_or_dead_decider_blocks_no_chat(setting):
    def only_signals(http, call):
        return (
            http.reply(reply_of(call.json, as_stated))
            if "topic" in call.json["questions"] and "0.9" in call.json["state"]
            else http.hang()
        )

    setting.judge.respond = only_signals
    router = setting.start(
        OWN.replace('"Which?"', '"Which?", timeout: 0.05').replace("timeout: 60", "timeout: 1")
    )
    assert vsr(setting.chat(said(0.1, 0.9, 1)))["selected-model"] == "quick"
    unknown = {
        "selected-model": "quick",
        "applied-unknown-policy": "risky-tax=no_match,any-tax=no_match",
    }
    assert unknown.items() < vsr(setting.chat(said(1, 1))).items()
    assert router.metric("eligo_unknown_signals_total") == 3
    setting.start(judge=dead_url())
    assert unknown.items() < vsr(setting.chat(said(1, 1))).items()


def test_routed_chats_are_logged_and_can_be_scored(setting, tmp_path):
    log, labels = tmp_path / "log.jsonl", tmp_path / "labels.csv"
    setting.start(OWN, "--log-decisions", log)
    for name, messages in {"a": said(), "b": said(0.7, 0.9), "c": said(0.1, 0.9, 0.8)}.items():
        setting.chat(messages, **{"X-Request-Id": name})
    setting.judge.respond = lambda http, _: http.reply({"error": "too odd"}, 422)
    setting.chat(said(), **{"X-Request-Id": "d"})
    lines = [json.loads(line) for line in log.read_text().splitlines()]
    assert [(line["id"], line.get("entry"), line["chat"]) for line in lines] == [
        ("a", None, {"backend": "quick"}),
        ("b", None, {"route": "risky-tax", "backend": "careful"}),
        ("c", None, {"route": "any-tax", "backend": "careful"}),
        ("c", "any-tax (choice)", {"route": "any-tax", "backend": "careful"}),
        ("d", None, {"backend": "quick"}),
    ]
    assert [line["request"]["state"] for line in lines] == setting.judge.states
    assert (lines[1]["reply"]["answers"]["risky"]["noul"], lines[4]["error"]["status"]) == (
        0.7,
        422,
    )

    labels.write_text("id,risky\na,no\nb,yes\nc,yes\n")
    assert eligo("eval", log, "--labels", labels)["accuracy"] == pytest.approx(2 / 3)


def test_chats_go_on_while_the_decider_is_fetched_or_reloaded(setting, make):
    fetching = threading.Event()
    hub = setting.enter_context(Scripted(None))
    hub.RequestHandlerClass = type(
        "Stalling",
        (hub.RequestHandlerClass,),
        {"do_GET": lambda http: (fetching.set(), http.hang())},
    )
    setting.environment |= {"HF_ENDPOINT": hub.url, "HF_HUB_OFFLINE": "0"}
    router = Server(*setting.write(judge="d3-lite"), env=setting.environment, wait=False)
    assert fetching.wait(60)
    assert vsr(router.call({"messages": said()}, CHAT))["selected-model"] == "quick"
    router.__exit__("killed")

    router = setting.start(OWN, "--idle-unload", 1, judge=make())
    router.said("unloaded judge")
    assert "applied-unknown-policy" in vsr(setting.chat(said()))
    wait_until(lambda: "applied-unknown-policy" not in vsr(setting.chat(said())))


def test_a_back_end_that_fails_before_its_first_byte_gives_way(setting):
    def headers_only(http, _):
        http.begin_stream()
        http.close_connection = True

    router, risky = (
        setting.start(OWN.replace("model: big-model", "model: big-model, timeout: 0.5")),
        said(1, 1),
    )
    for respond in [
        lambda http, _: http.reply({}, 503),
        lambda http, _: http.reply({}, 401),
        lambda http, _: http.hang(),
        headers_only,
    ]:
        setting.careful.respond = respond
        assert {"selected-model": "quick", "fallback-attempts": "2"}.items() < vsr(
            setting.chat(risky)
        ).items()
    assert router.metric("eligo_backend_failures_total", backend="careful") == 4

    setting.careful.respond = lambda http, _: http.reply({"error": "too long"}, 400)
    setting.quick.respond = lambda http, _: http.reply({"error": "busy"}, 429, Retry_After=7)
    assert (setting.chat(risky).status, setting.chat(risky).json) == (400, {"error": "too long"})
    assert (setting.chat(said()).status, setting.chat(said()).headers.get_all("Retry-After")) == (
        429,
        ["7"],
    )


def test_dead_back_ends(setting):
    setting.start(careful=dead_url())
    assert setting.chat(said(1, 1)).json["choices"][0]["message"]["content"] == "quick"
    setting.start(careful=dead_url(), quick=dead_url())
    reply = setting.chat(said(1, 1))
    assert (reply.status, reply.message) == (
        502,
        "no back end answered; of quick: it could not be reached",
    )
    assert setting.chat([]).status == 400


def test_a_stream_passes_as_it_arrives_and_a_cut_one_shows(setting):
    seen = threading.Event()

    def cut(http, _):
        http.begin_stream()
        http.chunk(event("a"))
        assert seen.wait(60)
        http.chunk(event("b"))
        http.close_connection = True

    setting.quick.respond = cut
    setting.start()
    connection = setting.stream()
    response = connection.getresponse()
    assert (response.read(len(event("a"))), response.headers["Content-Type"]) == (
        event("a"),
        "text/event-stream",
    )
    seen.set()
    with pytest.raises(http.client.IncompleteRead) as cut_short:
        response.read()
    connection.close()
    assert (cut_short.value.partial, setting.careful.calls) == (event("b"), [])


@pytest.mark.parametrize("begun", [False, True])
def test_a_client_that_leaves_closes_the_upstream_call(setting, begun):
    def endless(http, _):
        if begun:
            http.begin_stream()
            http.chunk(event("a"))
        http.hang()

    setting.quick.respond = endless
    router = setting.start()
    connection = setting.stream()
    wait_until(lambda: setting.quick.calls)
    if begun:
        connection.getresponse().close()
    connection.close()
    assert setting.quick.hung_up.wait(60)
    assert router.metric("eligo_backend_failures_total") == 0


def test_every_row_of_the_truth_tables(setting):
    order = ["false", "unknown", "true"]
    rules = {f"not {a}": order[2 - i] for i, a in enumerate(order)}
    for (i, a), (k, b) in itertools.product(enumerate(order), repeat=2):
        rules |= {f"{a} and {b}": order[min(i, k)], f"{a} or {b}": order[max(i, k)]}
    signals = {name: {"type": "noul"} for name in order} | {
        "unknown": {"type": "noul", "decider": dead_url()}
    }
    routes = [{"name": rule, "when": rule, "to": "a"} for rule in rules]
    setting.file.write_text(
        json.dumps(
            {
                "router": {
                    "decider": setting.judge.url,
                    "backends": {"a": setting.quick.url},
                    "signals": signals,
                    "routes": routes,
                }
            }
        )
    )
    result = eligo("route", "--config", setting.file, "--message", '{"true": 0.5, "false": 0.49}')
    assert (len(rules), result["routes"], result["route"]) == (21, rules, "not false")
    assert "the connection failed" in result["signals"]["unknown"]["unknown"]
    assert setting.quick.calls == []


@pytest.mark.parametrize(
    ("old", "new", "status", "model"),
    [
        ("operator: AND", "operator: AND\n        on_unknown: no_match", 200, "quick"),
        ("operator: AND", "operator: AND\n        on_unknown: match", 200, "careful"),
        ("operator: AND", "operator: AND\n        on_unknown: fail_request", 503, None),
        (
            "name: risky}}]",
            "name: risky, on_error: no_match}}]\n        on_unknown: fail_request",
            200,
            "quick",
        ),
        (
            "AND\n        conditions: [{{",
            "OR\n        conditions: [{{on_error: match, ",
            200,
            "careful",
        ),
        (
            "conditions: [{{type: decision, name: topic, label: tax}}, {{type: decision, name: risky}}]",
            "conditions: []",
            200,
            "careful",
        ),
    ],
)
def test_what_settles_an_unknown_rule(setting, old, new, status, model):
    setting.start(OCTOBER.replace(old, new), judge=dead_url())
    reply = setting.chat(said())
    assert (reply.status, vsr(reply).get("selected-model")) == (status, model)


@pytest.mark.parametrize(
    ("predicate", "matching"),
    [
        ("gte: 0.25, gt: 0.5", [0.75]),
        ("gte: 0.5, gt: 0.25", [0.5, 0.75]),
        ("gte: 0.5, gt: 0.5", [0.75]),
        ("lte: 0.75, lt: 0.5", [0.25]),
        ("lte: 0.5, lt: 0.75", [0.25, 0.5]),
    ],
)
def test_every_bound_of_a_predicate_holds(setting, predicate, matching):
    setting.start(OCTOBER.replace("gte: 0.6", predicate))
    routes = {p: vsr(setting.chat(said(p, 1)))["selected-decision"] for p in (0.25, 0.5, 0.75)}
    assert [p for p, route in routes.items() if route == "risky-tax"] == matching


def test_what_the_decider_sees_of_a_conversation(setting):
    setting.judge.respond = lambda http, call: http.reply(reply_of(call.json, lambda *_: [0, 1]))
    setting.start(OWN.replace("timeout: 60", "timeout: 60\n  state_bytes: 400\n  media: true"))
    photo = url((SAMPLES / "small.png").read_bytes())
    parts = [
        {"type": "text", "text": "Look"},
        *(
            {"type": "image_url", "image_url": {"url": u}}
            for u in (photo, "http://127.0.0.1:1/a.png")
        ),
    ]
    short = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": parts}]
    assert setting.chat(short).headers["x-eligo-input-cut"] is None
    assert setting.judge.states == [[short[0], {"role": "user", "content": "Look"}]]
    assert len(setting.judge.calls[0].json["images"]) == 1

    long = [{"role": "user", "content": f"{i} {'é' * 300} end {i}"} for i in range(50)]
    assert setting.chat(long).headers["x-eligo-input-cut"] == "true"
    first, last = (message["content"] for message in setting.judge.states[1])
    assert (first[:3], last[:4], last[-6:], "[...]" in last) == ("0 é", "49 é", "end 49", True)
    assert len((first + last).encode()) < 420
    assert setting.quick.calls[1].json["messages"] == long


def test_a_local_model_routes_as_the_dry_run_says(setting, make):
    form = OCTOBER.replace(
        'systemone, endpoint: "{judge}/v1/systemone", model: d3',
        'model_runtime, artifact: "{judge}", device: cpu',
    ).replace("label: tax}}\n", "label: tax, predicate: {{gt: 0.1}}}}\n")
    setting.start(form, judge=make())
    result = eligo(
        "route", "--config", setting.file, "--message", "My taxes", env=setting.environment
    )
    assert (
        result["signals"]["risky"]["noul"]
        == eligo(
            "ask",
            "-m",
            make(),
            stdin=b'{"state": "My taxes", "questions": {"q": {"type": "noul"}}}',
        )["answers"]["q"]["noul"]
    )
    headers = vsr(setting.chat([{"role": "user", "content": "My taxes"}]))
    assert (headers.get("selected-decision"), headers["selected-model"]) == (
        result["route"],
        result["backends"][0],
    )


def test_the_dry_run_names_the_flags_that_it_ignores(setting, make):
    def ignored(form, *flags, **urls):
        words = ["route", *setting.write(form, **urls), "--message", said()[0]["content"], *flags]
        done = run(*words, env=setting.environment)
        assert done.returncode == 0, done.stderr
        return re.findall(r"--([\w-]+) is ignored", done.stderr)

    flags = ["-m", make(), "-t", 1, "--precision", "f32", "--concurrency", 2]
    named = OWN.replace("timeout: 60", "decider: judge")
    assert ignored(named, *flags) == ["threads", "precision", "model"]
    assert ignored(named, *flags, judge=make()) == ["concurrency", "model"]
    assert ignored(OWN, *flags) == ["concurrency"]


def test_the_dry_run_on_a_terminal(setting, monkeypatch):
    monkeypatch.setenv("CAREFUL_KEY", "theirs")
    shown = on_terminal("route", *setting.write(), "--message", said(0.7, 0.9)[0]["content"])
    lines = [line.split() for line in shown.splitlines()]
    assert [line[:3] for line in lines[:5]] == [
        ["risky", "yes", "70.0%"],
        ["topic", "tax", "90.0%"],
        [],
        [">", "risky-tax", "true"],
        ["any-tax", "true"],
    ]
    assert "It goes to careful, or else quick." in shown


def test_parts_of_vllm_srs_file_that_are_not_supported_are_named(setting):
    form = (
        OCTOBER.replace("priority: 50", "priority: 50\n      plugins: [{{type: pii}}]")
        .replace("{{type: decision, name: risky}}", "{{type: keyword, name: urgent}}")
        .replace("  signals:", "  signals:\n    keywords: [{{name: urgent}}]")
    )
    done = run(
        "route",
        *setting.write(form),
        "--message",
        said(1, 1)[0]["content"],
        env=setting.environment,
    )
    assert json.loads(done.stdout)["routes"] == {"risky-tax": "unknown", "any-tax": "true"}
    assert [line.split("yaml: ")[1] for line in done.stderr.splitlines()] == [
        'line 19: "keywords" is not supported, and is ignored',
        'line 31: "plugins" is not supported, and is ignored',
        'line 34: a condition of the type "keyword" is not supported, so it is always unknown',
    ]


@pytest.mark.parametrize(
    ("form", "old", "new", "message"),
    [
        (
            OWN,
            "[careful, quick]",
            "[carful]",
            'line 14: there is no back end "carful"; did you mean "careful"?',
        ),
        (
            OWN,
            "risky at least",
            "risk at least",
            'line 14: there is no question "risk", only risky, topic',
        ),
        (OWN, "type: noul", "type: bool", "line 10: questions.risky.type: must be noul"),
        (OWN, "priority: 50", "on_unknown: matches", 'did you mean "match"?'),
        (OWN, "name: any-tax", "name: risky-tax", 'two routes are named "risky-tax"'),
        (
            OWN,
            "CAREFUL_KEY",
            "sk-secret",
            "line 7: the environment variable that is named for the key of careful is not set",
        ),
        (OWN, "{quick}", "localhost:8001", "line 6: a back end's URL must be like"),
        (OCTOBER, "deployment: primary", "deployment: primry", 'did you mean "primary"?'),
        (OCTOBER, "operator: AND", "operator: XOR", 'there is no operator "XOR"'),
        (OCTOBER, "port: 8899", "port: 8899, api_keys: [a]", "the router would be open"),
    ],
    ids=lambda value: value[:12],
)
def test_faults_give_their_line_and_the_likely_fix(setting, form, old, new, message):
    assert message in refusal(
        2, "serve", "--port", 0, *setting.write(form.replace(old, new)), env=setting.environment
    )


def test_a_router_without_models_has_metrics(tmp_path):
    (config := tmp_path / "router.yaml").write_text(f"router: {{backends: {{a: '{dead_url()}'}}}}")
    with Server("--config", config) as server:
        assert (server.get("/metrics").status, server.metric("eligo_model_loaded")) == (200, 0)
