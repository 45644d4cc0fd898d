"""Takes a front's requests to the host, and brings the responses back to the event loop.

Each inference call has one inbox. The host delivers into it from whichever thread holds the host's
lock, and the call's coroutine takes from it on the fronts' event loop. A delivery only appends to a
deque and wakes the coroutine, because nothing that holds that lock may block.

All calls share the event loop, so none may keep it for long. `take` therefore returns a limited
portion of the responses, and lets other calls run before it returns the next portion.

Responses that the client has not fetched count towards a `ClientBacklog`. When that is full, the
model's next `send` waits. If other requests are kept waiting by this, the backlog gives up on the
client: its requests are cancelled, and the call ends with UNAVAILABLE.
"""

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

# A call encodes about this many bytes of responses before it lets another call run. Even as JSON,
# that takes only a few milliseconds.
_PORTION = 128 << 10
_TOO_SLOW = (
    f"a call was cancelled because its client left {CLIENT_LIMIT >> 20} MiB of responses unread "
    f"for {CLIENT_PATIENCE_SECONDS:g} s, while other requests needed the model"
)


Arrival = tuple[Submission, m.Result | None, bool]
"""One step of a request: its response, if there is one, and whether the final flag was set."""


class Inbox:
    """Collects what the host delivers for one call. Only one coroutine may take from it."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._loop = asyncio.get_running_loop()
        self._arrivals: deque[tuple[Arrival, int]] = deque()
        """Each arrival comes with the number of bytes that it has added to the backlog."""
        self._backlog: ClientBacklog | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._woken = self._has_taken = self._closed = False
        self._open: dict[Submission, None] = {}

    def __enter__(self) -> "Inbox":
        self._service.inboxes.add(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._service.inboxes.discard(self)
        # A StatusError is the call's own answer. Any other exception means that the call broke,
        # as when its client goes away during a write, so its requests are cancelled.
        if kind is not None and not issubclass(kind, StatusError):
            self.cancel()
        if self._open:
            self._close()
        # The host's request refers back to its submission. Only the garbage collector could free
        # that cycle, so it is broken here.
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
        # The host has copied the inputs, so a long stream need not keep them.
        submission.request.inputs = []
        self._open[submission] = None
        if submission.mark:
            service.marked[submission.mark] = submission
        # If nothing is queued, the answer may come sooner than the host's thread could wake up.
        # So this thread looks for it for a moment.
        if not submission.model.counters.pending:
            service.host.poll_until(arrivals.__len__)

    async def take(self) -> list[Arrival]:
        """Waits for the next portion of arrivals. The list is empty only after a call of `wake`."""
        arrivals = self._arrivals
        if arrivals and self._has_taken:
            # A write may finish without yielding, so a fast model could starve the other calls.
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
        """Drops a client that does not read.

        The call's coroutine is stuck in a write. If that ever ends, `take` raises the error.
        """
        if self._open and not self._closed:
            self._service.log.write("WARNING", _TOO_SLOW)
            self.cancel()
            self._close()
            self._rouse()

    def _close(self) -> None:
        """Discards all deliveries, since a model may go on sending after its client has gone."""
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
    """Runs a request whose call needs exactly one response. Raises StatusError otherwise."""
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
