"""Whether a processor would be allowed to break a channel by reordering its accesses.

Running the channel cannot show that: x86-64 reorders little, and so does an emulator on it. So
these tests record the loads, stores and lock operations that the real code makes, and apply each
processor's rules to that record. `ipc/ring.py` lists the orders that are needed.
"""

import os
from contextlib import closing
from itertools import product
from types import SimpleNamespace

import pytest

from pbconform.ipc import ordering, ring
from pbconform.ipc.arena import Arena
from pbconform.ipc.channel import PHASE, Channel, new_channel
from pbconform.ipc.sharing import SharedBlocks
from pbconform.protocol import messages as m
from pbconform.stub.core.region import RegionAccount

RING_WORDS = {
    ring.HEAD: "head",
    ring.TAIL: "tail",
    ring.READER_ASLEEP: "asleep",
    ring.WRITER_STALLED: "stalled",
}


def arm_keeps(first, between, second):
    """Two plain accesses keep their order if a release and then an acquire lie between them."""
    return "release" in between and "acquire" in between[between.index("release") :]


def x86_keeps(first, between, second):
    """Only a load may pass a store, and not even that across a locked instruction."""
    return not (first.startswith("store") and second.startswith("load")) or "acquire" in between


class RecordedLock:
    def __init__(self, record):
        self.acquire = lambda: record.append("acquire")
        self.release = lambda: record.append("release")

    def __enter__(self):
        self.acquire()

    def __exit__(self, *_):
        self.release()


class RecordedView:
    """Stands for a memoryview. The ring copies a slice at once, so taking one counts as a load."""

    def __init__(self, view, record, name_of):
        self.view, self.record, self.name_of = view, record, name_of

    def __getitem__(self, where):
        self.record.append(f"load {self.name_of(where)}")
        return self.view[where]

    def __setitem__(self, where, value):
        self.record.append(f"store {self.name_of(where)}")
        self.view[where] = value


class Machine:
    """Both sides of a channel, built as they are on one kind of processor."""

    def __init__(self, monkeypatch, keeps):
        self.keeps, self.record = keeps, []
        monkeypatch.setattr(ordering, "KEEPS_ORDER", keeps is x86_keeps)
        monkeypatch.setattr(ordering, "allocate_lock", lambda: RecordedLock(self.record))
        monkeypatch.setattr(ring, "Lock", lambda: RecordedLock(self.record))
        near, far = new_channel()
        os.close(near.stub_arena)
        self.arena = Arena(far.stub_arena)
        share = SharedBlocks({}.get, lambda _: None).share
        self.host = self._recorded(Channel(near, is_host=True, describe_block=share))
        self.stub = self._recorded(Channel(far, is_host=False, describe_block=share))

    def _recorded(self, channel):
        for end in (channel.incoming, channel.outgoing):
            end.words = self._words(end.words, RING_WORDS.get)
            end._data = RecordedView(end._data, self.record, lambda _: "bytes")
        channel.gauges = self._words(channel.gauges, lambda _: "gauge")
        channel.cancel_flags = self._words(channel.cancel_flags, lambda _: "cancellation")
        channel.ring_doorbell = lambda: self.record.append("store doorbell")
        return channel

    def _words(self, words, name_of):
        if isinstance(words, memoryview):
            return RecordedView(words, self.record, name_of)
        words._view = RecordedView(words._view, self.record, name_of)
        return words

    def may_reorder(self, first, second):
        """Whether any `second` in the record may pass any `first`."""
        firsts, seconds = (
            [at for at, event in enumerate(self.record) if event == wanted]
            for wanted in (first, second)
        )
        assert firsts and seconds, self.record
        return not all(
            one < other and self.keeps(first, self.record[one + 1 : other], second)
            for one, other in product(firsts, seconds)
        )


@pytest.fixture
def build(monkeypatch):
    machines = []
    yield lambda keeps: machines.append(Machine(monkeypatch, keeps)) or machines[-1]
    for machine in machines:
        machine.host.close()
        machine.stub.close()


@pytest.fixture(params=[arm_keeps, x86_keeps], ids=["arm64", "x86-64"])
def machine(request, build):
    return build(request.param)


def post(channel, message):
    assert channel.write(channel.frame(message)) is None


@pytest.fixture(params=["straight", "wrapped"])
def message(request, machine):
    """The next message from the stub, which may be one that passes the end of the ring."""
    message = m.LogRecord("INFO", "file", 1, "x" * 200_000)
    if request.param == "wrapped":
        post(machine.stub, message)
        machine.host.read()
        machine.record.clear()
    return message


def test_the_writer_keeps_its_order(machine, message):
    post(machine.stub, message)
    assert not machine.may_reorder("load tail", "store bytes")
    assert not machine.may_reorder("store bytes", "store head")
    assert not machine.may_reorder("store head", "load asleep")


def test_the_reader_keeps_its_order(machine, message):
    post(machine.stub, message)
    machine.record.clear()
    assert machine.host.read() == [message]
    assert not machine.may_reorder("load head", "load bytes")
    assert not machine.may_reorder("load bytes", "store tail")
    assert not machine.may_reorder("store tail", "load stalled")


def test_a_reader_raises_its_flag_before_its_last_look(machine):
    assert machine.host.doze()
    assert not machine.may_reorder("store asleep", "load head")


def test_a_stalled_writer_raises_its_flag_before_its_last_try(machine):
    machine.host.outgoing.raise_flag(ring.WRITER_STALLED)
    post(machine.host, m.Trim())
    assert not machine.may_reorder("store stalled", "load tail")


def test_a_flag_is_lowered_before_the_sleeper_can_raise_it_again(machine):
    machine.host.doze()
    machine.record.clear()
    post(machine.stub, m.Audited())
    assert not machine.may_reorder("store asleep", "store doorbell")
    machine.stub.outgoing.raise_flag(ring.WRITER_STALLED)
    machine.record.clear()
    machine.host.read()
    assert not machine.may_reorder("store stalled", "store doorbell")


def test_a_tensor_is_written_before_the_message_that_names_it(machine):
    block = machine.arena.store(b"abcd")
    machine.record.append("store tensor")
    post(machine.stub, m.Sent(1, m.Result([m.WireTensor("t", "UINT8", (4,), block)]), True))
    assert not machine.may_reorder("store tensor", "store head")


def test_a_tensor_is_read_between_its_message_and_its_release(machine):
    post(machine.stub, m.Audited())
    machine.record.clear()
    machine.host.read()
    machine.record.append("load tensor")
    post(machine.host, m.ReleaseBlock(0))
    assert not machine.may_reorder("load head", "load tensor")
    assert not machine.may_reorder("load tensor", "store head")


@pytest.mark.parametrize(("words", "name"), [("gauges", "gauge"), ("cancel_flags", "cancellation")])
def test_a_word_that_is_set_before_a_message_is_seen_after_it(machine, words, name):
    getattr(machine.host, words)[PHASE] = 7
    post(machine.host, m.Trim())
    assert not machine.may_reorder(f"store {name}", "store head")
    machine.record.clear()
    machine.stub.read()
    assert getattr(machine.stub, words)[PHASE] == 7
    assert not machine.may_reorder("load head", f"load {name}")


@pytest.mark.parametrize(("words", "name"), [("gauges", "gauge"), ("cancel_flags", "cancellation")])
def test_a_message_that_is_sent_before_a_word_is_there_once_that_is_seen(machine, words, name):
    getattr(machine.host, words)[PHASE]
    machine.host.incoming.pending()
    assert not machine.may_reorder(f"load {name}", "load head")


def test_taking_and_releasing_a_lock_is_no_fence_on_arm(build, monkeypatch):
    machine = build(arm_keeps)
    monkeypatch.setattr(ordering, "fence", lambda: machine.record.extend(["acquire", "release"]))
    post(machine.stub, m.Audited())
    assert machine.may_reorder("store bytes", "store head")


def test_fenced_words_behave_as_plain_ones(monkeypatch):
    monkeypatch.setattr(ordering, "KEEPS_ORDER", False)
    words = ordering.words_in(memoryview(bytearray(24)))
    words[1] -= 1 << 40
    assert isinstance(words, ordering.Words)
    assert list(words) == [0, -(1 << 40), 0]


def test_a_refund_in_the_middle_of_another_is_not_lost_on_arm(monkeypatch):
    """A fence is Python code, during which another thread or a destructor can run."""
    monkeypatch.setattr(ordering, "KEEPS_ORDER", False)
    near, far = new_channel()
    far.close()
    os.close(near.stub_arena)
    with closing(Channel(near, is_host=False, describe_block=repr)) as channel:
        start = SimpleNamespace(region_size=1 << 20, region_growth=1 << 20, region_limit=None)
        region = RegionAccount(channel, start)
        region.charge(300)
        waiting = [100]
        monkeypatch.setattr(ordering, "fence", lambda: waiting and region.refund(waiting.pop()))
        region.refund(200)
        ordering.fence()
        assert region.is_idle()
