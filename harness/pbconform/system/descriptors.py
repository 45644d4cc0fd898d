"""The limit on open descriptors, which a few hundred stubs exceed where it is the usual 1,024."""

import os
import resource
import threading

# Several loads may be opening their channels at once, at about a dozen descriptors each.
_SPARE = 256

_lock = threading.Lock()
_given: dict[int, int] = {}
"""For each soft limit that we have set, the user's that it replaced."""


def make_room(spare: int = _SPARE) -> None:
    """Raise this process's soft limit if it is nearly used up, as far as the hard one allows."""
    with _lock:
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if soft < hard and (wanted := len(os.listdir("/proc/self/fd")) + spare) > soft:
            raised = min(2 * wanted, hard)
            _given[raised] = _given.get(soft, soft)
            set_soft_limit(raised)


def given_limit() -> int:
    """The soft limit as the user set it, which is the one that servers and models inherit."""
    with _lock:
        soft = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        return _given.get(soft, soft)


def set_soft_limit(soft: int) -> None:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(soft, hard), hard))
