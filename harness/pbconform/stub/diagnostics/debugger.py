"""Gives pdb the user's terminal for as long as each of its prompts lasts.

A stub is not attached to the terminal, and several stubs may stop at once. So before each prompt
the stub sends the host one end of a new socket. When it is this stub's turn, the host replies with
the terminal's descriptors, and the turn ends when we close our end. The terminal is free between
prompts, so stepping over a BLS call can stop at a breakpoint in the callee.
"""

import os
import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from types import FrameType
from typing import Any

from pbconform.stub.core.context import context
from pbconform.stub.core.imports import after_import
from pbconform.text.frames import is_own

_STREAMS = (0, 1, 2)
# `interaction` shows the prompt. The other methods print a line first, and then call it.
_PROMPTING = ("user_call", "user_return", "user_exception", "interaction")

_turn = threading.RLock()
_has_terminal = False


def prepare_pdb() -> None:
    after_import("pdb", _adjust)


def _adjust(pdb: Any) -> None:
    for name in _PROMPTING:
        setattr(pdb.Pdb, name, _at_terminal(getattr(pdb.Pdb, name)))
    stop_here = pdb.Pdb.stop_here

    def stop_outside_the_stub(debugger: Any, frame: FrameType) -> bool:
        return not is_own(frame.f_code.co_filename) and bool(stop_here(debugger, frame))

    pdb.Pdb.stop_here = stop_outside_the_stub


def _at_terminal(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def prompt(*arguments: Any, **keywords: Any) -> Any:
        # One prompting method calls another, which then has the terminal already.
        with _turn, nullcontext() if _has_terminal else _terminal():
            return method(*arguments, **keywords)

    return prompt


@contextmanager
def _terminal() -> Iterator[None]:
    global _has_terminal
    near, far = socket.socketpair()
    with near:
        with far:
            context.first_link.channel.send_descriptors([far.fileno()])
        near.settimeout(None)
        _, lent, _, _ = socket.recv_fds(near, 1, len(_STREAMS))
        own = [os.dup(fd) for fd in _STREAMS]
        _take_streams(lent)
        _has_terminal = True
        try:
            yield
        finally:
            _has_terminal = False
            _take_streams(own)


def _take_streams(fds: list[int]) -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    for stream, fd in enumerate(fds):
        os.dup2(fd, stream)
        os.close(fd)
