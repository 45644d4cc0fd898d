"""The shared memory that clients register, so as to pass tensors without sending them.

A region is part of a POSIX shared-memory object, or device memory that is opened by its CUDA IPC
handle. Both fronts share one set of regions, and the two kinds share one set of names.

Offsets and sizes come from the client, so every read and write checks them against the region. The
steps of a case use these same classes for the client's side of a region.
"""

import errno
import mmap
import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any, ClassVar

from pbconform.ipc.device import DeviceBlock, DeviceError, Driver, open_mapping
from pbconform.kserve.status import host_bytes, invalid
from pbconform.protocol.client import Place
from pbconform.protocol.errors import StatusError
from pbconform.protocol.options import BACKEND_REGION_PREFIX
from pbconform.system.linux import SHM_FOLDER

_SIZE_MAX = 2**64 - 1


class ClientRegion(ABC):
    """The memory stays open while this object lives, so unregistering breaks no open request."""

    kind: ClassVar[str]
    """Either `system` or `CUDA`, spelt as in Triton's messages."""

    def __init__(self, name: str, size: int) -> None:
        self.name = name
        self.size = size

    @abstractmethod
    def status(self) -> dict[str, int | str]:
        """Returns the region's entry in the answer to a status request."""

    def check(self, offset: int, size: int) -> None:
        if not 0 <= offset < self.size:
            raise invalid(f"Invalid offset for shared memory region: '{self.name}'")
        # gRPC carries a signed size, which Triton reads as unsigned.
        size %= _SIZE_MAX + 1
        if offset + size > _SIZE_MAX:
            raise invalid(
                f"Integer overflow detected: byte_size ({size}) + offset ({offset}) "
                f"exceeds maximum value ({_SIZE_MAX}) for region '{self.name}'"
            )
        if offset + size > self.size:
            raise invalid(f"Invalid offset + byte size for shared memory region: '{self.name}'")

    def read(self, offset: int, size: int) -> bytes:
        if size:
            self.check(offset, size)
        return self._read(offset, size)

    def as_input(self, offset: int, size: int) -> Any:
        """Returns an input's data, as bytes or as a block that is still on its device."""
        return self.read(offset, size)

    def write(self, offset: int, data: bytes | memoryview | DeviceBlock) -> None:
        if data:
            self.check(offset, len(data))
            self._write(offset, data)

    @abstractmethod
    def _read(self, offset: int, size: int) -> bytes: ...

    @abstractmethod
    def _write(self, offset: int, data: bytes | memoryview | DeviceBlock) -> None: ...


class SystemRegion(ClientRegion):
    """Part of a POSIX shared-memory object.

    It is not mapped, since a client that shrank its object would then kill the server by SIGBUS.
    """

    kind = "system"
    _fd = -1

    def __init__(self, name: str, key: str, offset: int, size: int) -> None:
        super().__init__(name, size)
        self._key = key
        self._offset = offset
        self._fd = _open(key)
        found = os.fstat(self._fd)
        failure = f"failed to register shared memory region '{name}': "
        if not stat.S_ISREG(found.st_mode) or offset + size > found.st_size:
            raise invalid(failure + "invalid args")
        # Triton maps the region, and `mmap` refuses an empty one or an offset inside a page.
        if not size or offset % mmap.PAGESIZE:
            raise invalid(failure + "unable to process address space" + os.strerror(errno.EINVAL))

    def status(self) -> dict[str, int | str]:
        return {"name": self.name, "key": self._key, "offset": self._offset, "byte_size": self.size}

    def _read(self, offset: int, size: int) -> bytes:
        data = os.pread(self._fd, size, self._offset + offset)
        self._require(len(data) == size)
        return data

    def _write(self, offset: int, data: bytes | memoryview | DeviceBlock) -> None:
        data = host_bytes(data) if isinstance(data, DeviceBlock) else data
        start = self._offset + offset
        self._require(start + len(data) <= os.fstat(self._fd).st_size)
        try:
            self._require(os.pwrite(self._fd, data, start) == len(data))
        except OSError as error:
            raise StatusError("INTERNAL", f"cannot write to '{self._key}': {error}") from None

    def _require(self, is_whole: bool) -> None:
        if not is_whole:
            text = f"shared memory region '{self.name}' is smaller than it was registered"
            raise StatusError("INTERNAL", text)

    def close(self, close: Callable[[int], None] = os.close) -> None:
        fd, self._fd = self._fd, -1
        if fd >= 0:
            close(fd)

    __del__ = close


class CudaRegion(ClientRegion):
    kind = "CUDA"

    def __init__(self, name: str, block: DeviceBlock) -> None:
        super().__init__(name, block.size)
        self._block = block

    @classmethod
    def open(cls, name: str, driver: Driver, device: int, handle: bytes, size: int) -> "CudaRegion":
        try:
            mapping = open_mapping(driver, device, handle)
        except DeviceError as error:
            text = f"failed to open CUDA IPC handle: {error}"
            raise invalid(f"failed to register shared memory region '{name}': {text}") from None
        if not 0 < size <= mapping.size:
            del mapping
            raise invalid(f"failed to register shared memory region '{name}': invalid args")
        return cls(name, DeviceBlock(driver, device, mapping.address, size, mapping))

    def status(self) -> dict[str, int | str]:
        return {"name": self.name, "device_id": self._block.device, "byte_size": self.size}

    def as_input(self, offset: int, size: int) -> DeviceBlock:
        if size:
            self.check(offset, size)
        return self._block.part(offset, size)

    def _read(self, offset: int, size: int) -> bytes:
        return bytes(host_bytes(self._block.part(offset, size)))

    def _write(self, offset: int, data: bytes | memoryview | DeviceBlock) -> None:
        try:
            self._block.part(offset, len(data)).fill(data)
        except DeviceError as error:
            raise StatusError("INTERNAL", str(error)) from None


def check_key(name: str, key: str) -> None:
    """Triton keeps its clients out of the regions that the backend shares with its stubs."""
    refusal = f"cannot register shared memory region '{name}'"
    if not key.lstrip("/"):
        raise invalid(f"{refusal} - invalid shm key '{key}'")
    if key.lstrip("/").startswith(BACKEND_REGION_PREFIX):
        raise invalid(
            f"{refusal} with key '{key}' as the key contains the reserved prefix "
            f"'{BACKEND_REGION_PREFIX}'"
        )


def _open(key: str) -> int:
    """Like `shm_open`, this opens only a name directly in /dev/shm, and follows no link."""
    name = key.lstrip("/")
    with suppress(OSError, ValueError):
        if "/" not in name:
            return os.open(f"{SHM_FOLDER}/{name}", os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
    raise StatusError("INTERNAL", f"Unable to open shared memory region: '{key}'")


class ClientRegions:
    """The registered regions. They need no lock, since only the fronts' event loop uses them."""

    def __init__(self) -> None:
        self._regions: dict[str, ClientRegion] = {}

    def register(self, name: str, make: Callable[[], ClientRegion]) -> None:
        if name in self._regions:
            raise StatusError("ALREADY_EXISTS", f"shared memory region '{name}' already in manager")
        self._regions[name] = make()

    def unregister(self, kind: str, name: str) -> None:
        """An empty name unregisters every region of this kind."""
        self._regions = {
            known: region
            for known, region in self._regions.items()
            if region.kind != kind or name not in ("", known)
        }

    def status(self, kind: str, name: str) -> list[dict[str, int | str]]:
        if not name:
            return [r.status() for _, r in sorted(self._regions.items()) if r.kind == kind]
        region = self._regions.get(name)
        if region is None:
            text = f"Unable to find {kind.lower()} shared memory region: '{name}'"
            raise StatusError("NOT_FOUND", text)
        if region.kind != kind:
            raise StatusError(
                "NOT_FOUND",
                f"The region named '{name}' is registered as {region.kind} shared memory, "
                f"not {kind} shared memory",
            )
        return [region.status()]

    def place(self, name: str, offset: int, size: int) -> Place:
        region = self._regions.get(name)
        if region is None:
            raise StatusError("NOT_FOUND", f"Unable to find shared memory region: '{name}'")
        region.check(offset, size)
        return Place(region, offset, size)
