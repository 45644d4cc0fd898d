"""Runs a model's `is_ready` in its stub, without blocking the host's loop."""

from collections.abc import Callable

from pbconform.host.core.loop import Loop, Timer
from pbconform.host.core.model import OnReadiness
from pbconform.protocol import messages as m


class ReadinessCheck:
    """A stub runs one `is_ready` at a time. Checks that arrive meanwhile share its result."""

    def __init__(self, post: Callable[[m.Message], None], loop: Loop, timeout: float) -> None:
        self.has_is_ready = False
        self._post = post
        self._loop = loop
        self._timeout = timeout
        self._in_flight = False
        self._waiting: dict[object, tuple[OnReadiness, Timer]] = {}

    def ask(self, then: OnReadiness) -> None:
        which = "in-flight" if self._in_flight else "user-defined"
        ticket = object()

        def give_up() -> None:
            del self._waiting[ticket]
            then(f"Timed out waiting for {which} is_ready() response")

        self._waiting[ticket] = then, self._loop.call_later(self._timeout, give_up)
        if not self._in_flight:
            self._in_flight = True
            self._post(m.CheckReady())

    def answer(self, reason: str | None) -> None:
        waiting, self._waiting, self._in_flight = self._waiting, {}, False
        for then, timer in waiting.values():
            timer.cancel()
            then(reason)
