"""Describes exceptions and call sites in terms of the model's own frames.

Triton's stub is compiled and has no Python frames, so ours are left out of everything that a user
sees. An exception has two descriptions. Clients get the short text that Triton would give them, and
the host gets the full traceback to show beside it.
"""

import sys
import traceback
from types import FrameType
from typing import Any

from pbconform.protocol import messages as m
from pbconform.protocol.findings import FindingKind
from pbconform.stub.core.context import context
from pbconform.text.frames import Site, is_model_code, is_own, show

_MAIN = vars(sys.modules["__main__"])


def describe_exception(error: BaseException) -> str:
    """The text that pybind11 gives an exception that leaves Python."""
    try:
        message = str(error) or "<EMPTY MESSAGE>"
    except Exception:
        message = "<MESSAGE UNAVAILABLE DUE TO ANOTHER EXCEPTION>"
    text = f"{type(error).__name__}: {message}"
    # pybind11 lists the callers of the innermost frame rather than the traceback. The two differ
    # for a finished coroutine, which has lost its callers.
    raised_in = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-1:]
    if sites := [site for frame in raised_in for site in stack_of(frame)]:
        text += "\n\nAt:\n" + "".join(f"  {file}({line}): {name}\n" for file, line, name in sites)
    return printable(text)


def full_traceback(error: BaseException) -> str:
    """Python's own traceback with its chained exceptions, from the first line of model code on."""
    whole = traceback.TracebackException.from_exception(error)
    parts = [whole]
    for part in parts:
        frames = [frame for frame in part.stack if not is_own(frame.filename)]
        first = next((i for i, frame in enumerate(frames) if is_model_code(frame.filename)), 0)
        part.stack[:] = frames[first:]
        grouped = getattr(part, "exceptions", None) or ()
        parts += filter(None, (part.__cause__, part.__context__, *grouped))
    return printable("".join(whole.format()).rstrip())


def call_site() -> str:
    """The innermost line of model code on this thread's stack."""
    return show([site for site in stack_of(sys._getframe()) if is_model_code(site[0])][:1])


def notice(kind: FindingKind, text: str, where: str | None = None) -> None:
    """Have the host record a finding, by default about the model's current line."""
    context.link.post(m.Notice(kind, text, call_site() if where is None else where))


def notice_crash(text: str) -> None:
    """Record that what the model has just done would crash Triton."""
    notice("crashes-triton", text)


def definition_of(function: Any) -> str:
    code = getattr(function, "__code__", None)
    return show([(code.co_filename, code.co_firstlineno, code.co_name)] if code else [])


def caller() -> Site:
    """The line that called the calling function. This is cheap enough for every tensor."""
    frame = sys._getframe(1)
    # A function that is a thread's target, or that C code calls back, may have no caller.
    frame = frame.f_back or frame
    code = frame.f_code
    return code.co_filename, frame.f_lineno, code.co_name


def site_of(frame: FrameType) -> Site:
    return frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name


def stack_of(innermost: FrameType) -> list[Site]:
    return [
        site_of(frame)
        for frame, _ in traceback.walk_stack(innermost)
        if not is_own(frame.f_code.co_filename)
        # This is `runtime/bootstrap.py`, which is run as a string.
        and not (frame.f_code.co_filename == "<string>" and frame.f_globals is _MAIN)
    ]


def printable(text: str) -> str:
    """Escape lone surrogates, which a message to the host cannot carry."""
    return text.encode(errors="backslashreplace").decode()
