"""Passes blocks to a peer by descriptor, and keeps each alive until the peer releases it."""

from collections.abc import Callable
from itertools import count
from math import prod

from pbconform.ipc.arena import Block, Memory
from pbconform.ipc.device import DeviceBlock, DeviceError
from pbconform.ipc.device_pool import DeviceReceiver, describe
from pbconform.protocol.dtype_names import ITEM_SIZES
from pbconform.protocol.errors import CorruptionError
from pbconform.protocol.messages import DeviceSpan, Returned, Span, Tensor


class SharedBlocks:
    """One side's record of the blocks that it has lent over a channel, and its way to borrow."""

    def __init__(
        self,
        find_arena: Callable[[int], Memory | None],
        release: Callable[[int], None],
        devices: DeviceReceiver | None = None,
    ) -> None:
        """`release` runs in a destructor, so it must never wait for a lock."""
        self.shared: dict[int, Block | DeviceBlock] = {}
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
        """The descriptor of a block that was borrowed over this channel."""
        block_id = block.id_for(self._release)
        return None if block_id is None else Returned(block_id)

    def accept(self, tensors: list[Tensor]) -> None:
        """Replace descriptors by blocks, and check that each tensor's size fits its shape."""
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

    def _receive(self, descriptor: Span | DeviceSpan | Returned) -> Block | DeviceBlock:
        if isinstance(descriptor, Returned):
            if descriptor.block_id not in self.shared:
                raise CorruptionError(f"block {descriptor.block_id} is not shared")
            return self.shared[descriptor.block_id]
        if isinstance(descriptor, DeviceSpan):
            if self._devices is None:
                raise CorruptionError("only the host shares device memory")
            return self._devices.receive(descriptor)
        try:
            memory = self._find_arena(descriptor.arena)
            if memory is None:
                raise CorruptionError(f"arena {descriptor.arena} is unknown")
            view = memory.view(descriptor.offset, descriptor.size)
        except CorruptionError:
            self._release(descriptor.block_id)
            raise
        except OSError as error:
            self._release(descriptor.block_id)
            raise CorruptionError(f"Failed to map shared memory: {error.strerror}") from None
        return Block(memory, descriptor.offset, view, self._release, descriptor.block_id)
