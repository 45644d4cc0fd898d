"""Device memory that passes between processes.

The host allocates all of it, even for a tensor that a model makes. A CUDA allocation ends with its
process, and a response must stay valid after the stub that sent it has died. So a stub asks the
host for a block, copies its tensor into it, and hands the block back.

A stub reaches a block by opening the CUDA IPC handle of its allocation, which is slow. So each
device has one pool, as on Triton, which a stub opens once and keeps open. A block that does not fit
in the pool gets an allocation and a handle of its own.

Two rules govern the end of a block. CUDA leaves it undefined to free memory that another process
has open, so a stub closes a block's own handle before it releases the block. And a model's kernels
may still be queued when it drops a tensor, so a stub that has exported a block waits for the device
before it releases it.

Unlike an arena, device memory cannot be opened read-only. So the host shares a block only when
nobody else still needs its bytes, and otherwise shares a copy.
"""

from collections.abc import Callable
from threading import Lock
from weakref import WeakSet

from pbconform.ipc.device import DeviceBlock, DeviceError, DeviceMapping, Driver, open_mapping
from pbconform.ipc.holes import Holes, round_up
from pbconform.protocol.errors import CorruptionError
from pbconform.protocol.messages import DeviceSpan

# cudaMalloc guarantees this alignment, so kernels may assume it.
_ALIGNMENT = 256
# CUDA packs smaller allocations together, and a handle would expose the neighbours.
_GRANULE = 2 << 20


class _Allocation(DeviceMapping):
    def __init__(self, driver: Driver, device: int, size: int) -> None:
        address, self.handle = driver.allocate(device, round_up(size, _GRANULE))
        super().__init__(device, address, size, driver.free)


class _Claim:
    """The host's hold on a block: a part of a pool, or a whole allocation if `holes` is None."""

    def __init__(self, allocation: _Allocation, offset: int, holes: Holes | None) -> None:
        self.allocation, self.offset, self.holes = allocation, offset, holes

    def __del__(self) -> None:
        if self.holes:
            self.holes.give_back(self.offset)


class DevicePools:
    """The host's side, which allocates. `on_overflow` hears of each block that no pool holds."""

    def __init__(
        self, driver: Driver, count: int, pool_size: int, on_overflow: Callable[[int], None]
    ) -> None:
        self.driver = driver
        self.count = count
        self._on_overflow = on_overflow
        for device in range(count):
            # The first call creates the device's context, which is too slow to leave to a request.
            driver.wait(device)
        self._pools = {
            device: (_Allocation(driver, device, pool_size), Holes(pool_size))
            for device in range(count if pool_size else 0)
        }
        self._overflow: WeakSet[_Allocation] = WeakSet()
        self._lock = Lock()

    def allocate(self, device: int, size: int) -> DeviceBlock:
        if device not in range(self.count):
            raise DeviceError("unable to set current CUDA device: invalid device ordinal")
        if not size:
            return DeviceBlock(self.driver, device, 0, 0, None)
        with self._lock:
            pool, holes = self._pools.get(device, (None, None))
            offset = holes.take(round_up(size, _ALIGNMENT)) if holes else None
            if pool and offset is not None:
                claim = _Claim(pool, offset, holes)
            else:
                claim = _Claim(_Allocation(self.driver, device, size), 0, None)
                self._overflow.add(claim.allocation)
                self._on_overflow(size)
        address = claim.allocation.address + claim.offset
        return DeviceBlock(self.driver, device, address, size, claim)

    def used(self) -> int:
        with self._lock:
            pooled = sum(holes.used() for _, holes in self._pools.values())
            return pooled + sum(allocation.size for allocation in self._overflow)

    def close(self) -> None:
        """Let go of the pools. Each is freed once its last block has been dropped too."""
        self._pools.clear()


def is_shareable(block: DeviceBlock) -> bool:
    """Whether a stub can have the block itself: the host owns it, and nobody else reads it."""
    return not block.size or (isinstance(block.home, _Claim) and not block.has_readers)


def describe(block: DeviceBlock, block_id: int) -> DeviceSpan:
    if not block.size:
        return DeviceSpan(block_id, block.device, b"", False, 0, 0)
    claim: _Claim = block.home
    handle, pooled = claim.allocation.handle, claim.holes is not None
    return DeviceSpan(block_id, block.device, handle, pooled, claim.offset, block.size)


class DeviceHold:
    """A stub's hold on a block, whose destructor releases the block. `number` is its id."""

    def __init__(self, number: int, driver: Driver, release: Callable[[int], None]) -> None:
        self.number = number
        self.mapping: DeviceMapping | None = None
        self.exported = False
        """Whether a DLPack consumer has had the address, and so may have queued work on it."""
        self._driver = driver
        self._release = release

    def __del__(self) -> None:
        try:
            if self.exported and self.mapping:
                self._driver.wait(self.mapping.device)
        except DeviceError:
            # The model's own kernel has failed, which its next CUDA call reports.
            pass
        # Close the mapping first, since the host may free the memory as soon as it is released.
        self.mapping = None
        self._release(self.number)


class DeviceReceiver:
    """A stub's side, which opens the blocks that the host shares."""

    def __init__(self, get_driver: Callable[[], Driver], release: Callable[[int], None]) -> None:
        self._get_driver = get_driver
        self._release = release
        self._pools: dict[bytes, DeviceMapping] = {}
        self._lock = Lock()

    def receive(self, span: DeviceSpan) -> DeviceBlock:
        """If this raises CorruptionError or DeviceError, it has released the block."""
        try:
            driver = self._get_driver()
            mapping = self._mapping(driver, span) if span.size else None
        except (CorruptionError, DeviceError):
            self._release(span.block_id)
            raise
        hold = DeviceHold(span.block_id, driver, self._release)
        hold.mapping = mapping
        address = mapping.address + span.offset if mapping else 0
        return DeviceBlock(driver, span.device, address, span.size, hold)

    def _mapping(self, driver: Driver, span: DeviceSpan) -> DeviceMapping:
        with self._lock:
            mapping = self._pools.get(span.handle) or open_mapping(driver, span.device, span.handle)
            if span.pooled:
                self._pools[span.handle] = mapping
        end = span.offset + span.size
        if end > mapping.size or span.device != mapping.device:
            # The traceback would keep the mapping open after the block has been released.
            del mapping
            raise CorruptionError(f"Attempted to access out of bounds device address {end:#x}")
        return mapping
