"""A running `eligo serve`, on a free port of the loopback address."""

import http.client
import json
import os
import re
import socket
import subprocess
import threading
import time
from dataclasses import dataclass

from prometheus_client.parser import text_string_to_metric_families

from .running import command

NOUL = {"q": {"type": "noul", "instructions": "Is it late?"}}
SMALL = {"state": "The parcel is late.", "questions": NOUL}
# With `--isa scalar` this would run for an hour, so it is under way for as long as a test needs.
ENDLESS = {"state": "0" * 200_000, "questions": NOUL}


def wait_until(condition):
    give_up = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.01)
    return found


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def read(cls, connection):
        response = connection.getresponse()
        reply = cls(response.status, response.headers, response.read())
        connection.close()
        return reply

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def message(self):
        return self.json["error"]["message"]


class Server:
    """On leaving, it must stop cleanly at SIGTERM; a sanitizer's finding fails that."""

    def __init__(self, *args, wait=True, name="serve", **options):
        port = [] if "--port" in args else ["--port", 0]
        keyless = {
            k: v for k, v in os.environ.items() if not k.endswith(("API_KEY", "API_KEY_FILE"))
        }
        words, options = command(name, *args, *port), {"env": keyless} | options
        self.process = subprocess.Popen(words, stderr=subprocess.PIPE, text=True, **options)
        self.messages = ""
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()
        self.port = int(self.said(r"listening on https?://\S+:(\d+)")[1])
        self.url = f"http://127.0.0.1:{self.port}"
        if wait:
            self.said("ready")

    def _read(self):
        for line in self.process.stderr:
            self.messages += line

    def said(self, pattern):
        wait_until(lambda: re.search(pattern, self.messages) or not self.reader.is_alive())
        found = re.search(pattern, self.messages)
        assert found, self.messages
        return found

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        (self.process.kill if failure else self.process.terminate)()
        try:
            status = self.process.wait(120)
        finally:
            self.process.kill()
        self.reader.join()
        self.process.stderr.close()
        assert failure or status == 0, self.messages

    def send(self, body=None, path="/v1/systemone", headers=(), method=None):
        """Starts a request, for Reply.read() to finish."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, data, dict(headers))
        return connection

    def call(self, body=None, path="/v1/systemone", headers=(), method=None):
        return Reply.read(self.send(body, path, headers, method))

    def get(self, path, **options):
        return self.call(None, path, **options)

    def ask(self, body, path="/v1/systemone", **options):
        reply = self.call(body, path, **options)
        assert reply.status == 200, reply.body
        return reply.json

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=120)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").body.decode())
        samples = [sample for family in families for sample in family.samples]
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def wait_for(self, name, value, **labels):
        wait_until(lambda: self.metric(name, **labels) == value)


def loaded(server):
    """The names of the models that are in memory."""
    return [
        m["id"] for m in server.get("/v1/models").json["data"] if m["status"]["value"] == "loaded"
    ]


def multipart(request, **parts):
    """A body and its headers, as TypeSafe's clients send them."""
    body = b""
    for name, content in ({"request": json.dumps(request).encode()} | parts).items():
        head = f'--edge\r\nContent-Disposition: form-data; name="{name}"; filename="x"\r\n\r\n'
        body += head.encode() + content + b"\r\n"
    return {
        "body": body + b"--edge--\r\n",
        "headers": {"Content-Type": "multipart/form-data; boundary=edge"},
    }
