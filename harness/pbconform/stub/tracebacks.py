"""Describes exceptions and call sites in terms of the model's own frames."""

import os
import sys
import traceback
from collections.abc import Iterable
from types import FrameType

# Not the whole package: in a wheel it also holds the zoo's models.
_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_OWN_CODE = tuple(os.path.join(_PACKAGE, layer, "") for layer in ("stub", "ipc", "protocol"))


def describe_exception(error: BaseException) -> str:
    """The text that pybind11 gives an exception that leaves Python."""
    try:
        message = str(error) or "<EMPTY MESSAGE>"
    except Exception:
        message = "<MESSAGE UNAVAILABLE DUE TO ANOTHER EXCEPTION>"
    text = f"{type(error).__name__}: {message}"
    # It follows the callers of the innermost frame, which a finished coroutine may have lost.
    raised_in = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-1:]
    frames = _model_frames(step for frame in raised_in for step in traceback.walk_stack(frame))
    if frames:
        text += "\n\nAt:\n" + "".join(f"  {frame}\n" for frame in frames)
    return text.encode(errors="backslashreplace").decode()


def call_site() -> str:
    """The innermost line of model code on this thread's stack."""
    return next(iter(_model_frames(traceback.walk_stack(sys._getframe()))), "")


def _model_frames(frames: Iterable[tuple[FrameType, int]]) -> list[str]:
    return [
        f"{frame.f_code.co_filename}({line}): {frame.f_code.co_name}"
        for frame, line in frames
        if not frame.f_code.co_filename.startswith(_OWN_CODE)
        # The fork server's bootstrap.
        and (frame.f_back or frame.f_code.co_filename != "<string>")
    ]
