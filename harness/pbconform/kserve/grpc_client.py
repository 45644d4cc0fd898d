"""A gRPC client that sends what it is given, where `tritonclient` would refuse some of it first."""

import threading
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from tritonclient.grpc import service_pb2, service_pb2_grpc

from pbconform.protocol import tensors
from pbconform.protocol.client import Reply, Request, Response
from pbconform.protocol.config_json import config_to_json
from pbconform.protocol.errors import (
    CODES,
    Code,
    CorruptionError,
    CrashError,
    DeadlineError,
    InferenceError,
    LoadError,
    StatusError,
)
from pbconform.protocol.parameters import INT64, Value
from pbconform.protocol.probes import IndexEntry

_CODES: dict[str, Code] = {code: code for code in CODES}
_CODES |= {"INVALID_ARGUMENT": "INVALID_ARG", "UNIMPLEMENTED": "UNSUPPORTED"}
_PARAMETER_FIELDS = {bool: "bool_param", int: "int64_param", float: "double_param"}
_QUERY_SECONDS = 60


class GrpcClient:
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
        message = _encode(request)
        return _decode(self._call(self._stub.ModelInfer, message, timeout, InferenceError), False)

    def submit(
        self, request: Request, deliver: Callable[[Reply | CrashError], None]
    ) -> Callable[[], object]:
        """Start a call whose replies go to `deliver`, and return the function that cancels it."""
        message = _encode(request)
        if request.streaming:
            # With one request and our side closed, the stream ends exactly at the final flag.
            headers = [("triton_grpc_error", "true")] if request.stop_on_error else []
            call = self._stub.ModelStreamInfer(iter([message]), metadata=headers)
        else:
            call = self._stub.ModelInfer.future(message)

        def receive() -> None:
            try:
                if not request.streaming:
                    call.code()
                    if call.cancelled():
                        raise call
                    deliver(_decode(call.result(), False))
                else:
                    for reply in _stream_replies(call, request.stop_on_error):
                        deliver(reply)
            except grpc.RpcError as error:
                deliver(self._translate(error, InferenceError))
            except InferenceError as error:
                deliver(error)
            deliver(None)

        threading.Thread(target=receive, name="pbconform-call", daemon=True).start()
        return call.cancel  # type: ignore[no-any-return]

    def load(self, model: str, timeout: float) -> None:
        request = service_pb2.RepositoryModelLoadRequest(model_name=model)
        self._call(self._stub.RepositoryModelLoad, request, timeout, LoadError)

    def unload(self, model: str, timeout: float) -> None:
        request = service_pb2.RepositoryModelUnloadRequest(model_name=model)
        self._call(self._stub.RepositoryModelUnload, request, timeout, LoadError)

    def is_ready(self, model: str, version: int | None) -> bool:
        request = service_pb2.ModelReadyRequest(name=model, version=_version(version))
        return bool(self._call(self._stub.ModelReady, request).ready)

    def is_server_ready(self) -> bool:
        return bool(self._call(self._stub.ServerReady, service_pb2.ServerReadyRequest()).ready)

    def is_live(self) -> bool:
        try:
            self._stub.ServerLive(service_pb2.ServerLiveRequest(), timeout=_QUERY_SECONDS)
        except (grpc.RpcError, ValueError):
            # ValueError is gRPC's word for a closed channel.
            return False
        return True

    def server_version(self) -> str:
        return str(
            self._call(self._stub.ServerMetadata, service_pb2.ServerMetadataRequest()).version
        )

    def config(self, model: str, version: int | None) -> dict[str, Any]:
        request = service_pb2.ModelConfigRequest(name=model, version=_version(version))
        return config_to_json(self._call(self._stub.ModelConfig, request).config)

    def statistics(self, model: str, version: int | None) -> dict[str, Any]:
        request = service_pb2.ModelStatisticsRequest(name=model, version=_version(version))
        return config_to_json(self._call(self._stub.ModelStatistics, request).model_stats[-1])

    def index(self) -> list[IndexEntry]:
        models = self._call(self._stub.RepositoryIndex, service_pb2.RepositoryIndexRequest()).models
        return [IndexEntry(m.name, m.version, m.state, m.reason) for m in models]

    def _call(
        self,
        method: Any,
        request: Any,
        timeout: float = _QUERY_SECONDS,
        failure: type[StatusError] = StatusError,
    ) -> Any:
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


def _stream_replies(call: Any, stop_on_error: bool) -> Iterator[Response | InferenceError]:
    withheld = None
    for item in call:
        if not item.error_message and item.infer_response.model_version:
            yield _decode(item.infer_response, True)
        elif stop_on_error:
            # After a model's error the stream's status is raised, with the same text and its code.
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
        message.inputs.add(name=given.name, datatype=given.dtype, shape=given.shape)
        data = given.data
        message.raw_input_contents.append(
            data if isinstance(data, bytes) else tensors.to_bytes(given.dtype, data)
        )
    for name in request.outputs:
        message.outputs.add(name=name)
    for key, value in request.parameters.items():
        field = _PARAMETER_FIELDS.get(type(value), "string_param")
        if field == "int64_param" and value not in INT64:
            field = "uint64_param"
        setattr(message.parameters[key], field, value)
    return message


def _decode(message: Any, streaming: bool) -> Response:
    outputs = {}
    for output, data in zip(message.outputs, message.raw_output_contents, strict=True):
        try:
            outputs[output.name] = tensors.to_array(output.datatype, tuple(output.shape), data)
        except (TypeError, CorruptionError):
            raise InferenceError(
                "INTERNAL",
                f"the server sent {len(data)} bytes for output '{output.name}', which do not fit "
                f"{output.datatype} {list(output.shape)}",
            ) from None
    parameters: dict[str, Value] = {
        key: getattr(value, value.WhichOneof("parameter_choice"))
        for key, value in message.parameters.items()
        if not (streaming and key == "triton_final_response")
    }
    return Response(outputs, parameters, message.model_name, int(message.model_version), message.id)
