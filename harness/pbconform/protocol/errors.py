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
    """From the reference: the traceback of the exception in model code that caused it."""

    def __init__(self, code: Code | None, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        text = f"[{self.code}] {self.message}" if self.code else self.message
        return f"{text.rstrip()}\n\n{self.details}" if self.details else text


class InferenceError(StatusError):
    """The server refused a request, or the model failed it."""

    def __str__(self) -> str:
        # Python prints this if nobody catches the error. `message` stays Triton's exact text.
        return escape_controls(super().__str__())


class LoadError(StatusError):
    """A model could not be loaded or unloaded."""

    log = ""
    """The errors that the server logged meanwhile. Triton gives some causes only there."""

    def __str__(self) -> str:
        return escape_controls(f"{super().__str__().rstrip()}\n{self.log}".rstrip())


class DeadlineError(TimeoutError):
    """A wait reached its deadline."""

    def __str__(self) -> str:
        return escape_controls(super().__str__())


class TargetError(Exception):
    """A target cannot be found, prepared or started."""

    def __str__(self) -> str:
        # It may quote the server's log.
        return escape_controls(super().__str__())


class CrashError(TargetError):
    """A running target went away."""


class CorruptionError(Exception):
    """Something read from shared memory breaks its bounds."""
