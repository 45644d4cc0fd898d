"""Properties of the messages between host and stub, and of the layout of a BYTES tensor."""

import struct
from contextlib import contextmanager, suppress
from math import prod

import msgspec
import numpy as np
from msgspec import inspect

from pbconform.ipc.sharing import SharedBlocks
from pbconform.protocol import messages as m
from pbconform.protocol import tensors
from pbconform.protocol.dtypes import DTYPES, ITEM_SIZES
from pbconform.protocol.errors import CorruptionError

from .damage import damaged, number
from .shared_memory import carry, channel

# In MessagePack, these bytes begin arrays, maps, text, bytes, extensions and wide numbers.
_MSGPACK = [
    *(bytes([tag]) for tag in b"\x90\x91\x9f\x81\xa1\xc0\xc1\xc3\xcb\xcf\xd3\xd4\xd6\xd7\xff"),
    *(bytes([tag]) + b"\xff" * 4 for tag in b"\xc6\xc9\xdb\xdd\xdf"),
    *(bytes([tag]) + b"\x7f\0\0\0" for tag in b"\xdd\xdf"),
    b"\x81\xa1a",
]


@contextmanager
def messages():
    kinds = [inspect.type_info(union) for union in (m.TO_STUB, m.TO_HOST)]
    yield lambda chance: _message(chance, kinds)


def _message(chance, kinds):
    """A message arrives as it was sent. A damaged one is refused, or is sound all the way down."""
    way = chance.randrange(2)
    sent = _made_up(chance, kinds[way])
    if chance.random() < 0.4:
        result = m.Result([_tensor(chance)])
        sent = m.Sent(1, result, True) if way else m.Answer(1, result, True)
    whole = msgspec.msgpack.encode(sent)
    body = damaged(chance, whole, _MSGPACK) if chance.random() < 0.7 else whole
    with channel() as sides:
        writer, reader = sides[way], sides[1 - way]
        try:
            (received,) = carry(writer, reader, writer.frame(msgspec.Raw(body or b"\xc1")))
        except CorruptionError:
            assert body != whole
            return "refused"
    assert body != whole or received == sent
    for tensor in _tensors_in(received):
        with suppress(CorruptionError):
            SharedBlocks({}.get, lambda _: None).accept([tensor])
            array = tensors.to_array(tensor.dtype, tensor.shape, tensor.data)
            assert array.shape == tensor.shape
            assert tensors.to_bytes(tensor.dtype, array) == tensor.data
    return "exact" if body == whole else "contained"


def _made_up(chance, kind):
    def several(part):
        return [_made_up(chance, part) for _ in range(chance.randrange(3))]

    match kind:
        case inspect.StructType(cls=m.WireTensor) if chance.random() < 0.7:
            return _tensor(chance)
        case inspect.StructType():
            return kind.cls(**{f.name: _made_up(chance, f.type) for f in kind.fields})
        case inspect.UnionType():
            return _made_up(chance, chance.choice(kind.types))
        case inspect.LiteralType():
            return chance.choice(kind.values)
        case inspect.IntType():
            return number(chance, -(2**63) if kind.ge is None else kind.ge, 2**63 - 1)
        case inspect.ListType():
            return several(kind.item_type)
        case inspect.FrozenSetType():
            return frozenset(several(kind.item_type))
        case inspect.VarTupleType():
            return tuple(several(kind.item_type))
        case inspect.TupleType():
            return tuple(_made_up(chance, part) for part in kind.item_types)
        case inspect.DictType():
            return {k: _made_up(chance, kind.value_type) for k in several(kind.key_type)}
        case inspect.StrType() | inspect.AnyType():
            return chance.choice(["", "a", "{}", "é\0\U0001f600", "x" * 40])
        case inspect.BytesType():
            return chance.randbytes(chance.randrange(12))
        case inspect.FloatType():
            return chance.choice([0.0, -1.5, 1e308, float("inf")])
        case inspect.BoolType():
            return chance.random() < 0.5
        case inspect.NoneType():
            return None
    raise NotImplementedError(kind)


def _tensor(chance):
    """Make a tensor whose size fits its shape. A shape with a zero may have any other sizes."""
    dtype = chance.choice([*DTYPES, "BYTES"])
    shape = tuple(chance.randrange(4) for _ in range(chance.randrange(4)))
    if chance.random() < 0.1:
        shape += (0, *(number(chance, 0, 2**63 - 1) for _ in range(chance.choice([1, 2, 70]))))
    if dtype == "BYTES":
        return m.WireTensor("t", dtype, shape, _packed(_items(chance, prod(shape))))
    return m.WireTensor("t", dtype, shape, chance.randbytes(prod(shape) * ITEM_SIZES[dtype]))


def _tensors_in(value):
    if isinstance(value, m.WireTensor):
        yield value
    elif isinstance(value, list | msgspec.Struct):
        for part in value if isinstance(value, list) else msgspec.structs.astuple(value):
            yield from _tensors_in(part)


@contextmanager
def strings():
    yield _strings


def _strings(chance):
    """The codec, whose fast paths begin at some hundred elements, agrees with a plain loop."""
    items = _items(chance, chance.choice([0, 1, 2, 5, 20, 511, 512, 700]))
    whole = _packed(items)
    assert tensors.pack_strings(np.array(items, object)) == whole
    tokens = [b"\0", b"\0\0\0\0", b"\1\0\0\0", b"\1\0\0\0a", b"\xff\xff\xff\xff"]
    data = damaged(chance, whole, tokens) if chance.random() < 0.7 else whole
    count = len(items) if chance.random() < 0.8 else number(chance, 0, 2**64, len(items))
    expected = _unpacked(data)
    is_sound = expected is not None and len(expected) == count
    found, _, end = tensors.count_strings(data)
    assert ((found, end) == (count, len(data))) == is_sound
    try:
        assert tensors.unpack_strings(data, count).tolist() == expected and is_sound
    except CorruptionError:
        assert not is_sound
        return "refused"
    return "exact" if data == whole else "contained"


def _items(chance, count):
    """Make elements of a few kinds, and an odd one that a fast path may have to turn down."""
    low, high = chance.choice([(0, 3), (1, 1), (1, 12), (1, 12), (4, 4), (250, 258)])
    kinds = [chance.randbytes(chance.randint(low, high)) for _ in range(6)]
    if chance.random() < 0.7:
        kinds = [kind.replace(b"\0", b"\1") for kind in kinds]
    items = chance.choices(kinds, k=count)
    if items and chance.random() < 0.3:
        odd = [b"", b"\0", b"\0\0\0", b"\1\0\0\0a", b"x" * 255, b"x" * 256, b"x" * 65_793]
        items[chance.choice([0, -1, chance.randrange(count)])] = chance.choice(odd)
    return items


def _packed(items):
    return b"".join([struct.pack("<I", len(item)) + item for item in items])


def _unpacked(data):
    """Return None unless the data is a whole number of elements."""
    items, start = [], 0
    while start + 4 <= len(data):
        end = start + 4 + int.from_bytes(data[start : start + 4], "little")
        items.append(data[start + 4 : end])
        start = end
    return items if start == len(data) else None
