"""A stub's connection to its host, which all of the model's threads share.

There is no reader thread, because handing a message from one thread to another costs as much as the
round trip to the host. Instead, a thread that waits for a message reads the ring itself. It holds
`_reading` meanwhile, and puts each message into the mailbox that it belongs to: one for commands,
one for readiness probes, and one for each open call. Other waiting threads sleep until their
mailbox has a message, or until the reader leaves and wakes one of them to take over. So messages
lie unread while no thread waits, which is safe because the host never blocks on a full ring.

Writers take turns under `_writing`. A destructor can run at any moment, even on a thread that holds
that lock. So it never waits for the lock, but queues its message for whoever has it.

If the channel is corrupt or the host has died, the stub exits at once.
"""

import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from queue import SimpleQueue
from threading import Lock
from typing import Any, Concatenate, NoReturn, ParamSpec

from pbconform.ipc import ring
from pbconform.ipc.arena import Arena, Block, Memory
from pbconform.ipc.channel import HAS_BUFFERS, Channel, Ends, new_channel
from pbconform.ipc.device import DeviceBlock, DeviceError, Driver, driver_for
from pbconform.ipc.device_pool import DeviceReceiver
from pbconform.ipc.ordering import Words
from pbconform.ipc.sharing import SharedBlocks
from pbconform.ipc.spinning import Spinner
from pbconform.protocol import messages as m
from pbconform.protocol.errors import CorruptionError
from pbconform.protocol.log_format import log_line
from pbconform.protocol.options import DeviceKind

# The host never stops reading, so a full ring has room again within a few milliseconds.
_FULL_RING_PAUSE = 100e-6
# The host holds a sender only when megabytes of its responses are unread, so the reader does not
# run dry if the sender resumes a little late.
_HELD_PAUSE = 5e-3
# The host can hold a sender only for responses that it has seen. So once a sender has stored this
# much tensor data, it waits for the host to read.
_MOST_UNSEEN = 8 << 20


HOST_DIED = "Non-graceful termination detected. "

Mailbox = deque[Any]
P = ParamSpec("P")


class Link:
    def __init__(self, ends: Ends, device: DeviceKind = "cpu") -> None:
        self.use(device)
        self.in_child = False
        self.channel = Channel(ends, is_host=False, describe_block=self._describe)
        self.commands: Mailbox = deque()
        self.probes: Mailbox = deque()
        self.mailboxes: dict[int, Mailbox] = {}
        self.call_numbers = count()
        self.send_refusal: str | None = None
        self.examine: Callable[[m.Examine], m.Examined] = lambda _: m.Examined(False, True, "")
        self.arena = Arena(ends.stub_arena)
        self._arenas = {self.arena.memory.id: self.arena.memory}
        self.devices = DeviceReceiver(self.driver, self._release)
        self._blocks = SharedBlocks(self._find_arena, self._release, self.devices)
        self._unseen = 0
        self._writing = Lock()
        self._deferred: deque[m.Message] = deque()
        self._reading = Lock()
        self._sleepers: dict[SimpleQueue[None], Mailbox] = {}

    def use(self, device: DeviceKind) -> None:
        """Set the kind of device, which also decides how long a reader polls before it sleeps."""
        self.device = device
        self._pause = Spinner(device, patient=True).pause

    def post(self, message: m.Message) -> None:
        frame = self.channel.frame(message)
        with self._writing:
            self._write(frame)
        if self._deferred:
            self._write_deferred()

    def post_from_destructor(self, message: m.Message) -> None:
        """Post a message now, or leave it to the thread that is writing if there is one."""
        self._deferred.append(message)
        self._write_deferred()

    def ask(self, kind: Callable[Concatenate[int, P], m.Message], *a: P.args, **k: P.kwargs) -> Any:
        """Post a message of this kind under a new call number, and wait for its one reply."""
        call = next(self.call_numbers)
        mailbox = self.mailboxes[call] = deque()
        try:
            self.post(kind(call, *a, **k))
            return self.take(mailbox)
        finally:
            del self.mailboxes[call]

    def take(self, mailbox: Mailbox) -> Any:
        """Wait for a message. Only one thread may wait on a mailbox."""
        while not mailbox:
            if self._reading.acquire(False):
                try:
                    while not mailbox:
                        self._await_data()
                        self._dispatch()
                finally:
                    self._reading.release()
            else:
                self._sleep(mailbox)
        if self._sleepers:
            self._wake_a_reader()
        return mailbox.popleft()

    def store(self, source: Any) -> Block:
        """Copy a tensor's data into this stub's arena."""
        # The ring may hold the host's releases of earlier blocks, whose space can then be reused.
        if self.channel.incoming.pending() and self._reading.acquire(False):
            try:
                self._dispatch()
            finally:
                self._reading.release()
                self._wake_a_reader()
        block = self.arena.store(source)
        self._unseen += len(block)
        self.channel.gauges[HAS_BUFFERS] = 1
        return block

    def await_room(self, flags: Words, slot: int, key: int) -> None:
        """Wait while the host holds this request, because its responses are piling up unread."""
        if self._unseen > _MOST_UNSEEN:
            self._unseen = 0
            words = self.channel.outgoing.words
            # This waits for the host's next read and not for an empty ring, since other threads may
            # keep on writing.
            tail = words[ring.TAIL]
            while words[ring.TAIL] == tail != words[ring.HEAD]:
                time.sleep(_FULL_RING_PAUSE)
        while flags[slot] == -key:
            time.sleep(_HELD_PAUSE)

    def driver(self) -> Driver:
        """The device driver. It is loaded on first use, so that a model may fork before that."""
        if self.device == "cpu":
            # This is what Triton says on a machine without a GPU.
            raise DeviceError("Failed to get current CUDA device id.")
        return driver_for(self.device)

    def for_child(self) -> "Link":
        """Open a new channel to the host, for a child that the model has forked."""
        near, far = new_channel()
        self.channel.send_descriptors(list(far))
        far.close()
        link = Link(near, self.device)
        link.in_child = True
        return link

    def abandon(self) -> None:
        """Keep a forked child's destructors from writing to this link, which is its parent's."""
        self._writing = Lock()
        self._writing.acquire()

    def _write(self, frame: bytes) -> None:
        try:
            rest = self.channel.write(frame)
            while rest is not None:
                time.sleep(_FULL_RING_PAUSE)
                rest = self.channel.write(rest)
        except CorruptionError as error:
            _give_up(str(error))

    def _write_deferred(self) -> None:
        while self._deferred and self._writing.acquire(False):
            try:
                while self._deferred:
                    self._write(self.channel.frame(self._deferred.popleft()))
            finally:
                self._writing.release()

    def _sleep(self, mailbox: Mailbox) -> None:
        """Sleep until the thread that is reading fills this mailbox, or stops reading."""
        wakeup: SimpleQueue[None] = SimpleQueue()
        self._sleepers[wakeup] = mailbox
        try:
            if not mailbox and self._reading.locked():
                wakeup.get()
        finally:
            del self._sleepers[wakeup]

    def _wake_a_reader(self) -> None:
        if not self._reading.locked():
            for wakeup in list(self._sleepers)[:1]:
                wakeup.put(None)

    def _await_data(self) -> None:
        channel = self.channel
        pending = channel.incoming.pending
        since = time.perf_counter()
        while not pending():
            if not self._pause(since) and channel.doze() and not channel.answer_doorbell():
                _give_up(HOST_DIED, "INFO")

    def _dispatch(self) -> None:
        """Read new messages, and wake the threads they are for. The caller holds `_reading`."""
        try:
            messages = self.channel.read()
        except CorruptionError as error:
            _give_up(str(error))
        for message in messages:
            kind = type(message)
            if kind is m.Answer:
                self._take_answer(message)
            elif kind is m.Execute:
                self._take_batch(message)
            elif kind is m.ReleaseBlock:
                self._blocks.shared.pop(message.block_id, None)
            elif kind is m.Outcome or kind is m.Reserved:
                self.mailboxes.get(message.call, deque()).append(message)
            elif kind is m.CheckReady:
                self.probes.append(message)
            elif kind is m.Examine:
                self.post(self.examine(message))
            elif kind is m.Forget:
                # The arena's descriptor may still be waiting in the socket, so fetch it first.
                with suppress(OSError):
                    self._find_arena(message.arena)
                self._arenas.pop(message.arena, None)
            elif kind is m.FailNextSend:
                self.send_refusal = message.reason
            else:
                self.commands.append(message)
        if self._sleepers:
            for wakeup, mailbox in self._sleepers.copy().items():
                if mailbox:
                    wakeup.put(None)

    def _take_answer(self, answer: m.Answer) -> None:
        if answer.result is not None:
            try:
                self._blocks.accept(answer.result.outputs)
            except CorruptionError as error:
                answer.result = m.Result([], m.Failure("INTERNAL", str(error)), "")
        # The mailbox is gone if the model dropped its iterator.
        if (mailbox := self.mailboxes.get(answer.call)) is not None:
            mailbox.append(answer)

    def _take_batch(self, batch: m.Execute) -> None:
        try:
            self._blocks.accept([tensor for job in batch.jobs for tensor in job.inference.inputs])
        except CorruptionError as error:
            self.post(m.Executed([], str(error)))
        else:
            self.commands.append(batch)

    def _describe(self, block: Block | DeviceBlock) -> m.Span | m.Returned:
        """What stands for a block in a message."""
        if isinstance(block, DeviceBlock):
            return m.Returned(block.home.number)
        if returned := self._blocks.hand_back(block):
            return returned
        if block.memory is not self.arena.memory:
            # A forked child has inherited this block, and the host cannot find it through the
            # child's channel.
            block = self.store(block.view)
        return self._blocks.share(block)

    def _release(self, block_id: int) -> None:
        self.post_from_destructor(m.ReleaseBlock(block_id))

    def _find_arena(self, arena: int) -> Memory | None:
        # The host sends an arena's descriptor before the first message that names it.
        while arena not in self._arenas and (fds := self.channel.receive_descriptors()):
            memory = Memory(fds[0])
            self._arenas.setdefault(memory.id, memory)
        return self._arenas.get(arena)


def _give_up(reason: str, level: m.Level = "ERROR") -> NoReturn:
    """Exit without finalizing, because the channel is corrupt or the host has died."""
    os.write(2, log_line(time.time(), os.getpid(), level, "stub", 0, reason))
    os._exit(1)
