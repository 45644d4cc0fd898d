"""Tensors as a case writes them, and their comparison with outputs."""

from collections.abc import Iterator
from math import isinf, prod
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from pbconform.api.values import as_tensor, check_tensor_size
from pbconform.cases.operators import show
from pbconform.protocol.client import Input
from pbconform.protocol.dtypes import ITEM_SIZES, Array, DType, client_name, to_numpy
from pbconform.protocol.errors import CorruptionError
from pbconform.protocol.results import Mismatch
from pbconform.protocol.tensors import to_array, to_bytes
from pbconform.text.yaml_files import Map, Mistake, line_of

MAX_RAMP = 1 << 30


class TensorSpec(Struct, forbid_unknown_fields=True):
    data: Any = None
    ramp: Annotated[int, Meta(ge=0, le=MAX_RAMP)] | None = None
    """A number of elements, which count from 0 to 100 repeatedly. It is for very large data."""
    raw: str | None = None
    """Hexadecimal bytes, sent as they are or compared bit for bit."""
    dtype: DType | None = None
    shape: list[Annotated[int, Meta(ge=0)]] | None = None
    tolerance: Annotated[float, Meta(ge=0)] = 0.0

    def __post_init__(self) -> None:
        if sum(part is not None for part in (self.data, self.ramp, self.raw)) > 1:
            raise ValueError("give only one of data, ramp and raw")
        if self.raw is not None and (self.dtype is None or self.shape is None):
            raise ValueError("raw needs dtype and shape")
        if self.raw is not None:
            _from_hex(self.raw)
        if all(part is None for part in (self.data, self.ramp, self.dtype, self.shape)):
            raise ValueError("a tensor needs data, or at least a dtype or shape to expect")

    def check_written(self, written: Map) -> None:
        if "tolerance" not in written:
            return
        line = line_of(written, "tolerance", 0)
        if all(part is None for part in (self.data, self.ramp, self.raw)):
            raise Mistake(line, "a tolerance needs data to compare with")
        if isinf(self.tolerance):
            raise Mistake(line, "every value is within an infinite tolerance")


TensorValue = TensorSpec | list[Any] | bool | int | float | str


def to_input(name: str, value: TensorValue, declared: DType | None) -> Input:
    spec = _as_spec(value)
    if spec.raw is not None and spec.dtype and spec.shape is not None:
        return Input(name, spec.dtype, tuple(spec.shape), bytes.fromhex(spec.raw))
    if spec.data is spec.ramp is None:
        raise ValueError("an input needs data, ramp or raw")
    dtype, array = _to_array(spec, spec.dtype or declared)
    return Input(name, dtype, array.shape, array)


def as_array(value: TensorValue, declared: DType | None) -> Array:
    """Convert a tensor to an array. Unlike those of an input, raw bytes must fit their shape."""
    given = to_input("", value, declared)
    if isinstance(given.data, np.ndarray):
        return given.data
    size = ITEM_SIZES.get(given.dtype)
    if size and size * prod(given.shape) != len(given.data):
        raise ValueError(f"{len(given.data)} bytes do not fit {given.dtype} {list(given.shape)}")
    try:
        return to_array(given.dtype, given.shape, given.data)
    except CorruptionError as error:
        raise ValueError(str(error)) from None


def compare_tensor(value: TensorValue, seen: Array, what: str, line: int) -> Iterator[Mismatch]:
    spec, dtype = _as_spec(value), client_name(seen.dtype)
    if spec.dtype not in (None, dtype):
        yield Mismatch(line, f"dtype of {what}", str(spec.dtype), str(dtype))
    elif spec.data is spec.ramp is None:
        if spec.shape not in (None, list(seen.shape)):
            yield Mismatch(line, f"shape of {what}", show(spec.shape), show(seen.shape))
        elif spec.raw is not None and spec.dtype:
            data = to_bytes(spec.dtype, seen)
            if data != bytes.fromhex(spec.raw):
                yield Mismatch(line, f"bytes of {what}", show(spec.raw), show(data.hex()))
    else:
        try:
            wanted = _to_array(spec, dtype)[1]
        except ValueError as error:
            yield Mismatch(line, what, f"{show(spec.data)} ({error})", show_array(seen))
            return
        if wanted.shape != seen.shape:
            yield Mismatch(line, what, show_array(wanted), show_array(seen))
        elif len(wrong := np.argwhere(~_equal(wanted, seen, spec.tolerance))):
            first = tuple(wrong[0].tolist())
            if seen.size <= 32:
                yield Mismatch(line, what, show_array(wanted), show_array(seen))
            else:
                place = f"{what} at {list(first)}, the first of {len(wrong)} differences"
                yield Mismatch(line, place, str(wanted[first]), str(seen[first]))


def show_array(array: Array) -> str:
    shown = np.array2string(array, separator=", ", threshold=32, floatmode="unique")
    return f"{client_name(array.dtype)} {list(array.shape)}: {' '.join(shown.split())}"


def _as_spec(value: TensorValue) -> TensorSpec:
    return value if isinstance(value, TensorSpec) else TensorSpec(data=value)


def _to_array(spec: TensorSpec, dtype: DType | None) -> tuple[DType, Array]:
    if spec.ramp is not None:
        dtype = dtype or "UINT8"
        check_tensor_size(spec.ramp * to_numpy(dtype).itemsize)
        array = np.resize(np.arange(101).astype(to_numpy(dtype)), spec.ramp)
    else:
        is_text = dtype in ("BYTES", None)
        dtype, array = as_tensor(_with_bytes(spec.data) if is_text else spec.data, dtype)
    return dtype, array if spec.shape is None else array.reshape(spec.shape)


def _with_bytes(data: Any) -> Any:
    if isinstance(data, list):
        return [_with_bytes(item) for item in data]
    if isinstance(data, dict) and data.keys() == {"hex"}:
        return _from_hex(data["hex"])
    return data.encode() if isinstance(data, str) else data


def _from_hex(text: Any) -> bytes:
    try:
        return bytes.fromhex(text)
    except (TypeError, ValueError):
        raise ValueError(f"{show(text)} is not pairs of hexadecimal digits in quotes") from None


def _equal(wanted: Array, seen: Array, tolerance: float) -> Array:
    same = np.asarray(wanted == seen)
    if seen.dtype.kind in "fV":
        wide = wanted.astype(np.float64), seen.astype(np.float64)
        same |= np.isclose(*wide, rtol=0, atol=tolerance, equal_nan=True)
    return same
