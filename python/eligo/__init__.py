"""Runs decision models: a probability for every allowed answer, with no PyTorch."""

from ._decider import Decider, load
from ._media import Image, Part, Video
from ._native import version as _version
from ._workbench import calibrate, evaluate, learn, table
from .errors import (
    EligoError,
    MediaError,
    ModelError,
    NetworkError,
    NotFoundError,
    OptionError,
    RequestError,
    TooLongError,
    UnsupportedError,
)

__version__ = _version()
__all__ = [
    "Decider",
    "EligoError",
    "Image",
    "MediaError",
    "ModelError",
    "NetworkError",
    "NotFoundError",
    "OptionError",
    "Part",
    "RequestError",
    "TooLongError",
    "UnsupportedError",
    "Video",
    "calibrate",
    "evaluate",
    "learn",
    "load",
    "table",
]
