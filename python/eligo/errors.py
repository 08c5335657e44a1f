"""What can go wrong. Most are also the built-in exception that one would expect."""


class EligoError(Exception):
    """`field`, `question` and `limit` say more, where they apply."""

    field: str | None = None
    question: str | None = None
    limit: int | None = None


class OptionError(EligoError, ValueError):
    """An unknown option, or a bad value."""


class RequestError(EligoError, ValueError):
    """A request of the wrong shape."""


class TooLongError(RequestError):
    """A request over a limit, such as the model's context."""


class MediaError(RequestError):
    """A photo or video that cannot be read."""


class UnsupportedError(EligoError):
    """A valid model, input or setting that this build cannot run."""


class ModelError(EligoError):
    """A damaged model file, or a server's invalid reply."""


class NotFoundError(EligoError, FileNotFoundError):
    """No such model or file."""


class FileError(EligoError, OSError):
    """A file that cannot be read or written."""


class OutOfMemoryError(EligoError, MemoryError):
    """The machine's or the device's memory is short."""


class NetworkError(EligoError, ConnectionError):
    """The hub or a remote server failed."""


class DeadlineError(EligoError, TimeoutError):
    """No answer came in time."""
