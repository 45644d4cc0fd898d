"""A request inside the host, from the moment it is accepted until its final flag."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pbconform.protocol import messages as m
from pbconform.protocol.errors import Code

if TYPE_CHECKING:
    from pbconform.host.instance import Instance
    from pbconform.host.model import Model

Deliver = Callable[[m.Result | None, bool], None]


class Request:
    __slots__ = (
        "arrived",
        "batch_size",
        "cancelled",
        "closed",
        "deliver",
        "inference",
        "instance",
        "key",
        "model",
        "priority",
        "released",
        "slot",
    )

    arrived: float
    batch_size: int
    key: int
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
        self.released = False
        """Its `execute` has returned. Responses may still follow."""
        self.closed = False

    def respond(self, result: m.Result | None, final: bool) -> None:
        self.deliver(result, final)
        if final:
            self.close()

    def fail(self, code: Code, message: str) -> None:
        self.respond(m.Result([], m.Failure(code, message)), True)

    def close(self) -> None:
        """Nothing more will be delivered, whether or not a final flag was."""
        self.closed = True
        self.model.request_closed()

    def cancel(self) -> None:
        if self.cancelled or self.closed:
            return
        self.cancelled = True
        if self.instance is None:
            self.model.scheduler.cancel(self)
        else:
            self.instance.flag_cancelled(self)
