"""The gRPC client. Each call that is submitted has a thread, which passes its replies on."""

import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

from pbconform.kserve.client.base import QUERY_SECONDS, Client, decoding, read_output, wire_bytes
from pbconform.kserve.grpc.parameters import read_parameters, write_parameters
from pbconform.kserve.status import GRPC_NAMES
from pbconform.modelconfig import config_to_json
from pbconform.protocol.client import Reply, Request, Response
from pbconform.protocol.errors import (
    CrashError,
    DeadlineError,
    InferenceError,
    LoadError,
    StatusError,
)
from pbconform.protocol.parameters import IS_FINAL
from pbconform.protocol.probes import IndexEntry

_CODES = {name: code for code, name in GRPC_NAMES.items()}


class GrpcClient(Client):
    def __init__(self, address: str) -> None:
        options = [
            ("grpc.max_send_message_length", -1),
            ("grpc.max_receive_message_length", -1),
            # Error text travels as metadata, and a traceback can pass the default of 8 KiB.
            ("grpc.max_metadata_size", 1 << 24),
            ("grpc.enable_http_proxy", 0),
            ("grpc.use_local_subchannel_pool", 1),
        ]
        self._channel = grpc.insecure_channel(address, options)
        self._stub = service_pb2_grpc.GRPCInferenceServiceStub(self._channel)

    def close(self) -> None:
        self._channel.close()

    def infer(self, request: Request, timeout: float) -> Response:
        method = partial(self._stub.ModelInfer, metadata=tuple(request.headers.items()))
        return _decode(self._call(method, _encode(request), timeout, InferenceError), request)

    def submit(
        self, request: Request, deliver: Callable[[Reply | CrashError], None]
    ) -> Callable[[], object]:
        message, headers = _encode(request), list(request.headers.items())
        if request.streaming:
            # With one request and our side closed, the stream ends exactly at the final flag.
            headers += [("triton_grpc_error", "true")] if request.stop_on_error else []
            call = self._stub.ModelStreamInfer(iter([message]), metadata=headers)
            return self._pass_on(call, _stream_replies(call, request), deliver)
        call = self._stub.ModelInfer.future(message, metadata=headers)
        return self._pass_on(call, _unary_reply(call, request), deliver)

    def open_stream(
        self,
        requests: Iterator[Request],
        headers: Mapping[str, str],
        deliver: Callable[[Reply | CrashError], None],
    ) -> Callable[[], object]:
        """Opens a stream for many requests. Its responses keep the parameter for the final flag."""
        call = self._stub.ModelStreamInfer(map(_encode, requests), metadata=tuple(headers.items()))

        def replies() -> Iterator[Response | InferenceError]:
            for item in call:
                if item.error_message:
                    yield InferenceError(None, item.error_message)
                else:
                    yield _decode(item.infer_response, Request("", []))

        return self._pass_on(call, replies(), deliver)

    def load(self, model: str, timeout: float) -> None:
        self._ask("RepositoryModelLoad", timeout, LoadError, model_name=model)

    def unload(self, model: str, timeout: float) -> None:
        self._ask("RepositoryModelUnload", timeout, LoadError, model_name=model)

    def is_ready(self, model: str, version: int | None) -> bool:
        return bool(self._ask("ModelReady", name=model, version=_version(version)).ready)

    def is_server_ready(self) -> bool:
        return bool(self._ask("ServerReady").ready)

    def is_live(self) -> bool:
        try:
            self._stub.ServerLive(service_pb2.ServerLiveRequest(), timeout=QUERY_SECONDS)
        except (grpc.RpcError, ValueError):
            # gRPC raises ValueError if the channel has been closed.
            return False
        return True

    def server_version(self) -> str:
        return str(self._ask("ServerMetadata").version)

    def config(self, model: str, version: int | None) -> dict[str, Any]:
        answer = self._ask("ModelConfig", name=model, version=_version(version))
        return config_to_json(answer.config)

    def statistics(self, model: str, version: int | None) -> dict[str, Any]:
        answer = self._ask("ModelStatistics", name=model, version=_version(version))
        return config_to_json(answer.model_stats[-1])

    def index(self) -> list[IndexEntry]:
        models = self._ask("RepositoryIndex").models
        return [IndexEntry(m.name, m.version, m.state, m.reason) for m in models]

    def register(self, kind: str, name: str, fields: Mapping[str, Any]) -> None:
        self._ask(f"{kind.title()}SharedMemoryRegister", name=name, **fields)

    def unregister(self, kind: str, name: str) -> None:
        self._ask(f"{kind.title()}SharedMemoryUnregister", name=name)

    def _pass_on(
        self,
        call: Any,
        replies: Iterator[Response | InferenceError],
        deliver: Callable[[Reply | CrashError], None],
    ) -> Callable[[], object]:
        def receive() -> None:
            try:
                for reply in replies:
                    deliver(reply)
            except grpc.RpcError as error:
                deliver(self._translate(error, InferenceError))
            except InferenceError as error:
                deliver(error)
            deliver(None)

        threading.Thread(target=receive, name="pbconform-call", daemon=True).start()
        return call.cancel  # type: ignore[no-any-return]

    def _ask(
        self,
        method: str,
        timeout: float = QUERY_SECONDS,
        failure: type[StatusError] = StatusError,
        **fields: Any,
    ) -> Any:
        request = getattr(service_pb2, f"{method}Request")(**fields)
        return self._call(getattr(self._stub, method), request, timeout, failure)

    def _call(self, method: Any, request: Any, timeout: float, failure: type[StatusError]) -> Any:
        try:
            return method(request, timeout=timeout)
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                what = type(request).__name__.removesuffix("Request")
                raise DeadlineError(f"{what} got no answer within {timeout:g} s") from None
            raise self._translate(error, failure) from None

    def _translate(self, error: Any, failure: type[StatusError]) -> Any:
        code = _CODES.get(error.code().name, "UNKNOWN")
        # A model may answer UNAVAILABLE too, so ask whether the server is still there.
        if code == "UNAVAILABLE" and not self.is_live():
            return CrashError(f"the server went away: {error.details()}")
        return failure(code, error.details() or "")


def _version(version: int | None) -> str:
    return "" if version is None else str(version)


def _unary_reply(call: Any, request: Request) -> Iterator[Response]:
    call.code()
    if call.cancelled():
        raise call
    yield _decode(call.result(), request)


def _stream_replies(call: Any, request: Request) -> Iterator[Response | InferenceError]:
    withheld = None
    for item in call:
        if not item.error_message and item.infer_response.model_version:
            yield _decode(item.infer_response, request)
        elif request.stop_on_error:
            # A model's error may come again as the stream's status, which has its code too. That
            # status is raised from this loop, and then takes the place of the message.
            withheld = InferenceError(None, item.error_message)
        else:
            yield InferenceError(None, item.error_message)
    # No status follows the server's own refusal of a request.
    if withheld is not None:
        yield withheld


def _encode(request: Request) -> Any:
    message = service_pb2.ModelInferRequest(
        model_name=request.model, model_version=_version(request.version), id=request.id
    )
    for given in request.inputs:
        tensor = message.inputs.add(name=given.name, datatype=given.dtype, shape=given.shape)
        if given.place:
            write_parameters(tensor.parameters, given.place.parameters())
        else:
            message.raw_input_contents.append(wire_bytes(given))
    for name in request.outputs:
        tensor = message.outputs.add(name=name)
        if place := request.output_places.get(name):
            write_parameters(tensor.parameters, place.parameters())
    write_parameters(message.parameters, request.parameters)
    return message


@decoding()
def _decode(message: Any, request: Request) -> Response:
    outputs = {
        output.name: read_output(request, output.name, output.datatype, output.shape, data)
        for output, data in zip(message.outputs, message.raw_output_contents, strict=True)
    }
    parameters = read_parameters(message.parameters)
    if request.streaming:
        parameters.pop(IS_FINAL, None)
    # Triton can answer with a message that is entirely empty.
    version = int(message.model_version or 0)
    return Response(outputs, parameters, message.model_name, version, message.id)
