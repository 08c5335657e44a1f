"""Servers on loopback that do as a test tells them."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Call:
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        call = Call(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.calls.append(call)
        try:
            self.server.respond(self, call)
        except ConnectionError:
            self.close_connection = True

    def reply(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.begin(
            status, **{"Content-Length": len(data), "Content-Type": "application/json"} | headers
        )
        self.wfile.write(data)

    def begin(self, status=200, **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def begin_stream(self):
        self.begin(Content_Type="text/event-stream", Transfer_Encoding="chunked")

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def hang(self):
        """Returns once the other side has closed the connection."""
        self.close_connection = True
        self.rfile.read(1)
        self.server.hung_up.set()


class Scripted(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, respond):
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond, self.calls, self.hung_up = respond, [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        pass

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()

    @property
    def states(self):
        return [call.json["state"] for call in self.calls]


def keys_of(question):
    if question["type"] == "noul":
        return ["false", "true"]
    if question["type"] == "score":
        return [str(i) for i in range(len(question.get("criteria") or question["levels"]))]
    return list(question.get("criteria") or [c["key"] for c in question["choices"]])


def uniform(_state, _name, keys):
    return [1 / len(keys)] * len(keys)


def reply_of(request, chances):
    answers = {}
    for name, question in request["questions"].items():
        p = chances(request["state"], name, keys_of(question))
        given = {"probabilities": dict(zip(keys_of(question), p, strict=True))}
        answers[name] = {"noul": p[1]} if question["type"] == "noul" else given
    return {"model": "scripted", "answers": answers, "usage": {"input_tokens": 7}}


def decider(chances=uniform):
    """A System One server. chances(state, question's id, options) gives the probabilities."""
    return Scripted(lambda http, call: http.reply(reply_of(call.json, chances)))


def as_stated(state, name, keys):
    """The state holds each question's probabilities, or for a noul that of yes."""
    given = (json.loads(state) if isinstance(state, str) else state)[name]
    return given if isinstance(given, list) else [1 - float(given), float(given)]


def dead_url():
    with decider() as server:
        return server.url
