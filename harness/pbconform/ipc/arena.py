"""Shared memory for large tensors. Only an arena's owner allocates from it or writes to it.

An arena grows at its end and is then mapped anew. A live view keeps the mapping that it was cut
from, which shows the same pages, so no view ever moves.
"""

import mmap
import os
from bisect import bisect
from collections import deque
from collections.abc import Callable
from threading import Lock
from typing import Any

import numpy as np

from pbconform.ipc.linux import anonymous_memory
from pbconform.protocol.dtypes import Array
from pbconform.protocol.errors import CorruptionError

# Below this, copying through the ring costs less than the messages that a loan needs.
INLINE_LIMIT = 16 * 1024

_INITIAL_SIZE = 1 << 20


class Memory:
    """One process's mapping of an arena. It is closed when the last block lets go of it."""

    def __init__(self, fd: int, access: int = mmap.ACCESS_READ) -> None:
        self.fd = fd
        self.id = os.fstat(fd).st_ino
        self._access = access
        self._mapped = self._map()

    def view(self, offset: int, size: int) -> memoryview:
        end = offset + size
        mapped = self._mapped
        if end > len(mapped):
            mapped = self._mapped = self._map()
            if end > len(mapped):
                raise CorruptionError(f"Attempted to access out of bounds memory address {end:#x}")
        return mapped[offset:end]

    def _map(self) -> memoryview:
        return memoryview(mmap.mmap(self.fd, 0, access=self._access))

    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        close(self.fd)


class Block:
    """Part of an arena that does not change while this object lives."""

    __slots__ = ("_ticket", "_when_dropped", "memory", "offset", "view")

    def __init__(
        self,
        memory: Memory,
        offset: int,
        view: memoryview,
        when_dropped: Callable[[int], None],
        ticket: int,
    ) -> None:
        self.memory = memory
        self.offset = offset
        self.view = view
        self._when_dropped = when_dropped
        self._ticket = ticket

    def __len__(self) -> int:
        return len(self.view)

    def ticket_of(self, when_dropped: Callable[[int], None]) -> int | None:
        """The block's ticket, if dropping it would call this very function."""
        return self._ticket if self._when_dropped == when_dropped else None

    def __del__(self) -> None:
        self._when_dropped(self._ticket)


def buffer_of(data: bytes | Block) -> bytes | memoryview:
    return data if isinstance(data, bytes) else data.view


def new_arena_fd() -> int:
    return anonymous_memory("arena", _INITIAL_SIZE)


class Arena:
    """A first-fit allocator of whole pages. Its bookkeeping is private."""

    def __init__(self, fd: int) -> None:
        self.memory = Memory(fd, mmap.ACCESS_WRITE)
        self._size = os.fstat(fd).st_size
        self._holes = [(0, self._size)]
        self._lengths: dict[int, int] = {}
        # A block may be dropped by the collector while the lock is held, so it only queues here.
        self._dropped: deque[int] = deque()
        self._lock = Lock()

    def store(self, source: Array | bytes | memoryview) -> Block:
        """A copy of the data in row-major order. Raises OSError if the arena cannot grow."""
        array: Any = source if isinstance(source, np.ndarray) else np.frombuffer(source, np.uint8)
        with self._lock:
            self._reclaim()
            offset = self._allocate(-(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE)
        view = self.memory.view(offset, array.nbytes)
        block = Block(self.memory, offset, view, self._dropped.append, offset)
        # NumPy lets other threads run while it copies.
        np.ndarray(array.shape, array.dtype, view)[...] = array
        return block

    def used(self) -> int:
        with self._lock:
            self._reclaim()
            return sum(self._lengths.values())

    def _allocate(self, length: int) -> int:
        while True:
            for index, (start, end) in enumerate(self._holes):
                if end - start >= length:
                    self._holes[index : index + 1] = (
                        [(start + length, end)] if end - start > length else []
                    )
                    self._lengths[start] = length
                    return start
            # Untouched pages cost nothing, and doubling keeps new mappings rare.
            size = self._size + max(length, self._size)
            os.ftruncate(self.memory.fd, size)
            self.memory.view(0, size)
            self._add_hole(self._size, size)
            self._size = size

    def _reclaim(self) -> None:
        while self._dropped:
            start = self._dropped.popleft()
            self._add_hole(start, start + self._lengths.pop(start))

    def _add_hole(self, start: int, end: int) -> None:
        holes = self._holes
        first = last = bisect(holes, (start, end))
        if first and holes[first - 1][1] == start:
            first -= 1
            start = holes[first][0]
        if last < len(holes) and holes[last][0] == end:
            end = holes[last][1]
            last += 1
        holes[first:last] = [(start, end)]
