"""Triton's gRPC service and the standard health check, on grpc.aio.

The handlers take and return encoded bytes. Each parses its own request, so that a malformed one is
answered with an ordinary status. A handler refuses a call by raising StatusError.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from tritonclient.grpc import service_pb2

from pbconform.kserve.grpc.messages import read_request, write_response
from pbconform.kserve.grpc.methods import Fields, Methods
from pbconform.kserve.grpc.stream import StreamCall
from pbconform.kserve.inbox import only_response
from pbconform.kserve.service import Service
from pbconform.kserve.settings import MAX_GRPC_MESSAGE, Address, show_address
from pbconform.kserve.status import GRPC_NAMES
from pbconform.kserve.submission import forwarded
from pbconform.protocol.errors import StatusError, TargetError
from pbconform.protocol.parameters import Value
from pbconform.protocol.reply_rules import GRPC_INFER, GRPC_STOPPING_STREAM, GRPC_STREAM, ReplyState

Handler = Callable[[Any, Any], Awaitable[bytes | None]]

_SERVICE = service_pb2.DESCRIPTOR.services_by_name["GRPCInferenceService"]
_OPTIONS = [
    ("grpc.max_send_message_length", MAX_GRPC_MESSAGE),
    ("grpc.max_receive_message_length", MAX_GRPC_MESSAGE),
    # Otherwise a second server on the same port would start, and take half of the calls.
    ("grpc.so_reuseport", 0),
]
# Triton sets a level and lets gRPC choose the algorithm. These are its choices for a client that
# accepts every algorithm.
_COMPRESSIONS = {
    "low": grpc.Compression.Gzip,
    "medium": grpc.Compression.Deflate,
    "high": grpc.Compression.Deflate,
}
# These are the two encoded values of grpc.health.v1.HealthCheckResponse.
_SERVING, _NOT_SERVING = b"\x08\x01", b"\x08\x02"
# gRPC can stop listening only by starting a grace period, after which it cancels the open calls.
# So we give it a year, and `stop` shortens that later.
_UNTIL_STOPPED = 365 * 86400


class GrpcFront:
    def __init__(self, service: Service, address: Address) -> None:
        self._service = service
        self._leaving: asyncio.Future[None] | None = None
        methods = Methods(service)
        names = [method.name for method in _SERVICE.methods if hasattr(methods, method.name)]
        unary = {name: _on_messages(name, getattr(methods, name)) for name in names}
        handlers = {
            name: grpc.unary_unary_rpc_method_handler(self._as_call(handle))
            for name, handle in (unary | {"ModelInfer": self._infer}).items()
        }
        handlers["ModelStreamInfer"] = grpc.stream_stream_rpc_method_handler(
            self._as_call(self._stream)
        )
        health = {"Check": grpc.unary_unary_rpc_method_handler(self._as_call(self._health))}
        self._server = grpc.aio.server(
            handlers=[
                grpc.method_handlers_generic_handler(_SERVICE.full_name, handlers),
                grpc.method_handlers_generic_handler("grpc.health.v1.Health", health),
            ],
            options=[*_OPTIONS, *service.settings.grpc_options.items()],
            compression=_COMPRESSIONS.get(service.settings.grpc_compression),
        )
        try:
            self.address = address[0], self._server.add_insecure_port(show_address(address))
        except RuntimeError:
            raise TargetError(
                f"failed to start GRPC service: cannot listen on {show_address(address)}"
            ) from None

    async def start(self) -> None:
        await self._server.start()

    def stop_listening(self) -> None:
        """New calls are refused, and so are new requests on the streams that are open."""
        self._service.stopping = True
        self._leaving = asyncio.ensure_future(self._server.stop(_UNTIL_STOPPED))

    def open_calls(self) -> int:
        """Counts the inference calls. A stream counts until it ends, even while it is idle."""
        return len(self._service.inboxes)

    async def stop(self, grace: float) -> None:
        await self._server.stop(grace)
        if self._leaving:
            await self._leaving

    async def _health(self, *_: Any) -> bytes:
        return _SERVING if await self._service.is_server_ready() else _NOT_SERVING

    async def _infer(self, data: bytes, context: Any) -> bytes:
        service = self._service
        service.require_grpc_open()
        submission = read_request(service, service_pb2.ModelInferRequest.FromString(data))
        submission.request.verbatim = self._forwarded(context)
        result = await only_response(
            service, submission, ReplyState(GRPC_INFER, submission.model.decoupled)
        )
        return write_response(service, submission, result)

    async def _stream(self, requests: AsyncIterator[bytes], context: Any) -> None:
        stops = ("triton_grpc_error", "true") in context.invocation_metadata()
        rules = GRPC_STOPPING_STREAM if stops else GRPC_STREAM
        stream = StreamCall(self._service, lambda: self._forwarded(context), rules)
        await stream.run(requests, context.write)

    def _forwarded(self, context: Any) -> dict[str, Value]:
        pattern = self._service.settings.grpc_forwarded
        if pattern is None:
            return {}
        headers = context.invocation_metadata()
        return forwarded(pattern, ((k, v) for k, v in headers if isinstance(v, str)))

    def _as_call(self, handle: Handler) -> Handler:
        async def guarded(request: Any, context: Any) -> bytes | None:
            try:
                return await handle(request, context)
            except StatusError as error:
                status = grpc.StatusCode[GRPC_NAMES[error.code]], error.message
            except DecodeError:
                status = grpc.StatusCode.INTERNAL, "Unable to parse request"
            await context.abort(*status)
            return None

        return guarded


def _on_messages(name: str, method: Callable[[Any], Awaitable[Fields]]) -> Handler:
    request, response = (getattr(service_pb2, name + side) for side in ("Request", "Response"))

    async def handle(data: bytes, _: Any) -> bytes:
        return bytes(response(**await method(request.FromString(data))).SerializeToString())

    return handle
