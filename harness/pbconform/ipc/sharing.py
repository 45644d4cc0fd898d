"""Lets a peer use a block without a copy, and keeps the block alive for as long as it does.

To share a block, a side gives it an id, keeps a reference to it under that id, and sends a span,
which says where the block lies. The receiver checks the span, and makes a block of its own over the
same memory. When the last reference to that block goes, its destructor sends `ReleaseBlock` with
the id, and the sender drops its reference. So Python's reference counts decide a block's life,
across processes. The host can share a block that it received with the next model, and the stub that
wrote it gets the space back only when both have dropped it.

Every span that arrives must be released exactly once, even one that is refused. Otherwise the
sender would keep its block until the channel closes.

A stub may send back a tensor that it received. It then sends `Returned` with the host's id, and the
host takes the block that it already has. That is safe because a channel keeps its order: the
`ReleaseBlock` for that id can only come later.
"""

from collections.abc import Callable
from itertools import count
from math import prod

from pbconform.ipc.arena import Block, Memory
from pbconform.ipc.device import DeviceBlock, DeviceError
from pbconform.ipc.device_pool import DeviceReceiver, describe
from pbconform.protocol.dtype_names import ITEM_SIZES
from pbconform.protocol.errors import CorruptionError
from pbconform.protocol.messages import DeviceSpan, Returned, Span, WireTensor


class SharedBlocks:
    """One side of a channel: it shares its own blocks, and receives those of the peer."""

    def __init__(
        self,
        find_arena: Callable[[int], Memory | None],
        release: Callable[[int], None],
        devices: DeviceReceiver | None = None,
    ) -> None:
        """`release` must tell the peer that this side has dropped the block with that id.

        It runs in a destructor, so it must never wait for a lock. Only a stub has `devices`.
        """
        self.shared: dict[int, Block | DeviceBlock] = {}
        """The blocks that the peer has not released yet, by their ids."""
        self._ids = count()
        self._find_arena = find_arena
        self._release = release
        self._devices = devices

    def share(self, block: Block) -> Span:
        block_id = next(self._ids)
        self.shared[block_id] = block
        return Span(block_id, block.memory.id, block.offset, len(block.view))

    def share_device(self, block: DeviceBlock) -> DeviceSpan:
        block_id = next(self._ids)
        self.shared[block_id] = block
        return describe(block, block_id)

    def hand_back(self, block: Block) -> Returned | None:
        """If the block came from this peer, name it by the id that the peer gave it."""
        block_id = block.id_for(self._release)
        return None if block_id is None else Returned(block_id)

    def accept(self, tensors: list[WireTensor]) -> None:
        """Replace spans by blocks, and check that each tensor's size fits its shape."""
        problem = None
        for tensor in tensors:
            # Go on after a bad tensor, so that the blocks of the others are released too.
            try:
                data = tensor.data
                if type(data) is not bytes:
                    data = tensor.data = self._receive(data)
                item_size = ITEM_SIZES.get(tensor.dtype)
                if item_size and prod(tensor.shape) * item_size != len(data):
                    raise CorruptionError(
                        f"tensor '{tensor.name}' has {len(data)} bytes, which do not fit "
                        f"{tensor.dtype} {list(tensor.shape)}"
                    )
            except (CorruptionError, DeviceError) as error:
                problem = str(error)
        if problem:
            raise CorruptionError(problem)

    def _receive(self, span: Span | DeviceSpan | Returned) -> Block | DeviceBlock:
        if isinstance(span, Returned):
            if span.block_id not in self.shared:
                raise CorruptionError(f"block {span.block_id} is not shared")
            return self.shared[span.block_id]
        if isinstance(span, DeviceSpan):
            if self._devices is None:
                raise CorruptionError("only the host shares device memory")
            return self._devices.receive(span)
        try:
            memory = self._find_arena(span.arena)
            if memory is None:
                raise CorruptionError(f"arena {span.arena} is unknown")
            view = memory.view(span.offset, span.size)
        except CorruptionError:
            self._release(span.block_id)
            raise
        except OSError as error:
            self._release(span.block_id)
            raise CorruptionError(f"Failed to map shared memory: {error.strerror}") from None
        return Block(memory, span.offset, view, self._release, span.block_id)
