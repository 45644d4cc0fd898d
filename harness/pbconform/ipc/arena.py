"""Shared memory for large tensors.

The host and each stub own an arena, which is a file in memory. Only the owner allocates from it or
writes to it, and other processes map it read-only. The record of what is free stays in the owner's
private memory, so a model that writes through a bad pointer cannot damage another's allocator. The
owner fills a block before it shares it, and does not change it afterwards, so readers need no lock.

An arena is one file that grows at its end, and not a list of segments. That keeps its free space
contiguous, and a peer needs only one file descriptor for it. A process that meets an offset beyond
its mapping maps the whole file anew. An older view keeps the mapping that it was cut from, which
shows the same pages, so no view ever moves.

The file is sealed against shrinking, since a read beyond its end would raise SIGBUS. Memory goes
back to the system through `Arena.trim`, which discards idle pages and leaves the size as it is.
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

# A tensor of up to this many bytes travels in the ring, which costs less than sharing a block.
INLINE_LIMIT = 16 * 1024

# Arenas are trimmed this often. An idle page goes back to the system after one or two intervals.
TRIM_SECONDS = 2.0

_INITIAL_SIZE = 1 << 20
# The first bytes of an arena are never trimmed, since so few are not worth the page faults.
_ALWAYS_KEPT = 1 << 20


class Memory:
    """One process's mapping of an arena. It owns `fd`, and each of its blocks keeps it alive."""

    def __init__(self, fd: int, access: int = mmap.ACCESS_READ) -> None:
        self.fd = fd
        self.id = os.fstat(fd).st_ino
        self._access = access
        self._mapped = memoryview(b"")
        # A mapping needs a file descriptor. If there is none to spare now, `view` tries again.
        with suppress(OSError):
            self._mapped = self._map()

    def view(self, offset: int, size: int) -> memoryview:
        """Raises CorruptionError if the range passes the end of the arena, even as it is now."""
        end = offset + size
        mapped = self._mapped
        if end > len(mapped):
            mapped = self._mapped = self._map()
            if end > len(mapped):
                raise CorruptionError(f"Attempted to access out of bounds memory address {end:#x}")
        return mapped[offset:end]

    def _map(self) -> memoryview:
        return memoryview(mmap.mmap(self.fd, 0, access=self._access))

    # `close` is bound here because `os` may be gone when the interpreter's exit runs this.
    def __del__(self, close: Callable[[int], None] = os.close) -> None:
        close(self.fd)


class Block:
    """A part of an arena, whose bytes are not used for anything else while this object lives.

    Its destructor calls `when_dropped(block_id)`. In the arena's owner that frees the space, and
    the id is the offset. In a receiver it releases the block, and the id is the sender's.
    """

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
        """Return the block's id if `when_dropped` is its callback, which shows who shared it."""
        return self._id if self._when_dropped == when_dropped else None

    def __del__(self) -> None:
        self._when_dropped(self._id)


def buffer_of(data: "bytes | Block | DeviceBlock") -> bytes | memoryview:
    """Return a tensor's data in host memory. For a device tensor, that is a copy."""
    return data if isinstance(data, bytes) else data.view


def new_arena_fd() -> int:
    return anonymous_memory("arena", _INITIAL_SIZE)


class Arena:
    """The owner's side of an arena, which allocates blocks in whole pages."""

    def __init__(self, fd: int) -> None:
        self.memory = Memory(fd, mmap.ACCESS_WRITE)
        self._holes = Holes(os.fstat(fd).st_size)
        self._lock = Lock()
        self._reach = 0
        """The highest end of any block that was allocated since the last trim."""
        self._free_at_last_trim: list[tuple[int, int]] = []

    def allocate(self, size: int) -> Block:
        """Return a block for the caller to fill. Raises OSError if the arena cannot grow."""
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
        """Copy the data into a new block, in row-major order."""
        import numpy as np

        array: Any = source if isinstance(source, np.ndarray) else np.frombuffer(source, np.uint8)
        block = self.allocate(array.nbytes)
        # NumPy lets other threads run while it copies.
        np.ndarray(array.shape, array.dtype, block.view)[...] = array
        return block

    def trim(self) -> bool:
        """Give the system the pages that have been free ever since the last call.

        Faulting in a fresh page costs more than filling it, so pages that are in steady use stay.
        A page was unused all along if it was free at the last call and lies above every block that
        was allocated since. Returns whether a later call could give back more.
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
            # Large tensors have stopped coming, so malloc's copies of them are idle too.
            return_freed_memory()
        return left > _ALWAYS_KEPT

    def _held(self) -> int:
        return os.fstat(self.memory.fd).st_blocks * 512

    def used(self) -> int:
        with self._lock:
            return self._holes.used()
