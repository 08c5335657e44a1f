"""Measures what the page of `eligo review` waits for, and its memory, by the number of rows."""

import argparse
import csv
import json
import random
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

PROGRAM = Path(__file__).parents[1] / "build" / "eligo"
WORDS = "my parcel card was is late lost charged twice refund password order broken where".split()
QUEUES = {
    "a page of the queue": {"order": "unsure"},
    "a page of one answer": {"order": "unsure", "question": 0, "option": 2},
    "a search": {"order": "unsure", "search": "twice refund"},
}


class Page:
    def __init__(self, url: str) -> None:
        self.url, self.opener = url, build_opener(ProxyHandler({}))
        self.times: dict[str, list[float]] = {}

    def call(self, name: str, method: str, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = Request(
            f"{self.url}api/{path}", data, {"Content-Type": "application/json"}, method=method
        )
        start = time.perf_counter()
        with self.opener.open(request) as reply:
            value = json.load(reply)
        self.times.setdefault(name, []).append(1000 * (time.perf_counter() - start))
        return value


def write_table(path: Path, count: int) -> None:
    """A thousand texts recur, so that the model is soon done."""
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=12)) for _ in range(1000)]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [["id", "text"], *([i, rng.choice(texts)] for i in range(count))]
        )


def label_some(page: Page) -> None:
    for _ in range(100):
        rows = [page.call(name, "POST", "queue", body) for name, body in QUEUES.items()]
        label = {"answers": {"q1": "billing"}, "revision": 0}
        page.call("a saved label", "PUT", f"rows/{rows[0][0]['id']}/label", label)


def measure(model: str, count: int, folder: Path) -> None:
    write_table(folder / "rows.csv", count)
    question = ["--choice", "Which team?", "billing", "shipping", "support"]
    words = [str(PROGRAM), "review", "rows.csv", "-m", model, *question, "--port", "0", "--no-open"]
    with subprocess.Popen(words, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            urls = (re.search(r"ready: open (\S+)", line) for line in server.stderr or [])
            page = Page(next(filter(None, urls))[1])
            while (status := page.call("the status", "GET", "status"))["answered"] < count:
                if status["fault"]:
                    raise SystemExit(status["fault"])
                time.sleep(0.5)
            label_some(page)
            peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
        finally:
            server.terminate()
    print(f"{count:,} rows, {int(peak) / 1024:.0f} MiB at most")
    for name, times in page.times.items():
        print(f"  {name}: median {median(times):.1f} ms, slowest {max(times):.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="minilm", help="a name, or an absolute path")
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    args = parser.parse_args()
    for count in args.rows:
        with tempfile.TemporaryDirectory() as folder:
            measure(args.model, count, Path(folder))


if __name__ == "__main__":
    main()
