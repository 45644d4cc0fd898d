"""JSON as Triton's HTTP front reads and writes it.

Triton parses with RapidJSON, so we do too, and a malformed body gets the same complaint at the same
offset. Triton then reads members through typed accessors, which fail with INTERNAL rather than
INVALID_ARG. `expect`, `required` and `optional` stand for those accessors, and give their texts.
"""

import json
import re
from array import array
from codecs import BOM_UTF8
from collections.abc import Callable
from math import prod
from typing import Any, TypeVar

import msgspec
import numpy as np
import rapidjson

from pbconform.kserve.status import host_bytes, invalid
from pbconform.protocol import messages as m
from pbconform.protocol.dtypes import ITEM_SIZES, NUMERIC, DType
from pbconform.protocol.errors import CorruptionError, StatusError
from pbconform.protocol.parameters import INT64, Value
from pbconform.protocol.tensors import pack_strings, unpack_strings

T = TypeVar("T")


class _NotFinite(float):
    """A float that must be written as `NaN` or `Infinity`, where msgspec would write `null`."""


_decode = rapidjson.Decoder(number_mode=rapidjson.NM_NATIVE | rapidjson.NM_NAN)
_encode = msgspec.json.Encoder(enc_hook=lambda number: msgspec.Raw(json.dumps(number))).encode

_WORDS = {str: "string", bool: "boolean", list: "array", dict: "object", int: "unsigned-integer"}
# For each kind of NumPy type, this gives the JSON types that it accepts, the `array` type code that
# holds them, and Triton's words for an element of any other type.
_ELEMENTS: dict[str, tuple[set[type], str, str]] = {
    "b": ({bool}, "B", "non-boolean as boolean"),
    "u": ({int}, "Q", "non-unsigned-integer as unsigned-integer"),
    "i": ({int}, "q", "non-signed-integer as signed-integer"),
    "f": ({int, float}, "d", "non-number as double"),
}
_ANY_BYTES = "utf-8", "surrogateescape"
_DATA = "Unable to parse 'data'"
_MAX_DEPTH = 100


def loads(body: bytes) -> Any:
    """Triton accepts any bytes in a string. Here, those that are not UTF-8 become surrogates."""
    body = body.removeprefix(BOM_UTF8)
    try:
        try:
            return _decode(body)
        except UnicodeDecodeError:
            # Only Python's parser can keep such bytes, but it also accepts JSON that RapidJSON
            # refuses, such as half a surrogate pair. So RapidJSON first checks an ASCII copy.
            _decode(body.decode("ascii", "replace").replace("\ufffd", "?"))
            return json.loads(body.decode(*_ANY_BYTES))
    except (ValueError, RecursionError) as error:
        problem = re.sub(r"Parse error at offset (\d+): (.*)", r"\2 at \1", str(error))
        raise fault("failed to parse the request JSON buffer", problem) from None


def dumps(value: Any) -> bytes:
    try:
        return _encode(value)
    except UnicodeEncodeError:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return text.encode(*_ANY_BYTES)


def fault(context: str, problem: str) -> StatusError:
    """To Triton, JSON of the wrong form is an internal error."""
    return StatusError("INTERNAL", f"{context}: {problem}" if context else problem)


def expect(value: Any, kind: type[T], context: str = "") -> T:
    """Returns the value if it has this type. `int` means an unsigned integer of 64 bits."""
    if (type(value) is int and not 0 <= value < 2**64) or type(value) is not kind:
        raise fault(context, f"attempt to access JSON non-{_WORDS[kind]} as {_WORDS[kind]}")
    return value


def members(value: Any, context: str = "") -> dict[str, Any]:
    if not isinstance(value, dict):
        raise fault(context, "attempt to get members for non-object")
    return value


def lenient(value: Any) -> dict[str, Any]:
    """Treats a value that is no object as an empty one, as Triton does when it looks for a key."""
    return value if isinstance(value, dict) else {}


def required(parent: dict[str, Any], key: str, kind: type[T]) -> T:
    value = parent.get(key)
    if type(value) is kind and kind is not int:
        return value
    context = f"Unable to parse '{key}'"
    if key not in parent:
        raise fault(context, f"attempt to access non-existing object member '{key}'")
    return expect(value, kind, context)


def optional(parent: dict[str, Any], key: str, default: T) -> T:
    return required(parent, key, type(default)) if key in parent else default


def parameter(key: str, value: Any) -> Value:
    if not isinstance(value, Value):
        raise invalid(
            f"parameter '{key}' has invalid type. It should be either 'int', 'bool', or 'string'."
        )
    return float(value) if type(value) is int and value not in INT64 else value


def to_bytes(
    name: str, dtype: DType, data: list[Any], count: int, check_size: Callable[[int], None]
) -> bytes:
    """Converts an input's JSON data, which should have `count` elements, to the tensor's bytes.

    Nesting is ignored, and a number that is too large for its type wraps round. `check_size` is
    called with the size in bytes, and raises if that is too large.
    """
    if dtype == "BYTES":
        data, types = _flatten(data, "")
        for item in data if types != {str} else ():
            expect(item, str, "Unable to parse JSON bytes array")
        packed = pack_strings(np.array([text.encode(*_ANY_BYTES) for text in data], object))
        check_size(len(packed))
        return packed
    # To Triton a size is unsigned, so a count of -1 is a very large one.
    check_size(count * ITEM_SIZES[dtype] % 2**64)
    if dtype in ("FP16", "BF16"):
        raise invalid(
            f"receiving {dtype} data via JSON is not supported. "
            f"Please use the binary data format for input {name}"
        )
    data, types = _flatten(data, f"{_DATA}: ")
    if has_surplus := len(data) > count:
        # Triton stops at the first element too many, whatever its type.
        data = data[:count]
        types = set(map(type, data))
    allowed, code, misfit = _ELEMENTS[NUMERIC[dtype].kind]
    try:
        wide = array(code, data) if types <= allowed else None
    except OverflowError:
        wide = None
    if wide is None:
        raise fault(_DATA, f"attempt to access JSON {misfit}")
    if has_surplus:
        raise fault(_DATA, "Shape does not match true shape of 'data' field")
    if len(wide) < count:
        raise unfilled("shape does not match true shape")
    with np.errstate(over="ignore"):
        return np.asarray(wide).astype(NUMERIC[dtype]).tobytes()


def unfilled(problem: str) -> StatusError:
    """Returns the error for an input whose `data` has too few elements."""
    return fault("Failed to parse 'data' field", problem)


def _flatten(data: list[Any], context: str) -> tuple[list[Any], set[type]]:
    """Returns the elements of nested lists as one list, and the set of their types."""
    depth = 1
    while list in (types := set(map(type, data))):
        depth += 1
        if depth == _MAX_DEPTH and any(part for part in data if type(part) is list):
            raise invalid(f"{context}JSON nesting depth exceeds maximum allowed limit ({depth})")
        data = [item for part in data for item in (part if type(part) is list else (part,))]
    return data, types


def to_list(tensor: m.WireTensor) -> list[Any]:
    data = host_bytes(tensor.data)
    if tensor.dtype in ("FP16", "BF16"):
        raise invalid(
            f"sending {tensor.dtype} data via JSON is not supported. "
            "Please use the binary data format for output"
        )
    if tensor.dtype != "BYTES":
        numbers = np.frombuffer(data, NUMERIC[tensor.dtype])
        values: list[Any] = numbers.tolist()
        for index in np.flatnonzero(~np.isfinite(numbers)):
            values[index] = _NotFinite(values[index])
        return values
    try:
        items = unpack_strings(bytes(data), prod(tensor.shape))
    except CorruptionError as error:
        raise StatusError("INTERNAL", str(error)) from None
    return [item.decode(*_ANY_BYTES) for item in items]
