"""The C libraries. ctypes lets go of the GIL during every call."""

import os
import sys
import threading
from collections.abc import Callable
from ctypes import (
    CDLL,
    CFUNCTYPE,
    byref,
    c_char_p,
    c_double,
    c_int,
    c_size_t,
    c_ssize_t,
    c_uint64,
    c_void_p,
)
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from . import errors

T = TypeVar("T")
Progress = CFUNCTYPE(c_int, c_void_p, c_char_p, c_uint64, c_uint64)
Notice = CFUNCTYPE(None, c_void_p, c_char_p)
Count = CFUNCTYPE(c_int, c_char_p, c_uint64, c_double)

_BY_STATUS: dict[int, type[errors.EligoError]] = {
    1: errors.OptionError,
    2: errors.RequestError,
    3: errors.TooLongError,
    4: errors.UnsupportedError,
    5: errors.ModelError,
    6: errors.NotFoundError,
    7: errors.FileError,
    8: errors.OutOfMemoryError,
    9: errors.NetworkError,
    11: errors.DeadlineError,
    13: errors.MediaError,
}
_TYPES = {
    "-": None,
    "p": c_void_p,
    "s": c_char_p,
    "i": c_int,
    "n": c_size_t,
    "o": c_ssize_t,
    "u": c_uint64,
    "d": c_double,
}


def _open(name: str, signatures: dict[str, str]) -> CDLL:
    """A signature is the result's type, then those of the arguments."""
    folder = Path(os.environ.get("ELIGO_LIBRARY") or Path(__file__).parent)
    ending = {"win32": "dll", "darwin": "dylib"}.get(sys.platform, "so")
    library = CDLL(str(folder.resolve() / f"lib{name}.{ending}"))
    for function, signature in signatures.items():
        found = getattr(library, f"eligo_{function}")
        found.restype, *found.argtypes = (_TYPES[letter] for letter in signature)
    return library


core = _open(
    "eligo",
    {
        "version": "s",
        "string_free": "-p",
        "error_status": "ip",
        "error_message": "sp",
        "error_field": "sp",
        "error_question": "sp",
        "error_limit": "up",
        "error_free": "-p",
        "options_new": "pp",
        "options_set": "ipssp",
        "options_free": "-p",
        "medium_from_bytes": "ipsnp",
        "medium_from_file": "ipsp",
        "medium_from_rgb": "ipsnnop",
        "medium_from_frames": "ippndp",
        "medium_part": "ippddp",
        "medium_free": "-p",
        "request_parse_with": "ipsnppnp",
        "request_notice": "sp",
        "request_cancel": "-p",
        "request_free": "-p",
        "result_error": "pp",
        "result_json": "sp",
        "result_question_set": "pp",
        "result_probabilities": "ppnp",
        "result_stage": "spn",
        "result_fallback": "sp",
        "result_free": "-p",
    },
)
kit = _open(
    "eligo-kit",
    {
        "hub_open": "ipp",
        "hub_on_progress": "-ppp",
        "hub_on_notice": "-ppp",
        "hub_close": "-p",
        "decider_open": "ippspp",
        "decider_run": "ippnp",
        "decider_info": "sp",
        "decider_threshold": "dpp",
        "decider_caveat": "spp",
        "decider_close": "-p",
        "read_document": "ipsp",
    },
)


@cache
def workbench() -> CDLL:
    """It needs several more libraries, so it is opened on its first use."""
    return _open("eligo-workbench", {"workbench_run": "ipssppppp", "workbench_queue": "ipspsp"})


class Handle:
    """A C object, which is released with the last reference to it."""

    def __init__(self, release: Callable[[c_void_p], None], address: int | None = None) -> None:
        self._as_parameter_ = c_void_p(address)
        self._release, self._process = release, os.getpid()

    def __del__(self, process: Callable[[], int] = os.getpid) -> None:
        if self._process == process():  # a forked child lacks the threads that closing waits for
            self._release(self._as_parameter_)


def version() -> str:
    return str(core.eligo_version().decode())


def exception_of(error: int | c_void_p) -> errors.EligoError:
    def text(given: bytes | None) -> str | None:
        return given.decode(errors="replace") if given else None

    kind = _BY_STATUS.get(core.eligo_error_status(error), errors.EligoError)
    made = kind(text(core.eligo_error_message(error)))
    made.field = text(core.eligo_error_field(error))
    made.question = text(core.eligo_error_question(error))
    made.limit = core.eligo_error_limit(error) or None
    return made


def call(function: Any, *arguments: object) -> None:
    """Calls one that ends with an `eligo_error **`."""
    error = Handle(core.eligo_error_free)
    if function(*arguments, byref(error._as_parameter_)):
        raise exception_of(error._as_parameter_)


def make(function: Any, release: Callable[[c_void_p], None], *arguments: object) -> Handle:
    made = Handle(release)
    call(function, byref(made._as_parameter_), *arguments)
    return made


def array_of(handles: list[Handle]) -> Any:
    return (c_void_p * len(handles))(*(handle._as_parameter_ for handle in handles))


def interruptible(work: Callable[[], T], cancel: Callable[[], None]) -> T:
    """Python sees no Ctrl-C inside a C call, so the main thread waits while another works."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    results: list[T] = []
    faults: list[BaseException] = []
    done = threading.Event()

    def run() -> None:
        try:
            results.append(work())
        except BaseException as fault:
            faults.append(fault)
        done.set()

    try:
        threading.Thread(target=run).start()
        while not done.wait(0.1):
            pass
    except BaseException:
        cancel()
        raise
    if faults:
        raise faults.pop()
    return results.pop()
