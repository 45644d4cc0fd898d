"""Makes and consumes DLPack capsules as Triton's backend does.

A capsule's destructor and deleter may run on any thread, and while an exception is pending. A
ctypes callback cannot safely do that, so they must be C code. To export a tensor we therefore let
NumPy build the capsule, from an array over the tensor's memory. Where NumPy cannot describe the
tensor, as with BF16 or device memory, we then change those fields of the structure.

Triton departs from the standard when it consumes a capsule, and models must meet the same behaviour
here:

- It renames the capsule to `used_dlpack`. NumPy's destructor rejects that name, which kills the
  stub.
- It never checks the capsule's name, so it misreads a versioned capsule and accepts a used one.
- It ignores the outermost stride, and reads the rows as if they were adjacent.

Where Triton would crash or read the wrong memory, we record a finding and raise `FatalOnTriton`.
"""

import ctypes
from math import prod
from typing import Any, NoReturn
from weakref import ref

import numpy as np

from pbconform.ipc.device import DeviceBlock, DeviceError, Driver
from pbconform.protocol.dtypes import ITEM_SIZES, NUMERIC, Array, DType
from pbconform.stub.core.binding import TritonModelException
from pbconform.stub.core.context import context
from pbconform.stub.core.tracebacks import notice, notice_crash

CPU, CUDA, _CUDA_HOST = 1, 2, 3

_UNUSED = b"dltensor"
_VERSIONED = b"dltensor_versioned"
# The standard's name is "used_dltensor". A capsule keeps only the pointer to this constant.
_CONSUMED = b"used_dlpack"

_BFLOAT = 4
_KIND_CODES = {"i": 0, "u": 1, "f": 2, "b": 6}
_DTYPES: dict[tuple[int, int], DType] = {
    (_KIND_CODES[dtype.kind], 8 * dtype.itemsize): name for name, dtype in NUMERIC.items()
}
_DTYPES[_BFLOAT, 16] = "BF16"


class _ManagedTensor(ctypes.Structure):
    """DLManagedTensor, with its nested structures written out."""

    _fields_ = (
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
        ("manager_ctx", ctypes.c_void_p),
        ("deleter", ctypes.PYFUNCTYPE(None, ctypes.c_void_p)),
    )


def _capsule_function(name: str, result: Any, *arguments: Any) -> Any:
    # A prototype of our own, since `ctypes.pythonapi` shares its functions with the model.
    prototype = ctypes.PYFUNCTYPE(result, ctypes.py_object, *arguments)
    return prototype((f"PyCapsule_{name}", ctypes.pythonapi))


_get_name = _capsule_function("GetName", ctypes.c_char_p)
_set_name = _capsule_function("SetName", ctypes.c_int, ctypes.c_char_p)
_get_pointer = _capsule_function("GetPointer", ctypes.c_void_p, ctypes.c_char_p)
_get_context = _capsule_function("GetContext", ctypes.c_void_p)
_set_context = _capsule_function("SetContext", ctypes.c_int, ctypes.c_void_p)
_get_destructor = _capsule_function("GetDestructor", ctypes.c_void_p)
_set_destructor = _capsule_function("SetDestructor", ctypes.c_int, ctypes.c_void_p)

_Capsule: type = type(np.empty(0).__dlpack__())
_NUMPY_DESTRUCTOR = _get_destructor(np.empty(0).__dlpack__())
# Our capsules have this as their context, which tells them from those that a model got from NumPy.
_OURS = id(_ManagedTensor)

# For each export that is still in use, this gives the tensor that it came from.
_exports: dict["ref[_MemoryAt]", "ref[Any]"] = {}


class FatalOnTriton(BaseException):
    """This is no `Exception`, because on Triton no `except` clause would save the model."""


class _MemoryAt:
    """Shows NumPy writable, dense memory at an address, and keeps the memory's owner alive."""

    def __init__(self, address: int, dtype: DType, shape: tuple[int, ...], owner: object) -> None:
        self._owner = owner
        self.__array_interface__ = {
            "version": 3,
            "data": (address, False),
            "shape": shape,
            "typestr": _storage(dtype).str,
        }


class _Consumed:
    """Gives a tensor back to its producer when the last array over it is gone."""

    def __init__(self, managed: _ManagedTensor) -> None:
        self._deleter = managed.deleter
        self._address = ctypes.addressof(managed)

    def __del__(self) -> None:
        if self._deleter:
            self._deleter(self._address)


def export(memory: Array | DeviceBlock, dtype: DType, shape: tuple[int, ...], owner: object) -> Any:
    """Make a capsule over contiguous memory. Like Triton, this ignores NumPy's read-only flag."""
    # For device memory any address will do here, since NumPy does not read it. Only null would make
    # NumPy allocate.
    address = memory.ctypes.data if isinstance(memory, np.ndarray) else _OURS
    exposed = _MemoryAt(address, dtype, shape, (memory, owner))
    _exports[ref(exposed, _exports.pop)] = ref(owner)
    capsule = np.asarray(exposed).__dlpack__()
    _set_context(capsule, _OURS)
    if isinstance(memory, DeviceBlock):
        managed = _managed(capsule)
        managed.data, managed.device_type, managed.device_id = memory.address, CUDA, memory.device
    if dtype == "BF16":
        _managed(capsule).code = _BFLOAT
    return capsule


def exporters() -> list[Any]:
    """The tensors that a capsule or its consumer still holds."""
    return [tensor for owner in list(_exports.values()) if (tensor := owner())]


def consume(source: Any) -> tuple[DType, tuple[int, ...], Array | DeviceBlock]:
    """Take over the memory of a capsule or a producer. BF16 in host memory comes as UINT16."""
    capsule = source if type(source) is _Capsule else _ask_for_capsule(source)
    if (name := _get_name(capsule)) == _VERSIONED:
        _fatal(
            "was given a versioned capsule of DLPack 1.0, which Triton misreads as the older "
            "structure. Call __dlpack__ without max_version"
        )
    if name != _UNUSED:
        _fatal(f"was given a capsule named {name!r}, whose memory may have been freed")
    managed = _managed(capsule)
    shape = tuple(managed.shape[: managed.ndim])
    row_stride = _row_stride(managed, shape)
    _check_device(managed.device_type)
    if _get_context(capsule) == _OURS:
        # NumPy built this capsule for us, so its destructor would reject the new name too.
        _set_destructor(capsule, None)
    elif _get_destructor(capsule) == _NUMPY_DESTRUCTOR:
        _fatal(
            "was given a NumPy array or its capsule, which kills Triton's stub: NumPy rejects the "
            f"name '{_CONSUMED.decode()}' that the capsule gets. Use Tensor(name, array)"
        )
    _set_name(capsule, _CONSUMED)
    owner = _Consumed(managed)
    dtype = _DTYPES.get((managed.code, managed.bits)) if managed.lanes == 1 else None
    if dtype is None:
        if (managed.code, managed.lanes) == (_BFLOAT, 1):
            text = f"Expected BF16 tensor to have 16 bits, but had: {managed.bits}"
            raise TritonModelException(text)
        raise TritonModelException("Dtype is invalid.")
    if row_stride is not None and 0 not in shape:
        _report_row_stride(row_stride * ITEM_SIZES[dtype], prod(shape[1:]) * ITEM_SIZES[dtype])
    address = managed.data + managed.byte_offset
    if managed.device_type == CUDA:
        size = prod(shape) * ITEM_SIZES[dtype]
        return dtype, shape, DeviceBlock(_driver(), managed.device_id, address, size, owner)
    if 0 in shape:
        # An empty tensor's address may be null.
        return dtype, shape, np.empty(shape, _storage(dtype))
    return dtype, shape, np.asarray(_MemoryAt(address, dtype, shape, owner))


def _managed(capsule: object) -> _ManagedTensor:
    return _ManagedTensor.from_address(_get_pointer(capsule, _UNUSED))


def _storage(dtype: DType) -> np.dtype[Any]:
    return NUMERIC["UINT16" if dtype == "BF16" else dtype]


def _ask_for_capsule(producer: Any) -> object:
    if not (hasattr(producer, "__dlpack__") and hasattr(producer, "__dlpack_device__")):
        raise TritonModelException(
            "Provided tensor is not supported. Tensor must be a DLPack capsule "
            "        or have `__dlpack__` and `__dlpack_device__` attributes"
        )
    device_type, device = map(int, producer.__dlpack_device__())
    _check_device(device_type)
    if device_type != CUDA:
        capsule = producer.__dlpack__(stream=None)
    else:
        try:
            capsule = _driver().capsule_of(device, producer)
        except DeviceError as error:
            text = f"Failed to synchronize CUDA device with id {device}: {error}"
            raise TritonModelException(text) from None
    if type(capsule) is not _Capsule:
        kind = type(capsule).__name__
        raise TypeError(f"Object of type '{kind}' is not an instance of 'capsule'")
    return capsule


def _driver() -> Driver:
    try:
        return context.link.driver()
    except DeviceError as error:
        raise TritonModelException(str(error)) from None


def _check_device(device_type: int) -> None:
    if device_type == CUDA:
        _driver()
    elif device_type not in (CPU, _CUDA_HOST):
        raise TritonModelException(f"DLDevice type {device_type} is not support by Python backend.")


def _row_stride(managed: _ManagedTensor, shape: tuple[int, ...]) -> int | None:
    """Check the strides that Triton examines, and return the outermost one if it is not dense."""
    if not (managed.strides and shape):
        return None
    dense = 1
    for axis in range(len(shape) - 1, 0, -1):
        if shape[axis] != 1 and managed.strides[axis] != dense:
            raise TritonModelException(
                "DLPack tensor is not contiguous. Only contiguous DLPack tensors that are stored "
                "in C-Order are supported."
            )
        dense *= shape[axis]
    return managed.strides[0] if shape[0] > 1 and managed.strides[0] != dense else None


def _report_row_stride(stride: int, row_size: int) -> None:
    problem = f"was given rows of {row_size} bytes that lie {stride} bytes apart"
    if stride < row_size:
        _fatal(f"{problem}, so Triton reads past their memory. Make the tensor contiguous")
    text = f"Tensor.from_dlpack {problem}. Triton reads them as adjacent, and gets other values."
    notice("strides-ignored", text)


def _fatal(problem: str) -> NoReturn:
    text = f"Tensor.from_dlpack {problem}."
    notice_crash(text)
    raise FatalOnTriton(text)
