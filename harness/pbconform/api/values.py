"""Turns what a person writes for a tensor into an array, without losing anything on the way.

NumPy would silently wrap an integer that is too large, drop a fraction or round a float to
infinity. A test would then check other values than it shows, so each of those is an error here.
"""

import reprlib
from typing import Any

import numpy as np

from pbconform.protocol.dtypes import ITEM_SIZES, Array, DType, client_name, to_numpy

MAX_TENSOR_BYTES = 2**31 - 1
"""No gRPC message to Triton can be longer."""

# Beyond this a float has lost digits of the integer that was written.
_EXACT_FLOATS = 2.0**53


def check_tensor_size(size: int) -> None:
    if size > MAX_TENSOR_BYTES:
        raise ValueError(f"{size:,} bytes are more than a tensor's limit of {MAX_TENSOR_BYTES:,}")


def as_tensor(value: Any, dtype: DType | None) -> tuple[DType, Array]:
    """An array keeps its own dtype. Lists and scalars take `dtype`, or else NumPy's choice."""
    if isinstance(value, np.ndarray):
        check_tensor_size(value.nbytes)
        if name := client_name(value.dtype):
            return name, value
        raise ValueError(f"Triton has no data type for {value.dtype}")
    first, count = value, 1
    while isinstance(first, list) and first:
        first, count = first[0], count * len(first)
    # Check the size first: rows that are all the same list take no memory until NumPy copies them.
    check_tensor_size(count * ITEM_SIZES.get(dtype or "UINT8", 4))
    if dtype and type(first) in (int, float) and (array := _as_numbers(value, dtype)) is not None:
        return dtype, array
    items = np.array(value, dtype=object)
    elements = items.ravel().tolist()
    if any(isinstance(element, list | tuple | np.ndarray) for element in elements):
        raise ValueError("the rows differ in length")
    if dtype is None:
        return as_tensor(np.array(value), None)
    for element in elements:
        if not _fits(element, dtype):
            raise ValueError(f"{reprlib.repr(element)} does not fit {dtype}")
    if dtype == "BYTES":
        return dtype, items
    wide = items.astype(np.float64 if dtype in _FLOAT_LIMITS else to_numpy(dtype))
    return dtype, wide.astype(to_numpy(dtype), copy=False)


# These are the largest magnitudes that do not round to infinity.
_FLOAT_LIMITS = {
    "FP16": 65519.0,
    "BF16": 3.3961e38,
    "FP32": 3.4028235e38,
    "FP64": 1.7976931348623157e308,
}


def _as_numbers(value: Any, dtype: DType) -> Array | None:
    """Convert plain numbers quickly, by checking only the least and the greatest.

    Returns None if that does not settle it, and each element then has to be checked.
    """
    if dtype in ("BYTES", "BF16"):
        return None
    try:
        array = np.array(value)
    except ValueError:
        return None
    is_exact = array.dtype.kind in ("iuf" if dtype in _FLOAT_LIMITS else "iu")
    extremes = (array.min(), array.max()) if is_exact else (np.nan,)
    if all(np.isfinite(extreme) and _fits(extreme, dtype) for extreme in extremes):
        return array.astype(to_numpy(dtype), copy=False)
    return None


def _fits(element: Any, dtype: DType) -> bool:
    if isinstance(element, np.generic):
        element = element.item()
    if dtype == "BYTES":
        return isinstance(element, str | bytes)
    if not isinstance(element, int | float):
        return False
    if dtype == "BOOL":
        return element in (0, 1)
    if dtype in _FLOAT_LIMITS:
        return not _FLOAT_LIMITS[dtype] < abs(element) < float("inf")
    if isinstance(element, float) and abs(element) >= _EXACT_FLOATS:
        return False
    bits = int(dtype.partition("INT")[2])
    low = 0 if dtype[0] == "U" else -(1 << bits - 1)
    return element % 1 == 0 and low <= element < low + (1 << bits)
