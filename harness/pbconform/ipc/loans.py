"""Passes blocks to a peer by descriptor, and keeps each alive until the peer releases it."""

from collections.abc import Callable
from itertools import count
from math import prod

from pbconform.ipc.arena import Block, Memory
from pbconform.ipc.device import DeviceBlock, DeviceError
from pbconform.ipc.device_pool import DeviceBorrower, describe
from pbconform.protocol.dtype_names import ITEM_SIZES
from pbconform.protocol.errors import CorruptionError
from pbconform.protocol.messages import DeviceSpan, Returned, Span, Tensor


class Loans:
    """One side's record of the blocks that it has lent over a channel, and its way to borrow."""

    def __init__(
        self,
        find_arena: Callable[[int], Memory | None],
        release: Callable[[int], None],
        devices: DeviceBorrower | None = None,
    ) -> None:
        """`release` runs in a destructor, so it must never wait for a lock."""
        self.lent: dict[int, Block | DeviceBlock] = {}
        self._leases = count()
        self._find_arena = find_arena
        self._release = release
        self._devices = devices

    def lend(self, block: Block) -> Span:
        lease = next(self._leases)
        self.lent[lease] = block
        return Span(lease, block.memory.id, block.offset, len(block.view))

    def lend_device(self, block: DeviceBlock) -> DeviceSpan:
        lease = next(self._leases)
        self.lent[lease] = block
        return describe(block, lease)

    def hand_back(self, block: Block) -> Returned | None:
        """The descriptor of a block that was borrowed over this channel."""
        lease = block.ticket_of(self._release)
        return None if lease is None else Returned(lease)

    def accept(self, tensors: list[Tensor]) -> None:
        """Replace descriptors by blocks, and check that each tensor's size fits its shape."""
        problem = None
        for tensor in tensors:
            # Go on after a bad tensor, so that the leases of the others are released too.
            try:
                data = tensor.data
                if type(data) is not bytes:
                    data = tensor.data = self._borrow(data)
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

    def _borrow(self, descriptor: Span | DeviceSpan | Returned) -> Block | DeviceBlock:
        if isinstance(descriptor, Returned):
            if descriptor.lease not in self.lent:
                raise CorruptionError(f"lease {descriptor.lease} is not on loan")
            return self.lent[descriptor.lease]
        if isinstance(descriptor, DeviceSpan):
            if self._devices is None:
                raise CorruptionError("only the host lends device memory")
            return self._devices.borrow(descriptor)
        try:
            memory = self._find_arena(descriptor.arena)
            if memory is None:
                raise CorruptionError(f"arena {descriptor.arena} is unknown")
            view = memory.view(descriptor.offset, descriptor.size)
        except CorruptionError:
            self._release(descriptor.lease)
            raise
        except OSError as error:
            self._release(descriptor.lease)
            raise CorruptionError(f"Failed to map shared memory: {error.strerror}") from None
        return Block(memory, descriptor.offset, view, self._release, descriptor.lease)
