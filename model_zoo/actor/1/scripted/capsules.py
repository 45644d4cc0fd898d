"""A DLPack producer and consumer that need no framework. They read capsules with ctypes."""

import ctypes

import numpy as np

# The type and offset of a DLTensor's fields.
DATA = ctypes.c_uint64, 0
DEVICE_TYPE = ctypes.c_int32, 8
DEVICE_ID = ctypes.c_int32, 12
TYPE_CODE = ctypes.c_uint8, 20
_CPU = 1
_UNSIGNED = 1


def _capsule_function(name, result, *arguments):
    prototype = ctypes.PYFUNCTYPE(result, ctypes.py_object, *arguments)
    return prototype((f"PyCapsule_{name}", ctypes.pythonapi))


def capsule_name(capsule):
    return _capsule_function("GetName", ctypes.c_char_p)(capsule).decode()


def field(capsule, which):
    kind, offset = which
    pointer = _capsule_function("GetPointer", ctypes.c_void_p, ctypes.c_char_p)
    return kind.from_address(pointer(capsule, b"dltensor") + offset)


class Producer:
    """Offers an array as frameworks other than NumPy do, which accept any name for a used capsule.

    `code`, `device` and `number` replace DLPack's numbers for the kind of type, the kind of device
    and the device.
    """

    def __init__(self, array, code=None, device=_CPU, number=0):
        self._array, self._code, self._device, self._number = array, code, device, number

    def __dlpack__(self, stream=None):
        return self.capsule_of(self._array)

    def __dlpack_device__(self):
        return self._device, self._number

    def capsule_of(self, array):
        capsule = array.__dlpack__()
        _capsule_function("SetDestructor", ctypes.c_int, ctypes.c_void_p)(capsule, None)
        field(capsule, DEVICE_TYPE).value = self._device
        field(capsule, DEVICE_ID).value = self._number
        if self._code is not None:
            field(capsule, TYPE_CODE).value = self._code
        return capsule


class _Offer:
    def __init__(self, capsule):
        self._capsule = capsule

    def __dlpack__(self, **options):
        return self._capsule


def consume(capsule, as_host=False):
    """A NumPy array that takes the capsule over."""
    if as_host:
        field(capsule, DEVICE_TYPE).value = _CPU
    return np.from_dlpack(_Offer(capsule))


def type_code_and_bits(capsule):
    """The capsule's type code, and its elements as unsigned integers."""
    code = field(capsule, TYPE_CODE)
    found, code.value = code.value, _UNSIGNED
    return [found, consume(capsule).tolist()]


def write_through_dlpack(tensor, value):
    """Set the first element. NumPy marks what it imports read-only; other consumers do not."""
    view = np.from_dlpack(tensor)
    ctypes.memmove(view.ctypes.data, np.array(value, view.dtype).tobytes(), view.itemsize)
