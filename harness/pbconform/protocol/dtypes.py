"""The NumPy counterparts of Triton's data types."""

from typing import Any

import numpy as np

from pbconform.protocol.dtype_names import DTYPES as DTYPES
from pbconform.protocol.dtype_names import ITEM_SIZES as ITEM_SIZES
from pbconform.protocol.dtype_names import DType as DType

# `numpy.typing.NDArray` is avoided. If the stub imported it, a model could use `np.typing` without
# importing it, which fails on Triton.
Array = np.ndarray[Any, np.dtype[Any]]

NUMERIC: dict[DType, np.dtype[Any]] = {
    name: np.dtype(name.lower().replace("fp", "float")) for name in DTYPES[:12]
}

_NAMES = {dtype: name for name, dtype in NUMERIC.items()}


def native_name(dtype: np.dtype[Any]) -> DType | None:
    """Return the wire name of a dtype, or None if the backend does not accept it from a model."""
    return _NAMES.get(dtype) or ("BYTES" if dtype.kind in "OS" else None)


def client_name(dtype: np.dtype[Any]) -> DType | None:
    """Like `native_name`, but for a client, which can also send text and bfloat16."""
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
