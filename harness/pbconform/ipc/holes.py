"""The bookkeeping of a first-fit allocator, for arenas and for pools of device memory.

A hole is a range of free bytes. This module touches no memory and takes no lock, so its caller must
hold one around every call except `give_back`.
"""

from bisect import bisect
from collections import deque


class Holes:
    def __init__(self, size: int) -> None:
        self.size = size
        self._holes = [(0, size)]
        self._lengths: dict[int, int] = {}
        # Destructors call `give_back`, and the collector may run one while this thread holds the
        # owner's lock. So it only queues the offset, and the next other call frees the space.
        self._dropped: deque[int] = deque()
        self.give_back = self._dropped.append

    def take(self, length: int) -> int | None:
        """Allocate from the lowest hole that is long enough, and return the offset, or None."""
        self._reclaim()
        for index, (start, end) in enumerate(self._holes):
            if end - start >= length:
                rest = [(start + length, end)] if end - start > length else []
                self._holes[index : index + 1] = rest
                self._lengths[start] = length
                return start
        return None

    def grow_to(self, size: int) -> None:
        self._add(self.size, size)
        self.size = size

    def used(self) -> int:
        self._reclaim()
        return sum(self._lengths.values())

    def free(self) -> list[tuple[int, int]]:
        """Return the start and the end of each hole, in order."""
        self._reclaim()
        return self._holes.copy()

    def _reclaim(self) -> None:
        while self._dropped:
            start = self._dropped.popleft()
            self._add(start, start + self._lengths.pop(start))

    def _add(self, start: int, end: int) -> None:
        """Add a hole, and join it to the holes that it touches."""
        holes = self._holes
        first = last = bisect(holes, (start, end))
        if first and holes[first - 1][1] == start:
            first -= 1
            start = holes[first][0]
        if last < len(holes) and holes[last][0] == end:
            end = holes[last][1]
            last += 1
        holes[first:last] = [(start, end)]


def round_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit
