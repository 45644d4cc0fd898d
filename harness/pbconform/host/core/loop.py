"""The host's event loop.

All host state is guarded by `Loop.lock`, and nothing that holds it may block. A background thread
sleeps on descriptors and timers, and runs their callbacks under the lock.

Waking a thread costs more than handling a small message. So a ring that has just carried a message
is *hot*: it is polled for a moment, and its writer does not ring the doorbell. A caller that waits
for a response does this polling itself, which saves a hand-over between threads. Otherwise the
background thread does. The last thread to stop polling must tell each hot ring's writer to use the
doorbell again, or a later message would never be noticed.
"""

import heapq
import selectors
import socket
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import Protocol

from pbconform.ipc.spinning import Spinner
from pbconform.system.clock import monotonic, seconds_until

# Under steady traffic, polling still breaks off this often for descriptors and timers.
_SLICE_SECONDS = 2e-3
# With more callers than this, polling would only take the interpreter from those that have work.
_FEW_CALLERS = 2
# Fewer cancelled timers than this are not worth a pass over the heap.
_FEW_TIMERS = 16


class Pollable(Protocol):
    def poll(self) -> bool:
        """Handle what has arrived, and say whether there was anything."""

    def doze(self) -> bool:
        """Go back to the doorbell, unless a message came first."""


@dataclass(order=True)
class Timer:
    due: float
    callback: Callable[[], None] | None = field(compare=False)

    def cancel(self) -> None:
        self.callback = None


class Loop:
    def __init__(
        self, before_sleep: Callable[[], None], on_bug: Callable[[str], None], spinner: Spinner
    ) -> None:
        self._pause = spinner.pause
        self.lock = threading.RLock()
        self.hot: dict[Pollable, None] = {}
        self._before_sleep = before_sleep
        self._on_bug = on_bug
        self.waiting: set[object] = set()
        """The calls that a thread is waiting on."""
        self._pollers = 0
        self._timers: list[Timer] = []
        self._most_timers = _FEW_TIMERS
        self._selector = selectors.DefaultSelector()
        self._alarm, self._alarm_button = socket.socketpair()
        self._alarm_button.setblocking(False)
        self.watch(self._alarm, lambda: self._alarm.recv(4096))
        self._running = True
        self._thread = threading.Thread(target=self._run, name="pbconform-host", daemon=True)
        self._thread.start()

    def watch(self, source: socket.socket, on_readable: Callable[[], object]) -> None:
        self._selector.register(source, selectors.EVENT_READ, on_readable)

    def unwatch(self, source: socket.socket) -> None:
        with suppress(KeyError):
            self._selector.unregister(source)

    def call_later(self, delay: float, callback: Callable[[], None]) -> Timer:
        if len(self._timers) > self._most_timers:
            self._drop_cancelled_timers()
        timer = Timer(monotonic() + delay, callback)
        heapq.heappush(self._timers, timer)
        if self._timers[0] is timer:
            self._wake()
        return timer

    def heat(self, source: Pollable) -> None:
        """Have the background thread poll a ring, whatever its doorbell says."""
        self.hot[source] = None
        self._wake()

    def poll_until(self, done: Callable[[], object]) -> None:
        """Lend the calling thread to the loop for a moment. `done` may still be false after."""
        if len(self.waiting) > _FEW_CALLERS:
            return
        with self.lock:
            self._pollers += 1
        try:
            self._spin(done)
        finally:
            with self.lock:
                self._pollers -= 1
                if not self._pollers:
                    self._cool()

    def close(self) -> None:
        self._running = False
        self._wake()
        self._thread.join(10)
        self._selector.close()
        self._alarm.close()
        self._alarm_button.close()

    def _drop_cancelled_timers(self) -> None:
        """They would otherwise stay until they are due, and pile up with the rate of calls."""
        self._timers = [timer for timer in self._timers if timer.callback]
        heapq.heapify(self._timers)
        self._most_timers = 2 * len(self._timers) + _FEW_TIMERS

    def _wake(self) -> None:
        with suppress(BlockingIOError):
            self._alarm_button.send(b"\0")

    def _spin(self, done: Callable[[], object]) -> bool:
        """Poll the hot rings. Returns True if they were still busy when the time slice ended."""
        began = quiet_since = perf_counter()
        while not done():
            busy = False
            with self.lock:
                for source in list(self.hot):
                    if source.poll():
                        busy = True
            now = perf_counter()
            if now - began > _SLICE_SECONDS:
                return True
            if busy:
                quiet_since = now
            elif not self._pause(quiet_since):
                break
        return False

    def _cool(self) -> None:
        while self.hot:
            source, _ = self.hot.popitem()
            if not source.doze():
                # The background thread takes over. If this thread polled the ring again, a stub
                # that never pauses would keep it here for ever.
                self.heat(source)
                break
        self._before_sleep()

    def _run(self) -> None:
        while self._running:
            try:
                self._turn()
            except Exception:
                self._on_bug(traceback.format_exc())

    def _turn(self) -> None:
        with self.lock:
            timeout = seconds_until(self._timers[0].due) if self._timers else None
        if self.hot and self._spin(lambda: self._pollers):
            timeout = 0
        else:
            with self.lock:
                if not self._pollers:
                    self._cool()
        events = self._selector.select(timeout)
        with self.lock:
            for key, _ in events:
                # An earlier callback may have closed this source.
                if self._selector.get_map().get(key.fd) is key:
                    key.data()
            while self._timers and self._timers[0].due <= monotonic():
                if callback := heapq.heappop(self._timers).callback:
                    callback()
