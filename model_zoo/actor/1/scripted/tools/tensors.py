"""Tools for arrays and DLPack."""

import operator
import sys
from importlib import import_module

import numpy as np
import triton_python_backend_utils as pb_utils

from ..capsules import Producer, capsule_name, consume, type_code_and_bits, write_through_dlpack


def strided(array, shape, strides):
    """A producer of a view of the array, with strides that count elements."""
    in_bytes = [stride * array.itemsize for stride in strides]
    return Producer(np.lib.stride_tricks.as_strided(array, shape, in_bytes))


def torch_call(name, *args, kind=None):
    torch = import_module("torch")
    options = {"dtype": getattr(torch, kind)} if kind else {}
    return getattr(torch, name)(*args, **options)


def response_of(arrays):
    return pb_utils.InferenceResponse([pb_utils.Tensor(*named) for named in arrays.items()])


TOOLS = {
    "as_arrays": lambda tensors: {name: tensor.as_numpy() for name, tensor in tensors.items()},
    "capsule_name": capsule_name,
    "consume": consume,
    "equal": operator.eq,
    "every": lambda array, step: array[::step],
    "fortran_order": np.asfortranarray,
    "masked": np.ma.array,
    "numpy_from_dlpack": np.from_dlpack,
    "numpy_type": lambda name: np.dtype(name).type,
    "producer": Producer,
    "references": sys.getrefcount,
    "response_of": response_of,
    "set_item": operator.setitem,
    "shares_memory": lambda first, second: bool(np.shares_memory(first, second)),
    "strided": strided,
    "torch": torch_call,
    "type_code_and_bits": type_code_and_bits,
    "write_through_dlpack": write_through_dlpack,
}
