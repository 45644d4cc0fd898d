"""A bounded byte queue in shared memory, with one writer and one reader.

Each side keeps the capacity and its own index privately, and checks the other's index on every
use. One byte stays free, so that equal indices mean empty.

A side that is about to sleep raises its flag and looks again; the other side moves its index and
then looks at the flag. Each needs a fence between its store and its load, or both could miss the
other. Taking a private lock is that fence, since it is an atomic read-modify-write.
"""

from threading import Lock

from pbconform.protocol.errors import CorruptionError

# Positions of 64-bit words, a cache line apart.
HEAD, TAIL, READER_ASLEEP, WRITER_STALLED = 0, 8, 16, 24
HEADER_SIZE = 256


class _End:
    def __init__(self, memory: memoryview) -> None:
        self.words = memory[:HEADER_SIZE].cast("q")
        self._data = memory[HEADER_SIZE:]
        self._capacity = len(self._data)
        self.position = 0
        self._fence = Lock()

    def raise_flag(self, flag: int) -> None:
        self.words[flag] = 1
        with self._fence:
            pass

    def _out_of_bounds(self, index: str, value: int) -> CorruptionError:
        return CorruptionError(
            f"message queue {index} index out of bounds: {value} in a queue of {self._capacity}"
        )


class RingWriter(_End):
    def write(self, data: bytes | memoryview) -> int:
        """Append as much as fits, and say how much that was."""
        head, capacity = self.position, self._capacity
        tail = self.words[TAIL]
        if not 0 <= tail < capacity:
            raise self._out_of_bounds("tail", tail)
        size = len(data)
        room = (tail - head - 1) % capacity
        if size > room:
            data, size = data[:room], room
        end = head + size
        if end < capacity:
            self._data[head:end] = data
        else:
            end -= capacity
            self._data[head:] = data[: size - end]
            self._data[:end] = data[size - end :]
        self.words[HEAD] = end
        with self._fence:
            self.position = end
        return size


class RingReader(_End):
    def pending(self) -> bool:
        return self.words[HEAD] != self.position

    def read(self) -> bytes:
        """A private copy of everything written so far, which the writer can no longer change."""
        head, tail = self.words[HEAD], self.position
        if not 0 <= head < self._capacity:
            raise self._out_of_bounds("head", head)
        if head >= tail:
            data = self._data[tail:head].tobytes()
        else:
            data = b"".join((self._data[tail:], self._data[:head]))
        self.words[TAIL] = head
        with self._fence:
            self.position = head
        return data
