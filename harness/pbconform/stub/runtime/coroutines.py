"""Runs a model's coroutines on the instance's one event loop, which has a thread of its own.

The loop is started by the first coroutine, so that other models need not import asyncio.
"""

import threading
import traceback
from typing import TYPE_CHECKING, Any

from pbconform.stub.core.context import context
from pbconform.stub.pb_utils.logger import record

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Future


def is_coroutine(value: object) -> bool:
    # Triton imports asyncio to answer this, which fails if the model shadows a module that asyncio
    # needs. A model in a forked stub shadows none, so the slow import is skipped for the usual
    # return values.
    if not context.is_fresh and (value is None or type(value) in (list, bool)):
        return False
    import asyncio

    return asyncio.iscoroutine(value)


class EventLoop:
    def __init__(self) -> None:
        self._loop: AbstractEventLoop | None = None
        self._starting = threading.Lock()
        # The loop refers to its tasks only weakly, so these keep them alive.
        self._background: set[Future[Any]] = set()

    def run(self, coroutine: Any) -> Any:
        return self._schedule(coroutine).result()

    def run_in_background(self, coroutine: Any) -> None:
        future = self._schedule(coroutine)
        self._background.add(future)
        future.add_done_callback(self._finished)

    def stop(self) -> None:
        if self._loop is not None:
            # As on Triton, the loop is not woken: it ends after whatever wakes it next.
            self._loop.stop()

    def _schedule(self, coroutine: Any) -> "Future[Any]":
        import asyncio

        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                asyncio.set_event_loop(self._loop)
                thread = threading.Thread(target=self._loop.run_forever, daemon=True)
                thread.start()
                context.loop_thread = thread.ident
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def _finished(self, future: "Future[Any]") -> None:
        self._background.discard(future)
        if future.cancelled():
            record("ERROR", "CancelledError: <EMPTY MESSAGE>")
        elif error := future.exception():
            record("ERROR", "".join(traceback.format_exception(error)))
