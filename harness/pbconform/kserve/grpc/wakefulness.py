"""Keeps the event loop polling under steady traffic, or grpc.aio must wake it for each call."""

import asyncio
from time import perf_counter

from pbconform.ipc.spinning import Spinner


class Wakefulness:
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._pause = Spinner("cpu", patient=True).pause
        self._last_call = 0.0
        self._polling = False

    def note_call(self) -> None:
        self._last_call = perf_counter()
        if not self._polling:
            self._polling = True
            self._loop.call_soon(self._poll)

    def _poll(self) -> None:
        # With a callback pending, the loop looks at its descriptors and does not sleep on them.
        self._polling = self._pause(self._last_call)
        if self._polling:
            self._loop.call_soon(self._poll)
