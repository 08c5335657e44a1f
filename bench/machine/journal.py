"""The steps of a report, and what has come of each. It is saved after every one."""

import json
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

STEP_SECONDS = 570
VERSION = 1


class NotRun(Exception):
    """The machine lacks something that the step needs."""


@dataclass(frozen=True)
class Step:
    title: str
    run: Callable[[], str]  # gives its part of the report
    needs: Sequence[str] = ()  # the titles of steps that must have succeeded
    resumes: bool = False  # if its time runs out, it goes on as a further step


class Journal:
    def __init__(self, work: Path, report: Path) -> None:
        self.path, self.report = work / "journal.json", report
        saved = json.loads(self.path.read_text()) if self.path.exists() else {}
        self.entries: dict[str, dict[str, str]] = (
            saved["entries"] if saved.get("version") == VERSION else {}
        )

    def has_failures(self) -> bool:
        return any(entry["outcome"] == "failed" for entry in self.entries.values())

    def succeeded(self, title: str) -> bool:
        return self.entries.get(title, {}).get("outcome") == "done"

    def forget(self, words: str) -> None:
        self.entries = {title: entry for title, entry in self.entries.items() if words not in title}

    def take(self, step: Step, deadline: float) -> bool:
        """Runs a step that has no outcome yet. False if the deadline came first."""
        start = time.monotonic()
        while step.title not in self.entries:
            left = deadline - time.monotonic()
            if left <= 0:
                return False
            print(step.title, file=sys.stderr)
            missing = [title for title in step.needs if not self.succeeded(title)]
            found = (
                ["not run", f'It needs "{missing[0]}".']
                if missing
                else _run_apart(step, min(left, STEP_SECONDS), self.path.with_name("step.json"))
            )
            if not found and left > STEP_SECONDS and not step.resumes:
                found = ["failed", f"It did not end in {STEP_SECONDS} s."]
            if found:
                seconds = f"{time.monotonic() - start:.0f}"
                self.entries[step.title] = {"outcome": found[0], "text": found[1], "time": seconds}
                print(f"  {found[0]}, in {seconds} s", file=sys.stderr)
                self._save()
        return True

    def _save(self) -> None:
        saved = {"version": VERSION, "entries": self.entries}
        fresh = self.path.with_suffix(".new")
        fresh.write_text(json.dumps(saved, indent=1))
        fresh.replace(self.path)
        parts = [
            "# Eligo on this machine",
            "The models have random weights. A figure is a median, with the range of the rounds. A "
            "time ratio is an engine's time over the first row's, in the same round.",
        ]
        for title, entry in self.entries.items():
            parts += [
                f"## {title}: {entry['outcome']}, in {entry['time']} s",
                entry["text"].strip(),
            ]
        text = "\n\n".join(filter(None, parts)) + "\n"
        # People send it on, and a path may have their name in it.
        for place, name in (
            (self.path.parent, "WORK"),
            (self.report.parent, "."),
            (Path.home(), "~"),
        ):
            text = text.replace(f"{place}/", f"{name}/")
        self.report.write_text(text)


def _outcome(step: Step) -> list[str]:
    try:
        return ["done", step.run()]
    except NotRun as reason:
        return ["not run", str(reason)]
    except SystemExit as reason:
        return ["failed", f"```\n{reason}\n```"]
    except Exception:
        return ["failed", f"```\n{traceback.format_exc(-3)}```"]


def _run_apart(step: Step, seconds: float, result: Path) -> list[str] | None:
    """In a process group of its own, so that no compiler or server outlives it. None if its time
    runs out."""
    result.unlink(missing_ok=True)
    child = os.fork()
    if not child:
        try:
            os.setpgid(0, 0)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            result.write_text(json.dumps(_outcome(step)))
        finally:
            os._exit(0)
    os.setpgid(child, child)  # whichever of the two comes first
    end, ended = time.monotonic() + seconds, False
    try:
        while not ended and time.monotonic() < end:
            time.sleep(0.05)
            ended = bool(os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT))
    finally:
        os.killpg(child, signal.SIGTERM)  # on which make removes what is half written
        time.sleep(0 if ended else 1)
        os.killpg(child, signal.SIGKILL)
        status = os.waitpid(child, 0)[1]
    if result.exists():
        return list(json.loads(result.read_text()))
    return ["failed", f"It ended with {os.waitstatus_to_exitcode(status)}."] if ended else None
