"""Takes a front's requests to the host, and brings the responses back to the event loop."""

import asyncio
from collections import deque
from functools import partial

from pbconform.host.core.pacing import CLIENT_LIMIT, CLIENT_PATIENCE_SECONDS, ClientBacklog
from pbconform.kserve.marks import take_mark
from pbconform.kserve.service import Service
from pbconform.kserve.submission import Submission
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError
from pbconform.protocol.reply_rules import ReplyState

# The weight of responses that a call encodes in one turn. As JSON, that takes a few milliseconds.
_PORTION = 128 << 10
_TOO_SLOW = (
    f"a call was cancelled because its client left {CLIENT_LIMIT >> 20} MiB of responses unread "
    f"for {CLIENT_PATIENCE_SECONDS:g} s, while other requests needed the model"
)


Arrival = tuple[Submission, m.Result | None, bool]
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
        self._open: dict[Submission, None] = {}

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
        for submission in self._open:
            self._forget(submission)
        self._backlog = None

    @property
    def is_idle(self) -> bool:
        return not self._open

    def submit(self, submission: Submission) -> None:
        """Raises StatusError for a refused request."""
        service, arrivals = self._service, self._arrivals

        def deliver(result: m.Result | None, final: bool) -> None:
            if not self._closed:
                weight = 0 if final or result is None else self._charge(submission, result)
                submission.has_ended = final
                arrivals.append(((submission, result, final), weight))
                self._rouse()

        if service.settings.follows_calls:
            submission.mark = take_mark(submission.request)
        service.host.submit(submission.request, deliver, submission.accept)
        # The host has its own copy.
        submission.request.inputs = []
        self._open[submission] = None
        if submission.mark:
            service.marked[submission.mark] = submission
        # An instance that was free may answer before another thread could even wake.
        if not submission.model.counters.pending:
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
            submission, _, final = arrival
            if final:
                self._forget(submission)
                del self._open[submission]
        if total and self._backlog:
            with self._service.host.lock:
                self._backlog.take(total)
        return taken

    def wake(self) -> None:
        self._woken = True
        self._rouse()

    def cancel(self) -> None:
        with self._service.host.lock:
            for submission in self._open:
                if submission.accepted:
                    submission.accepted.cancel()

    def _charge(self, submission: Submission, result: m.Result) -> int:
        if self._backlog is None:
            give_up = partial(self._loop.call_soon_threadsafe, self._give_up)
            self._backlog = ClientBacklog(self._service.host.services, give_up)
        weight = m.weight_of_result(result)
        assert submission.accepted is not None
        self._backlog.add(weight, submission.accepted)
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

    def _forget(self, submission: Submission) -> None:
        submission.accepted = None
        if submission.mark:
            self._service.marked.pop(submission.mark, None)

    def _rouse(self) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter is not None and not waiter.done():
            self._loop.call_soon_threadsafe(_finish_wait, waiter)


def _finish_wait(waiter: asyncio.Future[None]) -> None:
    if not waiter.done():
        waiter.set_result(None)


async def only_response(
    service: Service, submission: Submission, state: ReplyState[m.Result]
) -> m.Result:
    """Runs a request on a call that needs exactly one response, and raises if there is not."""
    with Inbox(service) as inbox:
        inbox.submit(submission)
        while not state.is_over:
            for _, result, final in await inbox.take():
                reply = state.step(result, final)
    if isinstance(reply, StatusError):
        # Raising `reply` itself would make a cycle with this frame, which holds the first result.
        raise StatusError(reply.code, reply.message)
    assert reply is not None
    return reply
