"""Blocks of device memory, and the interface of the few CUDA calls that the reference needs."""

from collections.abc import Callable
from functools import cache
from typing import Any, Protocol

from pbconform.protocol.errors import TargetError
from pbconform.protocol.options import DeviceKind


class DeviceError(Exception):
    """A call to the driver failed, or there is no driver to call."""


class Driver(Protocol):
    """No method changes the thread's current device, and each may raise DeviceError."""

    def count(self) -> int: ...

    def allocate(self, device: int, size: int) -> tuple[int, bytes]:
        """Return an address, and the handle by which other processes can open the allocation."""

    def free(self, device: int, address: int) -> None:
        """Free an allocation. No other process may still have it open."""

    def open(self, device: int, handle: bytes) -> tuple[int, int]:
        """Open another process's allocation, and return its address and its true size."""

    def close(self, device: int, address: int) -> None: ...

    def copy(self, device: int, target: int, source: int, size: int) -> None:
        """Wait for the blocking streams, then copy. Either address may be in host memory."""

    def capsule_of(self, device: int, producer: Any) -> object:
        """Call `__dlpack__`, and wait for the work that the producer has pending."""

    def wait(self, device: int) -> None:
        """Wait for all of this process's work on a device."""


@cache
def driver_for(kind: DeviceKind) -> Driver:
    if kind == "simulated":
        from pbconform.ipc.simulated_driver import SimulatedDriver

        return SimulatedDriver()
    from pbconform.ipc.cuda_driver import CudaDriver

    return CudaDriver()


@cache
def count_gpus(kind: DeviceKind) -> int:
    """Raises TargetError, which gives the cause, if no GPU can be used."""
    try:
        count = driver_for(kind).count()
    except DeviceError as error:
        raise TargetError(f"there is no usable GPU: {error}") from None
    if not count:
        raise TargetError("there is no usable GPU: CUDA finds no device")
    return count


class DeviceBlock:
    """Memory on a device. It is valid while `home` lives, whose destructor gives it up."""

    __slots__ = ("address", "device", "driver", "has_readers", "home", "size")

    def __init__(self, driver: Driver, device: int, address: int, size: int, home: Any) -> None:
        self.driver = driver
        self.device = device
        self.address = address
        self.size = size
        self.home = home
        self.has_readers = False
        """Whether others still need these bytes. The next receiver may write, so it gets a copy."""

    def __len__(self) -> int:
        return self.size

    @property
    def view(self) -> memoryview:
        """Unlike the view of an arena's block, this is a copy in host memory."""
        import numpy as np

        copy = np.empty(self.size, np.uint8).data
        self.read_into(copy)
        return copy

    def part(self, offset: int, size: int) -> "DeviceBlock":
        """Return a part of this block. The caller must have checked the bounds."""
        return DeviceBlock(self.driver, self.device, self.address + offset, size, self)

    def read_into(self, target: memoryview) -> None:
        if self.size:
            self.driver.copy(self.device, _address_of(target), self.address, self.size)

    def fill(self, source: "DeviceBlock | bytes | memoryview") -> None:
        if len(source) != self.size:
            raise DeviceError(f"{len(source)} bytes do not fit a buffer of {self.size}")
        if not self.size:
            return
        if isinstance(source, DeviceBlock):
            # The copy runs on the source's device, so that it waits for the work that fills it.
            self.driver.copy(source.device, self.address, source.address, self.size)
        else:
            self.driver.copy(self.device, self.address, _address_of(source), self.size)


class DeviceMapping:
    """An allocation as this process sees it. It is given up when its last block is dropped."""

    def __init__(
        self, device: int, address: int, size: int, give_up: Callable[[int, int], None]
    ) -> None:
        self.device = device
        self.address = address
        self.size = size
        self._give_up = give_up

    def __del__(self) -> None:
        # `suppress` may be gone when the interpreter's exit runs this.
        try:  # noqa: SIM105
            self._give_up(self.device, self.address)
        except Exception:
            # The context is broken or the process is ending, and the memory goes with either.
            pass


def open_mapping(driver: Driver, device: int, handle: bytes) -> DeviceMapping:
    return DeviceMapping(device, *driver.open(device, handle), driver.close)


def _address_of(buffer: bytes | memoryview) -> int:
    import numpy as np

    return int(np.frombuffer(buffer, np.uint8).ctypes.data)
