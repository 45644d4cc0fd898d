"""Device memory that crosses processes. The host owns all of it, so that it outlives any stub.

Each device has a pool, which a stub opens once. A block that does not fit gets an allocation and a
handle of its own, which a stub closes before it releases the block.
"""

from collections.abc import Callable
from threading import Lock
from weakref import WeakSet

from pbconform.ipc.device import DeviceBlock, DeviceError, Driver, Mapping, open_mapping
from pbconform.ipc.holes import Holes, round_up
from pbconform.protocol.errors import CorruptionError
from pbconform.protocol.messages import DeviceSpan

# What cudaMalloc guarantees, and so what kernels may assume.
_ALIGNMENT = 256
# CUDA packs smaller allocations together, and a handle would expose the neighbours.
_GRANULE = 2 << 20


class _Allocation(Mapping):
    def __init__(self, driver: Driver, device: int, size: int) -> None:
        address, self.handle = driver.allocate(device, round_up(size, _GRANULE))
        super().__init__(device, address, size, driver.free)


class _Claim:
    """A stretch of a pool, or with no `holes` a whole allocation."""

    def __init__(self, allocation: _Allocation, offset: int, holes: Holes | None) -> None:
        self.allocation, self.offset, self.holes = allocation, offset, holes

    def __del__(self) -> None:
        if self.holes:
            self.holes.give_back(self.offset)


class DevicePools:
    """The owner's side."""

    def __init__(
        self, driver: Driver, count: int, pool_size: int, on_overflow: Callable[[int], None]
    ) -> None:
        self.driver = driver
        self.count = count
        self._on_overflow = on_overflow
        for device in range(count):
            # This makes its context, which is too slow to leave to a request.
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
            claim = self._from_pool(device, size)
            if claim is None:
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
        """A pool is freed once the last block in it has gone too."""
        self._pools.clear()

    def _from_pool(self, device: int, size: int) -> _Claim | None:
        if device not in self._pools:
            return None
        pool, holes = self._pools[device]
        offset = holes.take(round_up(size, _ALIGNMENT))
        return None if offset is None else _Claim(pool, offset, holes)


def is_shareable(block: DeviceBlock) -> bool:
    """Whether it came from `DevicePools`, and is its next receiver's to write to."""
    return not block.size or (isinstance(block.home, _Claim) and not block.has_readers)


def describe(block: DeviceBlock, block_id: int) -> DeviceSpan:
    claim: _Claim | None = block.home if block.size else None
    if claim is None:
        return DeviceSpan(block_id, block.device, b"", False, 0, 0)
    pooled = claim.holes is not None
    return DeviceSpan(
        block_id, block.device, claim.allocation.handle, pooled, claim.offset, block.size
    )


class DeviceHold:
    """A borrower's hold on a block."""

    def __init__(self, number: int, driver: Driver, release: Callable[[int], None]) -> None:
        self.number = number
        self.mapping: Mapping | None = None
        self.exported = False
        """A consumer has had its address, and may have queued work that uses it."""
        self._driver = driver
        self._release = release

    def __del__(self) -> None:
        try:
            if self.exported and self.mapping:
                self._driver.wait(self.mapping.device)
        except DeviceError:
            # The model's own kernel has failed, which its next CUDA call reports.
            pass
        # Closed first: freeing memory that another process has open is undefined.
        self.mapping = None
        self._release(self.number)


class DeviceReceiver:
    """A stub's side."""

    def __init__(self, get_driver: Callable[[], Driver], release: Callable[[int], None]) -> None:
        self._get_driver = get_driver
        self._release = release
        self._pools: dict[bytes, Mapping] = {}
        self._lock = Lock()

    def receive(self, span: DeviceSpan) -> DeviceBlock:
        """Raises CorruptionError or DeviceError, having released the block."""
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

    def _mapping(self, driver: Driver, span: DeviceSpan) -> Mapping:
        with self._lock:
            mapping = self._pools.get(span.handle) or open_mapping(driver, span.device, span.handle)
            if span.pooled:
                self._pools[span.handle] = mapping
        end = span.offset + span.size
        if end > mapping.size or span.device != mapping.device:
            del mapping
            raise CorruptionError(f"Attempted to access out of bounds device address {end:#x}")
        return mapping
