"""The HTTP client. Each request has a connection of its own, so that it can hang up alone."""

import base64
import http.client
import json
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from typing import Any, NamedTuple
from urllib.parse import quote

from pbconform.kserve.client.base import QUERY_SECONDS, Client, decoding, read_output, wire_bytes
from pbconform.kserve.settings import HEADER_LENGTH, Address
from pbconform.kserve.status import HttpError
from pbconform.protocol.client import CANCELLED_TEXT, Reply, Request, Response
from pbconform.protocol.errors import (
    CrashError,
    DeadlineError,
    InferenceError,
    LoadError,
    StatusError,
)
from pbconform.protocol.probes import IndexEntry
from pbconform.system.threads import in_thread


class HttpAnswer(NamedTuple):
    status: int
    headers: dict[str, str]
    """The names are in lower case."""
    body: bytes

    def checked(self) -> "HttpAnswer":
        if self.status != 200:
            raise HttpError(self.status, json.loads(self.body)["error"])
        return self


class HttpClient(Client):
    def __init__(self, address: Address) -> None:
        self._address = address

    def exchange(
        self,
        method: str,
        path: str,
        body: bytes = b"",
        headers: Mapping[str, str] = {},
        timeout: float = QUERY_SECONDS,
    ) -> HttpAnswer:
        return _finish(self._begin(method, path, body, headers, timeout), path)

    def infer(self, request: Request, timeout: float) -> Response:
        return _decode(self.exchange("POST", *_encode(request), timeout).checked(), request)

    def submit(
        self, request: Request, deliver: Callable[[Reply | CrashError], None]
    ) -> Callable[[], object]:
        """A stream is sent as a plain request, which the server refuses for a decoupled model."""
        path, body, headers = _encode(request)
        connection = self._begin("POST", path, body, headers, QUERY_SECONDS)
        line, hung_up = connection.sock, threading.Event()
        # The caller keeps the deadline, and hangs up when it passes, so the socket needs none.
        line.settimeout(None)

        def receive() -> None:
            try:
                deliver(_decode(_finish(connection, path).checked(), request))
            except (InferenceError, CrashError) as error:
                deliver(InferenceError("CANCELLED", CANCELLED_TEXT) if hung_up.is_set() else error)
            deliver(None)

        def hang_up() -> None:
            hung_up.set()
            with suppress(OSError):
                line.shutdown(socket.SHUT_RDWR)

        in_thread(receive)
        return hang_up

    def load(self, model: str, timeout: float) -> None:
        self._control(model, "load", timeout)

    def unload(self, model: str, timeout: float) -> None:
        self._control(model, "unload", timeout)

    def is_live(self) -> bool:
        with suppress(CrashError):
            return self.exchange("GET", "/v2/health/live").status == 200
        return False

    def is_ready(self, model: str, version: int | None) -> bool:
        return self.exchange("GET", _model_path(model, version, "ready")).status == 200

    def is_server_ready(self) -> bool:
        return self.exchange("GET", "/v2/health/ready").status == 200

    def config(self, model: str, version: int | None) -> dict[str, Any]:
        return dict(self._json("GET", _model_path(model, version, "config")))

    def statistics(self, model: str, version: int | None) -> dict[str, Any]:
        return dict(self._json("GET", _model_path(model, version, "stats"))["model_stats"][-1])

    def index(self) -> list[IndexEntry]:
        return [IndexEntry(**line) for line in self._json("POST", "/v2/repository/index")]

    def register(self, kind: str, name: str, fields: Mapping[str, Any]) -> None:
        body = json.dumps(fields, default=lambda raw: {"b64": base64.b64encode(raw).decode()})
        path = f"/v2/{kind}sharedmemory/region/{name}/register"
        self.exchange("POST", path, body.encode()).checked()

    def unregister(self, kind: str, name: str) -> None:
        self.exchange("POST", f"/v2/{kind}sharedmemory/region/{name}/unregister").checked()

    def _json(self, method: str, path: str) -> Any:
        return json.loads(self.exchange(method, path).checked().body)

    def _control(self, model: str, action: str, timeout: float) -> None:
        try:
            path = f"/v2/repository/models/{quote(model)}/{action}"
            self.exchange("POST", path, timeout=timeout).checked()
        except StatusError as error:
            raise LoadError(error.code, error.message) from None

    def _begin(
        self, method: str, path: str, body: bytes, headers: Mapping[str, str], timeout: float
    ) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(*self._address, timeout=timeout)
        try:
            connection.request(method, path, body, headers)
        except (OSError, http.client.HTTPException) as error:
            connection.close()
            raise _failure(error, path, timeout) from None
        return connection


def _finish(connection: http.client.HTTPConnection, path: str) -> HttpAnswer:
    try:
        with closing(connection):
            answer = connection.getresponse()
            headers = {name.lower(): value for name, value in answer.getheaders()}
            return HttpAnswer(answer.status, headers, answer.read())
    except (OSError, http.client.HTTPException) as error:
        raise _failure(error, path, connection.timeout or 0) from None


def _failure(error: Exception, path: str, timeout: float) -> Exception:
    if isinstance(error, TimeoutError):
        return DeadlineError(f"{path} got no answer within {timeout:g} s")
    return CrashError(f"the server went away during {path}: {error}")


def _model_path(model: str, version: int | None, action: str) -> str:
    """Quotes the name as `tritonclient` does. Triton never unquotes it, so some names fail."""
    which = "" if version is None else f"/versions/{version}"
    return f"/v2/models/{quote(model)}{which}/{action}"


def _encode(request: Request) -> tuple[str, bytes, dict[str, str]]:
    inputs, data = [], []
    for given in request.inputs:
        if given.place:
            parameters = given.place.parameters()
        else:
            data.append(wire_bytes(given))
            parameters = {"binary_data_size": len(data[-1])}
        entry = {"name": given.name, "datatype": given.dtype, "shape": given.shape}
        inputs.append(entry | {"parameters": parameters})
    places = {name: place.parameters() for name, place in request.output_places.items()}
    header = json.dumps(
        {
            "id": request.id,
            "parameters": {**request.parameters, "binary_data_output": True},
            "inputs": inputs,
            "outputs": [
                {"name": name, "parameters": places.get(name, {"binary_data": True})}
                for name in request.outputs
            ],
        }
    ).encode()
    path = _model_path(request.model, request.version, "infer")
    return path, b"".join([header, *data]), {HEADER_LENGTH: str(len(header)), **request.headers}


@decoding()
def _decode(answer: HttpAnswer, request: Request) -> Response:
    start = int(answer.headers.get(HEADER_LENGTH, len(answer.body)))
    header, outputs = json.loads(answer.body[:start]), {}
    for entry in header["outputs"]:
        name, size = entry["name"], entry.get("parameters", {}).get("binary_data_size", 0)
        data = memoryview(answer.body)[start : start + size]
        outputs[name] = read_output(request, name, entry["datatype"], entry["shape"], data)
        start += size
    version = int(header["model_version"])
    parameters = header.get("parameters", {})
    return Response(outputs, parameters, header["model_name"], version, header.get("id", ""))
