"""A request inside the host, from the moment it is accepted until its final flag."""

from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING

from pbconform.host.core.statistics import FailureReason
from pbconform.protocol import messages as m
from pbconform.protocol.errors import Code

if TYPE_CHECKING:
    from pbconform.host.core.pacing import Backlog
    from pbconform.host.process.instance import Instance
    from pbconform.host.repository.model import Model

Deliver = Callable[[m.Result | None, bool], None]
PartCheck = Callable[["Request", m.Result | None, bool], None]


class Request:
    __slots__ = (
        "answered",
        "arrived",
        "batch_size",
        "cancelled",
        "check_part",
        "closed",
        "counted",
        "deliver",
        "doubtful",
        "given_up",
        "held_by",
        "inference",
        "instance",
        "key",
        "model",
        "priority",
        "queued",
        "released",
        "senders",
        "sent",
        "sent_aside",
        "slot",
    )

    batch_size: int
    key: int
    queued: float
    """When it joined the batcher's queue that it is in."""
    senders: int
    """How many its stub holds: each pass of a rescheduled request has one."""
    slot: int

    def __init__(
        self, model: "Model", inference: m.Inference, deliver: Deliver, priority: int = 0
    ) -> None:
        self.model = model
        self.inference = inference
        self.deliver = deliver
        self.priority = priority
        self.instance: Instance | None = None
        self.cancelled = False
        self.doubtful = False
        """The backend may find fault with it, so its batch has to be checked before `execute`."""
        self.released = False
        """Its `execute` has returned. Responses may still follow."""
        self.closed = False
        self.sent = 0
        """How many responses have come through its sender."""
        self.sent_aside = False
        """The latest of them came from a thread of the model's own."""
        self.answered = False
        """A response has been delivered without the final flag."""
        self.check_part: PartCheck | None = None
        """Only a client's request to a model that is not decoupled has one."""
        self.held_by: tuple[Backlog, ...] = ()
        """The backlogs that its next `send` waits for."""
        self.given_up = False
        """A finding has said that it will never end."""
        self.arrived = monotonic()
        self.counted = True
        """False for a placeholder, which no client awaits and no statistics include."""

    def respond(self, result: m.Result | None, final: bool) -> None:
        # An earlier pass of a rescheduled request may have ended it.
        if self.closed:
            return
        if self.answered or not final:
            self.answered = True
            if self.check_part is not None:
                self.check_part(self, result, final)
        self.deliver(result, final)
        if final:
            self.close()

    def fail(self, code: Code, message: str) -> None:
        self.respond(m.Result([], m.Failure(code, message)), True)

    def drop(self, reason: FailureReason, code: Code, message: str) -> None:
        """End a request that is waiting for `execute`."""
        counters = self.model.counters
        counters.count_failure(self, reason)
        if self.instance is None and self.counted:
            counters.pending -= 1
        self.inference.inputs = []
        self.fail(code, message)

    def drop_cancelled(self) -> None:
        self.drop("CANCELED", "CANCELLED", "")

    def close(self) -> None:
        """Nothing more will be delivered, whether or not a final flag was."""
        if not self.closed:
            self.closed = True
            self.model.request_closed()

    def set_holders(self, backlogs: "tuple[Backlog, ...]") -> None:
        self.held_by = backlogs
        if self.instance is not None and not self.cancelled:
            self.instance.flag_held(self)

    def cancel(self) -> None:
        if self.cancelled or self.closed:
            return
        self.cancelled = True
        if self.instance is None:
            self.model.scheduler.cancel(self)
        else:
            self.instance.flag_cancelled(self)
