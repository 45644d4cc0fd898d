"""The client for a server that is reached over the network."""

from collections.abc import Callable, Mapping
from functools import partial
from queue import SimpleQueue
from threading import Event

from pbconform.kserve.client.base import Client
from pbconform.kserve.client.grpc_client import GrpcClient
from pbconform.kserve.client.http_client import HttpClient
from pbconform.kserve.settings import Address, show_address
from pbconform.protocol.client import Reply, Request, Response
from pbconform.protocol.errors import CrashError, DeadlineError, TargetError
from pbconform.targets.interface import Call, ClientPart, take, wait_until

_Start = Callable[[Callable[[Reply | CrashError], None]], Callable[[], object]]
"""Starts a call. It takes the function that replies go to, and returns the one that cancels."""


class WireCall(Call):
    def __init__(self, client: "WireClient", start: _Start, model: str = "") -> None:
        self._model = model
        self._asked = {model}
        self._cancelled_models = client.cancelled_models
        self._replies: SimpleQueue[Reply | CrashError] = SimpleQueue()
        self._ended = Event()
        # A bound method would make a cycle, and unread replies would then wait for the collector.
        self._cancel = start(partial(_pass_on, self._replies, self._ended))

    def next(self, timeout: float) -> Reply:
        reply: Reply | CrashError = take(self._replies, timeout, self._model)
        if isinstance(reply, CrashError):
            raise reply
        return reply

    def cancel(self) -> None:
        self._cancelled_models.update(self._asked)
        self._cancel()


def _pass_on(
    replies: "SimpleQueue[Reply | CrashError]", ended: Event, reply: Reply | CrashError
) -> None:
    replies.put(reply)
    if reply is None:
        ended.set()


class OpenStream(WireCall):
    """A gRPC stream that stays open for more requests."""

    def __init__(self, client: "WireClient", headers: Mapping[str, str]) -> None:
        self._unsent: SimpleQueue[Request | None] = SimpleQueue()
        start = partial(client.grpc.open_stream, iter(self._unsent.get, None), headers)
        super().__init__(client, start)

    def send(self, request: Request | None) -> None:
        """Send a request, or close the client's side of the stream if it is None."""
        if request is not None:
            self._asked.add(request.model)
        self._unsent.put(request)

    def cancel(self) -> None:
        super().cancel()
        self.send(None)


class WireClient(ClientPart):
    """Speaks gRPC if the server has that front, and HTTP otherwise."""

    def __init__(self, addresses: Mapping[str, Address]) -> None:
        self.addresses = addresses
        self.cancelled_models: set[str] = set()
        """The models with a call that this client has cancelled."""
        self.main: Client
        if "http" in addresses:
            self.main = self.http = HttpClient(addresses["http"])
        if "grpc" in addresses:
            self.main = self.grpc = GrpcClient(show_address(addresses["grpc"]))
        self.is_ready, self.is_server_ready = self.main.is_ready, self.main.is_server_ready
        self.config, self.statistics = self.main.config, self.main.statistics
        self.index = self.main.index

    def submit(self, request: Request) -> Call:
        return WireCall(self, partial(self.main.submit, request), request.model)

    def open_stream(self, headers: Mapping[str, str]) -> OpenStream:
        return OpenStream(self, headers)

    def infer(self, request: Request, timeout: float) -> Response:
        return self.main.infer(request, timeout)

    def load(self, model: str, timeout: float) -> None:
        self.main.load(model, timeout)

    def unload(self, model: str, timeout: float) -> None:
        # The server answers as soon as the unload has begun.
        self.main.unload(model, timeout)

        def unloaded() -> bool:
            return all(line.state != "UNLOADING" for line in self.index() if line.name == model)

        if not wait_until(unloaded, timeout):
            raise DeadlineError(f"'{model}' did not unload within {timeout:g} s")

    def metrics(self) -> str:
        if "metrics" not in self.addresses:
            raise TargetError("the target does not say where its metrics are: add ?metrics=PORT")
        return HttpClient(self.addresses["metrics"]).exchange("GET", "/metrics").body.decode()

    def close(self) -> None:
        self.main.close()
