"""Waits for child processes without reaping them, so that their pids stay ours to signal."""

import os
import signal
import time
from collections.abc import Callable

STOPPED_SECONDS = 1.0
"""How long a process may stay stopped. It is Triton's patience with a stub's heartbeat."""

_GLANCES = 10


def await_exit(pid: int, on_stop: Callable[[], object]) -> int:
    """The exit status, negative for a signal. `on_stop` must resume or kill the child."""
    while True:
        change = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
        assert change is not None
        if change.si_code != os.CLD_STOPPED:
            return change.si_status * (1 if change.si_code == os.CLD_EXITED else -1)
        on_stop()


def stays_stopped(pid: int) -> bool:
    # In steps, since Ctrl-Z may stop this process along with the child, for any length of time.
    for _ in range(_GLANCES):
        time.sleep(STOPPED_SECONDS / _GLANCES)
        change = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT | os.WNOHANG)
        if change is None or change.si_code != os.CLD_STOPPED:
            return False
    return True


def how_it_ended(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {each.value: f"{each.name}: " for each in signal.Signals}
    return f"was killed by signal {-status} ({names.get(-status, '')}{signal.strsignal(-status)})"


WAS_STOPPED = f"stayed stopped for {STOPPED_SECONDS:g} s, and so was killed"
