"""Device memory: the few calls that the reference needs of CUDA, and blocks of that memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any

from pbconform.protocol.errors import TargetError
from pbconform.protocol.options import DeviceKind


class DeviceError(Exception):
    """A call to the driver failed, or there is no driver to call."""


class Driver(ABC):
    """No call changes the thread's current device. Each may raise DeviceError."""

    @abstractmethod
    def count(self) -> int: ...

    @abstractmethod
    def allocate(self, device: int, size: int) -> tuple[int, bytes]:
        """An address, and the handle by which other processes can open it."""

    @abstractmethod
    def free(self, device: int, address: int) -> None:
        """Only once no other process has it open."""

    @abstractmethod
    def open(self, device: int, handle: bytes) -> tuple[int, int]:
        """The address of another process's allocation, and its size as the driver knows it."""

    @abstractmethod
    def close(self, device: int, address: int) -> None: ...

    @abstractmethod
    def copy(self, device: int, target: int, source: int, size: int) -> None:
        """Either address may be the host's. It waits for blocking streams, then for the copy."""

    @abstractmethod
    def capsule_of(self, device: int, producer: Any) -> object:
        """Call `__dlpack__`, and wait for the work that the producer has pending."""

    @abstractmethod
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
    """Raises TargetError, with the cause, if there is none."""
    try:
        count = driver_for(kind).count()
    except DeviceError as error:
        raise TargetError(f"there is no usable GPU: {error}") from None
    if not count:
        raise TargetError("there is no usable GPU: CUDA finds no device")
    return count


class DeviceBlock:
    """Memory on a device. `home` keeps it valid, and knows how to let it go."""

    __slots__ = ("address", "device", "driver", "has_readers", "home", "size")

    def __init__(self, driver: Driver, device: int, address: int, size: int, home: Any) -> None:
        self.driver = driver
        self.device = device
        self.address = address
        self.size = size
        self.home = home
        self.has_readers = False
        """Others than its next receiver still need it, so that receiver must get a copy."""

    def __len__(self) -> int:
        return self.size

    @property
    def view(self) -> memoryview:
        """A copy in host memory."""
        import numpy as np

        copy = np.empty(self.size, np.uint8).data
        self.read_into(copy)
        return copy

    def part(self, offset: int, size: int) -> "DeviceBlock":
        """The caller has checked the bounds."""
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
            # On the source's device, where the work that makes it is queued.
            self.driver.copy(source.device, self.address, source.address, self.size)
        else:
            self.driver.copy(self.device, self.address, _address_of(source), self.size)


class Mapping:
    """An allocation as this process sees it, given up when the last block in it goes."""

    def __init__(
        self, device: int, address: int, size: int, give_up: Callable[[int, int], None]
    ) -> None:
        self.device = device
        self.address = address
        self.size = size
        self._give_up = give_up

    def __del__(self) -> None:
        try:  # noqa: SIM105
            self._give_up(self.device, self.address)
        except Exception:
            # The context is broken or the process is ending, and the memory goes with either.
            pass


def open_mapping(driver: Driver, device: int, handle: bytes) -> Mapping:
    return Mapping(device, *driver.open(device, handle), driver.close)


def _address_of(buffer: bytes | memoryview) -> int:
    import numpy as np

    return int(np.frombuffer(buffer, np.uint8).ctypes.data)
