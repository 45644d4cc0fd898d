"""Decides which requests go to which instance, and in what batches."""

from collections import deque
from time import monotonic
from typing import Any

from pbconform.host.instance import Instance
from pbconform.host.loop import Loop, Timer
from pbconform.host.request import Request


class Scheduler:
    """One request per `execute`, in order of arrival."""

    def __init__(self, instances: list[Instance]) -> None:
        self._queue: deque[Request] = deque()
        self._idle = deque(instances)
        self._dispatching = False
        for instance in instances:
            instance.on_free = self._on_free

    def enqueue(self, request: Request) -> None:
        self._queue.append(request)
        self._dispatch()

    def cancel(self, request: Request) -> None:
        """A waiting request was cancelled. Without a batcher it still reaches the model."""

    def _next_batch(self) -> list[Request]:
        return [self._queue.popleft()]

    def _on_free(self, instance: Instance) -> None:
        self._idle.append(instance)
        if self._queue:
            self._dispatch()

    def _dispatch(self) -> None:
        # A dead instance is free again at once, which must not recurse.
        if self._dispatching:
            return
        self._dispatching = True
        try:
            while self._queue and self._idle and (batch := self._next_batch()):
                self._idle.popleft().execute(batch)
        finally:
            self._dispatching = False


class DynamicBatcher(Scheduler):
    def __init__(self, instances: list[Instance], config: Any, loop: Loop) -> None:
        super().__init__(instances)
        self._loop = loop
        self._limit = config.max_batch_size
        self._preferred = set(config.dynamic_batching.preferred_batch_size)
        self._delay = config.dynamic_batching.max_queue_delay_microseconds / 1e6
        self._ragged = {entry.name for entry in config.input if entry.allow_ragged_batch}
        self._timer: Timer | None = None

    def enqueue(self, request: Request) -> None:
        request.arrived = monotonic()
        super().enqueue(request)

    def cancel(self, request: Request) -> None:
        self._queue.remove(request)
        request.fail("CANCELLED", "CANCELLED")

    def _next_batch(self) -> list[Request]:
        first = self._queue[0]
        layout = self._layout(first)
        largest_preferred = max(self._preferred)
        taken = size = best = 0
        full = False
        for request in self._queue:
            grown = size + request.batch_size
            if taken and grown > largest_preferred and not best:
                best = taken
            if taken and (grown > self._limit or self._layout(request) != layout):
                full = True
                break
            taken, size = taken + 1, grown
            if size in self._preferred:
                best = taken
        wait = first.arrived + self._delay - monotonic()
        overdue = self._delay > 0 and wait <= 0
        if best and not overdue:
            taken = best
        elif wait > 0 and not full and size < largest_preferred:
            if self._timer is None:
                self._timer = self._loop.call_later(wait, self._on_timer)
            return []
        return [self._queue.popleft() for _ in range(taken)]

    def _on_timer(self) -> None:
        self._timer = None
        self._dispatch()

    def _layout(self, request: Request) -> dict[str, tuple[int, ...] | None]:
        """What must be equal among the requests of a batch."""
        return {
            tensor.name: None if tensor.name in self._ragged else tensor.shape[1:]
            for tensor in request.inference.inputs
        }


def make_scheduler(instances: list[Instance], config: Any, loop: Loop) -> Scheduler:
    if config.HasField("dynamic_batching") and config.max_batch_size > 1:
        return DynamicBatcher(instances, config, loop)
    return Scheduler(instances)
