"""Triton's data types by their wire names. A stub needs these before it may import NumPy."""

from string import ascii_uppercase
from typing import Literal, get_args

DType = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
    "BF16",
]

# A type's position plus one is its number in Triton's C API and in model_config.proto.
DTYPES: tuple[DType, ...] = get_args(DType)

ITEM_SIZES: dict[DType, int] = {
    "BOOL": 1,
    # The name of every other type of a fixed size ends in its number of bits.
    **{name: int(bits) // 8 for name in DTYPES if (bits := name.lstrip(ascii_uppercase))},
}
