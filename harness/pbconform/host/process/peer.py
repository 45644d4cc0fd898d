"""The host's end of a channel to a stub, or to a child process that a model has forked.

The host never waits for a stub. A message that does not fit into the ring is kept in a backlog, and
written when the stub has made room. Incoming messages are passed to the handler for their type.
"""

import traceback
from collections import deque
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from pbconform.host.core.loop import Loop
from pbconform.ipc import ring
from pbconform.ipc.arena import Block, Memory
from pbconform.ipc.channel import Channel, Ends
from pbconform.ipc.device import DeviceBlock
from pbconform.ipc.sharing import SharedBlocks
from pbconform.protocol import messages as m
from pbconform.protocol.errors import CorruptionError

if TYPE_CHECKING:
    from pbconform.host.process.instance import Instance

Handlers = Mapping[type, Callable[["Peer", Any], None]]


class Peer:
    def __init__(self, ends: Ends, instance: "Instance", loop: Loop, handlers: Handlers) -> None:
        self.instance = instance
        self.handlers = {**handlers, m.ReleaseBlock: Peer._settle}
        self.closed = self._dozing = False
        self._loop = loop
        self._arena: Memory | None = Memory(ends.stub_arena)
        self.arena_id = self._arena.id
        self._known_arenas = {self.arena_id}
        # Blocks are dropped on any thread, so their ids wait here for the next poll or post.
        self._released: deque[int] = deque()
        self.blocks = SharedBlocks(self._find_arena, self._released.append)
        self.channel = Channel(ends, is_host=True, describe_block=self._describe)
        self._backlog: deque[bytes | memoryview] = deque()
        self._incoming = self.channel.incoming
        loop.watch(self.channel.doorbell, self._on_doorbell)
        # The other side may have written before it could know that the host sleeps.
        loop.heat(self)

    def post(self, message: m.Message) -> None:
        if self.closed:
            return
        frame = self.channel.frame(message)
        # A reply is likely, so the next poller should look here.
        self._loop.hot[self] = None
        self._backlog.append(frame)
        self._flush()

    def poll(self) -> bool:
        if self.closed:
            return False
        incoming = self._incoming
        # The flag is not cleared on every poll, since a store takes the cache line from the writer.
        if self._dozing:
            self._dozing = False
            incoming.words[ring.READER_ASLEEP] = 0
        if not incoming.pending():
            if self._backlog or self._released:
                self._flush()
            return False
        try:
            messages = self.channel.read()
        except CorruptionError as error:
            self.instance.distrust(self, str(error))
            return False
        try:
            for message in messages:
                if not self.closed:
                    self.handlers[type(message)](self, message)
        except Exception:
            # The rest of its messages are lost, so failing its requests beats leaving them to hang.
            self.instance.distrust(self, f"cannot act on a message: {traceback.format_exc()}")
        return True

    def drain(self) -> None:
        """Handle all that the other side has written so far."""
        if not self.closed and (self._incoming.pending() or self._released):
            self._loop.heat(self)
            self.poll()

    def doze(self) -> bool:
        self._dozing = True
        return self.closed or self.channel.doze()

    def forget(self, arena: int) -> None:
        if arena in self._known_arenas:
            self._known_arenas.remove(arena)
            self.post(m.Forget(arena))

    def close(self) -> None:
        if self.closed:
            return
        self.closed = True
        self._loop.unwatch(self.channel.doorbell)
        self._loop.unwatch(self.channel.fd_socket)
        self.channel.close()
        self.blocks.shared.clear()
        self._backlog.clear()
        # A mapping ends with its last reference. This object is part of a reference cycle, so it
        # lets go of them now rather than when it is collected.
        self._arena = None
        del self.channel, self._incoming

    def _on_doorbell(self) -> None:
        still_there = self.channel.answer_doorbell()
        self._loop.hot[self] = None
        self.poll()
        if not still_there and not self.closed:
            self._loop.unwatch(self.channel.doorbell)
            self.instance.hung_up(self)

    def _flush(self) -> None:
        backlog, channel = self._backlog, self.channel
        while self._released:
            backlog.append(channel.frame(m.ReleaseBlock(self._released.popleft())))
        asked_for_room = False
        try:
            while backlog:
                if (rest := channel.write(backlog.popleft())) is not None:
                    backlog.appendleft(rest)
                    if asked_for_room and channel.outgoing.words[ring.WRITER_STALLED]:
                        return
                    channel.outgoing.raise_flag(ring.WRITER_STALLED)
                    asked_for_room = True
        except CorruptionError as error:
            self.instance.distrust(self, str(error))

    def _describe(self, block: Block | DeviceBlock) -> m.Span | m.DeviceSpan:
        if isinstance(block, DeviceBlock):
            return self.blocks.share_device(block)
        if block.memory.id not in self._known_arenas:
            self._known_arenas.add(block.memory.id)
            self.channel.send_descriptors([block.memory.fd])
        return self.blocks.share(block)

    def _find_arena(self, arena: int) -> Memory | None:
        return self._arena if arena == self.arena_id else None

    def _settle(self, release: m.ReleaseBlock) -> None:
        self.blocks.shared.pop(release.block_id, None)
