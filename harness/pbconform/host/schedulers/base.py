"""What every scheduler has, and the one for a model that does not batch."""

from collections import deque
from collections.abc import Callable
from typing import Any

from pbconform.host.core.loop import Loop, Timer
from pbconform.host.core.request import Request
from pbconform.host.process.instance import Instance
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError
from pbconform.system.clock import monotonic

Layout = dict[str, tuple[int, ...] | None]


class Scheduler:
    def enqueue(self, request: Request) -> None:
        """Raises StatusError for a request that it does not take."""
        raise NotImplementedError

    def check(self, inference: m.Inference) -> None:
        """Raises StatusError for what Triton refuses even in a request that is never scheduled."""

    def enqueue_batch(self, batch: list[Request]) -> None:
        """Hand these requests to one `execute`, whatever the config's delay and preferred sizes."""
        raise NotImplementedError

    def cancel(self, request: Request) -> None:
        """A waiting request was cancelled. It is dropped when its turn comes, or not at all."""

    def reschedule(self, request: Request) -> None:
        """Takes a request back for another pass. Raises StatusError."""
        raise StatusError(
            "INVALID_ARG",
            "Request is released with TRITONSERVER_REQUEST_RELEASE_RESCHEDULE, while the model is "
            "not configured to handle such a flag.",
        )


class Collector(Scheduler):
    """Keeps what it is given."""

    def __init__(self) -> None:
        self.requests: list[Request] = []

    def enqueue(self, request: Request) -> None:
        self.requests.append(request)


class Dispatcher:
    """Feeds idle instances for as long as there is a batch."""

    def __init__(self, instances: list[Instance]) -> None:
        self._idle = deque(instances)
        self._dispatching = False
        for instance in instances:
            instance.on_free = self._on_free

    def _step(self) -> bool:
        """Do one thing, and say whether there may be another."""
        raise NotImplementedError

    def _on_free(self, instance: Instance, batch: list[Request]) -> None:
        self._idle.append(instance)
        self._dispatch()

    def _dispatch(self) -> None:
        # A dead instance is free again at once, which must not recurse.
        if self._dispatching:
            return
        self._dispatching = True
        try:
            while self._step():
                pass
        finally:
            self._dispatching = False


class InOrder(Dispatcher, Scheduler):
    """One request per `execute`, in order of arrival. A cancelled one still reaches the model."""

    def __init__(self, instances: list[Instance]) -> None:
        super().__init__(instances)
        self._queue: deque[list[Request]] = deque()

    def enqueue(self, request: Request) -> None:
        self._queue.append([request])
        self._dispatch()

    def enqueue_batch(self, batch: list[Request]) -> None:
        self._queue.append(batch)
        self._dispatch()

    def _step(self) -> bool:
        queue, idle = self._queue, self._idle
        if queue and idle:
            idle.popleft().execute(queue.popleft())
        return bool(queue and idle)


class Alarm:
    """Rings at the earliest time it was set for. Whoever it wakes checks what is really due."""

    def __init__(self, loop: Loop, ring: Callable[[], None]) -> None:
        self._loop = loop
        self._ring = ring
        self._timer: Timer | None = None
        self._due = 0.0

    def set(self, due: float) -> None:
        if self._timer is not None:
            if self._due <= due:
                return
            self._timer.cancel()
        self._due = due
        self._timer = self._loop.call_later(due - monotonic(), self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        self._ring()


def layout_reader(config: Any) -> Callable[[Request], Layout]:
    """A function that gives what must be equal among the requests of a batch."""
    ragged = {entry.name for entry in config.input if entry.allow_ragged_batch}
    first = 1 if config.max_batch_size else 0
    return lambda request: {
        tensor.name: None if tensor.name in ragged else tensor.shape[first:]
        for tensor in request.inference.inputs
    }
