import os
import random
import struct

import numpy as np
import pytest

from pbconform.ipc import ring
from pbconform.ipc.arena import Arena, Memory, new_arena_fd
from pbconform.ipc.channel import Channel, new_channel
from pbconform.ipc.sharing import SharedBlocks
from pbconform.protocol import messages as m
from pbconform.protocol.errors import CorruptionError


def new_ring(capacity):
    memory = memoryview(bytearray(ring.HEADER_SIZE + capacity))
    return ring.RingWriter(memory), ring.RingReader(memory)


@pytest.fixture
def channel():
    near, far = new_channel()
    host = Channel(near, is_host=True, describe_block=None)
    stub = Channel(far, is_host=False, describe_block=None)
    yield host, stub
    for side, ends in ((host, near), (stub, far)):
        side.close()
        os.close(ends.stub_arena)


def test_a_ring_keeps_every_byte_in_order_around_its_end():
    writer, reader = new_ring(61)
    chance = random.Random(1)
    sent, received = bytearray(), bytearray()
    for _ in range(5000):
        data = chance.randbytes(chance.randrange(80))
        sent += data[: writer.write(data)]
        if chance.random() < 0.6:
            received += reader.read()
    assert received + reader.read() == sent
    assert len(sent) > 61 * 100


def test_a_full_ring_takes_nothing_until_it_is_read():
    writer, reader = new_ring(16)
    assert (writer.write(bytes(20)), writer.write(b"x")) == (15, 0)
    reader.read()
    assert writer.write(b"x") == 1


@pytest.mark.parametrize("index", [-1, 16, 2**62])
def test_an_index_outside_the_ring_is_refused(index):
    writer, reader = new_ring(16)
    writer.words[ring.HEAD] = writer.words[ring.TAIL] = index
    with pytest.raises(CorruptionError, match="head index out of bounds"):
        reader.read()
    with pytest.raises(CorruptionError, match="tail index out of bounds"):
        writer.write(b"x")


def test_a_message_larger_than_the_ring_passes_in_pieces(channel):
    host, stub = channel
    messages = [m.LogRecord("INFO", "f", 1, "é" * 700_000), m.Dropped(3)]
    received = []
    for message in messages:
        rest = stub.frame(message)
        while rest is not None:
            rest = stub.write(rest)
            received += host.read()
    assert received == messages


def test_the_doorbell_rings_only_for_a_sleeping_reader(channel):
    host, stub = channel
    stub.write(stub.frame(m.Dropped(1)))
    with pytest.raises(BlockingIOError):
        host.doorbell.recv(1)
    assert not host.doze()
    stub.write(stub.frame(m.Dropped(2)))
    assert host.doorbell.recv(8) == b"\0"


@pytest.mark.parametrize(
    "frame",
    [
        struct.pack("<ii", 0, ~0),
        struct.pack("<ii", -1, ~-1),
        struct.pack("<ii", 1 << 30, ~1),
        struct.pack("<ii", 1, ~1) + b"\xc1",
        struct.pack("<ii", 2, ~2) + b"\x91\x07",
        pytest.param(
            struct.pack("<ii", 99_009, ~99_009) + b"\x92\xa7Audited" + b"\x91" * 99_000, id="deep"
        ),
    ],
)
def test_a_malformed_frame_is_refused(channel, frame):
    host, stub = channel
    stub.write(frame)
    with pytest.raises(CorruptionError, match="malformed message"):
        host.read()


def test_a_stub_cannot_send_the_hosts_messages(channel):
    host, stub = channel
    stub.write(stub.frame(m.Finalize()))
    with pytest.raises(CorruptionError):
        host.read()


def test_blocks_never_overlap_and_survive_growth():
    arena, chance, live = Arena(new_arena_fd()), random.Random(2), {}
    for number in range(600):
        live[number] = arena.store(np.full(chance.randrange(1, 300_000), number % 251, np.uint8))
        if chance.random() < 0.8:
            del live[chance.choice(list(live))]
    assert os.fstat(arena.memory.fd).st_size > 4 << 20
    assert all(set(bytes(block.view)) == {number % 251} for number, block in live.items())
    live.clear()
    assert arena.used() == 0
    # Only if all the holes have merged does this fit without growth.
    size = os.fstat(arena.memory.fd).st_size
    assert arena.store(bytes(size)).offset == 0


def test_an_arena_stores_strided_arrays_in_row_major_order():
    array = np.arange(6, dtype=np.int16).reshape(2, 3).T
    assert bytes(Arena(new_arena_fd()).store(array).view) == array.tobytes()


def test_a_receiver_can_neither_write_nor_shrink():
    arena = Arena(new_arena_fd())
    assert Memory(os.dup(arena.memory.fd)).view(0, 8).readonly
    with pytest.raises(PermissionError):
        os.ftruncate(arena.memory.fd, 0)


class TestSharedBlocks:
    @pytest.fixture(autouse=True)
    def two_sides(self):
        self.arena, self.released = Arena(new_arena_fd()), []
        self.owner = SharedBlocks(lambda _: None, lambda _: None)
        memory = Memory(os.dup(self.arena.memory.fd))
        self.receiver = SharedBlocks({memory.id: memory}.get, self.released.append)
        self.span = self.owner.share(self.arena.store(b"abcd"))

    def test_a_block_is_released_when_it_is_dropped(self):
        tensor = m.WireTensor("t", "INT16", (2,), self.span)
        self.receiver.accept([tensor])
        assert (bytes(tensor.data.view), self.released) == (b"abcd", [])
        del tensor
        assert self.released == [self.span.block_id]

    def test_a_block_that_is_handed_back_is_the_original(self):
        tensor = m.WireTensor("t", "UINT8", (4,), self.span)
        self.receiver.accept([tensor])
        returned = m.WireTensor("t", "UINT8", (4,), self.receiver.hand_back(tensor.data))
        self.owner.accept([returned])
        assert returned.data is self.owner.shared[self.span.block_id]

    @pytest.mark.parametrize(
        ("field", "value", "problem"),
        [
            ("size", 1 << 40, "out of bounds"),
            ("offset", 1 << 20, "out of bounds"),
            ("arena", 0, "unknown"),
            ("size", 5, "do not fit"),
        ],
    )
    def test_a_false_span_is_refused_and_released(self, field, value, problem):
        setattr(self.span, field, value)
        tensors = [m.WireTensor("t", "UINT8", (4,), self.span)]
        with pytest.raises(CorruptionError, match=problem):
            self.receiver.accept(tensors)
        tensors.clear()
        assert self.released == [self.span.block_id]

    def test_a_block_that_was_never_shared_cannot_be_handed_back(self):
        with pytest.raises(CorruptionError, match="is not shared"):
            self.owner.accept([m.WireTensor("t", "UINT8", (4,), m.Returned(99))])
