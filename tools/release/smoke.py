"""Tries an installed Eligo as a new user would. It downloads two small models.

    python tools/release/smoke.py [--png] COMMAND...

The command may have words in front, as in `chroot FOLDER /opt/eligo/bin/eligo`.
"""

import json
import re
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
TOPIC = ["-m", "minilm", "--choice", "What is it about?", "delivery", "billing", "password"]


class Eligo:
    def __init__(self, command: list[str], folder: str) -> None:
        self.command, self.folder = command, folder

    def run(self, *words: str, given: bytes = b"") -> bytes:
        return subprocess.check_output([*self.command, *words], input=given, cwd=self.folder)


def expect(what: str, found: Any, wanted: Any) -> None:
    if found != wanted:
        raise SystemExit(f"{what}: {found!r}, and not {wanted!r}")
    print(f"{what}: {found}")


def answer_about_a_photo(eligo: Eligo, photo: Path) -> None:
    question = ["--choice", "What is this?", "receipt", "cat", "bicycle"]
    reply = eligo.run(
        "ask", "-m", "smolvlm-256m", "--image", "-", *question, given=photo.read_bytes()
    )
    expect(photo.name, json.loads(reply)["answers"]["q1"]["choice"], "receipt")


def sort_into_a_workbook(eligo: Eligo) -> None:
    table = "id,text\n1,My parcel is late\n2,I was billed €5 twice\n"
    eligo.run("batch", *TOPIC, "--columns", "text", "-", "-o", "sorted.xlsx", given=table.encode())
    again = eligo.run("batch", *TOPIC, "--columns", "text", "sorted.xlsx").decode()
    expect(
        "a workbook", [row.split(",")[2] for row in again.splitlines()[1:]], ["delivery", "billing"]
    )


def serve_the_review_page(eligo: Eligo) -> None:
    words = [*eligo.command, "review", "--no-open", "--port", "0"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, cwd=eligo.folder) as process:
        try:
            said = (re.search(r"http://127\.0\.0\.1:\d+", line) for line in process.stderr or [])
            address = next(filter(None, said))[0]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            page = direct.open(address, timeout=60).read()
            expect("the review page", b"review.js" in page, True)
        finally:
            process.terminate()


def main() -> None:
    command = [word for word in sys.argv[1:] if word != "--png"]
    if not command:
        raise SystemExit(__doc__)
    png = HERE.parents[1] / "examples/demo/receipt.png"
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        eligo = Eligo(command, folder)
        answer_about_a_photo(eligo, png if "--png" in sys.argv else HERE / "receipt.heic")
        sort_into_a_workbook(eligo)
        serve_the_review_page(eligo)


if __name__ == "__main__":
    main()
