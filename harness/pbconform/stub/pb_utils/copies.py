"""Makes the private copy of a received tensor that `as_numpy()` returns.

Fresh memory is slow for a large copy, because the kernel must supply and clear every page. So the
stub keeps one spare buffer, and makes the next large copy in it if the size fits.

Reusing a buffer too early would overwrite an array of the model's, so an array never refers to its
buffer directly. Its chain of bases ends in a `_BufferOwner`, which every view, memoryview and
DLPack capsule of the array therefore keeps alive. Only that owner's finalizer makes the buffer
spare.

The spare buffer is freed when no large copy has been made from one trim to the next.
"""

from collections import deque

import numpy as np

from pbconform.ipc.channel import HAS_BUFFERS
from pbconform.protocol.dtypes import NUMERIC, Array, DType
from pbconform.protocol.tensors import to_array
from pbconform.stub.core.context import context
from pbconform.system.linux import return_freed_memory

# Below this size, malloc reuses memory by itself.
_LARGE = 128 * 1024

# A deque, because `pop` and `append` need no lock, and a finalizer must not wait for one.
_spare: deque[Array] = deque(maxlen=1)
_was_needed = False


class _BufferOwner:
    def __init__(self, buffer: Array) -> None:
        self.__array_interface__ = buffer.__array_interface__
        # The finalizer may run at exit, when this module's globals are gone.
        self._buffer, self._spare, self._gauges = buffer, _spare, context.first_link.channel.gauges

    def __del__(self, has_buffers: int = HAS_BUFFERS) -> None:
        self._spare.append(self._buffer)
        self._gauges[has_buffers] = 1


def private_array(dtype: DType, shape: tuple[int, ...], data: bytes | memoryview) -> Array:
    global _was_needed
    size = len(data)
    if size < _LARGE or dtype == "BYTES":
        return to_array(dtype, shape, data)
    _was_needed = True
    # The array in between lets a model make its array read-only and then writable again.
    array = np.ndarray(shape, NUMERIC[dtype], np.asarray(_BufferOwner(_buffer_for(size))))
    array[...] = np.ndarray(shape, array.dtype, data)
    return array


def _buffer_for(size: int) -> Array:
    try:
        spare = _spare.pop()
    except IndexError:
        return np.empty(size, np.uint8)
    return spare if size <= len(spare) < 2 * size else np.empty(size, np.uint8)


def trim() -> bool:
    """Free the spare buffer if it has been idle, and return whether one is still kept."""
    global _was_needed
    if _spare and not _was_needed:
        _spare.clear()
        return_freed_memory()
    _was_needed = False
    return bool(_spare)
