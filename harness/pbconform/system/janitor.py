"""Clears up even if this process is killed, as a cancelled CI job is."""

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

# It watches its parent and not a pipe, which a child that we fork would keep open.
_AWAIT_OUR_END = """\
import posix, sys, time
while posix.getppid() == int(sys.argv[1]):
    time.sleep(0.1)
"""
# The pause is for our other processes to end, which may still be writing there.
_REMOVE = """\
import glob, os, shutil
time.sleep(0.3)
for path in glob.glob(sys.argv[2]):
    shutil.rmtree(path, ignore_errors=True) if os.path.isdir(path) else os.unlink(path)
"""
_KILL = "posix.killpg(int(sys.argv[2]), 9)"

# A pid alone may be another container's too.
_RANDOM = os.urandom(4).hex()
_janitors: dict[tuple[str, str], "subprocess.Popen[bytes]"] = {}
_users: Counter[tuple[str, str]] = Counter()
# Re-entrant, since the collector may close a folder at any point.
_lock = threading.RLock()


def own_prefix() -> str:
    """How the names of this process's temporary files begin."""
    return f"pbconform-{os.getpid()}-{_RANDOM}-"


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with (
        removed_if_killed(tempfile.gettempdir()),
        tempfile.TemporaryDirectory(prefix=own_prefix(), ignore_cleanup_errors=True) as folder,
    ):
        yield Path(folder)


def removed_if_killed(parent: str | Path) -> AbstractContextManager[None]:
    """Covers the names in `parent` that have our prefix."""
    return _if_killed(_REMOVE, glob.escape(os.path.join(parent, own_prefix())) + "*")


@contextmanager
def adopted(folder: Path) -> Iterator[None]:
    """Remove a folder of another process's making, after the block or if we are killed."""
    with _if_killed(_REMOVE, glob.escape(str(folder))):
        try:
            yield
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def ended_if_killed(process_group: int) -> AbstractContextManager[None]:
    return _if_killed(_KILL, str(process_group))


@contextmanager
def _if_killed(code: str, argument: str) -> Iterator[None]:
    """Leaving the block in the ordinary way does nothing. Equal duties share one process."""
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
