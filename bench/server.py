"""Measures `eligo serve`: what HTTP costs, many clients, fairness, and memory over time."""

import argparse
import json
import random
import re
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from compare import spread
from photo import photo_request

QUESTIONS = {"late": {"type": "noul", "instructions": "Is the parcel late?"}}


@dataclass(frozen=True)
class Answer:
    status: int
    seconds: float
    stages: dict[str, float]  # of Server-Timing, in seconds


class Client:
    """As little as HTTP needs, so that its own time hardly counts."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, request: dict[str, Any], route: str = "/v1/systemone") -> float:
        body = json.dumps(request).encode()
        start = time.perf_counter()
        self.socket.sendall(
            b"POST %s HTTP/1.1\r\nContent-Length: %d\r\n\r\n%s" % (route.encode(), len(body), body)
        )
        return start

    def ask(self, request: dict[str, Any]) -> Answer:
        start, reply = self.send(request), b""
        while not reply.endswith(b"}"):
            reply += self.socket.recv(1 << 20)
        seconds = time.perf_counter() - start
        stages = re.findall(r"(\w+);dur=([\d.]+)", reply.decode())
        return Answer(int(reply[9:12]), seconds, {name: float(ms) / 1000 for name, ms in stages})


@contextmanager
def serve(words: list[str]) -> Iterator[tuple[int, int]]:
    """Its port and its process id."""
    with subprocess.Popen([*words, "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        said = ""
        while "ready" not in said and process.stderr and (line := process.stderr.readline()):
            said += line
        try:
            yield int(re.findall(r"127.0.0.1:(\d+)", said)[0]), process.pid
        finally:
            process.kill()


def fresh(tokens: int) -> dict[str, Any]:
    """A state that no cache has. Each digit is a token."""
    return {"state": "".join(random.choices("0123456789", k=tokens)), "questions": QUESTIONS}


def overhead(port: int, _pid: int) -> None:
    client = Client(port)
    answers = [client.ask(fresh(20)) for _ in range(60)]
    added = [1000 * (a.seconds - a.stages["tokenize"] - a.stages["forward"]) for a in answers[1:]]
    whole = 1000 * median(a.seconds for a in answers)
    print(f"HTTP adds {spread(added, 2)} ms to a request of {whole:.0f} ms")


def throughput(port: int, _pid: int) -> None:
    def rate(clients: int) -> float:
        def work(client: Client) -> None:
            for _ in range(32 // clients):
                client.ask(fresh(20))

        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(work, [Client(port) for _ in range(clients)]))
        return 32 / (time.perf_counter() - start)

    rounds = [{n: rate(n) for n in ((16, 1) if turn % 2 else (1, 16))} for turn in range(5)]
    print(f"16 clients get {spread([r[16] / r[1] for r in rounds], 2)} times the throughput of one")


def fairness(port: int, _pid: int) -> None:
    client, hog, waits = Client(port), Client(port), []
    long: list[float] = []
    alone = hog.ask(fresh(3920)).seconds
    thread = threading.Thread(
        target=lambda: long.extend(hog.ask(fresh(3920)).seconds for _ in range(2))
    )
    thread.start()
    while thread.is_alive():
        time.sleep(random.uniform(0, alone / 10))
        waits.append(client.ask(fresh(20)).stages["queue"])
    print(
        f"4,000 tokens take {alone:.1f} s alone, and {median(long):.1f} s beside "
        f"{len(waits)} short requests, which wait {spread(waits, 2)} s"
    )
    late = [
        hog.ask(fresh(3920) | {"options": {"deadline_ms": 100 * alone}}).seconds - alone / 10
        for _ in range(3)
    ]
    print(f"Work on them stops {spread([1000 * s for s in late], 0)} ms after a deadline")


def level(port: int, pid: int) -> None:
    photos = [
        photo_request(64 + 7 * i, 64 + i, 1, ("PNG", "JPEG", "WEBP")[i % 3]) for i in range(60)
    ]

    def work(number: int) -> None:
        kinds = [
            fresh(random.randrange(1, 600)),
            random.choice(photos) | fresh(20),
            {"state": 1},
            fresh(9) | {"images": ["AAAA"]},
        ]
        client = Client(port)
        if number % 50:
            client.ask(*random.choices(kinds, [4, 4, 1, 1]))
        else:  # one that leaves
            client.send(fresh(9000))
        client.socket.close()

    print("| Requests | Resident MB | Descriptors | Threads |\n|---|---|---|---|")
    for done in range(1000, 5001, 1000):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(1000)))
        time.sleep(1)
        status = dict(
            line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
        )
        files = len(list(Path(f"/proc/{pid}/fd").iterdir()))
        resident = int(status["VmRSS"].split()[0]) / 1000
        print(f"| {done} | {resident:.0f} | {files} | {int(status['Threads'])} |")


def main() -> None:
    measures = {measure.__name__: measure for measure in (overhead, throughput, fairness, level)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("eligo")
    parser.add_argument("model")
    parser.add_argument("measures", nargs="+", choices=measures)
    args = parser.parse_args()
    random.seed(0)
    with serve([args.eligo, "serve", "-m", args.model]) as (port, pid):
        for name in args.measures:
            measures[name](port, pid)


if __name__ == "__main__":
    main()
