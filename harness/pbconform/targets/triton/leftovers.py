"""Removes the folder that a killed Triton would leave in /tmp.

When a server first needs the Python backend, it loads that library, which at once makes a folder
`/tmp/python_env_XXXXXX` for execution environments, whatever TMPDIR says. Only an orderly exit
removes it. The server does not tell the name, and other servers have their folders beside it.

So we watch /tmp while a server loads its first model, and take the one folder that appears. Other
pbconform processes wait meanwhile, for a lock on /tmp that is held only until then. A Triton that
someone else starts at the same moment may add a second folder, and then both are left alone.

Each Python-based backend makes a folder too, when its first model loads. Those are left alone,
because nothing shows whether a later load has made a folder, and one that appears meanwhile may
belong to another program's Triton.
"""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Event

from pbconform.system.janitor import adopted
from pbconform.system.threads import in_thread
from pbconform.targets.interface import wait_until

_TMP = Path("/tmp")
# The folder usually appears within a second. After this long the load is taken to be one that does
# not need the backend, and the lock is given up.
_WATCH_SECONDS = 10


@contextmanager
def adopting_folder(has_backend: Callable[[], bool], cleanup: ExitStack) -> Iterator[None]:
    """If the server makes a folder during the block, have `cleanup` remove it."""
    ended = Event()

    def watch(lock: ExitStack, before: set[Path]) -> None:
        with lock:
            wait_until(
                lambda: ended.is_set() or (_folders() - before and has_backend()), _WATCH_SECONDS
            )
            if len(new := _folders() - before) == 1 and has_backend():
                cleanup.enter_context(adopted(new.pop()))

    with ExitStack() as lock:
        tmp, watching = os.open(_TMP, os.O_RDONLY), None
        lock.callback(os.close, tmp)
        wait_until(lambda: has_backend() or _try_lock(tmp), 2 * _WATCH_SECONDS)
        if not has_backend() and _try_lock(tmp):
            held, before = lock.pop_all(), _folders()
            watching = in_thread(lambda: watch(held, before))
    try:
        yield
    finally:
        ended.set()
        if watching:
            watching.result(_WATCH_SECONDS)


def _folders() -> set[Path]:
    return set(_TMP.glob("python_env_??????"))


def _try_lock(descriptor: int) -> bool:
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
