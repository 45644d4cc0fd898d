"""Converts between a client's request or response and the host's, as Triton's gRPC front does.

Every client's request passes through here, whether it came over a network or from this process.
Triton takes some parameters for itself, such as those for sequences and priorities. They are
checked and moved to fields of the request, and the others reach the model as JSON text.

Which responses a client is then sent is a matter for `protocol.reply_rules`.
"""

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
    """Returns the request for the model, and its priority. Large inputs go into the arena."""
    # Triton keeps the id as a C string, so the response too has it cut at its first NUL.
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
    # Triton stores a sequence id and a timeout as unsigned, so a negative one wraps round.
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
    """Checks the size of each input that was given as raw bytes. An array always fits its shape.

    Raises StatusError for a fault that Triton's server refuses. Returns False for one that the
    server lets through, and leaves for the backend to find.
    """
    whole = True
    for given, tensor in zip(reversed(request.inputs), reversed(inference.inputs), strict=True):
        if not isinstance(given.data, np.ndarray):
            whole &= check_size(inference, tensor, request.model)
    return whole


def parameters_of(encoded: str) -> dict[str, parameters.Value]:
    return {} if encoded == m.NO_PARAMETERS else json.loads(encoded)


def failure_of(result: m.Result, model: str) -> m.Failure | None:
    """Returns the error that the client gets in place of this response, if there is one."""
    outputs = result.outputs
    if len(outputs) > 1 and len({tensor.name for tensor in outputs}) != len(outputs):
        text = f"'{model}' gave two outputs one name, which garbles Triton's response"
        return m.Failure("INTERNAL", text)
    return result.error


def _to_tensor(given: client.Input, arena: Arena) -> m.WireTensor:
    data = given.data
    if (type(data) is bytes and len(data) <= INLINE_LIMIT) or isinstance(data, DeviceBlock):
        return m.WireTensor(given.name, given.dtype, given.shape, data)
    if isinstance(data, np.ndarray) and (given.dtype == "BYTES" or data.nbytes <= INLINE_LIMIT):
        data = tensors.to_bytes(given.dtype, data)
    if isinstance(data, bytes) and len(data) <= INLINE_LIMIT:
        return m.WireTensor(given.name, given.dtype, given.shape, data)
    try:
        return m.WireTensor(given.name, given.dtype, given.shape, arena.store(data))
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
