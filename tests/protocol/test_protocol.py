import numpy as np
import pytest

from pbconform.protocol import sender_rules, tensors
from pbconform.protocol.errors import CorruptionError


@pytest.mark.parametrize("items", [[], [b""], [b"a\0", b"", b"\xff"], [b"x" * 255, b"y" * 256]])
def test_strings_survive_packing(items):
    packed = tensors.pack_strings(np.array(items, object))
    assert packed == b"".join(len(item).to_bytes(4, "little") + item for item in items)
    assert tensors.unpack_strings(packed, len(items)).tolist() == items


@pytest.mark.parametrize(
    ("data", "count", "problem"),
    [
        (b"\1\0", 1, "incomplete length field"),
        (b"\1\0\0\0ab", 1, "incomplete length field"),
        (b"\3\0\0\0ab", 1, "string extends beyond buffer"),
        (b"\xff\xff\xff\xffab", 2, "string extends beyond buffer"),
        (b"\1\0\0\0a", 2, "1 elements where the shape holds 2"),
        (b"\1\0\0\0a", 0, "1 elements where the shape holds 0"),
        (b"", 2**60, "0 elements"),
    ],
)
def test_malformed_strings_are_refused(data, count, problem):
    with pytest.raises(CorruptionError, match=problem):
        tensors.unpack_strings(data, count)


def test_no_sender_state_allows_anything_after_the_final_flag():
    table = sender_rules.TRANSITIONS
    closed = set(sender_rules.AFTER_FAILURE.values())
    closed |= {state for row in table.values() for (_, final), state in row.items() if final}
    closed &= table.keys()
    assert closed == {"ended", "done", "failed"}
    assert all(isinstance(to, sender_rules.Refusal) for s in closed for to in table[s].values())
