"""Arrays on a device: CuPy's or PyTorch's on a GPU, or stand-ins on the simulated device."""

import ctypes
import os
from importlib import import_module
from types import SimpleNamespace

import numpy as np

from .capsules import DATA, DEVICE_ID, Producer, consume, field

CUDA = 2
# The simulated device's addresses are the host's, with this bit set.
_ON_DEVICE = 1 << 55


def upload(array, library="cupy", device=0):
    """A copy of a NumPy array on the device."""
    if library == "torch":
        return import_module("torch").from_numpy(array.copy()).to(f"cuda:{device}")
    if _simulated():
        return _Simulated(array.copy(), device)
    cupy = import_module("cupy")
    with cupy.cuda.Device(device):
        copy = cupy.asarray(array)
        cupy.cuda.get_current_stream().synchronize()
    return copy


def view(source, library="cupy"):
    """The library's array over the memory of a device tensor, or of its capsule."""
    if library == "torch":
        return import_module("torch").from_dlpack(source)
    if not _simulated():
        return import_module("cupy").from_dlpack(source)
    capsule = source.__dlpack__() if hasattr(source, "__dlpack__") else source
    field(capsule, DATA).value &= ~_ON_DEVICE
    device, field(capsule, DEVICE_ID).value = field(capsule, DEVICE_ID).value, 0
    return _Simulated(consume(capsule, as_host=True), device)


def download(array):
    return array.cpu().numpy() if hasattr(array, "cpu") else array.get()


def address(array):
    return array.data_ptr() if hasattr(array, "data_ptr") else array.data.ptr


def overwrite(array, values):
    """Write a NumPy array's values into a device array."""
    if hasattr(array, "copy_"):
        array.copy_(import_module("torch").from_numpy(values))
    else:
        array.set(values)


def elements(tensor):
    """A tensor's values as a NumPy array, wherever it is."""
    return tensor.as_numpy() if tensor.is_cpu() else download(view(tensor))


def _simulated():
    return os.environ["PBCONFORM_DEVICE"] == "simulated"


class _Simulated(Producer):
    """As much of a CuPy array as the functions above use."""

    def __init__(self, array, device):
        super().__init__(array, device=CUDA, number=device)
        self.data = SimpleNamespace(ptr=array.ctypes.data | _ON_DEVICE)

    def __dlpack__(self, stream=None):
        # Over the same memory, but writable: older NumPy exports no read-only array.
        memory = (ctypes.c_char * self._array.nbytes).from_address(self._array.ctypes.data)
        memory.owner = self._array
        capsule = self.capsule_of(np.ndarray(self._array.shape, self._array.dtype, memory))
        field(capsule, DATA).value = self.data.ptr
        return capsule

    def get(self):
        return self._array.copy()

    def set(self, values):
        ctypes.memmove(self._array.ctypes.data, values.tobytes(), self._array.nbytes)
