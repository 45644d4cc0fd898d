"""`pb_utils.Tensor`, and the way of its data into and out of shared memory.

A tensor that the model builds refers to the model's array until it is first sent. As on Triton, it
then stands for the copy in shared memory. Sending it again sends that copy, even if the array has
changed since.

Shared memory is read-only here, and other processes may be reading the same block. A DLPack
consumer may write, however. So a tensor in shared memory exports a private copy of its data, and
from then on each send takes the current values of that copy.

A device tensor needs none of this. A received one belongs to this stub alone, and every send copies
it into a new buffer of the host's.
"""

import sys
from collections.abc import Iterable
from typing import Any, NoReturn

import numpy as np
from msgspec.structs import replace

from pbconform.ipc.arena import INLINE_LIMIT, buffer_of
from pbconform.ipc.device import DeviceBlock, DeviceError
from pbconform.ipc.device_pool import DeviceHold
from pbconform.protocol import messages as m
from pbconform.protocol.dtypes import Array, DType, native_name
from pbconform.protocol.errors import CorruptionError
from pbconform.protocol.tensors import pack_strings
from pbconform.stub.core.binding import Native, TritonModelException, mismatch, sequence, text
from pbconform.stub.core.context import UTILS_MODULE, context
from pbconform.stub.core.tracebacks import caller
from pbconform.stub.pb_utils import dlpack
from pbconform.stub.pb_utils.copies import private_array
from pbconform.text.frames import Site

# Roughly what Triton stores beside a tensor's data: its name, shape and memory header.
HEADER_SIZE = 256

_NO_NAME = "Tensor name cannot be an empty string."


def _serialize(strings: Array) -> bytes:
    """Triton calls the function in `pb_utils`, so a model that replaces it gets its own bytes."""
    helper = getattr(sys.modules.get(UTILS_MODULE), "serialize_byte_tensor", None)
    if not helper or getattr(helper, "__module__", "").startswith("pbconform."):
        return pack_strings(strings)
    return np.asarray(helper(strings)).tobytes() if strings.size else b""


class Tensor(Native):
    """Holds up to three forms of the same data.

    - `_source` is where the data came from: an array, packed strings, or a block of shared or
      device memory. Once `_exported` is set, it is the private copy that DLPack consumers see.
    - `_array` is what `as_numpy()` returns, and is made on first use for a received tensor.
    - `_shared` is what a send posts, once the data is in shared memory.

    `_charge` is the size that the tensor takes of the instance's region. `_batch` and `_built_at`
    say when and where it was made, for findings.
    """

    __slots__ = (
        "_array",
        "_batch",
        "_built_at",
        "_charge",
        "_dtype",
        "_exported",
        "_name",
        "_shape",
        "_shared",
        "_source",
    )

    def __init__(self, name: str, array: Array, /) -> None:
        self._charge = 0
        self._name = text("__init__", name)
        if not isinstance(array, np.ndarray):
            raise mismatch("__init__", "a numpy.ndarray", array)
        if not name:
            raise TritonModelException(_NO_NAME)
        dtype = native_name(array.dtype)
        if dtype is None:
            raise TritonModelException("NumPy dtype is not supported.")
        # Triton looks at `data`, and so fails for a masked array, whose `data` is no buffer. For a
        # plain array, `flags` gives the same answer sooner.
        if not (array.flags if type(array) is np.ndarray else array.data).c_contiguous:
            array = np.ascontiguousarray(array)
        self._array: Array | None = array
        array = np.asarray(array)
        self._source: Any = _serialize(array) if dtype == "BYTES" else array
        self._dtype: DType = dtype
        self._shape = array.shape
        self._shared: m.WireTensor | None = None
        self._exported = False
        self._batch = context.batch
        self._built_at: Site | None = caller()

    def __del__(self) -> None:
        # The slot is unset when the constructor was given the wrong number of arguments.
        if charge := getattr(self, "_charge", 0):
            context.region.refund(charge)

    def name(self) -> str:
        return self._name

    def shape(self) -> list[int]:
        return list(self._shape)

    def is_cpu(self) -> bool:
        return type(self._source) is not DeviceBlock

    def as_numpy(self) -> Array:
        if self._array is None:
            if type(self._source) is DeviceBlock:
                raise TritonModelException(
                    "Tensor is stored in GPU and cannot be converted to NumPy."
                )
            if self._dtype == "BF16":
                raise TritonModelException(
                    "Tensor dtype is BF16 and cannot be converted to NumPy. "
                    "Use to_dlpack() and from_dlpack() instead."
                )
            try:
                self._array = private_array(self._dtype, self._shape, buffer_of(self._source))
            except CorruptionError as error:
                raise TritonModelException(str(error)) from None
        return self._array

    def triton_dtype(self) -> NoReturn:
        # Triton returns a C enum that it never exposes to Python.
        raise TypeError("Unable to convert function return value to a Python type!")

    def to_dlpack(self) -> Any:
        if self._dtype == "BYTES":
            raise TritonModelException("DLPack does not have support for string tensors.")
        if type(self._source) is DeviceBlock:
            if isinstance(hold := self._source.home, DeviceHold):
                hold.exported = True
        elif self._shared is not None:
            if self._dtype != "BF16":
                # The array is made now, because a consumer's writes must not show in it.
                self.as_numpy()
            self._source = np.frombuffer(buffer_of(self._shared.data), np.uint8).copy()
            self._exported = True
            self._shared = None
        return dlpack.export(self._source, self._dtype, self._shape, self)

    def __dlpack__(self, stream: object = None) -> Any:
        return self.to_dlpack()

    def __dlpack_device__(self) -> tuple[int, int]:
        return (dlpack.CPU, 0) if self.is_cpu() else (dlpack.CUDA, self._source.device)

    # This is not a static method on Triton either. Called on a tensor, it gets that tensor as the
    # name.
    def from_dlpack(self: Any, source: object, /) -> "Tensor":
        name = text("from_dlpack", self)
        if not name:
            raise TritonModelException(_NO_NAME)
        dtype, shape, memory = dlpack.consume(source)
        if isinstance(memory, DeviceBlock):
            return received(m.WireTensor(name, dtype, shape, memory, caller()))
        tensor = Tensor(name, memory)
        tensor._built_at = caller()
        tensor._dtype = dtype
        tensor._array = None if dtype == "BF16" else memory.copy()
        return tensor


def received(shared: m.WireTensor) -> Tensor:
    """Wrap a tensor that is in shared or device memory already, and charge the region for it."""
    tensor = Tensor.__new__(Tensor)
    charge = HEADER_SIZE + (0 if type(shared.data) is DeviceBlock else len(shared.data))
    context.region.charge(charge)
    tensor._charge = charge
    tensor._name = shared.name
    tensor._dtype = shared.dtype
    tensor._shape = shared.shape
    tensor._source = shared.data
    tensor._shared = shared
    tensor._array = None
    tensor._exported = False
    tensor._batch = context.batch
    tensor._built_at = None
    return tensor


def share_all(tensors: list[Tensor]) -> list[m.WireTensor]:
    """Put tensors where the host can read them, and return their descriptions for a message."""
    shared = [_share(tensor) for tensor in tensors]
    if context.link.device == "cpu":
        return shared
    if on_device := [index for index, tensor in enumerate(tensors) if not tensor.is_cpu()]:
        buffers = _copy_to_reserved_buffers([shared[index].data for index in on_device])
        for index, buffer in zip(on_device, buffers, strict=True):
            shared[index] = replace(shared[index], data=buffer)
    return shared


def _share(tensor: Tensor) -> m.WireTensor:
    """Describe a tensor, after copying it to shared memory unless it is there already."""
    if tensor._shared is not None:
        return tensor._shared
    source = tensor._source
    is_packed = type(source) is bytes
    size = len(source) if is_packed else source.nbytes
    if not tensor._charge:
        context.region.charge(size + HEADER_SIZE)
        tensor._charge = size + HEADER_SIZE
    if size > INLINE_LIMIT:
        try:
            source = context.link.store(source)
        except OSError as error:
            raise context.region.growth_failure(error.strerror) from None
    elif not is_packed:
        source = source.tobytes()
    shared = m.WireTensor(tensor._name, tensor._dtype, tensor._shape, source, tensor._built_at)
    if not tensor._exported:
        tensor._shared = shared
    return shared


def refuse_in_child(data: Iterable[object]) -> None:
    """Triton shares its pool with the stub alone, and not with processes that the model forks."""
    for block in data:
        if isinstance(block, DeviceBlock):
            raise TritonModelException(f"CUDA pool address for device {block.device} is not set.")


def _copy_to_reserved_buffers(sources: list[DeviceBlock]) -> list[DeviceBlock]:
    """Copy device tensors into buffers that the host reserves, as Triton does at each send."""
    link = context.link
    if link.in_child:
        refuse_in_child(sources)
    reserved: m.Reserved = link.ask(m.Reserve, [(block.device, block.size) for block in sources])
    buffers, problem = [], reserved.error
    for span in reserved.buffers:
        # Go on after a failure, so that the other blocks are released too.
        try:
            buffers.append(link.devices.receive(span))
        except (CorruptionError, DeviceError) as error:
            problem = str(error)
    try:
        if problem is not None:
            raise TritonModelException(f"Failed to load GPU buffers: {problem}")
        if len(buffers) != len(sources):
            raise TritonModelException(
                "GPU buffers size does not match the provided buffers: "
                f"{len(sources)} != {len(buffers)}"
            )
        for index, source in enumerate(sources):
            buffers[index].fill(source)
        return buffers.copy()
    except DeviceError as error:
        raise TritonModelException(f"failed to copy data: {error}") from None
    finally:
        # A traceback that the model keeps must not keep the buffers.
        buffers.clear()


def tensor_list(value: object) -> list[Any]:
    """Convert a constructor's list of tensors. Like pybind11, this lets a None through."""
    tensors = sequence("__init__", value)
    for tensor in tensors:
        if not isinstance(tensor, Tensor) and tensor is not None:
            raise mismatch("__init__", "a list of Tensor", tensor)
    return tensors
