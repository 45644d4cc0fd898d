"""Implements `Driver` on host memory, so that the logic around CUDA can be tested without a GPU.

A device address is a host address with one high bit set, which puts it where no process has
memory. So code that reads a device address directly crashes here, as it would on hardware.
"""

import ctypes
import mmap
import os
from typing import Any

from pbconform.ipc.device import DeviceError, Driver
from pbconform.system.linux import anonymous_memory, descriptor_path

DEVICES = 2
CAPACITY = 1 << 30
"""The size of the largest allocation that succeeds."""

# An arm64 core ignores the top 8 bits of an address, so this is the highest bit that will do.
_ON_DEVICE = 1 << 55


class SimulatedDriver(Driver):
    def __init__(self) -> None:
        self.allocated: dict[int, int] = {}
        """The file descriptor of each allocation, by its address."""
        self.mapped: dict[int, mmap.mmap] = {}

    def count(self) -> int:
        return DEVICES

    def allocate(self, device: int, size: int) -> tuple[int, bytes]:
        _check(device)
        if size > CAPACITY:
            raise DeviceError("cudaErrorMemoryAllocation: out of memory")
        fd = anonymous_memory("device", size)
        address = self._map(fd)
        self.allocated[address] = fd
        return address, b"%d %d %d" % (os.getpid(), fd, os.fstat(fd).st_ino)

    def free(self, device: int, address: int) -> None:
        # Like CUDA, this does not keep the data for a process that still has it open.
        ctypes.memset(address ^ _ON_DEVICE, 0xDD, min(len(self.mapped[address]), mmap.PAGESIZE))
        self.close(device, address)
        os.close(self.allocated.pop(address))

    def open(self, device: int, handle: bytes) -> tuple[int, int]:
        _check(device)
        try:
            pid, fd, inode = map(int, handle.split())
            path = descriptor_path(pid, fd)
            if os.stat(path).st_ino != inode or "pbconform-device" not in os.readlink(path):
                raise ValueError
            with open(path, "r+b") as file:
                address = self._map(file.fileno())
        except (ValueError, OSError):
            raise DeviceError("cudaErrorInvalidValue: invalid argument") from None
        return address, len(self.mapped[address])

    def close(self, device: int, address: int) -> None:
        self.mapped.pop(address).close()

    def copy(self, device: int, target: int, source: int, size: int) -> None:
        _check(device)
        ctypes.memmove(target & ~_ON_DEVICE, source & ~_ON_DEVICE, size)

    def capsule_of(self, device: int, producer: Any) -> object:
        _check(device)
        return producer.__dlpack__(stream=1)

    def wait(self, device: int) -> None:
        _check(device)

    def _map(self, fd: int) -> int:
        memory = mmap.mmap(fd, 0)
        address = ctypes.addressof(ctypes.c_char.from_buffer(memory)) | _ON_DEVICE
        self.mapped[address] = memory
        return address


def _check(device: int) -> None:
    if device not in range(DEVICES):
        raise DeviceError("cudaErrorInvalidDevice: invalid device ordinal")
