"""Running a batch, to see what it asks and what it says."""

import csv
import io
from dataclasses import dataclass

from .running import ROOT, run

CASES = ROOT / "tests" / "cases"


@dataclass
class Outcome:
    states: list
    out: bytes
    said: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out.decode("utf-8-sig"), newline="")))

    def column(self, name):
        return [state[name] for state in self.states]


def run_batch(server, path, *flags, status=0, **options):
    server.calls.clear()
    words = "-m", server.url, "--concurrency", 1, "--noul", "Late?", path, *flags
    done = run("batch", *words, **options)
    assert done.returncode == status, done.stderr
    return Outcome(server.states, done.stdout, done.stderr)


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()
