"""Finds the folder in which one Triton unpacks execution environments.

Its Python backend makes one at the first load, in /tmp whatever TMPDIR says, and leaves it if it
crashes or is killed. Other servers have theirs beside it, and only its memory says which is which.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

_NAME = re.compile(rb"(/tmp/python_env_[0-9A-Za-z]{6})\0")
_ALLOCATED = re.compile(r"^(\w+)-(\w+) rw-p \S+ \S+ 0 *(?:\[heap\])?$", re.MULTILINE)
# A mapping that ends up this large holds tensors, or is a thread's stack.
_LARGEST_SEARCHED = 7 << 20


def environments_folder(server: int, started: float) -> Path | None:
    """None if it has made none, has ended, or may not be read. It takes a few milliseconds."""
    with suppress(OSError), open(f"/proc/{server}/mem", "rb", buffering=0) as memory:
        for first, last in _ALLOCATED.findall(Path(f"/proc/{server}/maps").read_text()):
            start, size = int(first, 16), int(last, 16) - int(first, 16)
            with suppress(OSError):
                data = os.pread(memory.fileno(), size, start) if size <= _LARGEST_SEARCHED else b""
                for folder in map(Path, map(os.fsdecode, _NAME.findall(data))):
                    # An older one is only named by a config or a variable.
                    if folder.stat().st_mtime >= started:
                        return folder
    return None
