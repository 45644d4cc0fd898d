"""Makes a model that streams wait for whoever reads the stream, so that memory stays bounded.

A *backlog* counts what has been sent and not yet taken. Past its limit it *holds* each request
that adds to it, and the next `send` of a held request waits in its stub. A final response is never
held, and nor is a cancelled request.

Triton has no such limit, so a correct model may need more than ours, and no hold may become a
deadlock. The host waits for a reader as long as that delays nobody else. After that it cancels the
call of a client, and doubles the limit of a model. It also doubles the limit of a model that has
stopped reading, since that model may be waiting for the end of the stream.
"""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

from pbconform.host.core.loop import Loop, Timer
from pbconform.host.core.request import Request

# This is tens of thousands of a language model's tokens, so only a flood of responses is held.
CLIENT_LIMIT = 32 << 20
CLIENT_PATIENCE_SECONDS = 5.0
_MODEL_LIMIT = 4 << 20
# The limit doubles after each wait, so a model that needs a gibibyte unread waits eight times.
_MODEL_PATIENCE_SECONDS = 0.25
# A hold lasts until the backlog is this far below its limit, so that a sender works in short runs.
_SLACK = 1 << 20


class Pacing(NamedTuple):
    """What a backlog needs to decide how long a sender may wait."""

    loop: Loop
    open_requests: Callable[[], Iterable[Collection[Request]]]
    """Gives the open requests of each instance."""


class Backlog:
    """Sizes are in bytes, as `messages.weight_of` estimates them."""

    def __init__(self, pacing: Pacing, limit: int, patience: float) -> None:
        self._pacing = pacing
        self._limit = limit
        self._patience = patience
        self._size = 0
        self._held: list[Request] = []
        self._timer: Timer | None = None
        self._has_moved = False

    def add(self, size: int, sender: Request) -> None:
        self._size += size
        if self._size > self._limit:
            self.hold(sender)

    def take(self, size: int) -> None:
        self._size -= size
        self._has_moved = True
        if self._held and self._size <= self._limit - _SLACK:
            self.release()

    def hold(self, request: Request) -> None:
        if self in request.held_by:
            return
        if not self._held:
            self._wait()
        self._held.append(request)
        request.set_holders((*request.held_by, self))

    def release(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
        while self._held:
            request = self._held.pop()
            request.set_holders(tuple(other for other in request.held_by if other is not self))

    def _delays_others(self) -> bool:
        return any(map(_keeps_others_waiting, self._pacing.open_requests()))

    def _wait(self) -> None:
        self._has_moved = False
        self._timer = self._pacing.loop.call_later(self._patience, self._lose_patience)

    def _lose_patience(self) -> None:
        raise NotImplementedError


class ClientBacklog(Backlog):
    """The responses that one call of a network client has not fetched."""

    def __init__(self, pacing: Pacing, give_up: Callable[[], object]) -> None:
        super().__init__(pacing, CLIENT_LIMIT, CLIENT_PATIENCE_SECONDS)
        self._give_up = give_up

    def _lose_patience(self) -> None:
        if self._delays_others():
            self._give_up()
        else:
            self._wait()


class ModelBacklog(Backlog):
    """The responses that a BLS caller, or the later steps of an ensemble, have not worked off."""

    def __init__(self, pacing: Pacing, served: Callable[[], Iterable[Request]]) -> None:
        """`served` gives the requests on whose behalf the responses may be read."""
        super().__init__(pacing, _MODEL_LIMIT, _MODEL_PATIENCE_SECONDS)
        self._served = served

    def _lose_patience(self) -> None:
        if (self._has_moved and not self._delays_others()) or self._waits_for_a_client():
            self._wait()
        else:
            # The reader may be waiting for the sender to finish, or for its instance.
            self._limit *= 2
            self.release()

    def _waits_for_a_client(self) -> bool:
        # Models may call each other, so the search remembers where it has been.
        seen: set[Backlog] = {self}
        unsearched = [self]
        while unsearched:
            for request in unsearched.pop()._served():
                for backlog in set(request.held_by) - seen:
                    if not isinstance(backlog, ModelBacklog):
                        return True
                    seen.add(backlog)
                    unsearched.append(backlog)
        return False


def _keeps_others_waiting(requests: Collection[Request]) -> bool:
    """Whether an instance has a held request, and other work that may need the waiting thread."""
    held = [request for request in requests if request.held_by]
    if not held:
        return False
    model = held[0].model
    return len(held) < len(requests) or model.counters.pending > 0 or model.retired
