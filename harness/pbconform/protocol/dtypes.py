"""The NumPy counterparts of Triton's data types."""

from typing import Any

import numpy as np

from pbconform.protocol.dtype_names import DTYPES as DTYPES
from pbconform.protocol.dtype_names import ITEM_SIZES as ITEM_SIZES
from pbconform.protocol.dtype_names import DType as DType

# Not numpy.typing's name for it. That import would let a model use `np.typing` without its own.
Array = np.ndarray[Any, np.dtype[Any]]

NUMERIC: dict[DType, np.dtype[Any]] = {
    name: np.dtype(name.lower().replace("fp", "float")) for name in DTYPES[:12]
}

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
