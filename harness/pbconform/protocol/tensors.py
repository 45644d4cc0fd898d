"""Turns arrays into Triton's byte layout and back."""

import struct
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from math import prod
from typing import Any

import numpy as np

from pbconform.protocol.dtypes import Array, DType, to_numpy
from pbconform.protocol.errors import CorruptionError

_LENGTH = struct.Struct("<I")
_SHORT_LENGTHS = [_LENGTH.pack(length) for length in range(256)]
_NO_LENGTH = _LENGTH.pack(0)

# From about this many strings on, NumPy's fixed costs are below those of a loop in Python.
_MANY = 512


def pack_strings(array: Array) -> bytes:
    """Encode each element after its length, in row-major order. Non-bytes go as their str()."""
    items = array.ravel().tolist()
    if list(map(type, items)).count(bytes) != len(items):
        items = [item if type(item) is bytes else str(item).encode() for item in items]
    if len(items) >= _MANY and (packed := _pack_short(items)) is not None:
        return packed
    parts = [b""] * (2 * len(items))
    parts[1::2] = items
    try:
        parts[::2] = [_SHORT_LENGTHS[len(item)] for item in items]
    except IndexError:
        parts[::2] = map(_LENGTH.pack, map(len, items))
    return b"".join(parts)


def _pack_short(items: list[bytes]) -> bytes | None:
    """Pack the items with NumPy, or return None unless every length fits in one byte."""
    try:
        lengths = np.frombuffer(bytes(map(len, items)), np.uint8)
    except ValueError:
        return None
    packed = bytearray(_NO_LENGTH).join([b"", *items])
    sizes = lengths.astype(np.intp) + 4
    np.frombuffer(packed, np.uint8)[np.cumsum(sizes) - sizes] = lengths
    return bytes(packed)


def _split_words(data: bytes, count: int) -> list[bytes] | None:
    """Split `data` quickly, or return None unless it is `count` words.

    A word has 1 to 255 bytes, and none of them is NUL. The only zeros in the data are then the
    three that end each length field, so NumPy can find all the fields at once.
    """
    octets = np.frombuffer(data, np.uint8)
    zeros = np.flatnonzero(octets == 0)
    if len(zeros) != 3 * count or zeros[0] != 1:
        return None
    starts = zeros[::3] - 1
    gaps = np.diff(starts, append=len(data)) - 4
    if (zeros[2::3] != starts + 3).any() or (gaps != octets[starts]).any() or not gaps.all():
        return None
    blanked = octets.copy()
    blanked[starts] = 0
    return blanked[4:].tobytes().split(_NO_LENGTH)


def unpack_strings(data: bytes, count: int) -> Array:
    """Decode `count` elements into a flat array. Raises CorruptionError unless they fill `data`."""
    # A scan of every byte pays only where the elements are short.
    if count >= _MANY and len(data) < 48 * count and (words := _split_words(data, count)):
        return np.fromiter(words, object, count)
    stream = BytesIO(data)
    read, length = stream.read, _LENGTH.unpack
    items: list[bytes] = []
    # Every element takes four bytes or more, so a false count ends the loop early.
    with suppress(struct.error):
        items = [read(length(read(4))[0]) for _ in range(count)]
    # read() stops at the end of the data, so a cut element shows only in its length field.
    last = len(items[-1]) if items else 0
    intact = len(items) == count and stream.tell() == len(data)
    if not intact or (items and _LENGTH.unpack_from(data, len(data) - last - 4)[0] != last):
        found, _, end = count_strings(data)
        if end > len(data):
            problem = "string extends beyond buffer"
        elif end < len(data):
            problem = "incomplete length field"
        else:
            problem = f"{found} elements where the shape holds {count}"
        raise CorruptionError(f"Invalid bytes tensor data: {problem}")
    return np.fromiter(items, object, count)


def count_strings(data: bytes | memoryview) -> tuple[int, int, int]:
    """Return the number of length fields, the last length, and where its element would end."""
    count = last = end = 0
    length, limit = _LENGTH.unpack_from, len(data) - 4
    while end <= limit:
        last = length(data, end)[0]
        end += 4 + last
        count += 1
    return count, last, end


def to_bytes(dtype: DType, array: Array) -> bytes:
    return pack_strings(array) if dtype == "BYTES" else array.tobytes()


def to_array(dtype: DType, shape: Sequence[int], data: Any) -> Array:
    """Copy a buffer, which must have the right size, into a private and writable array."""
    try:
        if dtype == "BYTES":
            return unpack_strings(bytes(data), prod(shape)).reshape(shape)
        return np.ndarray(shape, to_numpy(dtype), data).copy()
    except ValueError as error:
        # NumPy refuses too many dimensions, and also huge ones in an array that is empty.
        raise CorruptionError(f"no array has the shape {list(shape)}: {error}") from None
