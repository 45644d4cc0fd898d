"""Tools for arrays and DLPack, with a producer and a consumer that need no framework."""

import ctypes
import operator
import sys
from importlib import import_module

import numpy as np
import triton_python_backend_utils as pb_utils

# Where a DLTensor keeps its device type and its type code.
_DEVICE_OFFSET, _CODE_OFFSET = 8, 20
_UNSIGNED = 1


def _capsule_function(name, result, *arguments):
    prototype = ctypes.PYFUNCTYPE(result, ctypes.py_object, *arguments)
    return prototype((f"PyCapsule_{name}", ctypes.pythonapi))


def capsule_name(capsule):
    return _capsule_function("GetName", ctypes.c_char_p)(capsule).decode()


def _field(capsule, kind, offset):
    pointer = _capsule_function("GetPointer", ctypes.c_void_p, ctypes.c_char_p)
    return kind.from_address(pointer(capsule, b"dltensor") + offset)


class Producer:
    """Offers an array as frameworks other than NumPy do, which accept any name for a used capsule.

    `code` and `device` replace DLPack's numbers for the kind of type and of device.
    """

    def __init__(self, array, code=None, device=1):
        self._array, self._code, self._device = array, code, device

    def __dlpack__(self, stream=None):
        capsule = self._array.__dlpack__()
        _capsule_function("SetDestructor", ctypes.c_int, ctypes.c_void_p)(capsule, None)
        _field(capsule, ctypes.c_int32, _DEVICE_OFFSET).value = self._device
        if self._code is not None:
            _field(capsule, ctypes.c_uint8, _CODE_OFFSET).value = self._code
        return capsule

    def __dlpack_device__(self):
        return self._device, 0


def strided(array, shape, strides):
    """A producer of a view of the array, with strides that count elements."""
    in_bytes = [stride * array.itemsize for stride in strides]
    return Producer(np.lib.stride_tricks.as_strided(array, shape, in_bytes))


class _Offer:
    def __init__(self, capsule):
        self._capsule = capsule

    def __dlpack__(self, **options):
        return self._capsule


def consume(capsule):
    return np.from_dlpack(_Offer(capsule))


def type_code_and_bits(capsule):
    """The capsule's type code, and its elements as unsigned integers."""
    code = _field(capsule, ctypes.c_uint8, _CODE_OFFSET)
    found, code.value = code.value, _UNSIGNED
    return [found, consume(capsule).tolist()]


def write_through_dlpack(tensor, value):
    """Set the first element. NumPy marks what it imports read-only; other consumers do not."""
    view = np.from_dlpack(tensor)
    ctypes.memmove(view.ctypes.data, np.array(value, view.dtype).tobytes(), view.itemsize)


def torch_call(name, *args, kind=None):
    torch = import_module("torch")
    options = {"dtype": getattr(torch, kind)} if kind else {}
    return getattr(torch, name)(*args, **options)


def response_of(arrays):
    return pb_utils.InferenceResponse([pb_utils.Tensor(*named) for named in arrays.items()])


TOOLS = {
    "as_arrays": lambda tensors: {name: tensor.as_numpy() for name, tensor in tensors.items()},
    "capsule_name": capsule_name,
    "consume": consume,
    "equal": operator.eq,
    "every": lambda array, step: array[::step],
    "fortran_order": np.asfortranarray,
    "masked": np.ma.array,
    "numpy_from_dlpack": np.from_dlpack,
    "numpy_type": lambda name: np.dtype(name).type,
    "producer": Producer,
    "references": sys.getrefcount,
    "response_of": response_of,
    "set_item": operator.setitem,
    "shares_memory": lambda first, second: bool(np.shares_memory(first, second)),
    "strided": strided,
    "torch": torch_call,
    "type_code_and_bits": type_code_and_bits,
    "write_through_dlpack": write_through_dlpack,
}
