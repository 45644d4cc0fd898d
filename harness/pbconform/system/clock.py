"""The clock that every deadline reads. It stands still while a model is at a debugger's prompt.

There is one clock for the process, as there is one terminal and one user.
"""

import time
from collections.abc import Callable

# This holds the seconds that the clock has left out so far, and its reading if it is stopped. They
# are one tuple so that a thread can read both without a lock.
_state: tuple[float, float | None] = (0.0, None)
# No sleep is shorter than this while the clock is stopped, so that a wait does not spin.
_STOPPED_WAIT = 0.05

NO_LIMIT = 86_400.0
"""The timeout to give a connection when we keep the deadline, since its own timer cannot stop."""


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
    """Return how long to sleep before looking again, which is zero once the deadline has come."""
    left = max(0.0, deadline - monotonic())
    return max(left, _STOPPED_WAIT) if left and _state[1] is not None else left


def wait(attempt: Callable[[float], object], timeout: float) -> bool:
    """Call `attempt` until it succeeds, or until `timeout` seconds have passed on this clock.

    `attempt` is a wait such as `Event.wait`: it takes real seconds, and says whether it succeeded.
    """
    deadline = monotonic() + timeout
    while not attempt(timeout):
        if not (timeout := seconds_until(deadline)):
            return False
    return True
