"""One ModelStreamInfer call, which may carry any number of requests."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from tritonclient.grpc import service_pb2

from pbconform.kserve.grpc.messages import read_request, write_response
from pbconform.kserve.inference import Inbox, Order
from pbconform.kserve.service import Service
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError
from pbconform.protocol.parameters import EMPTY_FINAL, IS_FINAL, Value

Outgoing = bytes | StatusError
"""A message, or the status that ends the stream."""


@dataclass(slots=True)
class _Turn:
    """A request to a model that is not decoupled. Those are answered in the order they came."""

    messages: list[Outgoing] = field(default_factory=list)
    is_over: bool = False


class StreamCall:
    def __init__(
        self, service: Service, headers: Callable[[], Mapping[str, Value]], stop_on_error: bool
    ) -> None:
        self._service = service
        self._headers = headers
        self._stop_on_error = stop_on_error
        self._inbox = Inbox(service)
        self._turns: deque[_Turn] = deque()
        self._turn_of: dict[Order, _Turn] = {}
        self._outgoing: deque[Outgoing] = deque()

    async def run(
        self, requests: AsyncIterator[bytes], write: Callable[[bytes], Awaitable[None]]
    ) -> None:
        """Ends when the client has closed its side and every request has had its final flag."""
        with self._inbox as inbox:
            reader = asyncio.ensure_future(self._read(requests))
            reader.add_done_callback(lambda _: inbox.wake())
            try:
                while self._outgoing or self._turns or not (reader.done() and inbox.is_idle):
                    for arrival in await inbox.take():
                        self._sort(*arrival)
                    while self._turns and self._turns[0].is_over:
                        self._outgoing += self._turns.popleft().messages
                    while self._outgoing:
                        message = self._outgoing.popleft()
                        if isinstance(message, StatusError):
                            raise message
                        await write(message)
                reader.result()
            finally:
                reader.cancel()

    async def _read(self, requests: AsyncIterator[bytes]) -> None:
        async for data in requests:
            message = service_pb2.ModelInferRequest.FromString(data)
            try:
                order = self._submit(message)
            except StatusError as error:
                # Even with `triton_grpc_error`, the server's own refusal leaves the stream open.
                self._turns.append(_Turn([_message(error.message, id=message.id)], True))
                self._inbox.wake()
                continue
            if not order.model.decoupled:
                turn = self._turn_of[order] = _Turn()
                self._turns.append(turn)

    def _submit(self, message: Any) -> Order:
        self._service.require_grpc_open()
        order = read_request(self._service, message)
        order.request.streaming, order.request.verbatim = True, self._headers()
        self._inbox.submit(order)
        return order

    def _sort(self, order: Order, result: m.Result | None, final: bool) -> None:
        turn = self._turn_of.get(order)
        if result is not None:
            message = self._encode(order, result, final)
            if not turn:
                self._outgoing.append(message)
            elif isinstance(message, StatusError):
                turn.messages, turn.is_over = [message], True
            else:
                # Only the first: the error of an `execute` that fails after its response is lost.
                turn.messages = turn.messages or [message]
        elif not turn and order.request.parameters.get(EMPTY_FINAL):
            self._outgoing.append(_without_tensors(order, final))
        if turn and final:
            self._turn_of.pop(order).is_over = True

    def _encode(self, order: Order, result: m.Result, final: bool) -> Outgoing:
        try:
            return write_response(self._service, order, result, final)
        except StatusError as error:
            return error if self._stop_on_error else _without_tensors(order, final, error.message)


def _without_tensors(order: Order, final: bool, error: str = "") -> bytes:
    flag = {IS_FINAL: service_pb2.InferParameter(bool_param=final)}
    return _message(error, id=order.request.id, model_name=order.model.name, parameters=flag)


def _message(error: str, **response: Any) -> bytes:
    message = service_pb2.ModelStreamInferResponse(error_message=error, infer_response=response)
    return bytes(message.SerializeToString())
