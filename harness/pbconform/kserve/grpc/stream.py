"""One ModelStreamInfer call, which may carry any number of requests to any models.

One task reads the requests and submits them, while the call's own coroutine writes the replies.
`protocol.reply_rules` decides which replies each request gets, and this module decides their order.

The responses of a decoupled model are written as they come. Requests to other models are answered
in the order in which they arrived, and so are refusals. Each of those waits in a queue for its
turn, even if its model has finished.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tritonclient.grpc import service_pb2

from pbconform.kserve.grpc.messages import read_request, write_response
from pbconform.kserve.inbox import Inbox
from pbconform.kserve.service import Service
from pbconform.kserve.submission import Submission
from pbconform.protocol import messages as m
from pbconform.protocol.client import Request
from pbconform.protocol.errors import StatusError
from pbconform.protocol.parameters import EMPTY_FINAL, IS_FINAL, Value
from pbconform.protocol.reply_rules import ReplyState, Rules

Outgoing = bytes | StatusError
"""A message, or the status that ends the stream."""


@dataclass(slots=True)
class _Turn:
    """The place of a request in the queue of those that are answered in order."""

    reply: Outgoing | None = None
    is_over: bool = False


class StreamCall:
    def __init__(
        self, service: Service, headers: Callable[[], Mapping[str, Value]], rules: Rules
    ) -> None:
        self._service = service
        self._headers = headers
        self._rules = rules
        self._inbox = Inbox(service)
        self._turns: deque[_Turn] = deque()
        self._open: dict[Submission, tuple[ReplyState[bytes], _Turn | None]] = {}
        self._outgoing: deque[Outgoing] = deque()

    async def run(
        self, requests: AsyncIterator[bytes], write: Callable[[bytes], Awaitable[None]]
    ) -> None:
        """Returns when the client has closed its side and every request has had its final flag."""
        with self._inbox as inbox:
            reader = asyncio.ensure_future(self._read(requests))
            reader.add_done_callback(lambda _: inbox.wake())
            try:
                while self._turns or not (reader.done() and inbox.is_idle):
                    for arrival in await inbox.take():
                        self._receive(*arrival)
                    while self._turns and self._turns[0].is_over:
                        if (reply := self._turns.popleft().reply) is not None:
                            self._outgoing.append(reply)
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
                self._submit(message)
            except StatusError as error:
                # A refusal is only a message, and leaves even a stopping stream open.
                self._turns.append(_Turn(_message(error.message, id=message.id), is_over=True))
                self._inbox.wake()

    def _submit(self, message: Any) -> None:
        self._service.require_grpc_open()
        submission = read_request(self._service, message)
        submission.request.streaming, submission.request.verbatim = True, self._headers()
        self._inbox.submit(submission)
        wants_empty = submission.request.parameters.get(EMPTY_FINAL)
        empty_final = _without_tensors(submission.request, True) if wants_empty else None
        state = ReplyState(self._rules, submission.model.decoupled, empty_final)
        turn = _Turn() if state.waits else None
        self._open[submission] = state, turn
        if turn:
            self._turns.append(turn)

    def _receive(self, submission: Submission, result: m.Result | None, final: bool) -> None:
        state, turn = self._open.pop(submission) if final else self._open[submission]
        message = None if result is None else self._encode(submission, result, final)
        reply = state.step(message, final)
        if turn is None and reply is not None:
            self._outgoing.append(reply)
        elif turn and not turn.is_over:
            turn.reply, turn.is_over = reply, state.is_over

    def _encode(self, submission: Submission, result: m.Result, final: bool) -> Outgoing:
        try:
            return write_response(self._service, submission, result, final)
        except StatusError as cause:
            error = self._rules.error(cause.code, cause.message)
        # Only the status that ends a stream can carry a code.
        return error if error.code else _without_tensors(submission.request, final, error.message)


def _without_tensors(request: Request, final: bool, error: str = "") -> bytes:
    flag = {IS_FINAL: service_pb2.InferParameter(bool_param=final)}
    return _message(error, id=request.id, model_name=request.model, parameters=flag)


def _message(error: str, **response: Any) -> bytes:
    message = service_pb2.ModelStreamInferResponse(error_message=error, infer_response=response)
    return bytes(message.SerializeToString())
