"""The generate extension, where one flat JSON object stands for a request or a response."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from pbconform.host.core.input_data import refusal
from pbconform.host.frontend import parameters_of
from pbconform.host.repository.model import Model
from pbconform.kserve.http import json_values
from pbconform.kserve.http.size_limit import InputLimit
from pbconform.kserve.inference import Order
from pbconform.kserve.service import Service
from pbconform.kserve.status import invalid
from pbconform.modelconfig.declarations import Declared, declarations
from pbconform.protocol import messages as m
from pbconform.protocol.client import Input, Request
from pbconform.protocol.errors import StatusError
from pbconform.protocol.parameters import Value


def read_request(model: Model, body: Any, limit: InputLimit) -> Order:
    """A member that names an input is that input. Any other is a parameter for the model."""
    given = json_values.members(body)
    declared = declarations(model.config.input, model.config.max_batch_size > 0)
    parameters: dict[str, Value] = {}
    request = Request(model.name, [], version=model.version, streaming=True, verbatim=parameters)
    request.id = json_values.optional(given, "id", "")

    def take(key: str, value: Any, earlier: int) -> int:
        """Gives the bytes that it adds to the `earlier` ones of the same JSON object."""
        if key not in declared:
            parameters[key] = json_values.parameter(key, value)
            return 0
        if any(known.name == key for known in request.inputs):
            blank = m.Inference([], [], id=request.id)
            raise refusal(blank, f"input '{key}' already exists in request")
        check_size = partial(limit.check_generate_input, key, earlier)
        request.inputs.append(_to_input(key, declared[key], value, check_size))
        return len(request.inputs[-1].data)

    size = 0
    for key, value in given.items():
        if key != "parameters":
            size += take(key, value, size)
            continue
        nested = json_values.expect(value, dict, "Expected JSON object for keyword: 'parameters'")
        try:
            nested_size = 0
            for name, member in nested.items():
                nested_size += take(name, member, nested_size)
        except StatusError as error:
            text = f"Converting keyword: 'parameters': {error.message}"
            raise StatusError(error.code, text) from None
    return Order(model, request)


def _to_input(
    name: str, declared: Declared, value: Any, check_size: Callable[[int], None]
) -> Input:
    """Only the outermost list is counted. The last free dimension takes what the others leave."""
    values = value if isinstance(value, list) else [value]
    data = (
        json_values.to_bytes(name, declared.dtype, values, len(values), check_size)
        if values
        else b""
    )
    if not data:
        # Triton gives it no dimensions, rather than one of 0.
        return Input(name, declared.dtype, (), data)
    left, remainder = divmod(len(values), abs(prod(declared.outer)))
    shape = []
    for size in reversed(declared.outer):
        if size == -1:
            size, left = left, 1
        shape.append(size)
    if remainder or left != 1:
        raise invalid(f"The schema can not convert input '{name}' to tensor with proper shape")
    return Input(name, declared.dtype, tuple(reversed(shape)), data)


def write_response(service: Service, order: Order, result: m.Result) -> tuple[int, bytes]:
    """The status that it has as a first response, and its JSON."""
    request = order.request
    shown: dict[str, Any] = {"id": request.id} if request.id else {}
    shown |= {"model_name": request.model, "model_version": str(request.version)}
    shown |= parameters_of(result.parameters)
    try:
        for tensor in order.outputs(service, result):
            values = json_values.to_list(tensor)
            shown[tensor.name] = values[0] if len(values) == 1 else values
    except StatusError as error:
        return 400, json_values.dumps({"error": error.message})
    return 200, json_values.dumps(dict(sorted(shown.items())))
