"""Triton's data types, by their wire names, and their NumPy counterparts."""

from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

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

NUMERIC: dict[DType, np.dtype[Any]] = {
    name: np.dtype(name.lower().replace("fp", "float")) for name in DTYPES[:12]
}

ITEM_SIZES: dict[DType, int] = {name: dtype.itemsize for name, dtype in NUMERIC.items()}
ITEM_SIZES["BF16"] = 2

_NAMES = {dtype: name for name, dtype in NUMERIC.items()}


def native_name(dtype: np.dtype[Any]) -> DType | None:
    """The wire name of a dtype that the backend accepts from a model."""
    return _NAMES.get(dtype) or ("BYTES" if dtype.kind in "OS" else None)


def client_name(dtype: np.dtype[Any]) -> DType | None:
    """The wire name of a dtype that a client can send, which includes text and bfloat16."""
    if name := native_name(dtype):
        return name
    if dtype.kind == "U":
        return "BYTES"
    return "BF16" if dtype.name == "bfloat16" else None


def to_numpy(name: DType) -> np.dtype[Any]:
    if name == "BF16":
        import ml_dtypes

        bfloat16: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
        return bfloat16
    return np.dtype(object) if name == "BYTES" else NUMERIC[name]


def config_name(name: DType) -> str:
    return "TYPE_STRING" if name == "BYTES" else f"TYPE_{name}"


FROM_CONFIG: dict[str, DType] = {config_name(name): name for name in DTYPES}
