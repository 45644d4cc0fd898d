"""Private copies of received tensors.

Fresh memory for a large copy costs more than half as much as the copy, because the kernel must
supply and clear every page. So the latest large buffer is kept, and used again once it is free.
It is let go when it has not been needed from one trim to the next.
"""

import sys
from collections import deque

import numpy as np

from pbconform.ipc.channel import HAS_BUFFERS
from pbconform.protocol.dtypes import NUMERIC, Array, DType
from pbconform.protocol.tensors import to_array
from pbconform.stub.core.context import context
from pbconform.system.linux import return_freed_memory

# Below this, malloc has warm memory at hand.
_LARGE = 128 * 1024

_latest: deque[Array] = deque(maxlen=1)
_was_needed = False


def private_array(dtype: DType, shape: tuple[int, ...], data: bytes | memoryview) -> Array:
    global _was_needed
    size = len(data)
    if size < _LARGE or dtype == "BYTES":
        return to_array(dtype, shape, data)
    try:
        # Taken out, so that no other thread can choose it too.
        buffer = _latest.pop()
    except IndexError:
        buffer = np.empty(size, np.uint8)
    # Every view refers to its buffer. A new object shows how many references are only ours.
    unused = object()
    if sys.getrefcount(buffer) > sys.getrefcount(unused) or not size <= len(buffer) < 2 * size:
        buffer = np.empty(size, np.uint8)
    array = np.ndarray(shape, NUMERIC[dtype], buffer)
    _latest.append(buffer)
    _was_needed = True
    context.first_link.channel.gauges[HAS_BUFFERS] = 1
    array[...] = np.ndarray(shape, array.dtype, data)
    return array


def trim() -> bool:
    """Returns whether a buffer is still kept."""
    global _was_needed
    if _latest and not _was_needed:
        _latest.clear()
        return_freed_memory()
    _was_needed = False
    return bool(_latest)
