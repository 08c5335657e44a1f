"""One call of the workbench, with its files, notices and progress."""

import json
import logging
import os
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from ctypes import string_at
from pathlib import Path
from typing import Any, TypeAlias

from ._native import Count, Handle, Notice, core, interruptible, kit, make, workbench
from ._rows import names_of, write_rows
from .errors import EligoError, OptionError

File: TypeAlias = str | os.PathLike[str]
Rules: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]] | File | None
Names: TypeAlias = str | Sequence[str] | None
Progress: TypeAlias = Callable[[str, int, float | None], object] | bool
"""True for a line on standard error, or a function of what is counted, how many and their share."""

_log = logging.getLogger("eligo")


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names or []]


def path_of(file: File | None) -> str | None:
    if file is not None and "\0" in os.fspath(file):
        raise OptionError("a path cannot hold NUL")
    return None if file is None else os.path.abspath(file)


def share(name: str, value: float | None, *, ends: bool = True) -> float | None:
    if value is not None and not (0 <= value <= 1 if ends else 0 < value < 1):
        raise OptionError(f"{name} is a share between 0 and 1, such as 0.95, and not {value}")
    return None if value is None else float(value)


def count(name: str, value: int) -> int:
    if not 1 <= value < 2**32:
        raise OptionError(f"{name} is a whole number from 1, and not {value}")
    return int(value)


def check_output(output: File | None, *inputs: object) -> str | None:
    path = path_of(output)
    for given in inputs:
        is_file = isinstance(given, str | os.PathLike) and os.path.exists(given)
        if path and is_file and os.path.exists(path) and os.path.samefile(path, str(given)):
            raise OptionError(f"{path} is an input too, and would be overwritten")
    return path


def _json_of(text: Handle) -> Any:
    return json.loads(string_at(text._as_parameter_))


def document_of(given: object) -> Any:
    """A value as it is, or that of a JSON or YAML file."""
    if not isinstance(given, str | os.PathLike):
        return given
    return _json_of(make(kit.eligo_read_document, core.eligo_string_free, os.fsencode(given)))


def queue_of(rules: str, result: Handle, state: str) -> str | None:
    """Both texts are JSON."""
    arguments = rules.encode(), result, state.encode()
    queue: str | None = _json_of(
        make(workbench().eligo_workbench_queue, core.eligo_string_free, *arguments)
    )
    return queue


class _Line:
    def __init__(self) -> None:
        self.drawn = 0.0

    def __call__(self, noun: str, done: int, part: float | None) -> None:
        if time.monotonic() > self.drawn + 0.5:
            self.drawn = time.monotonic()
            text = f"{done} {noun}" + ("" if part is None else f" ({part:.0%})")
            print(f"\r{text:<40}", end="", file=sys.stderr, flush=True)


class Job:
    """A context manager, whose folder holds the files that stand for tables."""

    def __init__(self, progress: Progress) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="eligo-")
        self.folder = Path(self._folder.name)
        self.rows = self.folder / "table.jsonl"
        self.quiet = False
        self._progress = _Line() if progress is True else progress or None

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        self._folder.cleanup()
        if isinstance(self._progress, _Line) and self._progress.drawn:
            print(f"\r{'':<40}\r", end="", file=sys.stderr, flush=True)

    def send(self, table: Any, state: list[str], media: list[str], *, whole: bool) -> list[str]:
        """Writes the columns that the work may read, and returns their names."""
        names = names_of(table)
        for name in state + media:
            if name not in names and len(table):
                raise OptionError(f"the table has no column {name!r}, only {names}")
        if state and not whole:
            names = [name for name in names if name in state + media]
        write_rows(self.rows, table, names, media)
        return names

    def _reword(self, message: str) -> str:
        for word in ": line ", ": row ":
            message = message.replace(f"{self.rows}{word}", "the table's row ")
        return message.replace(str(self.rows), "the table").replace(f"{self.folder}{os.sep}", "")

    def run(
        self, name: str, decider: Handle | None, base: Handle | None, /, **settings: Any
    ) -> dict[str, Any]:
        stop, faults = threading.Event(), []

        def on_notice(_context: int, message: bytes) -> None:
            if not self.quiet:
                _log.warning("%s", self._reword(message.decode()))

        def on_progress(noun: bytes, done: int, part: float) -> bool:
            try:
                if self._progress:
                    self._progress(noun.decode(), done, part if part >= 0 else None)
            except BaseException as fault:  # which cannot pass through C
                faults.append(fault)
                stop.set()
            return stop.is_set()

        try:
            text = json.dumps(settings, default=dict, allow_nan=False).encode()
        except (TypeError, ValueError) as fault:
            raise OptionError(str(fault)) from None
        arguments = name.encode(), text, decider, base, Notice(on_notice), Count(on_progress)
        function = workbench().eligo_workbench_run
        try:
            reply = interruptible(
                lambda: make(function, core.eligo_string_free, *arguments), stop.set
            )
        except EligoError as fault:
            if faults:
                raise faults[0] from None
            fault.args = (self._reword(str(fault.args[0])),)
            raise
        if faults:
            raise faults[0]
        return dict(_json_of(reply))
