"""A request inside the host. Its states and events are in `lifecycle`."""

from collections.abc import Callable
from itertools import count
from time import monotonic
from typing import TYPE_CHECKING, Any, Literal, Protocol

from pbconform.host.core.counters import FailureReason
from pbconform.host.core.lifecycle import RequestEvent, RequestState
from pbconform.protocol import messages as m
from pbconform.protocol.errors import Code

if TYPE_CHECKING:
    from pbconform.host.core.model import Model
    from pbconform.host.core.pacing import Backlog

Deliver = Callable[[m.Result | None, bool], None]
"""Takes a response or None, and whether the final flag comes with it."""
Source = Literal["call", "stream", "bls", "step", "warm-up", "placeholder"]
"""Who made a request. The first two are a client's, and the last two are the server's own."""

SERVERS_OWN = frozenset(("warm-up", "placeholder"))
_CLOSED = frozenset(("finished_early", "finished_rescheduled", "ended", "abandoned"))
_RELEASED = frozenset(("released", "ended", "abandoned"))
_ids = count(1)


class Executor(Protocol):
    """What a request knows of the instance that it was dispatched to."""

    def tell_stub(self, request: "Request") -> None:
        """Let the model see whether the request is cancelled, or held back by a backlog."""


class Request:
    __slots__ = (
        *("id", "parent", "state", "model", "inference", "deliver", "source", "priority"),
        *("arrived", "queued", "instance", "cancelled", "responses", "sent_aside", "held_by"),
        *("batch_size", "needs_batch_check", "key", "slot", "senders", "__weakref__"),
    )

    # The instance sets these when it dispatches the request.
    key: int
    """Its number in the messages to and from the stub, which findings also show."""
    slot: int
    """The index of its cancellation word in the stub's channel."""
    senders: int
    """How many senders its stub has for it. Each pass of a rescheduled request makes one."""

    def __init__(
        self,
        model: "Model",
        inference: m.Inference,
        deliver: Deliver,
        source: Source,
        parent: "Request | None" = None,
        priority: int = 0,
    ) -> None:
        """Raises StatusError if the inputs or outputs do not fit the model's config."""
        self.id = next(_ids)
        self.parent = parent
        """The request that an ensemble or a BLS caller was serving when it made this one."""
        self.state: RequestState = "new"
        self.model = model
        self.inference = inference
        self.deliver = deliver
        self.source = source
        self.priority = priority
        self.arrived = self.queued = monotonic()
        """`queued` is set again whenever the request joins a batcher's queue."""
        self.instance: Executor | None = None
        self.cancelled = False
        self.responses = 0
        """How many responses have been delivered without the final flag."""
        self.sent_aside = False
        """The latest response came from a thread of the model's own, and not from `execute`."""
        self.held_by: tuple[Backlog, ...] = ()
        """The backlogs that must shrink before the model's next `send` may go on."""
        rows = 1 if source in SERVERS_OWN else model.signature.check(inference)
        self.batch_size = rows or 1
        self.needs_batch_check = source == "warm-up" or not rows
        """It may have a fault that only Triton's backend finds, just before `execute`."""

    @property
    def closed(self) -> bool:
        """Nothing more will be delivered."""
        return self.state in _CLOSED

    @property
    def released(self) -> bool:
        """It has left `execute` for the last time, or will never get there."""
        return self.state in _RELEASED

    def move(self, event: RequestEvent, detail: Any = None) -> None:
        self.state, listeners = self.model.transitions[self.state][event]
        for listener in listeners:
            listener(self, detail)

    def respond(self, result: m.Result | None, final: bool) -> None:
        # An earlier pass of a rescheduled request may have sent the final flag already.
        if self.state in _CLOSED:
            return
        if result is None or self.source in SERVERS_OWN:
            self.deliver(result, final)
        else:
            self.deliver(self.model.shaper.shape(result), final)
        if final:
            self.move("finish", result)
            self.model.let_go()
        else:
            self.responses += 1
            self.move("respond", result)

    def drop(self, reason: FailureReason, code: Code, message: str) -> None:
        """Answer a request that is waiting for `execute` with an error instead."""
        self.move("drop", reason)
        self.inference.inputs = []
        self.respond(m.Result([], m.Failure(code, message)), True)

    def drop_cancelled(self) -> None:
        self.drop("CANCELED", "CANCELLED", "")

    def abandon(self) -> None:
        """Close the request without a final flag. As on Triton, its client is told nothing."""
        if not self.closed:
            self.move("abandon")
            self.model.let_go()

    def set_holders(self, backlogs: "tuple[Backlog, ...]") -> None:
        self.held_by = backlogs
        if self.instance is not None:
            self.instance.tell_stub(self)

    def cancel(self) -> None:
        if self.cancelled or self.closed:
            return
        self.cancelled = True
        self.move("cancel")
        if self.instance is None:
            self.model.scheduler.cancel(self)
        else:
            self.instance.tell_stub(self)
