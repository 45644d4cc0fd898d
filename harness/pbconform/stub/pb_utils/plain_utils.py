"""The part of `triton_python_backend_utils` that is plain Python on Triton too.

A model can use these names while it is being imported. `native_utils` adds the others afterwards.
"""

import json
import struct
from typing import Any

import numpy as np

from pbconform.protocol import dtypes, messages, sender_rules, tensors
from pbconform.stub.diagnostics.origins import note_failed_lookup
from pbconform.stub.pb_utils import request
from pbconform.stub.pb_utils.model_config import ModelConfig

# Triton's module leaves its imports visible, and some models reach NumPy through it.
__all__ = [
    "TRITONSERVER_REQUEST_FLAG_SEQUENCE_END",
    "TRITONSERVER_REQUEST_FLAG_SEQUENCE_START",
    "TRITONSERVER_REQUEST_RELEASE_ALL",
    "TRITONSERVER_REQUEST_RELEASE_RESCHEDULE",
    "TRITONSERVER_RESPONSE_COMPLETE_FINAL",
    "TRITON_STRING_TO_NUMPY",
    "ModelConfig",
    "deserialize_bytes_tensor",
    "get_input_config_by_name",
    "get_input_tensor_by_name",
    "get_output_config_by_name",
    "get_output_tensor_by_name",
    "json",
    "np",
    "numpy_to_triton_type",
    "serialize_byte_tensor",
    "struct",
    "triton_string_to_numpy",
    "triton_to_numpy_type",
    "using_decoupled_model_transaction_policy",
]

TRITONSERVER_REQUEST_FLAG_SEQUENCE_START = messages.SEQUENCE_START
TRITONSERVER_REQUEST_FLAG_SEQUENCE_END = messages.SEQUENCE_END
TRITONSERVER_RESPONSE_COMPLETE_FINAL = sender_rules.FINAL
TRITONSERVER_REQUEST_RELEASE_ALL = request.RELEASE_ALL
TRITONSERVER_REQUEST_RELEASE_RESCHEDULE = request.RELEASE_RESCHEDULE

_SCALAR_TYPES = {name: dtypes.to_numpy(name).type for name in dtypes.DTYPES if name != "BF16"}
_BY_NUMBER = dict(enumerate(_SCALAR_TYPES.values(), start=1))

TRITON_STRING_TO_NUMPY: dict[str, type] = {
    dtypes.config_name(name): bool if name == "BOOL" else scalar
    for name, scalar in _SCALAR_TYPES.items()
}


def serialize_byte_tensor(input_tensor: dtypes.Array) -> bytes | tuple[()] | None:
    if input_tensor.size == 0:
        return ()
    is_text = dtypes.native_name(input_tensor.dtype) == "BYTES"
    return tensors.pack_strings(input_tensor) if is_text else None


def deserialize_bytes_tensor(encoded_tensor: Any) -> dtypes.Array:
    data = bytes(encoded_tensor)
    count, _, end = tensors.count_strings(data)
    if end != len(data):
        raise struct.error(f"unpack_from requires a buffer of more than {len(data)} bytes")
    return tensors.unpack_strings(data, count)


def get_input_tensor_by_name(inference_request: Any, name: str) -> Any:
    if (tensor := _tensor_named(inference_request.inputs(), name)) is None:
        note_failed_lookup(name)
    return tensor


def get_output_tensor_by_name(inference_response: Any, name: str) -> Any:
    if (tensor := _tensor_named(inference_response.output_tensors(), name)) is None:
        note_failed_lookup(name, inference_response)
    return tensor


def get_input_config_by_name(model_config: Any, name: str) -> Any:
    return _config_named(model_config, "input", name)


def get_output_config_by_name(model_config: Any, name: str) -> Any:
    return _config_named(model_config, "output", name)


def using_decoupled_model_transaction_policy(model_config: Any) -> Any:
    key = "model_transaction_policy"
    return key in model_config and model_config[key]["decoupled"]


def triton_to_numpy_type(data_type: Any) -> type | None:
    return next((scalar for number, scalar in _BY_NUMBER.items() if data_type == number), None)


def numpy_to_triton_type(data_type: Any) -> int | None:
    if data_type == np.bytes_:
        data_type = np.object_
    return next((number for number, scalar in _BY_NUMBER.items() if data_type == scalar), None)


def triton_string_to_numpy(triton_type_string: str) -> type:
    return TRITON_STRING_TO_NUMPY[triton_type_string]


def _tensor_named(candidates: Any, name: str) -> Any:
    for tensor in candidates:
        if tensor.name() == name:
            return tensor
    return None


def _config_named(config: Any, side: str, name: str) -> Any:
    if side not in config:
        return None
    return next((entry for entry in config[side] if entry["name"] == name), None)
