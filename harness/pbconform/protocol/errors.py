"""Triton's status codes, and the exceptions that carry them."""

from typing import Literal, get_args

from pbconform.text.control_characters import escape_controls

Code = Literal[
    "UNKNOWN",
    "INTERNAL",
    "NOT_FOUND",
    "INVALID_ARG",
    "UNAVAILABLE",
    "UNSUPPORTED",
    "ALREADY_EXISTS",
    "CANCELLED",
]

# A code's position is its number in Triton's C API.
CODES: tuple[Code, ...] = get_args(Code)


class StatusError(Exception):
    """A refusal or failure, with Triton's code and text.

    The code is None for an error inside a stream, where gRPC carries text alone.
    """

    details = ""
    """If an exception in model code caused this error, the reference puts its traceback here."""

    def __init__(self, code: Code | None, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        text = f"[{self.code}] {self.message}" if self.code else self.message
        return f"{text.rstrip()}\n\n{self.details}" if self.details else text


class _Escaped(Exception):
    """An error whose text may quote a model or a log, and so is escaped to be safe on a terminal.

    Python prints that text if nobody catches the error. The error's fields stay as they were given.
    """

    def __str__(self) -> str:
        return escape_controls(super().__str__())


class InferenceError(_Escaped, StatusError):
    """The server refused a request, or the model failed it."""


class LoadError(StatusError):
    """A model could not be loaded or unloaded."""

    log = ""
    """The errors that the server logged meanwhile. Triton gives some causes only there."""

    def __str__(self) -> str:
        return escape_controls(f"{super().__str__().rstrip()}\n{self.log}".rstrip())


class DeadlineError(_Escaped, TimeoutError):
    """A wait reached its deadline."""


class TargetError(_Escaped):
    """A target cannot be found, prepared or started."""


class CrashError(TargetError):
    """A running target went away."""


class CorruptionError(Exception):
    """Something that was read from shared memory is out of bounds or malformed."""
