"""Shared memory for large tensors. Only an arena's owner allocates from it or writes to it.

An arena grows at its end and is then mapped anew. A live view keeps the mapping that it was cut
from, which shows the same pages, so no view ever moves.
"""

import mmap
import os
from collections.abc import Callable
from contextlib import suppress
from threading import Lock
from typing import TYPE_CHECKING, Any

from pbconform.ipc.holes import Holes, round_up
from pbconform.protocol.errors import CorruptionError
from pbconform.system.linux import anonymous_memory, discard_pages, return_freed_memory

if TYPE_CHECKING:
    from pbconform.ipc.device import DeviceBlock
    from pbconform.protocol.dtypes import Array

# Below this, copying through the ring costs less than the messages that a loan needs.
INLINE_LIMIT = 16 * 1024

# A buffer goes back to the system once it has been idle for between one and two of these.
TRIM_SECONDS = 2.0

_INITIAL_SIZE = 1 << 20
# Idle pages below this are not worth giving back.
_ALWAYS_KEPT = 1 << 20


class Memory:
    """One process's mapping of an arena. It is closed when the last block lets go of it."""

    def __init__(self, fd: int, access: int = mmap.ACCESS_READ) -> None:
        self.fd = fd
        self.id = os.fstat(fd).st_ino
        self._access = access
        self._mapped = memoryview(b"")
        # A mapping takes a descriptor. If there is none to spare now, `view` tries again.
        with suppress(OSError):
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

    __slots__ = ("_id", "_when_dropped", "memory", "offset", "view")

    def __init__(
        self,
        memory: Memory,
        offset: int,
        view: memoryview,
        when_dropped: Callable[[int], None],
        block_id: int,
    ) -> None:
        self.memory = memory
        self.offset = offset
        self.view = view
        self._when_dropped = when_dropped
        self._id = block_id

    def __len__(self) -> int:
        return len(self.view)

    def id_for(self, when_dropped: Callable[[int], None]) -> int | None:
        """The block's block_id, if dropping it would call this very function."""
        return self._id if self._when_dropped == when_dropped else None

    def __del__(self) -> None:
        self._when_dropped(self._id)


def buffer_of(data: "bytes | Block | DeviceBlock") -> bytes | memoryview:
    """A tensor's data in host memory, which for a device tensor is a copy."""
    return data if isinstance(data, bytes) else data.view


def new_arena_fd() -> int:
    return anonymous_memory("arena", _INITIAL_SIZE)


class Arena:
    """Allocates whole pages. Its bookkeeping is private."""

    def __init__(self, fd: int) -> None:
        self.memory = Memory(fd, mmap.ACCESS_WRITE)
        self._holes = Holes(os.fstat(fd).st_size)
        self._lock = Lock()
        self._reach = 0
        """Where the furthest block ends that was allocated since the last trim."""
        self._free_at_last_trim: list[tuple[int, int]] = []

    def allocate(self, size: int) -> Block:
        """A block to be filled before it is lent. Raises OSError if the arena cannot grow."""
        holes, length = self._holes, round_up(size, mmap.PAGESIZE)
        with self._lock:
            while (offset := holes.take(length)) is None:
                # Untouched pages cost nothing, and doubling keeps new mappings rare.
                grown = holes.size + max(length, holes.size)
                # An earlier try may have lengthened the file, and then failed to map it.
                grown = max(grown, os.fstat(self.memory.fd).st_size)
                os.ftruncate(self.memory.fd, grown)
                self.memory.view(0, grown)
                holes.grow_to(grown)
            if offset + length > self._reach:
                self._reach = offset + length
        return Block(self.memory, offset, self.memory.view(offset, size), holes.give_back, offset)

    def store(self, source: "Array | bytes | memoryview") -> Block:
        """A copy of the data in row-major order."""
        import numpy as np

        array: Any = source if isinstance(source, np.ndarray) else np.frombuffer(source, np.uint8)
        block = self.allocate(array.nbytes)
        # NumPy lets other threads run while it copies.
        np.ndarray(array.shape, array.dtype, block.view)[...] = array
        return block

    def trim(self) -> bool:
        """Give the system the pages that have been free ever since the last call.

        Fresh pages cost more than a copy, so those in steady use stay. Blocks are placed as low as
        they fit, which leaves the unused pages beyond the reach of recent blocks. Returns whether
        a later call could give back more.
        """
        with self._lock:
            held = self._held()
            if held <= _ALWAYS_KEPT:
                return False
            kept = max(self._reach, _ALWAYS_KEPT)
            for start, end in self._free_at_last_trim:
                if end > kept:
                    discard_pages(self.memory.fd, max(start, kept), end)
            self._free_at_last_trim, self._reach = self._holes.free(), 0
            left = self._held()
        if left < held:
            # The same large tensors have passed through this process's own memory.
            return_freed_memory()
        return left > _ALWAYS_KEPT

    def _held(self) -> int:
        return os.fstat(self.memory.fd).st_blocks * 512

    def used(self) -> int:
        with self._lock:
            return self._holes.used()
