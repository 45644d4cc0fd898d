"""Reads gRPC's inference requests and writes its responses.

An input's data can come in three ways: as raw bytes beside the tensors, as typed `contents` inside
the tensor, or in a region of shared memory. Outputs are always sent as raw bytes.
"""

from functools import lru_cache
from typing import Any

import numpy as np
from tritonclient.grpc import service_pb2

from pbconform.host.frontend import parameters_of
from pbconform.host.repository.model import Model
from pbconform.kserve.grpc.parameters import read_parameters, write_parameters
from pbconform.kserve.service import Service
from pbconform.kserve.status import host_bytes, invalid
from pbconform.kserve.submission import Submission, dtype_named
from pbconform.protocol import messages as m
from pbconform.protocol.client import Input, Place, Request
from pbconform.protocol.dtypes import NUMERIC, DType
from pbconform.protocol.parameters import IS_FINAL
from pbconform.protocol.tensors import pack_strings

# For each field of `contents`, this gives its own type and then the narrower ones that it carries.
_CONTENTS: dict[str, tuple[DType, ...]] = {
    "bool_contents": ("BOOL",),
    "int_contents": ("INT32", "INT16", "INT8"),
    "int64_contents": ("INT64",),
    "uint_contents": ("UINT32", "UINT16", "UINT8"),
    "uint64_contents": ("UINT64",),
    "fp32_contents": ("FP32",),
    "fp64_contents": ("FP64",),
    "bytes_contents": ("BYTES",),
}


def read_request(service: Service, message: Any) -> Submission:
    model = service.find(message.model_name, message.model_version)
    request = Request(model.name, [], id=message.id, version=model.version)
    submission = Submission(model, request)
    if message.parameters:
        request.parameters = read_parameters(message.parameters)
    # Slicing a repeated field is quicker than iterating over it, which ends in an exception.
    raw = message.raw_input_contents[:]
    unread = iter(raw)
    for given in message.inputs[:]:
        dtype = dtype_named(given.datatype)
        has_contents = given.HasField("contents")
        if given.parameters and (place := _place(service, given)):
            if has_contents:
                text = "unexpected 'content' provided when using shared memory for input tensor"
                raise invalid(f"{text} {_subject(given, model)}")
            data: bytes | None = place.region.as_input(place.offset, place.size)
        elif has_contents and raw:
            text = "contents field must not be specified when using raw_input_contents for"
            raise invalid(f"{text} {_subject(given, model)}")
        elif has_contents:
            data = _contents(given.contents, dtype, _subject(given, model))
        else:
            data = next(unread, None)
        if data is None:
            text = f"unable to find data for input tensor {_subject(given, model)} in request."
            raise invalid(text)
        request.inputs.append(Input(given.name, dtype, tuple(given.shape[:]), data))
    for wanted in message.outputs[:]:
        request.outputs.append(wanted.name)
        if wanted.parameters:
            _read_output(service, wanted, submission)
    return submission


def _subject(given: Any, model: Model) -> str:
    return f"'{given.name}' for model '{model.name}'"


def _read_output(service: Service, wanted: Any, submission: Submission) -> None:
    place = _place(service, wanted)
    if place:
        submission.request.output_places = {**submission.request.output_places, wanted.name: place}
    if "classification" in wanted.parameters:
        count = read_parameters(wanted.parameters)["classification"]
        if type(count) is not int:
            raise invalid("invalid value type for 'classification' parameter, expected int64_param")
        if count <= 0:
            raise invalid("invalid value for 'classification' parameter, expected >= 0")
        if place:
            raise invalid("output can't set both 'shared_memory_region' and 'classification'")
        submission.classes[wanted.name] = count


def _place(service: Service, tensor: Any) -> Place | None:
    given, subject = read_parameters(tensor.parameters), f"parameter for tensor '{tensor.name}'"
    region, offset, size = (f"shared_memory_{part}" for part in ("region", "offset", "byte_size"))
    for key, kind, field in ((region, str, "string"), (offset, int, "int64"), (size, int, "int64")):
        if key in given and region not in given:
            raise invalid(f"'{key}' can not be specified without '{region}' {subject}")
        if key in given and type(given[key]) is not kind:
            raise invalid(f"invalid value type for '{key}' {subject}, expected {field}_param.")
    if region not in given:
        return None
    if size not in given:
        raise invalid(f"'{size}' must be specified along with '{region}' {subject}")
    return service.regions.place(given[region], given.get(offset, 0), given[size])


def _contents(contents: Any, dtype: DType, subject: str) -> bytes:
    data = b""
    for field, values in contents.ListFields():
        unexpected = f"unexpected explicit tensor data for input tensor {subject}"
        carried = _CONTENTS[field.name]
        if data:
            raise invalid(f"{unexpected}, binary data was already supplied.")
        if dtype not in carried:
            raise invalid(f"{unexpected} of type '{carried[0]}', expected datatype '{dtype}'")
        if dtype == "BYTES":
            data = pack_strings(np.array(list(values), object))
        else:
            data = np.array(values, NUMERIC[carried[0]]).astype(NUMERIC[dtype]).tobytes()
    return data


def write_response(
    service: Service, submission: Submission, result: m.Result, final: bool | None = None
) -> bytes:
    """Encodes a response, or raises its error as a StatusError.

    `final` is None for a unary call. On a stream it says whether the final flag came with it.
    """
    request, outputs = submission.request, submission.outputs(service, result)
    whole = service_pb2.ModelStreamInferResponse()
    message = whole.infer_response
    # Most fields are the same in each response, and merging them is quicker than setting them.
    fields = [_heading(request.model, request.version, request.id, result.parameters, final)]
    fields += [_declaration(tensor.name, tensor.dtype, tensor.shape) for tensor in outputs]
    message.MergeFromString(b"".join(fields))
    for tensor in outputs:
        message.raw_output_contents.append(bytes(host_bytes(tensor.data)))
    return bytes((message if final is None else whole).SerializeToString())


@lru_cache(16)
def _heading(model: str, version: int, id: str, parameters: str, final: bool | None) -> bytes:
    message = service_pb2.ModelInferResponse(model_name=model, model_version=str(version), id=id)
    flag = {} if final is None else {IS_FINAL: final}
    write_parameters(message.parameters, parameters_of(parameters) | flag)
    return bytes(message.SerializeToString())


@lru_cache(4096)
def _declaration(name: str, dtype: DType, shape: tuple[int, ...]) -> bytes:
    message = service_pb2.ModelInferResponse()
    message.outputs.add(name=name, datatype=dtype, shape=shape)
    return bytes(message.SerializeToString())
