"""Waiting for child processes, and the limit on file descriptors that they inherit.

The waits here never reap a child. Until its owner does, the child's pid cannot be given to another
process, so it stays safe to send a signal to that pid or to its process group.

A few hundred stubs need more descriptors than the usual soft limit of 1,024, so this process raises
its own limit when it must. Servers and models still get the limit that the user set, since that is
what they would have without pbconform.
"""

import os
import resource
import signal
import threading
import time
from collections.abc import Callable

from pbconform.system.linux import count_descriptors

STOPPED_SECONDS = 1.0
"""How long a process may stay stopped. Triton waits this long for a stub's heartbeat."""
WAS_STOPPED = f"stayed stopped for {STOPPED_SECONDS:g} s, and so was killed"

_CHECKS_WHILE_STOPPED = 10
# Several loads may be opening their channels at once, at about a dozen descriptors each.
_SPARE_DESCRIPTORS = 256

_limit_lock = threading.Lock()
_given: dict[int, int] = {}
"""For each soft limit that we have set, this holds the user's limit that it replaced."""


def await_exit(pid: int, on_stop: Callable[[], object]) -> int:
    """Wait for a child to end, and return its status, which is negative for a signal.

    `on_stop` is called each time that the child is stopped, and must resume or kill it.
    """
    while True:
        change = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT)
        assert change is not None
        if change.si_code != os.CLD_STOPPED:
            return change.si_status * (1 if change.si_code == os.CLD_EXITED else -1)
        on_stop()


def stays_stopped(pid: int) -> bool:
    # The wait has several steps, since Ctrl-Z may stop this process along with the child. One long
    # sleep would be over as soon as we were resumed, perhaps just before the child is.
    for _ in range(_CHECKS_WHILE_STOPPED):
        time.sleep(STOPPED_SECONDS / _CHECKS_WHILE_STOPPED)
        change = os.waitid(os.P_PID, pid, os.WEXITED | os.WSTOPPED | os.WNOWAIT | os.WNOHANG)
        if change is None or change.si_code != os.CLD_STOPPED:
            return False
    return True


def how_it_ended(status: int) -> str:
    if status >= 0:
        return f"exited with status {status}"
    names = {each.value: f"{each.name}: " for each in signal.Signals}
    return f"was killed by signal {-status} ({names.get(-status, '')}{signal.strsignal(-status)})"


def make_room(spare: int = _SPARE_DESCRIPTORS) -> None:
    """Raise this process's soft limit if it is nearly used up, as far as the hard one allows."""
    with _limit_lock:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if soft < hard and (wanted := count_descriptors() + spare) > soft:
            raised = min(2 * wanted, hard)
            _given[raised] = _given.get(soft, soft)
            set_soft_limit(raised)


def given_limit() -> int:
    """Return the soft limit that the user set, which servers and models inherit."""
    with _limit_lock:
        soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        return _given.get(soft, soft)


def set_soft_limit(soft: int) -> None:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft, hard), hard))
