"""Removes files even if this process is killed, as a cancelled CI job is."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

# Its input ends when we do. The pause is for stubs, which outlive their server by 0.3 s.
_JANITOR = """\
import sys
sys.stdin.buffer.read()
import glob, os, shutil, time
time.sleep(1)
for pattern in sys.argv[1:]:
    for path in glob.glob(pattern):
        shutil.rmtree(path, ignore_errors=True) if os.path.isdir(path) else os.unlink(path)
"""


@contextmanager
def removed_if_killed(*patterns: str) -> Iterator[None]:
    """Leaving the block in the ordinary way removes nothing."""
    with subprocess.Popen(
        [sys.executable, "-ISc", _JANITOR, *patterns],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as janitor:
        try:
            yield
        finally:
            janitor.kill()
