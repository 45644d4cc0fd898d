"""The vectorised paths for many short strings must agree with the plain layout."""

import random

import numpy as np
import pytest

from pbconform.protocol.errors import CorruptionError
from pbconform.protocol.tensors import pack_strings, unpack_strings

WORDS = [b"w%d" % number for number in range(600)]


def layout(items):
    return b"".join(len(item).to_bytes(4, "little") + item for item in items)


def walk(data):
    """The elements of `data`, or None if the last one is cut."""
    items, end = [], 0
    while end < len(data):
        start = end + 4
        end = start + int.from_bytes(data[end:start], "little")
        items.append(data[start:end])
    return items if end == len(data) else None


@pytest.mark.parametrize("place", [0, 300, 599])
@pytest.mark.parametrize(
    "odd", [b"x", b"", b"\0", b"\1\0\0\0x", b"x" * 255, b"x" * 256, b"x" * 257], ids=len
)
def test_one_odd_element_among_words(odd, place):
    items = WORDS.copy()
    items[place] = odd
    assert pack_strings(np.array(items, object)) == layout(items)
    assert unpack_strings(layout(items), len(items)).tolist() == items


def test_damaged_data_is_refused_or_read_as_a_walk_reads_it():
    generator = random.Random(0)
    for _ in range(500):
        damaged = bytearray(layout(WORDS))
        # A swap keeps the number of zeros, which is the first thing that the fast path checks.
        at = generator.randrange(len(damaged) - 1)
        damaged[at], damaged[at + 1] = damaged[at + 1], damaged[at]
        data = bytes(damaged)
        if (items := walk(data)) and len(items) == len(WORDS):
            assert unpack_strings(data, len(WORDS)).tolist() == items
        else:
            with pytest.raises(CorruptionError):
                unpack_strings(data, len(WORDS))
