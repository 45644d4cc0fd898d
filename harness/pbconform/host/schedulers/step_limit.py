"""Bounds the requests that are open at one step of an ensemble, for `max_inflight_requests`."""

from collections import deque
from collections.abc import Callable

from pbconform.host.core.log import Log
from pbconform.host.core.loop import Loop
from pbconform.host.schedulers.base import Alarm, Stepper
from pbconform.system.clock import monotonic

# After this long Triton lets a request pass the limit, in order to end a deadlock.
PATIENCE_SECONDS = 300


class StepLimit(Stepper):
    """One step's limit, which all requests to the ensemble share. Zero places means no limit."""

    def __init__(self, loop: Loop, log: Log, places: int, ensemble: str, step: int) -> None:
        self._log = log
        self._places = places
        self._subject = f"Ensemble '{ensemble}' unable to schedule step {step}"
        self._taken = 0
        self._waiting: deque[tuple[float, Callable[[], None]]] = deque()
        self._alarm = Alarm(loop, self._dispatch)

    def take(self, is_cancelled: bool) -> bool:
        """False if there is no place. As on Triton, a cancelled request does not wait for one."""
        if self._is_full() and not is_cancelled:
            return False
        self._taken += 1
        return True

    def wait(self, on_admitted: Callable[[], None]) -> None:
        """Wait for a place, which is taken before `on_admitted` is called."""
        self._waiting.append((monotonic() + PATIENCE_SECONDS, on_admitted))
        self._dispatch()

    def give_back(self) -> None:
        self._taken -= 1
        if self._waiting:
            self._dispatch()

    def _is_full(self) -> bool:
        return 0 < self._places <= self._taken

    def _step(self) -> bool:
        if not self._waiting:
            return False
        if self._is_full():
            if (due := self._waiting[0][0]) > monotonic():
                self._alarm.set(due)
                return False
            self._log.write("ERROR", f"{self._subject} for {PATIENCE_SECONDS} seconds.")
        self._taken += 1
        self._waiting.popleft()[1]()
        return True
