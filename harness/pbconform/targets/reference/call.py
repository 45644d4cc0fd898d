"""One request to a host in this process, as its client sees it."""

from queue import SimpleQueue
from typing import TYPE_CHECKING

from pbconform.host import frontend
from pbconform.protocol import messages as m
from pbconform.protocol.client import CANCELLED_TEXT, Reply, Request
from pbconform.protocol.errors import InferenceError, StatusError
from pbconform.targets.interface import Call, take

if TYPE_CHECKING:
    from pbconform.host.core.request import Request as HostRequest
    from pbconform.host.server import Host


class InProcessCall(Call):
    """Does for one request what gRPC does between Triton and its client."""

    def __init__(self, host: "Host", request: Request) -> None:
        self._host = host
        self._request = request
        self._replies: SimpleQueue[m.Result | InferenceError | None] = SimpleQueue()
        self._held: list[m.Result | InferenceError] = []
        self._accepted: HostRequest | None = None
        try:
            host.submit(request, self._deliver, self._accept)
        except StatusError as error:
            # On a stream the server's own refusal has no code, even with `stop_on_error`.
            self._end([InferenceError(None if request.streaming else error.code, error.message)])

    def next(self, timeout: float) -> Reply:
        replies, waiting = self._replies, self._host.waiting
        waiting.add(self)
        try:
            if replies.empty():
                self._host.poll_until(replies.qsize)
            reply: m.Result | InferenceError | None = take(replies, timeout, self._request.model)
        finally:
            waiting.discard(self)
        if isinstance(reply, m.Result):
            return frontend.to_reply(reply, self._request, self._version)
        return reply

    def cancel(self) -> None:
        with self._host.lock:
            if accepted := self._accepted:
                self._end([InferenceError("CANCELLED", CANCELLED_TEXT)])
                accepted.cancel()

    def is_lost(self) -> bool:
        with self._host.lock:
            return bool(self._accepted and self._accepted.closed and self._replies.empty())

    def _accept(self, request: "HostRequest") -> None:
        self._accepted, self._version = request, request.model.version

    def _deliver(self, result: m.Result | None, final: bool) -> None:
        if self._accepted is None:
            return
        held = self._held
        if result is not None:
            if result.error and self._request.stop_on_error:
                self._end([result])
                return
            # Any other model's response waits for its final flag, on a stream too.
            (self._replies.put if self._accepted.model.decoupled else held.append)(result)
        if final and not self._request.streaming and len(held) != 1:
            self._end([InferenceError("INTERNAL", f"expected a single response, got {len(held)}")])
        elif final:
            self._end(held[:1])

    def _end(self, last: list[m.Result | InferenceError]) -> None:
        # The host's request refers back to this call, and would otherwise wait for the collector.
        self._accepted = None
        for reply in (*last, None):
            self._replies.put(reply)
        self._held.clear()
