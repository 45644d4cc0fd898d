"""The generate extension, where one flat JSON object stands for a request or a response.

The request gives no types or shapes, so they are inferred from the model's config. `generate`
answers with one object, and `generate_stream` with a server-sent event for each response. In both,
the first response decides the HTTP status.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from pbconform.host.core.input_data import refusal
from pbconform.host.frontend import parameters_of
from pbconform.host.repository.model import Model
from pbconform.kserve.http import json_values
from pbconform.kserve.http.exchange import Exchange, InputLimit
from pbconform.kserve.inbox import Inbox, only_response
from pbconform.kserve.service import Service
from pbconform.kserve.status import invalid
from pbconform.kserve.submission import Submission
from pbconform.modelconfig.declarations import Declared, declarations
from pbconform.protocol import messages as m
from pbconform.protocol.client import Input, Request
from pbconform.protocol.errors import StatusError
from pbconform.protocol.parameters import Value
from pbconform.protocol.reply_rules import GENERATE, GENERATE_STREAM, ReplyState


async def generate(service: Service, exchange: Exchange, name: str, version: str) -> None:
    submission = await _receive_request(service, exchange, name, version)
    state: ReplyState[m.Result] = ReplyState(GENERATE, submission.model.decoupled)
    try:
        status, body = _write_response(
            service, submission, await only_response(service, submission, state)
        )
    except StatusError as error:
        if not state.is_over:
            raise
        # The number of responses was wrong. Triton has by then chosen the status from the first.
        first = state.first
        status = (
            _write_response(service, submission, first)[0] if isinstance(first, m.Result) else 200
        )
        body = json_values.dumps({"error": error.message})
    await exchange.answer(status, body)


async def generate_stream(service: Service, exchange: Exchange, name: str, version: str) -> None:
    submission = await _receive_request(service, exchange, name, version)
    state: ReplyState[m.Result] = ReplyState(GENERATE_STREAM, submission.model.decoupled)
    with Inbox(service) as inbox:
        inbox.submit(submission)
        # As on Triton, a client that has gone is noticed only at the next response.
        hung_up = asyncio.ensure_future(exchange.hung_up())
        try:
            while not (state.is_over or hung_up.done()):
                answers = [
                    _write_response(service, submission, reply)
                    for _, result, final in await inbox.take()
                    if isinstance(reply := state.step(result, final), m.Result)
                ]
                if not exchange.has_begun:
                    status = answers[0][0] if answers else 200
                    await exchange.begin(status, "text/event-stream; charset=utf-8")
                events = b"".join(b"data: %s\n\n" % data for _, data in answers)
                await exchange.write(events, last=state.is_over)
        finally:
            hung_up.cancel()
            inbox.cancel()


async def _receive_request(
    service: Service, exchange: Exchange, name: str, version: str
) -> Submission:
    model = service.find(name, version)
    if exchange.encoding != "identity":
        raise invalid("Unsupported content-encoding, only 'identity' is supported.")
    return _read_request(model, await exchange.json(), exchange.limit)


def _read_request(model: Model, body: Any, limit: InputLimit) -> Submission:
    """A member that names an input is that input. Any other is a parameter for the model."""
    given = json_values.members(body)
    declared = declarations(model.config.input, model.config.max_batch_size > 0)
    parameters: dict[str, Value] = {}
    request = Request(model.name, [], version=model.version, streaming=True, verbatim=parameters)
    request.id = json_values.optional(given, "id", "")

    def take(key: str, value: Any, earlier: int) -> int:
        """Adds a member and returns its size. `earlier` is the size of those before it."""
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
    return Submission(model, request)


def _to_input(
    name: str, declared: Declared, value: Any, check_size: Callable[[int], None]
) -> Input:
    """Infers an input's shape from the length of its outermost list.

    The last variable dimension takes the elements that the fixed ones leave, and any other is 1.
    """
    values = value if isinstance(value, list) else [value]
    data = (
        json_values.to_bytes(name, declared.dtype, values, len(values), check_size)
        if values
        else b""
    )
    if not data:
        # Triton gives an empty input no dimensions, rather than one dimension of 0.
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


def _write_response(
    service: Service, submission: Submission, result: m.Result
) -> tuple[int, bytes]:
    """Returns the HTTP status that applies if this response is the first, and its JSON."""
    request = submission.request
    shown: dict[str, Any] = {"id": request.id} if request.id else {}
    shown |= {"model_name": request.model, "model_version": str(request.version)}
    shown |= parameters_of(result.parameters)
    try:
        for tensor in submission.outputs(service, result):
            values = json_values.to_list(tensor)
            shown[tensor.name] = values[0] if len(values) == 1 else values
    except StatusError as error:
        return 400, json_values.dumps({"error": error.message})
    return 200, json_values.dumps(dict(sorted(shown.items())))
