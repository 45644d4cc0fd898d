"""Takes a front's requests to the host, and brings the responses back to the event loop."""

import asyncio
import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pbconform.host.core.pacing import CLIENT_LIMIT, CLIENT_PATIENCE_SECONDS, ClientBacklog
from pbconform.host.core.request import Request as HostRequest
from pbconform.host.frontend import failure_of
from pbconform.host.repository.model import Model
from pbconform.ipc.arena import INLINE_LIMIT
from pbconform.ipc.device import DeviceBlock
from pbconform.kserve.classification import classify
from pbconform.kserve.marks import take_mark
from pbconform.kserve.service import Service
from pbconform.kserve.status import host_bytes, invalid
from pbconform.protocol import messages as m
from pbconform.protocol.client import Place, Request
from pbconform.protocol.dtypes import DTYPES, DType
from pbconform.protocol.errors import StatusError
from pbconform.protocol.parameters import SCHEDULING, Value

_DTYPES: dict[str, DType] = {name: name for name in DTYPES}
_RESERVED = frozenset((*SCHEDULING, "headers", "binary_data_output"))
# The weight of responses that a call encodes in one turn. As JSON, that takes a few milliseconds.
_PORTION = 128 << 10
_TOO_SLOW = (
    f"a call was cancelled because its client left {CLIENT_LIMIT >> 20} MiB of responses unread "
    f"for {CLIENT_PATIENCE_SECONDS:g} s, while other requests needed the model"
)


@dataclass(slots=True, eq=False)
class Order:
    """A request, with what its client wants done to the outputs."""

    model: Model
    request: Request
    classes: dict[str, int] = field(default_factory=dict)
    accepted: HostRequest | None = None
    has_ended: bool = False
    """The host has delivered its final flag."""
    mark: str = ""

    def accept(self, request: HostRequest) -> None:
        self.accepted = request

    def outputs(self, service: Service, result: m.Result) -> list[m.Tensor]:
        """Raises the response's error. An output that went to a client's region has no data."""
        if failure := failure_of(result, self.model.name):
            raise StatusError(failure.code, failure.message)
        if not (self.classes or self.request.output_places):
            return result.outputs
        return [self._finish(service, tensor) for tensor in result.outputs]

    def _finish(self, service: Service, tensor: m.Tensor) -> m.Tensor:
        if count := self.classes.get(tensor.name):
            return classify(service.host, self.model, tensor, count)
        if place := self.request.output_places.get(tensor.name):
            _put(tensor, place)
            return m.Tensor(tensor.name, tensor.dtype, tensor.shape, b"")
        return tensor


def _put(tensor: m.Tensor, place: Place) -> None:
    data = tensor.data if isinstance(tensor.data, DeviceBlock) else host_bytes(tensor.data)
    if len(data) > place.size:
        raise StatusError(
            "INTERNAL",
            f"shared memory size specified with the request for output '{tensor.name}' "
            f"({place.size} bytes) should be at least {len(data)} bytes to hold the results",
        )
    place.region.write(place.offset, data)


def as_input(view: memoryview) -> Any:
    """Part of a request, as a tensor's data. The host copies a large one, so this does not."""
    return view if len(view) > INLINE_LIMIT else bytes(view)


def dtype_named(name: str) -> DType:
    """The host refuses one that is unknown, by the name that Triton has for those."""
    return _DTYPES.get(name, "<invalid>")  # type: ignore[arg-type]


def forwarded(pattern: re.Pattern[str], headers: Iterable[tuple[str, str]]) -> dict[str, Value]:
    chosen: dict[str, Value] = {name: value for name, value in headers if pattern.search(name)}
    for name in chosen:
        if name in _RESERVED or name.startswith("triton_"):
            raise invalid(f"Header '{name}' is reserved for Triton usage and cannot be forwarded.")
    return chosen


Arrival = tuple[Order, m.Result | None, bool]
"""A response or none, and whether the final flag came with it."""


class Inbox:
    """Collects what the host delivers, on whichever thread, for the one coroutine of a call."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._loop = asyncio.get_running_loop()
        self._arrivals: deque[tuple[Arrival, int]] = deque()
        """Each with its weight in the backlog."""
        self._backlog: ClientBacklog | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._woken = self._has_taken = self._closed = False
        self._open: dict[Order, None] = {}

    def __enter__(self) -> "Inbox":
        self._service.inboxes.add(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._service.inboxes.discard(self)
        # Anything but a status of our own means that the call broke, perhaps amid a write.
        if kind is not None and not issubclass(kind, StatusError):
            self.cancel()
        if self._open:
            self._close()
        # The host's request refers back to its order, and would otherwise wait for the collector.
        for order in self._open:
            self._forget(order)
        self._backlog = None

    @property
    def is_idle(self) -> bool:
        return not self._open

    def submit(self, order: Order) -> None:
        """Raises StatusError for a refused request."""
        service, arrivals = self._service, self._arrivals

        def deliver(result: m.Result | None, final: bool) -> None:
            if not self._closed:
                weight = 0 if final or result is None else self._charge(order, result)
                order.has_ended = final
                arrivals.append(((order, result, final), weight))
                self._rouse()

        if service.settings.follows_calls:
            order.mark = take_mark(order.request)
        service.host.submit(order.request, deliver, order.accept)
        # The host has its own copy.
        order.request.inputs = []
        self._open[order] = None
        if order.mark:
            service.marked[order.mark] = order
        # An instance that was free may answer before another thread could even wake.
        if not order.model.counters.pending:
            service.host.poll_until(arrivals.__len__)

    async def take(self) -> list[Arrival]:
        """The next of what has arrived, as much as is quick to encode. Empty only after `wake`."""
        arrivals = self._arrivals
        if arrivals and self._has_taken:
            # A write need not wait, so a fast model could keep every other call off the loop.
            await asyncio.sleep(0)
        self._has_taken = True
        while not (arrivals or self._woken or self._closed):
            if self._service.stopped:
                raise StatusError("UNAVAILABLE", "Server not ready")
            waiter = self._waiter = self._loop.create_future()
            if not arrivals:
                await waiter
        if self._closed:
            raise StatusError("UNAVAILABLE", _TOO_SLOW)
        self._waiter, self._woken = None, False
        taken, total = [], 0
        while arrivals and total < _PORTION:
            arrival, weight = arrivals.popleft()
            taken.append(arrival)
            total += weight
            order, _, final = arrival
            if final:
                self._forget(order)
                del self._open[order]
        if total and self._backlog:
            with self._service.host.lock:
                self._backlog.take(total)
        return taken

    def wake(self) -> None:
        self._woken = True
        self._rouse()

    def cancel(self) -> None:
        with self._service.host.lock:
            for order in self._open:
                if order.accepted:
                    order.accepted.cancel()

    def _charge(self, order: Order, result: m.Result) -> int:
        if self._backlog is None:
            give_up = partial(self._loop.call_soon_threadsafe, self._give_up)
            self._backlog = ClientBacklog(self._service.host.services, give_up)
        weight = m.weight_of_result(result)
        assert order.accepted is not None
        self._backlog.add(weight, order.accepted)
        return weight

    def _give_up(self) -> None:
        """The call's coroutine is stuck in a write, and tells the client if that ever ends."""
        if self._open and not self._closed:
            self._service.log.write("WARNING", _TOO_SLOW)
            self.cancel()
            self._close()
            self._rouse()

    def _close(self) -> None:
        """A model may go on sending after its client has gone, and none of that is kept."""
        with self._service.host.lock:
            self._closed = True
            if self._backlog:
                self._backlog.release()
        self._arrivals.clear()

    def _forget(self, order: Order) -> None:
        order.accepted = None
        if order.mark:
            self._service.marked.pop(order.mark, None)

    def _rouse(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter is not None and not waiter.done():
            self._loop.call_soon_threadsafe(_finish_wait, waiter)


def _finish_wait(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


async def first_response(service: Service, order: Order) -> tuple[m.Result | None, int]:
    """Waits for the final flag, and also says how many responses there were."""
    first, count = None, 0
    with Inbox(service) as inbox:
        inbox.submit(order)
        while not inbox.is_idle:
            for _, result, _ in await inbox.take():
                if result is not None:
                    first, count = first or result, count + 1
    return first, count


async def only_response(service: Service, order: Order) -> m.Result:
    result, count = await first_response(service, order)
    if result is None or count != 1:
        raise StatusError("INTERNAL", f"expected a single response, got {count}")
    return result
