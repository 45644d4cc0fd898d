"""What the threads and coroutines of this stub are doing.

A wait is recognized by the innermost frame, so one inside compiled code counts as work.
"""

import sys
import threading
from collections.abc import Iterator
from queue import SimpleQueue
from traceback import walk_stack
from types import FrameType
from typing import Any
from weakref import WeakSet

from pbconform.stub.core.context import context
from pbconform.stub.core.link import Link
from pbconform.stub.core.tracebacks import printable, stack_of
from pbconform.text.frames import Site, show_thread

EXECUTE_THREAD = threading.get_ident()
"""Stubs are forked from the thread that imports this module, and go on to run `execute` on it."""

tasks: "WeakSet[Any]" = WeakSet()
"""Those of every event loop."""
resident_threads: set[int] = set()
"""Those that `initialize` left running."""


def threads() -> dict[int, list[FrameType]]:
    """Each thread's frames, innermost first."""
    innermost = sys._current_frames()
    # A frame that refers to itself would keep its callers' variables until the next collection.
    innermost[threading.get_ident()] = sys._getframe(1)
    return {ident: [f for f, _ in walk_stack(frame)] for ident, frame in innermost.items()}


def coroutines() -> Iterator[tuple[str, list[FrameType]]]:
    """The name and the frames, innermost first, of each task that is waiting."""
    # A copy of the references, since iterating the set itself fails if another thread adds one.
    for task in [reference() for reference in tasks.data.copy()]:  # type: ignore[attr-defined]
        frames: list[FrameType] = []
        awaited = task and not task.done() and task.get_coro()
        while frame := getattr(awaited, "cr_frame", None) or getattr(awaited, "ag_frame", None):
            frames.insert(0, frame)
            awaited = getattr(awaited, "cr_await", None) or getattr(awaited, "ag_await", None)
        if frames and not getattr(task.get_coro(), "cr_running", False):
            yield task.get_name(), frames


def stacks() -> str:
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    names[EXECUTE_THREAD] = "main"
    shown = [
        show_thread(f"Thread {names.get(ident, ident)}", stack_of(frames[0]))
        for ident, frames in sorted(threads().items(), key=lambda item: item[0] != EXECUTE_THREAD)
    ]
    shown += [show_thread(f"Coroutine {name}", _sites(frames)) for name, frames in coroutines()]
    return printable("\n".join(filter(None, shown)))


def is_resident(ident: int, frames: list[FrameType]) -> bool:
    """Whether `initialize` left this thread running, such as one that reports metrics."""
    return ident in resident_threads and not any(map(_is_pool_worker, frames))


def awaited(frames: list[FrameType]) -> object | None:
    """What a thread waits on with no time limit, if it does: for news from the host, the link.

    A thread that has been woken keeps its frames until it runs, so each wait's state is read too.
    """
    if any(frame.f_code is Link.take.__code__ for frame in frames):
        return context.link
    top = frames[0]
    module, function = _module(top), top.f_code.co_name
    if _is_pool_worker(top):
        jobs: SimpleQueue[object] = top.f_locals["work_queue"]
        return jobs if jobs.empty() else None
    if module not in ("threading", "selectors") or top.f_locals.get("timeout") not in (None, -1):
        return None
    names = top.f_locals
    if module == "threading" and function == "wait":
        is_waiting = names.get("waiter") in getattr(names["self"], "_waiters", ())
        return names["self"] if is_waiting else None
    if module == "threading" and function in ("join", "_wait_for_tstate_lock"):
        return names["self"] if names["self"].ident in sys._current_frames() else None
    if module == "selectors" and _module(frames[1]) == "asyncio.base_events":
        loop = frames[1].f_locals["self"]
        # An event loop always watches one socket of its own.
        return loop if len(names["self"].get_map()) == 1 and not loop._ready else None
    return None


def _module(frame: FrameType) -> object:
    return frame.f_globals.get("__name__")


def _is_pool_worker(frame: FrameType) -> bool:
    return (_module(frame), frame.f_code.co_name) == ("concurrent.futures.thread", "_worker")


def _sites(frames: list[FrameType]) -> list[Site]:
    return [(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name) for frame in frames]
