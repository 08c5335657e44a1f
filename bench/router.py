"""Measures what the router adds to a chat's time to the first byte, beyond its decision."""

import argparse
import json
import re
import socket
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from compare import spread
from server import Client, fresh, serve


class Backend(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_: object) -> None:
        pass

    def do_POST(self) -> None:
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
            b"Transfer-Encoding: chunked\r\n\r\ne\r\ndata: [DONE]\n\n\r\n0\r\n\r\n"
        )


def first_byte(client: Client) -> float:
    """Seconds until the stream's first event, less the model's own time."""
    said = [{"role": "user", "content": fresh(200)["state"]}]
    start = client.send({"model": "auto", "stream": True, "messages": said}, "/v1/chat/completions")
    reply = b""
    while b"data:" not in reply:
        reply += client.socket.recv(1 << 16)
    seconds = time.perf_counter() - start
    while not reply.endswith(b"0\r\n\r\n"):
        reply += client.socket.recv(1 << 16)
    return seconds - sum(map(float, re.findall(rb";dur=([\d.]+)", reply))) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("eligo")
    parser.add_argument("model", type=Path)
    args = parser.parse_args()
    backend = ThreadingHTTPServer(("127.0.0.1", 0), Backend)
    threading.Thread(target=backend.serve_forever, daemon=True).start()
    router = {
        "backends": {"chat": f"http://127.0.0.1:{backend.server_port}"},
        "signals": {"risky": {"type": "noul", "instructions": "Is it risky?"}},
        "routes": [{"name": "any", "when": "risky at least 0", "to": "chat"}],
    }
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "router.json"
        deciders = {"judge": str(args.model.resolve())}
        config.write_text(json.dumps({"deciders": deciders, "router": router}))
        with serve([args.eligo, "serve", "--config", str(config)]) as (port, _):
            through, direct = Client(port), Client(backend.server_port)
            added = [1000 * (first_byte(through) - first_byte(direct)) for _ in range(201)]
    print(f"The router adds {spread(added[1:], 2)} ms")


if __name__ == "__main__":
    main()
