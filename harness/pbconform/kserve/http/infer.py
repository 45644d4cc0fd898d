"""The HTTP `infer` endpoint, which reads a request's body and writes that of its response.

A body is JSON, followed by the data of any binary tensors. A header says where the JSON ends. If it
says 0, the whole body is the data of the model's only input. Otherwise each input has its data in
one of three places: a JSON list, the binary part, or a region of shared memory.

A request may have several faults, and the order of the checks decides which one is reported.
"""

import re
import struct
from dataclasses import dataclass, field
from functools import partial
from itertools import compress
from math import prod
from typing import Any, cast

from pbconform.host.core.input_data import check_size, refusal
from pbconform.host.core.model import Model
from pbconform.host.frontend import parameters_of
from pbconform.ipc.arena import INLINE_LIMIT
from pbconform.kserve.http import json_values
from pbconform.kserve.http.exchange import JSON, Exchange, InputLimit
from pbconform.kserve.http.json_values import expect, lenient, optional, required
from pbconform.kserve.inbox import only_response
from pbconform.kserve.service import Service
from pbconform.kserve.settings import HEADER_LENGTH
from pbconform.kserve.status import host_bytes, invalid
from pbconform.kserve.submission import Submission, dtype_named, forwarded
from pbconform.modelconfig.declarations import declarations, show_dims
from pbconform.protocol import messages as m
from pbconform.protocol.client import Input, Place, Request
from pbconform.protocol.dtypes import DTYPES, ITEM_SIZES, DType
from pbconform.protocol.parameters import INT64, Value
from pbconform.protocol.reply_rules import HTTP_INFER, ReplyState

_REGION, _BINARY = "shared_memory_region", "binary_data_size"
_TYPED = {"sequence_start": bool, "sequence_end": bool, "priority": int, "timeout": int}


@dataclass(slots=True, eq=False)
class _InferSubmission(Submission):
    binary: dict[str, bool] = field(default_factory=dict)
    """For each output that the client has named, whether it wants binary data or JSON."""
    binary_by_default: bool = False


async def infer(service: Service, exchange: Exchange, name: str, version: str) -> None:
    model = service.find(name, version)
    HTTP_INFER.check_model(model.decoupled)
    body = await exchange.decompressed_body()
    length = exchange.headers.get(HEADER_LENGTH, str(len(body)))
    if not re.match("[-+]?[0-9]", length):
        raise invalid(f"Unable to parse Inference-Header-Content-Length, got: {length}")
    if not (re.fullmatch("[0-9]{1,19}", length) and int(length) <= len(body)):
        text = f"inference header size should be in range (0, {len(body)}), got: {length}"
        raise invalid(text)
    submission = _read_request(service, model, body, int(length), exchange.limit)
    if pattern := service.settings.http_forwarded:
        submission.request.verbatim = forwarded(pattern, exchange.spelt_headers())
    result = await only_response(service, submission, ReplyState(HTTP_INFER, model.decoupled))
    header, *data = _write_response(service, submission, result)
    if data:
        kind, headers = "application/octet-stream", {HEADER_LENGTH: str(len(header))}
        await exchange.answer_compressed(b"".join([header, *data]), kind, headers)
    else:
        await exchange.answer_compressed(header, JSON, {})


def _read_request(
    service: Service, model: Model, body: bytes, header_length: int, limit: InputLimit
) -> _InferSubmission:
    """The body has `header_length` bytes of JSON, and then binary data."""
    request = Request(model.name, [], version=model.version)
    submission = _InferSubmission(model, request)
    if not header_length:
        limit.check_input("Raw input", len(body))
        request.inputs.append(_raw_input(model, body))
        submission.binary_by_default = True
        return submission
    limit.check_json(header_length)
    header = lenient(json_values.loads(body[:header_length]))
    request.id = optional(header, "id", "")
    if "parameters" in header:
        given = json_values.members(header["parameters"], "failed to get request params.")
        submission.binary_by_default = optional(given, "binary_data_output", False)
        request.parameters = {k: _parameter(given, k) for k in given if k != "binary_data_output"}
    rest = memoryview(body)[header_length:]
    for entry in required(header, "inputs", list):
        tensor, rest = _read_input(service, model, lenient(entry), rest, limit)
        request.inputs.append(tensor)
    if rest:
        raise invalid(f"unexpected additional input data for model '{model.name}'")
    for entry in optional(header, "outputs", list[Any]()):
        _read_output(service, lenient(entry), submission)
    return submission


def _parameter(given: dict[str, Any], key: str) -> Value:
    value = given[key]
    if key == "sequence_id":
        return value if type(value) is int and value >= 0 else required(given, key, str)
    if key in _TYPED:
        return cast(Value, required(given, key, _TYPED[key]))
    if key.startswith("triton_"):
        raise invalid(
            "parameter keys starting with 'triton_' are reserved for Triton usage "
            "and should not be specified."
        )
    return json_values.parameter(key, value)


def _read_input(
    service: Service, model: Model, entry: dict[str, Any], rest: memoryview, limit: InputLimit
) -> tuple[Input, memoryview]:
    parameters = lenient(entry.get("parameters"))
    is_set = "data" in entry, _BINARY in parameters, _REGION in parameters
    if is_set.count(True) != 1:
        sources = list(compress(("data", _BINARY, _REGION), is_set))
        raise invalid(
            f"Input must set only one of the following fields: 'data', '{_BINARY}' in "
            f"'parameters', '{_REGION}' in 'parameters'. But "
            + (" ".join(["set", *map(repr, sources)]) if sources else "no field is set")
        )
    name, dtype = required(entry, "name", str), dtype_named(required(entry, "datatype", str))
    dims = required(entry, "shape", list)
    shape = tuple([_dimension(size) for size in dims])
    data: Any = b""
    if _REGION in parameters:
        place = _place(service, parameters)
        data = place.region.as_input(place.offset, place.size)
    elif _BINARY in parameters:
        size = required(parameters, _BINARY, int)
        if size > len(rest):
            raise invalid(
                f"unexpected size for input '{name}', expecting {size - len(rest)} "
                f"additional bytes for model '{model.name}'"
            )
        # The host copies a large input into shared memory, so a view of the body will do.
        data, rest = rest[:size] if size > INLINE_LIMIT else bytes(rest[:size]), rest[size:]
    elif count := _element_count(name, shape):
        data = _json_data(name, dtype, required(entry, "data", list), count, limit)
    return Input(name, dtype, shape, data), rest


def _dimension(given: Any) -> int:
    """Triton reads a dimension as unsigned and stores it as signed, so 2**64 - 1 means -1."""
    size = expect(given, int, "Unable to parse 'shape'")
    return size if size in INT64 else size - 2**64


def _element_count(name: str, shape: tuple[int, ...]) -> int:
    """Triton counts in signed 64 bits, from the left, and stops at a dimension of 0 or -1."""
    count = 1 if shape else 0
    for size in shape:
        if size in (0, -1):
            return size
        count *= size
        if size < 0 or count not in INT64:
            problem = (
                "contains one or more invalid dimensions"
                if size < 0
                else f"causes total element count to exceed maximum size of {INT64[-1]}"
            )
            raise invalid(f"invalid shape for input '{name}': shape {show_dims(shape)} {problem}")
    return count


def _json_data(name: str, dtype: DType, values: list[Any], count: int, limit: InputLimit) -> bytes:
    if dtype not in DTYPES:
        raise invalid(f"invalid datatype for input {name}")
    if dtype != "BYTES" and count * ITEM_SIZES[dtype] not in INT64:
        raise invalid(
            f"byte size overflow for input '{name}': element count ({count}) * data type size "
            f"({ITEM_SIZES[dtype]}) exceeds maximum allowed size ({INT64[-1]})"
        )
    check = partial(limit.check_input, f"JSON input '{name}'")
    data = json_values.to_bytes(name, dtype, values, count, check)
    if not data:
        raise json_values.unfilled("output buffer unavailable")
    return data


def _read_output(service: Service, entry: dict[str, Any], submission: _InferSubmission) -> None:
    name, parameters = required(entry, "name", str), lenient(entry.get("parameters"))
    submission.request.outputs.append(name)
    submission.binary[name] = optional(parameters, "binary_data", False)
    if _REGION in parameters and ("classification" in parameters or submission.binary[name]):
        other = "classification" if "classification" in parameters else "binary_data"
        raise invalid(f"Output can't set both '{_REGION}' and '{other}'")
    if "classification" in parameters:
        count = parameters["classification"]
        submission.classes[name] = expect(count, int, "Unable to set 'classification'")
    if _REGION in parameters:
        place = _place(service, parameters)
        submission.request.output_places = {**submission.request.output_places, name: place}


def _place(service: Service, parameters: dict[str, Any]) -> Place:
    return service.regions.place(
        required(parameters, _REGION, str),
        optional(parameters, "shared_memory_offset", 0),
        optional(parameters, "shared_memory_byte_size", 0),
    )


def _raw_input(model: Model, body: bytes) -> Input:
    """A body without JSON is the model's only input, with a batch size of one."""
    config, blank = model.config, m.Inference([], [])
    if len(config.input) != 1:
        raise refusal(
            blank,
            "Raw request must only have 1 input (found 1) to be deduced but got "
            f"{len(config.input)} inputs in '{model.name}' model configuration",
        )
    ((name, declared),) = declarations(config.input, False).items()
    dims = declared.outer
    if dims.count(-1) > 1:
        raise refusal(
            blank,
            f"The shape of the raw input '{name}' can not be deduced because there are more "
            "than one variable-sized dimension",
        )
    if declared.dtype == "BYTES":
        if dims != (1,):
            text = f"For BYTE datatype raw input '{name}', the model must have input shape [1]"
            raise refusal(blank, text)
        body = struct.pack("<I", len(body)) + body
    else:
        free = len(body) // (abs(prod(dims)) * ITEM_SIZES[declared.dtype])
        dims = tuple(free if size == -1 else size for size in dims)
    shape = (1, *dims) if config.max_batch_size else dims
    check_size(blank, m.WireTensor("raw_input", declared.dtype, shape, body), model.name)
    return Input(name, declared.dtype, shape, body)


def _write_response(service: Service, submission: _InferSubmission, result: m.Result) -> list[Any]:
    """Returns the JSON, and then the data of each binary output."""
    request, parts, outputs = submission.request, [], []
    for tensor in submission.outputs(service, result):
        entry: dict[str, Any] = {"name": tensor.name, "datatype": tensor.dtype}
        entry["shape"] = tensor.shape
        if submission.binary.get(tensor.name, submission.binary_by_default):
            parts.append(host_bytes(tensor.data))
            entry["parameters"] = {_BINARY: len(parts[-1])}
        elif tensor.name not in request.output_places:
            entry["data"] = json_values.to_list(tensor)
        outputs.append(entry)
    header: dict[str, Any] = {"id": request.id} if request.id else {}
    header |= {"model_name": request.model, "model_version": str(request.version)}
    if parameters := parameters_of(result.parameters):
        header["parameters"] = parameters
    return [json_values.dumps(header | {"outputs": outputs}), *filter(None, parts)]
