"""Makes a model that streams wait for whoever reads the stream, so that memory stays bounded.

A *backlog* counts what has been sent and not yet taken. Past its limit it *holds* each request
that adds to it, and the next `send` of a held request waits in its stub. A final response is never
held, and nor is a cancelled request.

Triton has no such limit, so a correct model may need more than ours, and no hold may become a
deadlock. A reader is waited for as long as that delays nobody else. Then a client is given up, and
a model gets a larger limit, as it also does when it has stopped reading.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from pbconform.host.core.loop import Timer
from pbconform.host.core.request import Request

if TYPE_CHECKING:
    from pbconform.host.core.services import Services
    from pbconform.host.process.instance import Instance

# Tens of thousands of a language model's tokens, so only a flood of responses is ever held.
CLIENT_LIMIT = 32 << 20
CLIENT_PATIENCE_SECONDS = 5.0
_MODEL_LIMIT = 4 << 20
# A model that needs a gibibyte of unread responses loses eight of these.
_MODEL_PATIENCE_SECONDS = 0.25
# A hold lasts until the backlog is this far below its limit, so that a sender works in short runs.
_SLACK = 1 << 20


class Backlog:
    """Guarded by the loop's lock. Sizes are those that `weight_of` gives."""

    def __init__(self, services: "Services", limit: int, patience: float) -> None:
        self._services = services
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
        return any(map(_keeps_others_waiting, self._services.instances))

    def _wait(self) -> None:
        self._has_moved = False
        self._timer = self._services.loop.call_later(self._patience, self._lose_patience)

    def _lose_patience(self) -> None:
        raise NotImplementedError


class ClientBacklog(Backlog):
    """The responses that one call of a network client has not fetched."""

    def __init__(self, services: "Services", give_up: Callable[[], object]) -> None:
        super().__init__(services, CLIENT_LIMIT, CLIENT_PATIENCE_SECONDS)
        self._give_up = give_up

    def _lose_patience(self) -> None:
        if self._delays_others():
            self._give_up()
        else:
            self._wait()


class ModelBacklog(Backlog):
    """The responses that a BLS caller, or the later steps of an ensemble, have not worked off."""

    def __init__(self, services: "Services", served: Callable[[], Iterable[Request]]) -> None:
        """`served` gives the requests on whose behalf the responses may be read."""
        super().__init__(services, _MODEL_LIMIT, _MODEL_PATIENCE_SECONDS)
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


def _keeps_others_waiting(instance: "Instance") -> bool:
    """Whether it has a held request, and other work that the waiting thread may be needed for."""
    held = [request for request in instance.open.values() if request.held_by]
    if not held:
        return False
    model = held[0].model
    return len(held) < len(instance.open) or model.counters.pending > 0 or model.retired
