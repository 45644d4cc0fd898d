"""Messages in both directions between the host and one process.

A channel is two rings, a socket that wakes a sleeping peer, a socket that carries descriptors,
and a few words that are read without asking: gauges, and the cancellation flags.
Nothing here waits or locks; each side brings its own policy.
"""

import errno
import mmap
import os
import socket
import struct
from array import array
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

import msgspec

from pbconform.ipc import ring
from pbconform.ipc.arena import new_arena_fd
from pbconform.protocol.errors import CorruptionError
from pbconform.protocol.messages import Message, ToHost, ToStub
from pbconform.system.linux import anonymous_memory, unix_socket

CANCEL_SLOTS = 1 << 18
REGION_SIZE, REGION_USED, PHASE, HAS_BUFFERS = 0, 1, 2, 3

_GAUGES_SIZE = 256
_RING_SIZE = 256 * 1024
_FLAGS_START = _GAUGES_SIZE + 2 * _RING_SIZE
_SHARED_SIZE = _FLAGS_START + 8 * CANCEL_SLOTS
# A length and its complement. A false length alone would leave the reader waiting for the rest.
_HEADER = struct.Struct("<ii")
_QUIETLY = int(socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
_TO_HOST: Any = msgspec.msgpack.Decoder(ToHost)
_TO_STUB: Any = msgspec.msgpack.Decoder(ToStub)


class Ends(NamedTuple):
    """The descriptors that one side of a channel owns."""

    shared: int
    stub_arena: int
    doorbell: int
    fd_socket: int

    def close(self) -> None:
        for fd in self:
            os.close(fd)


def new_channel() -> tuple[Ends, Ends]:
    with ExitStack() as undo:

        def owned(fd: int) -> int:
            undo.callback(os.close, fd)
            return fd

        shared = owned(anonymous_memory("channel", _SHARED_SIZE))
        arena = owned(new_arena_fd())
        bells = [owned(end.detach()) for end in socket.socketpair()]
        fd_sockets = [owned(end.detach()) for end in socket.socketpair(type=socket.SOCK_SEQPACKET)]
        near = Ends(shared, arena, bells[0], fd_sockets[0])
        far = Ends(owned(os.dup(shared)), owned(os.dup(arena)), bells[1], fd_sockets[1])
        undo.pop_all()
    return near, far


class Channel:
    def __init__(self, ends: Ends, *, is_host: bool, describe_block: Callable[[Any], Any]) -> None:
        """Takes over every descriptor but the arena's."""
        self.doorbell = unix_socket(ends.doorbell)
        self.fd_socket = unix_socket(ends.fd_socket)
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
        self.gauges = memory[:_GAUGES_SIZE].cast("q")
        # A slot holds the key of its cancelled request, so it needs no clearing between uses.
        # While the request's sends must wait, it holds the key's negative.
        self.cancel_flags = memory[_FLAGS_START:].cast("q")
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
        """Every message that has arrived whole."""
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
        """Ask to be woken by the next message. False if one is there already."""
        self.incoming.raise_flag(ring.READER_ASLEEP)
        return not self.incoming.pending()

    def ring_doorbell(self) -> None:
        # A full socket has wake-ups enough, and a closed one has nobody to wake.
        with suppress(BlockingIOError, ConnectionError):
            self.doorbell.send(b"\0", _QUIETLY)

    def answer_doorbell(self) -> bool:
        """Take the wake-ups; on a stub's side, wait for one. False once the peer has gone."""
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
        """The next parcel of descriptors. Empty if none has come, or the peer has gone.

        Raises OSError, and leaves the parcel for later, if this process has no room for it.
        """
        fds = array("i")
        room = socket.CMSG_LEN(len(Ends._fields) * fds.itemsize)
        try:
            # A look gives copies of the descriptors. Taking would drop those that do not fit.
            data, extras, flags, _ = self.fd_socket.recvmsg(
                1, room, socket.MSG_PEEK | socket.MSG_CMSG_CLOEXEC
            )
        except (BlockingIOError, ConnectionError):
            return []
        fds.frombytes(b"".join(extra[2] for extra in extras))
        if flags & socket.MSG_CTRUNC:
            for fd in fds:
                os.close(fd)
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        if data:
            with suppress(ConnectionError):
                self.fd_socket.recv(1)
        return list(fds)

    def close(self) -> None:
        self.doorbell.close()
        self.fd_socket.close()
