"""Deciders: models, remote servers and cascades."""

import json
import logging
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from ctypes import c_void_p
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, TypeAlias, overload

from ._job import Rules, document_of, queue_of
from ._media import Image, Video, media_of
from ._native import (
    Handle,
    Notice,
    Progress,
    array_of,
    call,
    core,
    interruptible,
    kit,
    make,
)
from ._reply import Reply, outcome_of
from .errors import EligoError, OptionError, RequestError

_Options: TypeAlias = tuple[tuple[str, str], ...]
_PATHS = ("config", "calibration", "base", "mmproj")
_CHUNK = 256  # requests whose media are held at once
_log = logging.getLogger("eligo")


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


def _parse(request: Mapping[str, Any]) -> Handle:
    rest = dict(request)
    media = media_of(rest.pop("images", None), 3) + media_of(rest.pop("videos", None), 4)
    try:
        text = json.dumps(rest, default=_plain, allow_nan=False, ensure_ascii=False).encode()
    except (TypeError, ValueError) as fault:
        raise RequestError(str(fault)) from None
    arguments = text, len(text), array_of(media), None, len(media)
    return make(core.eligo_request_parse_with, core.eligo_request_free, *arguments)


def _open(name: str, options: _Options) -> Handle:
    settings = Handle(core.eligo_options_free, core.eligo_options_new(None))
    for key, value in options:
        call(core.eligo_options_set, settings, key.replace("_", "-").encode(), os.fsencode(value))
    hub, stop, told = make(kit.eligo_hub_open, kit.eligo_hub_close), threading.Event(), set()

    def progress(_context: int, model: bytes, _done: int, total: int) -> int:
        if model not in told:
            told.add(model)
            _log.warning("downloading %s (%.0f MB)", model.decode(), total / 1e6)
        return stop.is_set()

    callbacks = Progress(progress), Notice(lambda _, text: _log.warning("%s", text.decode()))

    def work() -> Handle:
        kit.eligo_hub_on_progress(hub, callbacks[0], None)
        kit.eligo_hub_on_notice(hub, callbacks[1], None)
        arguments = hub, os.fsencode(name), settings
        return make(kit.eligo_decider_open, kit.eligo_decider_close, *arguments)

    return interruptible(work, stop.set)


class Decider:
    """What `load` gives. Threads may share it. A pickle holds only its name and options."""

    def __init__(self, name: str, options: _Options) -> None:
        self._reference = name, options
        self._handle: Handle | None = _open(name, options)
        self._process = os.getpid()
        self._warned: set[str] = set()

    def _opened(self) -> Handle:
        if self._handle is None:
            raise OptionError("the decider is closed")
        if self._process != os.getpid():  # its threads stayed behind in the parent
            self._handle, self._process = _open(*self._reference), os.getpid()
        return self._handle

    @property
    def info(self) -> dict[str, Any]:
        """Its name, inputs, identity and more, as `eligo info` gives them."""
        handle = self._opened()
        return dict(json.loads(kit.eligo_decider_info(handle)))

    def system_one(
        self,
        state: object = None,
        questions: Mapping[str, Any] | None = None,
        images: Image | Sequence[Image] | None = None,
        videos: Video | Sequence[Video] | None = None,
        *,
        rules: Rules = None,
    ) -> Reply:
        """Answers one request, with "model", "answers" and "usage".

        A cascade adds "stages", and "fallback" if one failed. A calibration adds "action" if it has
        a threshold, and "caveat" if it was made for other questions. `rules` add "queue".
        """
        request = {"state": state, "questions": questions, "images": images, "videos": videos}
        return self.batch([request], rules=rules)[0]

    @overload
    def batch(
        self,
        requests: Iterable[Mapping[str, Any]],
        *,
        return_errors: Literal[False] = False,
        rules: Rules = None,
    ) -> list[Reply]: ...

    @overload
    def batch(
        self, requests: Iterable[Mapping[str, Any]], *, return_errors: bool, rules: Rules = None
    ) -> list[Reply | EligoError]: ...

    def batch(
        self,
        requests: Iterable[Mapping[str, Any]],
        *,
        return_errors: bool = False,
        rules: Rules = None,
    ) -> Any:
        """Answers requests in shared passes. Each has the arguments of `system_one`.

        With `return_errors`, one that fails has its exception in its place, and the rest go on.
        """
        outcomes: list[Reply | EligoError] = []
        waiting = iter(requests)
        rules_text = None if rules is None else json.dumps(document_of(rules), default=_plain)
        while chunk := list(islice(waiting, _CHUNK)):
            for outcome in self._run(chunk, rules_text):
                if isinstance(outcome, EligoError) and not return_errors:
                    raise outcome
                outcomes.append(outcome)
        return outcomes

    def _run(self, chunk: list[Mapping[str, Any]], rules: str | None) -> list[Reply | EligoError]:
        decider = self._opened()
        parsed: list[Handle | EligoError] = []
        for request in chunk:
            try:
                parsed.append(_parse(request))
            except EligoError as fault:
                parsed.append(fault)
        sound = [request for request in parsed if isinstance(request, Handle)]
        for notice in filter(None, map(core.eligo_request_notice, sound)):
            if "notice" not in self._warned:
                self._warned.add("notice")
                _log.warning("%s", notice.decode())

        def work() -> list[Handle]:
            results = (c_void_p * len(sound))()
            kit.eligo_decider_run(decider, array_of(sound), len(sound), results)
            return [Handle(core.eligo_result_free, address) for address in results]

        def cancel() -> None:
            for request in sound:
                core.eligo_request_cancel(request)

        results = iter(interruptible(work, cancel))
        return [
            self._read(decider, next(results), rules, request) if isinstance(p, Handle) else p
            for p, request in zip(parsed, chunk, strict=True)
        ]

    def _read(
        self, decider: Handle, result: Handle, rules: str | None, request: Mapping[str, Any]
    ) -> Reply | EligoError:
        """Logs the first fallback and the first caveat, for callers who read only the answers."""
        outcome = outcome_of(decider, result)
        if rules and isinstance(outcome, dict):
            try:
                outcome["queue"] = queue_of(
                    rules, result, json.dumps(request.get("state"), default=_plain)
                )
            except EligoError as fault:
                return fault
        for key, form in ("fallback", "a stage failed: %s"), ("caveat", "%s"):
            if isinstance(outcome, dict) and key in outcome and key not in self._warned:
                self._warned.add(key)
                _log.warning(form, outcome[key])
        return outcome

    def close(self) -> None:
        """Its memory is freed once the calls that are running have ended."""
        self._handle = None

    def __enter__(self) -> "Decider":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, self._reference

    def __repr__(self) -> str:
        return f"<eligo.Decider {self._reference[0]}>"


@lru_cache(maxsize=4)
def _shared(name: str, options: _Options, _process: int) -> Decider:
    return Decider(name, options)


def _reopen(name: str, options: _Options) -> Decider:
    """A worker that gets a pickle with every task loads the model once."""
    own = Decider.__new__(Decider)
    vars(own).update(vars(_shared(name, options, os.getpid())))
    return own


def load(
    model: str | os.PathLike[str] | None = None, **options: str | int | os.PathLike[str] | None
) -> Decider:
    """Opens a model by name or path, a server's URL, or a decider of `config=`.

    The options are the command line's, such as `threads=4` or `precision="f32"`.
    A missing model is downloaded. The default is $ELIGO_MODEL, else d3-lite.
    """
    name = os.fspath(model or os.environ.get("ELIGO_MODEL") or "d3-lite")
    given = {key: str(value) for key, value in options.items() if value is not None}
    if "\0" in name + "".join(given.values()):
        raise OptionError("a name or an option cannot hold NUL")
    # A worker may have another working folder.
    given |= {key: os.path.abspath(given[key]) for key in _PATHS if key in given}
    if os.path.exists(name) and "config" not in given:
        name = os.path.abspath(name)
    return Decider(name, tuple(sorted(given.items())))
