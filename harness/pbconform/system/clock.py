"""The time that deadlines count. It stands still while a model is at a debugger's prompt.

There is one clock for the process, as there is one terminal and one user.
"""

import time
from collections.abc import Callable

# The seconds left out so far, and the reading at which it stands. One value, to be read at once.
_state: tuple[float, float | None] = (0.0, None)
# A wait that is nearly over must not spin while the clock stands.
_STOPPED_WAIT = 0.05

NO_LIMIT = 86_400.0
"""Seconds to give a connection, whose own timeout never stands still, if we keep the deadline."""


def monotonic() -> float:
    left_out, stands_at = _state
    return time.monotonic() - left_out if stands_at is None else stands_at


def stop() -> None:
    global _state
    _state = _state[0], monotonic()


def resume() -> None:
    global _state
    _state = time.monotonic() - monotonic(), None


def seconds_until(deadline: float) -> float:
    """How long to sleep before looking again. Zero once the deadline has come."""
    left = max(0.0, deadline - monotonic())
    return max(left, _STOPPED_WAIT) if left and _state[1] is not None else left


def wait(attempt: Callable[[float], object], timeout: float) -> bool:
    """Give a wait that counts real seconds, and says whether it succeeded, `timeout` of ours."""
    deadline = monotonic() + timeout
    while not attempt(timeout):
        if not (timeout := seconds_until(deadline)):
            return False
    return True
