"""Removes temporary files and ends servers even if we are killed, as a cancelled CI job is.

No code of ours runs after SIGKILL, so the work is left to a janitor. That is a small Python process
with one duty, which it carries out once its parent has gone. It runs in a session of its own, so
that Ctrl-C, or a signal to our process group, does not end it too. It watches its parent's pid and
not a pipe, because any child that we fork would keep a pipe open.

A duty lasts for a `with` block. Leaving the block in the ordinary way kills the janitor before it
has done anything, so the block's own code must clean up in that case. Blocks with the same duty
share one janitor. That is why temporary files get their names from `own_prefix`: one pattern then
covers all of them in a folder, those that do not exist yet included, and none of another run's.
"""

import glob
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

_AWAIT_OUR_END = """\
import posix, sys, time
while posix.getppid() == int(sys.argv[1]):
    time.sleep(0.1)
"""
# The pause lets our other processes end, since they may still be writing to these files.
_REMOVE = """\
import glob, os, shutil
time.sleep(0.3)
for path in glob.glob(sys.argv[2]):
    shutil.rmtree(path, ignore_errors=True) if os.path.isdir(path) else os.unlink(path)
"""
_KILL = "posix.killpg(int(sys.argv[2]), 9)"

# A process in another container may have the same pid, and share the folder.
_RANDOM = os.urandom(4).hex()
_janitors: dict[tuple[str, str], "subprocess.Popen[bytes]"] = {}
_users: Counter[tuple[str, str]] = Counter()
# The lock is re-entrant, since the collector may close a folder while this thread holds it.
_lock = threading.RLock()


def own_prefix() -> str:
    """Return the text with which the names of this process's temporary files begin."""
    return f"pbconform-{os.getpid()}-{_RANDOM}-"


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with (
        removed_if_killed(tempfile.gettempdir()),
        tempfile.TemporaryDirectory(prefix=own_prefix(), ignore_cleanup_errors=True) as folder,
    ):
        yield Path(folder)


def removed_if_killed(parent: str | Path) -> AbstractContextManager[None]:
    """If we are killed within the block, remove what in `parent` has a name with our prefix."""
    return _if_killed(_REMOVE, glob.escape(os.path.join(parent, own_prefix())) + "*")


@contextmanager
def adopted(folder: Path) -> Iterator[None]:
    """Remove a folder that another process made, after the block or if we are killed."""
    with _if_killed(_REMOVE, glob.escape(str(folder))):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def ended_if_killed(process_group: int) -> AbstractContextManager[None]:
    return _if_killed(_KILL, str(process_group))


@contextmanager
def _if_killed(code: str, argument: str) -> Iterator[None]:
    """Have a janitor run `code` if this process ends within the block."""
    duty = code, argument
    try:
        with _lock:
            _users[duty] += 1
            if duty not in _janitors:
                _janitors[duty] = subprocess.Popen(
                    [sys.executable, "-ISBc", _AWAIT_OUR_END + code, str(os.getpid()), argument],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
        yield
    finally:
        with _lock:
            _users[duty] -= 1
            if not _users[duty] and duty in _janitors:
                with _janitors.pop(duty) as janitor:
                    janitor.kill()
