"""Messages in both directions between the host and one stub, or one child that a model has forked.

A channel has a file of shared memory and two sockets. The memory holds a ring for each direction,
and some words that can be read without a message: the gauges, which the stub writes, and the
cancellation words, which the host writes. The doorbell socket wakes a peer that sleeps, and its end
shows that the peer has gone. The fd socket carries file descriptors, which memory cannot.

A message travels as a frame, which is a header and then the message in msgpack. A frame that is
longer than the ring passes in pieces. Nothing that a ring holds is trusted: a body is decoded
against the types that this peer may send, and its length comes with a check, because a false length
would leave the reader waiting for bytes that never come.

A write to a socket costs a system call, so a side rings the doorbell only if the other has raised
its flag in the ring. `ring.py` explains why no wake-up is lost that way.

A channel takes no lock, and never waits for room or for a message unless a stub asks it to, with
`answer_doorbell`. The two sides need different policies: a stub waits when its ring is full,
whereas the host must never wait and keeps a backlog.
"""

import mmap
import os
import socket
import struct
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import msgspec

from pbconform.ipc import ring
from pbconform.ipc.arena import new_arena_fd
from pbconform.ipc.ordering import words_in
from pbconform.protocol.errors import CorruptionError
from pbconform.protocol.messages import TO_HOST, TO_STUB, Message
from pbconform.system import linux

CANCEL_SLOTS = 1 << 18
# The positions of the gauges.
REGION_SIZE, REGION_USED, PHASE, HAS_BUFFERS = 0, 1, 2, 3

_GAUGES_SIZE = 256
_RING_SIZE = 256 * 1024
_FLAGS_START = _GAUGES_SIZE + 2 * _RING_SIZE
_SHARED_SIZE = _FLAGS_START + 8 * CANCEL_SLOTS
# A frame begins with the length of its body, and with the complement of that length.
_HEADER = struct.Struct("<ii")
_TO_HOST: Any = msgspec.msgpack.Decoder(TO_HOST)
_TO_STUB: Any = msgspec.msgpack.Decoder(TO_STUB)


class Ends(NamedTuple):
    """The file descriptors that one side of a channel owns."""

    shared: int
    stub_arena: int
    doorbell: int
    fd_socket: int

    def close(self) -> None:
        for fd in self:
            os.close(fd)


def new_channel() -> tuple[Ends, Ends]:
    """Make the two sides of a channel. If that fails, no file descriptor is left open."""
    with ExitStack() as undo:

        def owned(fd: int) -> int:
            undo.callback(os.close, fd)
            return fd

        shared = owned(linux.anonymous_memory("channel", _SHARED_SIZE))
        arena = owned(new_arena_fd())
        bells = [owned(end.detach()) for end in socket.socketpair()]
        fd_sockets = [owned(end.detach()) for end in linux.packet_socket_pair()]
        near = Ends(shared, arena, bells[0], fd_sockets[0])
        far = Ends(owned(os.dup(shared)), owned(os.dup(arena)), bells[1], fd_sockets[1])
        undo.pop_all()
    return near, far


class Channel:
    def __init__(self, ends: Ends, *, is_host: bool, describe_block: Callable[[Any], Any]) -> None:
        """Take over the file descriptors in `ends`, except for the arena's.

        `describe_block` gives the span that stands for a block in an outgoing message.
        """
        self.doorbell = linux.unix_socket(ends.doorbell)
        self.fd_socket = linux.unix_socket(ends.fd_socket)
        # Undo any socket.setdefaulttimeout() of the process.
        self.doorbell.setblocking(not is_host)
        self.fd_socket.setblocking(False)
        try:
            memory = memoryview(mmap.mmap(ends.shared, _SHARED_SIZE))
        except OSError:
            self.close()
            raise
        finally:
            os.close(ends.shared)
        down = memory[_GAUGES_SIZE : _GAUGES_SIZE + _RING_SIZE]
        up = memory[_GAUGES_SIZE + _RING_SIZE : _FLAGS_START]
        self.outgoing = ring.RingWriter(down if is_host else up)
        self.incoming = ring.RingReader(up if is_host else down)
        self.gauges = words_in(memory[:_GAUGES_SIZE])
        # A fence is Python code, so another thread could come between the load and the store of a
        # `+=` on fenced words. Gauges that several threads add to are reached through this view.
        self.unfenced_gauges = memory[:_GAUGES_SIZE].cast("q")
        # To cancel a request, the host stores the request's key in its slot. To make its sends
        # wait, it stores the key's negative. Keys differ, so a slot needs no clearing between uses.
        self.cancel_flags = words_in(memory[_FLAGS_START:])
        self._encode = msgspec.msgpack.Encoder(enc_hook=describe_block).encode
        self._decode = (_TO_HOST if is_host else _TO_STUB).decode
        self._partial = bytearray()

    def frame(self, message: Message) -> bytes:
        body = self._encode(message)
        return _HEADER.pack(len(body), ~len(body)) + body

    def write(self, frame: bytes | memoryview) -> memoryview | None:
        """Write what fits and return the rest, which must be written before any other frame."""
        outgoing = self.outgoing
        written = outgoing.write(frame)
        if outgoing.words[ring.READER_ASLEEP]:
            outgoing.words[ring.READER_ASLEEP] = 0
            self.ring_doorbell()
        return None if written == len(frame) else memoryview(frame)[written:]

    def read(self) -> list[Any]:
        """Take the messages that have arrived whole, and keep the start of the next for later."""
        incoming = self.incoming
        data: bytes | bytearray = incoming.read()
        if incoming.words[ring.WRITER_STALLED]:
            incoming.words[ring.WRITER_STALLED] = 0
            self.ring_doorbell()
        partial = self._partial
        if partial:
            partial += data
            data = partial
        messages = []
        start, size = 0, len(data)
        while size - start >= 8:
            length, check = _HEADER.unpack_from(data, start)
            try:
                if length <= 0 or length != ~check:
                    raise ValueError("its length is false")
                if (end := start + 8 + length) > size:
                    break
                messages.append(self._decode(data[start + 8 : end]))
            except (ValueError, RecursionError, msgspec.DecodeError) as error:
                raise CorruptionError(f"malformed message in shared memory: {error}") from None
            start = end
        if partial:
            del partial[:start]
        elif start < size:
            partial += data[start:]
        return messages

    def doze(self) -> bool:
        """Ask to be woken by the next message. Return False if one has come already."""
        self.incoming.raise_flag(ring.READER_ASLEEP)
        return not self.incoming.pending()

    def ring_doorbell(self) -> None:
        # If the socket is full, the peer will wake anyway. If it is closed, the peer has gone.
        with suppress(BlockingIOError, ConnectionError):
            self.doorbell.send(b"\0", linux.SEND_QUIETLY)

    def answer_doorbell(self) -> bool:
        """Take the wake-ups, and return whether the peer is still there. A stub waits for one."""
        try:
            return bool(self.doorbell.recv(4096))
        except BlockingIOError:
            return True
        except ConnectionError:
            return False

    def send_descriptors(self, fds: list[int]) -> None:
        with suppress(ConnectionError):
            socket.send_fds(self.fd_socket, [b"\0"], fds)

    def receive_descriptors(self) -> list[int]:
        """Take the next group of file descriptors, as `linux.receive_descriptors` does."""
        return linux.receive_descriptors(self.fd_socket, len(Ends._fields))

    def close(self) -> None:
        self.doorbell.close()
        self.fd_socket.close()
