"""A bounded queue of bytes in shared memory, with one writer and one reader.

The writer alone moves the head, and the reader alone moves the tail. One byte always stays free, so
equal indices mean that the ring is empty. The other process runs a model's code and may write
anywhere, so each side keeps the capacity and its own index privately, and checks the other's index
each time that it uses it.

The processes share no lock. The ring is right only if these accesses keep their order:

1. The writer stores the bytes before the head, and the reader loads the head before the bytes.
   Otherwise the reader could get bytes that have not been written yet.
2. The reader loads the bytes before it stores the tail, and the writer loads the tail before it
   stores over them. Otherwise the reader could get the bytes of a later message.
3. A side that is about to sleep stores its flag (READER_ASLEEP or WRITER_STALLED), and then loads
   the other's index once more. The other side stores that index, and then loads the flag. So at
   least one of them sees the other's store. Otherwise one could sleep with nobody to wake it.

Rule 1 also covers whatever else the writer did before it wrote a message. So a reader that gets a
message also sees the tensor in an arena that it names, and any gauge or cancellation word that was
set before it. Likewise, an arena's owner that gets a `ReleaseBlock` knows that all reads of the
block are over. If another thread did the earlier work, the lock by which the threads take turns in
the interpreter extends the order to it.

On Arm all three rules follow from the fences that `ordering.Words` puts after each load of a header
word and around each store. x86-64 keeps rules 1 and 2 by itself, and its words have no fences. But
it does let a load pass an earlier store, which would break rule 3. So each store of an index or a
raised flag is followed by taking a private lock, which on x86-64 is a full fence, as every locked
instruction is.
"""

from threading import Lock

from pbconform.ipc.ordering import words_in
from pbconform.protocol.errors import CorruptionError

# The positions of the header's words. They are 64 bytes apart, so that each has its own cache line.
HEAD, TAIL, READER_ASLEEP, WRITER_STALLED = 0, 8, 16, 24
HEADER_SIZE = 256


class _RingEnd:
    def __init__(self, memory: memoryview) -> None:
        self.words = words_in(memory[:HEADER_SIZE])
        self._data = memory[HEADER_SIZE:]
        self._capacity = len(self._data)
        self.position = 0
        self._store_load_fence = Lock()

    def raise_flag(self, flag: int) -> None:
        self.words[flag] = 1
        with self._store_load_fence:
            pass

    def _out_of_bounds(self, index: str, value: int) -> CorruptionError:
        return CorruptionError(
            f"message queue {index} index out of bounds: {value} in a queue of {self._capacity}"
        )


class RingWriter(_RingEnd):
    def write(self, data: bytes | memoryview) -> int:
        """Append as many bytes as fit, and return their number."""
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
        with self._store_load_fence:
            self.position = end
        return size


class RingReader(_RingEnd):
    def pending(self) -> bool:
        return self.words[HEAD] != self.position

    def read(self) -> bytes:
        """Take all that is unread. It is a copy, so the writer can no longer change it."""
        head, tail = self.words[HEAD], self.position
        if not 0 <= head < self._capacity:
            raise self._out_of_bounds("head", head)
        if head >= tail:
            data = self._data[tail:head].tobytes()
        else:
            data = b"".join((self._data[tail:], self._data[:head]))
        self.words[TAIL] = head
        with self._store_load_fence:
            self.position = head
        return data
