"""Counts, from outside, the bytes that another process has allocated and not freed.

Resident size cannot show a small leak. It moves in pages, the kernel may lower it at any time, and
it stands still while a leak fills memory that was freed earlier. The allocators' own books have
none of these faults. Nothing can be asked of Triton's server, so this module reads the books
through /proc, which a process may do to its descendants. The process runs no code for it, and is
not stopped.

glibc's malloc puts a header before each chunk, with the chunk's size and a bit that says whether
the chunk before it is in use. Under `ENVIRONMENT` all chunks lie in one row, and a freed chunk is
marked at once. Following the sizes must then lead exactly to the row's end, which proves that the
layout is the one assumed here, and that the process did not change it under us.

CPython takes objects of up to 512 bytes from pools that it maps for itself. The header of each pool
counts the blocks in use. Stubs up to 2.51 ignore PYTHONMALLOC, so the pools have to be read too.

Whatever else a process maps, such as the stacks of its threads, is counted by its size.
"""

import os
import re
import struct
import time
from collections.abc import Iterator
from mmap import PAGESIZE
from typing import NamedTuple

import numpy as np

from pbconform.system.linux import memory_map, process_file

ENVIRONMENT = {
    "GLIBC_TUNABLES": ":".join(
        f"glibc.malloc.{each}"
        for each in ("arena_max=1", "mmap_max=0", "tcache_count=0", "mxfast=0")
    )
}
"""One heap for all threads and sizes, and no caches in which a freed chunk looks used."""

_CHUNK_ALIGNMENT, _SMALLEST_CHUNK, _PREVIOUS_IN_USE = 16, 32, 1
# Most chunks are small, so one read serves thousands, and a huge chunk is stepped over unread.
_READ_BYTES = 256 << 10
# A process that is preempted inside malloc leaves its headers half changed. Together these give it
# a second to be scheduled again.
_WALKS, _PAUSE_SECONDS = 50, 0.02

# These hold from Python 3.10 on. A header has the blocks in use, their size class, and the offset
# of the last block. The last two determine each other, by which a pool is told from other memory.
_POOL_BYTES, _BLOCK_STEP, _SIZE_CLASSES = 16 << 10, 16, 32
_POOL_HEADER = struct.Struct("I32xI4xI")

_MAPPING = re.compile(rb"^(\w+)-(\w+) (\S+) \S+ \S+ \d+ *(.*)$", re.MULTILINE)
_OTHER_MALLOC = re.compile(rb"/(lib(?:[altm]san|clang_rt\.\w+|tcmalloc|jemalloc|mimalloc))[\w.-]*$")


class HeapUnreadable(Exception):
    """The process does not use glibc's malloc, or the system does not let us read its memory."""


class HeapMalformed(Exception):
    """The chunks do not fill the heap. It is corrupt, or belongs to an allocator unknown to us."""


class HeapUse(NamedTuple):
    malloc: int
    """The bytes of malloc's chunks in use, with their headers."""
    objects: int
    """The bytes of Python's small objects."""
    mapped: int
    """The size of all mappings outside malloc's heap."""


def heap_use(pid: int) -> HeapUse:
    """Raises ProcessLookupError if the process has gone."""
    try:
        with open(process_file(pid, "mem"), "rb", buffering=0) as memory:
            for _ in range(_WALKS):
                if use := _read_once(pid, memory.fileno()):
                    return use
                time.sleep(_PAUSE_SECONDS)
    except (PermissionError, FileNotFoundError) as error:
        if not os.path.exists(process_file(pid, "exe")) and not isinstance(error, PermissionError):
            raise ProcessLookupError(pid) from None
        raise HeapUnreadable(f"this system does not show its memory: {error}") from None
    raise HeapMalformed("a heap whose chunks do not add up")


def _read_once(pid: int, memory: int) -> HeapUse | None:
    heap_end = mapped = 0
    anonymous: list[range] = []
    if not (mappings := _MAPPING.findall(memory_map(pid))):
        raise ProcessLookupError(pid)
    for start, end, access, name in mappings:
        span = range(int(start, 16), int(end, 16))
        if other := _OTHER_MALLOC.search(name):
            raise HeapUnreadable(f"{other[1].decode()} has replaced glibc's malloc")
        if name == b"[heap]":
            heap_end = span.stop
            continue
        mapped += len(span)
        if access == b"rw-p" and not name:
            anonymous.append(span)
    if not heap_end:
        raise HeapUnreadable("it has no heap of glibc's malloc")
    try:
        malloc = _chunks_in_use(memory, _heap_start(pid), heap_end)
        pools = list(_pools(pid, memory, anonymous))
    except (FileNotFoundError, PermissionError):
        raise
    except (OSError, IndexError, struct.error):
        # The process has unmapped something since its mappings were listed.
        return None
    return None if malloc is None else HeapUse(malloc, sum(pools), mapped)


def _heap_start(pid: int) -> int:
    with open(process_file(pid, "stat"), "rb") as stat:
        # This is start_brk, the 47th field. The second is a name, which may hold spaces.
        start = int(stat.read().rpartition(b")")[2].split()[47 - 3])
    return start + -start % _CHUNK_ALIGNMENT


def _chunks_in_use(memory: int, start: int, end: int) -> int | None:
    """Follow malloc's chunks through the heap. Returns None unless they fill it exactly."""
    in_use = size = 0
    while start < end:
        words = memoryview(os.pread(memory, min(_READ_BYTES, end - start), start)).cast("Q")
        # The size is the second word of a header.
        index, count = 1, len(words)
        if not count:
            return None
        while index < count:
            header = words[index]
            if header & _PREVIOUS_IN_USE:
                in_use += size
            size = header & -_CHUNK_ALIGNMENT
            if size < _SMALLEST_CHUNK:
                return None
            index += size >> 3
        start += (index - 1) << 3
    return in_use if start == end else None


def _pools(pid: int, memory: int, spans: list[range]) -> Iterator[int]:
    """The bytes in use of each pool."""
    with open(process_file(pid, "pagemap"), "rb", buffering=0) as page_map:
        for span in spans:
            entries = os.pread(
                page_map.fileno(), len(span) // PAGESIZE * 8, span.start // PAGESIZE * 8
            )
            # The top two bits say that a page is resident or swapped. The others were never
            # written, as most of a thread's stack never is, and reading them would take long.
            is_written = np.frombuffer(entries, np.uint64) >= 1 << 62
            starts = np.arange(span.start + -span.start % _POOL_BYTES, span.stop, _POOL_BYTES)
            for start in starts[is_written[(starts - span.start) // PAGESIZE]].tolist():
                header = os.pread(memory, _POOL_HEADER.size, start)
                blocks, size_class, last_offset = _POOL_HEADER.unpack(header)
                size = (size_class + 1) * _BLOCK_STEP
                if size_class < _SIZE_CLASSES and last_offset == _POOL_BYTES - size:
                    yield blocks * size
