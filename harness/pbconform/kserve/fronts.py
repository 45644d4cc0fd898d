"""Puts a host on the network. All fronts share one event loop, on a thread of its own.

A shutdown follows Triton's order. HTTP closes first and then gRPC, and each waits for its open
calls while the models still serve. Only then are the models finalized. These steps share the exit
timeout, and the event loop stops after them.
"""

import asyncio
import threading
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import suppress
from functools import partial

from pbconform.host.server import Host
from pbconform.kserve.marks import Fate
from pbconform.kserve.service import Service
from pbconform.kserve.settings import Address, FrontSettings, show_address
from pbconform.protocol.errors import TargetError
from pbconform.system import clock

try:
    import uvloop

    from pbconform.kserve.grpc.front import GrpcFront
    from pbconform.kserve.http.front import HttpFront
except ModuleNotFoundError as error:
    raise TargetError(f"serving needs {error.name}: pip install 'pbconform[serve]'") from None

# Triton starts its fronts in this order, and its log calls them by these names.
_TITLES = {"grpc": "GRPCInferenceService", "http": "HTTPService", "metrics": "Metrics Service"}
# Triton closes them in this order, and its log says in these words what it is waiting for.
_AWAITED = {
    "http": "HTTP service connections",
    "grpc": "gRPC service connections and inference handlers",
}
# A shutdown polls for the end of the open calls, so that a call never has to signal its end.
_POLL_SECONDS = 0.01
# The fronts get this long for their own clean-up, on top of the time that clients are given.
_CLOSE_SECONDS = 10


class Fronts:
    """The fronts listen as soon as this is constructed. It raises TargetError if one cannot."""

    def __init__(self, host: Host, settings: FrontSettings) -> None:
        self.addresses: dict[str, Address] = {}
        self._fronts: dict[str, GrpcFront | HttpFront] = {}
        self._service = Service(host, settings)
        self._started: Future[None] = Future()
        self._grace: Future[float] = Future()
        self._thread = threading.Thread(
            target=lambda: uvloop.run(self._run()), name="pbconform-fronts", daemon=True
        )
        self._calls_outlasted = False
        """Some calls were still open at the exit timeout, so the shutdown was not orderly."""
        self._thread.start()
        self._started.result()

    def fate_of(self, mark: str) -> Fate:
        with self._service.host.lock:
            submission = self._service.marked.get(mark)
            # The event loop may let go of the request at any moment.
            if submission is None or (request := submission.accepted) is None:
                return "absent"
            return "lost" if request.closed and not submission.has_ended else "open"

    def shut_down(self) -> bool:
        """Ends the fronts and their host. Returns False if the exit timeout expired."""
        host = self._service.host
        orderly = host.shut_down(self._wind_down) and not self._calls_outlasted
        if orderly:
            self.close(host.services.options.exit_timeout)
        return orderly

    def close(self, grace: float = 0) -> None:
        """Stops the event loop. Clients get `grace` seconds to fetch what was delivered."""
        # Only the first call counts, and a second signal can make two threads come here at once.
        with suppress(InvalidStateError):
            self._grace.set_result(grace)
            self._thread.join(grace + _CLOSE_SECONDS)

    async def _run(self) -> None:
        service, grace = self._service, 0.0
        self._loop = asyncio.get_running_loop()
        try:
            for name in filter(service.settings.addresses.__contains__, _TITLES):
                front = self._open(name, service.settings.addresses[name])
                await front.start()
                self._fronts[name], self.addresses[name] = front, front.address
                text = f"Started {_TITLES[name]} at {show_address(front.address)}"
                service.log.write("INFO", text)
        except Exception as error:
            self._started.set_exception(error)
        else:
            self._started.set_result(None)
            grace = await asyncio.wrap_future(self._grace)
        service.stopping = service.stopped = True
        for inbox in service.inboxes:
            inbox.wake()
        await asyncio.gather(*(front.stop(grace) for front in self._fronts.values()))

    def _wind_down(self, timeout: float) -> float:
        work = asyncio.run_coroutine_threadsafe(self._await_calls(timeout), self._loop)
        limit = min(timeout + _CLOSE_SECONDS, threading.TIMEOUT_MAX)
        clock.wait(lambda seconds: wait([work], seconds).done, limit)
        return work.result(0)

    async def _await_calls(self, timeout: float) -> float:
        """Closes HTTP and then gRPC, and returns the seconds that are left of the timeout."""
        deadline = clock.monotonic() + timeout
        left = partial(clock.seconds_until, deadline)
        for name in filter(self._fronts.__contains__, _AWAITED):
            front = self._fronts[name]
            front.stop_listening()
            if count := front.open_calls():
                text = f"Timeout {left():.0f}: Found {count} {_AWAITED[name]}"
                self._service.log.write("INFO", text)
            while front.open_calls() and left():
                await asyncio.sleep(_POLL_SECONDS)
            self._calls_outlasted |= bool(front.open_calls())
        return left()

    def _open(self, name: str, address: Address) -> GrpcFront | HttpFront:
        if name == "grpc":
            return GrpcFront(self._service, address)
        return HttpFront(self._service, address, is_metrics=name == "metrics")
