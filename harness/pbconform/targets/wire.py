"""A session whose requests and questions go over the network."""

from collections.abc import Callable, Mapping
from functools import partial
from queue import SimpleQueue
from threading import Event
from typing import Any

from pbconform.kserve.client.base import Client
from pbconform.kserve.client.grpc_client import GrpcClient
from pbconform.kserve.client.http_client import HttpClient
from pbconform.kserve.settings import Address, show_address
from pbconform.protocol.client import Reply, Request, Response
from pbconform.protocol.errors import CrashError, DeadlineError, TargetError
from pbconform.protocol.probes import IndexEntry
from pbconform.targets.interface import Call, Capability, Session, take, wait_until

WIRE_CAPABILITIES: frozenset[Capability] = frozenset(("grpc", "http", "shared-memory"))

Start = Callable[[Callable[[Reply | CrashError], None]], Callable[[], object]]
"""Takes the function that replies go to, and gives the one that cancels."""


class WireCall(Call):
    def __init__(self, model: str, start: Start, cancelled_models: set[str]) -> None:
        self._model = model
        self._asked = {model}
        self._cancelled_models = cancelled_models
        self._replies: SimpleQueue[Reply | CrashError] = SimpleQueue()
        self._end = Event()
        # It does not refer to this call, which would then have to wait for the collector.
        self._cancel = start(partial(_pass_on, self._replies, self._end))

    @property
    def has_ended(self) -> bool:
        return self._end.is_set()

    def has_replies(self) -> bool:
        return not self._replies.empty()

    def next(self, timeout: float) -> Reply:
        reply: Reply | CrashError = take(self._replies, timeout, self._model)
        if isinstance(reply, CrashError):
            raise reply
        return reply

    def cancel(self) -> None:
        self._cancelled_models.update(self._asked)
        self._cancel()


def _pass_on(
    replies: "SimpleQueue[Reply | CrashError]", end: Event, reply: Reply | CrashError
) -> None:
    replies.put(reply)
    if reply is None:
        end.set()


class _SharedStream(WireCall):
    """A gRPC stream that stays open for more requests."""

    def __init__(
        self, client: GrpcClient, headers: Mapping[str, str], cancelled_models: set[str]
    ) -> None:
        self._unsent: SimpleQueue[Request | None] = SimpleQueue()
        start = partial(client.open_stream, iter(self._unsent.get, None), headers)
        super().__init__("", start, cancelled_models)

    def send(self, request: Request | None) -> None:
        """None closes the client's side."""
        if request is not None:
            self._asked.add(request.model)
        self._unsent.put(request)

    def cancel(self) -> None:
        super().cancel()
        self.send(None)


class WireSession(Session):
    addresses: Mapping[str, Address] = {}
    """Of those of `grpc`, `http` and `metrics` that the server has."""
    client: Client
    """`grpc`, or else `http`."""

    # A client cannot hold a scheduler still, even where the host is in its own process.
    submit_batch = Session.submit_batch
    submit_cancelled = Session.submit_cancelled

    def connect(self, addresses: Mapping[str, Address]) -> None:
        self.addresses = addresses
        self.cancelled_models: set[str] = set()
        """Those with a call that we have cancelled."""
        if "http" in addresses:
            self.client = self.http = HttpClient(addresses["http"])
        if "grpc" in addresses:
            self.client = self.grpc = GrpcClient(show_address(addresses["grpc"]))

    def hang_up(self) -> None:
        if self.addresses:
            self.client.close()

    def submit(self, request: Request) -> Call:
        return self.start_call(request)

    def start_call(self, request: Request) -> WireCall:
        return WireCall(request.model, partial(self.client.submit, request), self.cancelled_models)

    def open_stream(self, headers: Mapping[str, str]) -> Call:
        return _SharedStream(self.grpc, headers, self.cancelled_models)

    def infer(self, request: Request, timeout: float) -> Response:
        return self.client.infer(request, timeout)

    def load(self, model: str, timeout: float) -> None:
        self.client.load(model, timeout)

    def unload(self, model: str, timeout: float) -> None:
        self.client.unload(model, timeout)

        def unloaded() -> bool:
            return all(line.state != "UNLOADING" for line in self.index() if line.name == model)

        if not wait_until(unloaded, timeout):
            raise DeadlineError(f"'{model}' did not unload within {timeout:g} s")

    def is_ready(self, model: str, version: int | None = None) -> bool:
        return self.client.is_ready(model, version)

    def is_server_ready(self) -> bool:
        return self.client.is_server_ready()

    def config(self, model: str, version: int | None = None) -> dict[str, Any]:
        return self.client.config(model, version)

    def index(self) -> list[IndexEntry]:
        return self.client.index()

    def statistics(self, model: str, version: int | None = None) -> dict[str, Any]:
        return self.client.statistics(model, version)

    def metrics(self) -> str:
        if "metrics" not in self.addresses:
            raise TargetError("the target does not say where its metrics are: add ?metrics=PORT")
        return HttpClient(self.addresses["metrics"]).exchange("GET", "/metrics").body.decode()
