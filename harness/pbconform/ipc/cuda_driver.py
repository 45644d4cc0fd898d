"""Implements `Driver` on CUDA, through CuPy."""

import ctypes
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from pbconform.ipc.device import DeviceError, Driver

try:
    from cupy.cuda import runtime
except ImportError as error:
    raise DeviceError(
        "device tensors need CuPy, which the extras gpu (CUDA 12) and gpu13 (CUDA 13) install: "
        + str(error).strip()
    ) from None

Method = TypeVar("Method", bound=Callable[..., Any])

_HANDLE_SIZE = 64
_LEGACY_STREAM = 0


def _on_device(method: Method) -> Method:
    """Make the method's device current while it runs, and turn CUDA's errors into DeviceError."""

    @wraps(method)
    def call(self: Any, device: int, *args: Any) -> Any:
        try:
            current = runtime.getDevice()
            # Set it even if it is current, since a new thread has no context until then.
            runtime.setDevice(device)
            try:
                return method(self, device, *args)
            finally:
                if current != device:
                    runtime.setDevice(current)
        except runtime.CUDARuntimeError as error:
            raise DeviceError(str(error)) from None

    return cast(Method, call)


class CudaDriver(Driver):
    def __init__(self) -> None:
        self._streams: dict[int, int] = {}

    def count(self) -> int:
        try:
            return int(runtime.getDeviceCount())
        except runtime.CUDARuntimeError as error:
            raise DeviceError(str(error)) from None

    @_on_device
    def allocate(self, device: int, size: int) -> tuple[int, bytes]:
        # CuPy's pool would not do, since only the base of a cudaMalloc allocation has a handle.
        address = runtime.malloc(size)
        try:
            return address, runtime.ipcGetMemHandle(address)
        except BaseException:
            runtime.free(address)
            raise

    @_on_device
    def free(self, device: int, address: int) -> None:
        runtime.free(address)

    @_on_device
    def open(self, device: int, handle: bytes) -> tuple[int, int]:
        # CuPy would read past the end of a shorter handle.
        if len(handle) != _HANDLE_SIZE:
            raise DeviceError(f"a CUDA IPC handle has {_HANDLE_SIZE} bytes, not {len(handle)}")
        address = runtime.ipcOpenMemHandle(handle)
        base, size = ctypes.c_uint64(), ctypes.c_size_t()
        # CuPy does not wrap this call.
        if status := ctypes.CDLL("libcuda.so.1").cuMemGetAddressRange_v2(
            ctypes.byref(base), ctypes.byref(size), ctypes.c_uint64(address)
        ):
            runtime.ipcCloseMemHandle(address)
            raise DeviceError(f"cuMemGetAddressRange failed with status {status}")
        return address, base.value + size.value - address

    @_on_device
    def close(self, device: int, address: int) -> None:
        runtime.ipcCloseMemHandle(address)

    @_on_device
    def copy(self, device: int, target: int, source: int, size: int) -> None:
        runtime.memcpy(target, source, size, runtime.memcpyDefault)
        # cudaMemcpy may return early, unless its target is host memory.
        runtime.streamSynchronize(_LEGACY_STREAM)

    @_on_device
    def capsule_of(self, device: int, producer: Any) -> object:
        # The producer makes the stream that it is given wait for its own.
        if device not in self._streams:
            self._streams[device] = runtime.streamCreate()
        capsule = producer.__dlpack__(stream=self._streams[device])
        runtime.streamSynchronize(self._streams[device])
        return capsule

    @_on_device
    def wait(self, device: int) -> None:
        runtime.deviceSynchronize()
