"""What Triton's gRPC front end does with a client's request and with its responses."""

import json
from collections.abc import Mapping

import numpy as np

from pbconform.host.core.input_data import check_size, refusal
from pbconform.ipc.arena import INLINE_LIMIT, Arena
from pbconform.ipc.device import DeviceBlock
from pbconform.protocol import client, parameters, tensors
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError

_TAKEN_BY_SERVER = frozenset((*parameters.SCHEDULING, parameters.EMPTY_FINAL))
_TYPES = (bool, int, float, str)


def to_inference(request: client.Request, arena: Arena) -> tuple[m.Inference, int]:
    """The request for the model, and its priority. Large inputs are copied to the arena."""
    # It passes through Triton as a C string, and comes back as one.
    request.id = request.id and parameters.as_c_string(request.id)
    wanted = request.outputs[:]
    inference = m.Inference([_to_tensor(i, arena) for i in request.inputs], wanted, id=request.id)
    if len(wanted) > 1 and len(set(wanted)) < len(wanted):
        twice = next(name for index, name in enumerate(wanted) if name in wanted[:index])
        raise refusal(inference, f"output '{twice}' already exists in request")
    if not (request.parameters or request.verbatim):
        return inference, 0
    given = request.parameters
    for key in given:
        if key.startswith("triton_") and key not in _TAKEN_BY_SERVER:
            raise StatusError(
                "INVALID_ARG",
                "parameter keys starting with 'triton_' are reserved for Triton usage. Only the "
                "following keys starting with 'triton_' are allowed: " + parameters.EMPTY_FINAL,
            )
    sequence = _typed(given, "sequence_id", (int, str), "int64_param or string_param")
    # The server keeps this number and the next unsigned.
    inference.correlation_id = (
        parameters.as_c_string(sequence) if isinstance(sequence, str) else sequence % 2**64
    )
    for key, flag in (("sequence_start", m.SEQUENCE_START), ("sequence_end", m.SEQUENCE_END)):
        if _typed(given, key, (bool,), "bool_param"):
            inference.flags |= flag
    inference.timeout = int(_typed(given, "timeout", (int,), "int64_param")) % 2**64
    priority = int(
        _typed(given, "priority", (int, parameters.Unsigned), "int64_param or uint64_param")
    )
    if priority < 0:
        raise StatusError("INVALID_ARG", "invalid value for 'priority', expected value >= 0.")
    _typed(given, parameters.EMPTY_FINAL, (bool,), "bool_param")
    for_model = {key: value for key, value in given.items() if key not in _TAKEN_BY_SERVER}
    for key, value in for_model.items():
        if type(value) not in _TYPES or (type(value) is int and value not in parameters.INT64):
            raise _wrong_type(key, "int64_param, bool_param, or string_param")
    inference.parameters = parameters.compact({**for_model, **request.verbatim})
    return inference, priority


def check_data(request: client.Request, inference: m.Inference) -> bool:
    """Check the inputs that were given as raw bytes. Arrays fit their shape by construction.

    False if one of them has a fault that Triton leaves for the backend to find.
    """
    whole = True
    for given, tensor in zip(reversed(request.inputs), reversed(inference.inputs), strict=True):
        if not isinstance(given.data, np.ndarray):
            whole &= check_size(inference, tensor, request.model)
    return whole


def parameters_of(encoded: str) -> dict[str, parameters.Value]:
    return {} if encoded == m.NO_PARAMETERS else json.loads(encoded)


def failure_of(result: m.Result, model: str) -> m.Failure | None:
    outputs = result.outputs
    if len(outputs) > 1 and len({tensor.name for tensor in outputs}) != len(outputs):
        text = f"'{model}' gave two outputs one name, which garbles Triton's response"
        return m.Failure("INTERNAL", text)
    return result.error


def _to_tensor(given: client.Input, arena: Arena) -> m.Tensor:
    data = given.data
    if (type(data) is bytes and len(data) <= INLINE_LIMIT) or isinstance(data, DeviceBlock):
        return m.Tensor(given.name, given.dtype, given.shape, data)
    if isinstance(data, np.ndarray) and (given.dtype == "BYTES" or data.nbytes <= INLINE_LIMIT):
        data = tensors.to_bytes(given.dtype, data)
    if isinstance(data, bytes) and len(data) <= INLINE_LIMIT:
        return m.Tensor(given.name, given.dtype, given.shape, data)
    try:
        return m.Tensor(given.name, given.dtype, given.shape, arena.store(data))
    except OSError as error:
        raise StatusError(
            "INTERNAL", f"Failed to increase the shared memory pool size: {error.strerror}"
        ) from None


def _typed(
    given: Mapping[str, parameters.Value], key: str, types: tuple[type, ...], expected: str
) -> int | str:
    if key not in given:
        return 0
    value = given[key]
    if type(value) not in types or isinstance(value, float):
        raise _wrong_type(key, expected)
    return value


def _wrong_type(key: str, expected: str) -> StatusError:
    return StatusError(
        "INVALID_ARG", f"invalid value type for '{key}' parameter, expected {expected}."
    )
