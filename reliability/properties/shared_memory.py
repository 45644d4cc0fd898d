"""The ring, the frames of a channel, and the arena with the spans that point into it."""

import mmap
import os
from contextlib import ExitStack, contextmanager
from itertools import pairwise

from pbconform.ipc import ring
from pbconform.ipc.arena import Arena, Memory, new_arena_fd
from pbconform.ipc.channel import Channel, new_channel
from pbconform.ipc.sharing import SharedBlocks
from pbconform.protocol import messages as m
from pbconform.protocol.errors import CorruptionError

from .damage import number, overwritten

# These bytes surround a ring, and no test writes them into one, so a stray access shows.
GUARD = b"\xff" * 64


@contextmanager
def rings():
    yield lambda chance: (_frames if chance.random() < 0.3 else _ring)(chance)


def _ring(chance):
    """Bytes arrive in order. Whatever the indices say, neither side leaves the ring."""
    capacity = chance.choice([2, 3, 16, 61, 256])
    whole = bytearray(GUARD + bytes(ring.HEADER_SIZE + capacity) + GUARD)
    memory = memoryview(whole)[len(GUARD) : -len(GUARD)]
    writer, reader = ring.RingWriter(memory), ring.RingReader(memory)
    waiting, outcome, hostile = b"", "exact", chance.random() < 0.7
    for _ in range(40):
        if hostile and chance.random() < 0.1:
            index = chance.choice([ring.HEAD, ring.TAIL])
            writer.words[index], outcome = (
                number(chance, -(2**63), 2**63 - 1, capacity),
                "contained",
            )
        writes = chance.random() < 0.55
        is_inside = 0 <= writer.words[ring.TAIL if writes else ring.HEAD] < capacity
        try:
            if writes:
                data = chance.randbytes(chance.randrange(capacity + 4)).replace(b"\xff", b"\0")
                taken = writer.write(data)
                assert outcome != "exact" or taken == min(len(data), capacity - 1 - len(waiting))
                waiting += data[:taken]
            else:
                data = reader.read()
                assert len(data) < capacity and b"\xff" not in data
                assert outcome != "exact" or data == waiting
                waiting = b""
        except CorruptionError:
            assert not is_inside
            outcome = "refused"
            break
        assert is_inside
    assert whole.startswith(GUARD) and whole.endswith(GUARD)
    return outcome


@contextmanager
def channel():
    """Open a channel, and give the host's side and the stub's."""
    with ExitStack() as stack:
        sides = []
        for ends, is_host in zip(new_channel(), (True, False), strict=True):
            os.close(ends.stub_arena)
            sides.append(Channel(ends, is_host=is_host, describe_block=None))
            stack.callback(sides[-1].close)
        yield sides


def carry(writer, reader, data):
    """Return the messages that the reader makes of these bytes."""
    received = []
    while data is not None:
        data = writer.write(data)
        received += reader.read()
    return received


def _frames(chance):
    """Messages survive any cutting up. After damage the reader objects, or it keeps in step."""
    longest = 600_000 if chance.random() < 0.02 else chance.choice([4, 40, 400])
    sent = [
        m.LogRecord("INFO", "f", n, "x" * chance.randrange(longest))
        for n in range(chance.randint(1, 5))
    ]
    with channel() as (host, stub):
        whole = b"".join(map(stub.frame, sent))
        # Damage only one place, since two could turn a length and its check into another pair.
        data = overwritten(chance, whole, places=chance.random() < 0.7)
        cuts = sorted(chance.randint(0, len(data)) for _ in range(chance.randrange(6)))
        pieces = [data[start:end] for start, end in pairwise([0, *cuts, len(data)])]
        try:
            received = [message for piece in pieces for message in carry(stub, host, piece)]
        except CorruptionError:
            assert data != whole
            return "refused"
    assert len(received) == len(sent), "the reader waits for bytes that will never come"
    assert data != whole or received == sent
    return "exact" if data == whole else "contained"


@contextmanager
def arenas():
    yield _arena


def _arena(chance):
    """Blocks never overlap or move, and a span gives its own bytes or is refused."""
    arena, released, live = Arena(new_arena_fd()), [], []
    memory = Memory(os.dup(arena.memory.fd))
    owner, receiver = (
        SharedBlocks({}.get, released.append),
        SharedBlocks({memory.id: memory}.get, released.append),
    )
    for _ in range(chance.randint(1, 24)):
        size = chance.choice([1, 1, 2, 3, 40, 300]) * mmap.PAGESIZE - chance.choice([0, 1, 4000])
        block, mark = arena.allocate(size), chance.randbytes(8)
        block.view[:8] = block.view[-8:] = mark
        live.append((block, mark))
        if len(live) > 1 and chance.random() < 0.5:
            live.pop(chance.randrange(len(live)))
    spans = sorted((block.offset, block.offset + len(block)) for block, _ in live)
    assert all(end <= start for (_, end), (start, _) in pairwise(spans))
    assert all(block.view[:8] == block.view[-8:] == mark for block, mark in live)

    span, whole = owner.share(chance.choice(live)[0]), os.fstat(memory.fd).st_size
    outcome = _receive(chance, receiver, span, memory, whole)
    assert released == [span.block_id]

    del block
    live.clear()
    owner.shared.clear()
    # Only if every hole has merged does this fit without growth.
    assert arena.used() == 0 and arena.allocate(whole).offset == 0
    return outcome


def _receive(chance, receiver, span, memory, whole):
    fields = chance.sample(["offset", "size", "arena"], chance.choice([0, 1, 1, 2]))
    for field in fields:
        near = chance.choice([whole, whole - span.size, whole - span.offset])
        setattr(span, field, number(chance, 0, 2**64 - 1, abs(near)))
    tensor = m.WireTensor("t", "UINT8", (span.size,), span)
    is_inside = span.arena == memory.id and span.offset + span.size <= whole
    try:
        receiver.accept([tensor])
    except CorruptionError:
        assert not is_inside
        return "refused"
    view, edge = tensor.data.view, min(span.size, 16)
    assert is_inside and view.readonly and len(view) == span.size
    for start in (0, span.size - edge):
        assert view[start : start + edge] == os.pread(memory.fd, edge, span.offset + start)
    return "contained" if fields else "exact"
