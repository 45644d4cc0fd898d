"""The dynamic batcher.

Requests wait in the queue, where timeouts, priorities and cancellation apply. With a plain queue,
Triton forms batches ahead of time, while every instance is still busy. A request in such a batch
reaches `execute` whatever happens, and the newest batch grows until it has a preferred size.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from pbconform.host.core.loop import Loop
from pbconform.host.core.request import Request
from pbconform.host.process.instance import Instance
from pbconform.host.schedulers.base import Alarm, Dispatcher, Layout, Scheduler, layout_reader
from pbconform.host.schedulers.ordering import ResponseOrder
from pbconform.host.schedulers.queue import PolicyQueue
from pbconform.system.clock import monotonic

_AHEAD_PER_INSTANCE = 2


@dataclass(slots=True)
class _Batch:
    requests: list[Request] = field(default_factory=list)
    rows: int = 0
    layout: Layout | None = None
    full: bool = False


class DynamicBatcher(Dispatcher, Scheduler):
    def __init__(self, instances: list[Instance], config: Any, batching: Any, loop: Loop) -> None:
        super().__init__(instances)
        self.on_release: Callable[[Request], None] | None = None
        """Told of each request that leaves, after its `execute` or without one."""
        self._queue = PolicyQueue(batching)
        self.most_ahead: float = _AHEAD_PER_INSTANCE * len(instances) * self._queue.is_plain
        self._formed: deque[_Batch] = deque()
        self._limit = max(config.max_batch_size, 1)
        self._preferred: list[int] = sorted(batching.preferred_batch_size) or [1]
        self._delay = batching.max_queue_delay_microseconds / 1e6
        self._layout = layout_reader(config)
        self._order = ResponseOrder() if batching.preserve_ordering else None
        self._alarm = Alarm(loop, self._dispatch)
        # While the whole queue waits for company, a request of this layout that brings fewer rows
        # than are missing changes nothing, and the queue need not be read again.
        self._gathering: Layout | None = None
        self._missing = 0

    def enqueue(self, request: Request) -> None:
        request.queued = monotonic()
        self._queue.add(request)
        if request.batch_size < self._missing and self._layout(request) == self._gathering:
            self._missing -= request.batch_size
            self._watch_timeouts()
        else:
            self._dispatch()

    def enqueue_batch(self, batch: list[Request]) -> None:
        for request in batch:
            request.queued = monotonic()
            if self._order is not None:
                self._order.join(request)
        # As if it had all the rows, so that it is joined with no other.
        self._formed.append(_Batch(batch, self._limit, full=True))
        self._dispatch()

    def cancel(self, request: Request) -> None:
        self._dispatch()

    def _on_free(self, instance: Instance, batch: list[Request]) -> None:
        # First, so that what the releases bring can join the batch that leaves next.
        if self.on_release is not None:
            for request in batch:
                self.on_release(request)
        super()._on_free(instance, batch)

    def _step(self) -> bool:
        self._missing = 0
        if self._formed and self._idle:
            self._idle.popleft().execute(self._next_formed())
            return True
        if not self._queue:
            return False
        now = monotonic()
        if rejected := self._queue.expire(now):
            for request in rejected:
                request.drop("REJECTED", "UNAVAILABLE", "Request timeout expired")
            return True
        if (self._idle or len(self._formed) < self.most_ahead) and self._form(now):
            return True
        self._watch_timeouts()
        return False

    def _watch_timeouts(self) -> None:
        if (deadline := self._queue.next_deadline()) is not None:
            self._alarm.set(deadline)

    def _form(self, now: float) -> bool:
        """Move requests from the head of the queue into a batch. False if they should wait."""
        formed, preferred = self._formed, self._preferred
        batch = formed[-1] if formed and not formed[-1].full else _Batch()
        fitting: list[Request] = []
        cancelled = []
        rows, layout, oldest, best, full = batch.rows, batch.layout, now, 0, False
        for request in self._queue:
            if request.cancelled:
                cancelled.append(request)
                continue
            grown = rows + request.batch_size
            if layout is None:
                layout = self._layout(request)
            else:
                if grown > preferred[-1] and not best:
                    best, full = len(fitting), True
                if grown > self._limit or self._layout(request) != layout:
                    full = True
                    break
            fitting.append(request)
            rows, oldest = grown, min(oldest, request.queued)
            if rows in preferred:
                best = len(fitting)
        if cancelled:
            self._drop_cancelled(cancelled)
            return True
        overdue = self._delay > 0 and now >= oldest + self._delay
        if best and not overdue:
            del fitting[best:]
            batch.full = full or not self._delay
        elif full or rows >= preferred[-1]:
            batch.full = True
        elif self._delay and not overdue and (not batch.rows or batch.rows in preferred):
            # A request that jumps the queue could make up a size that has been passed over.
            if self._queue.is_plain or rows < preferred[0]:
                self._gathering = layout
                self._missing = preferred[bisect_right(preferred, rows)] - rows
            self._alarm.set(oldest + self._delay)
            return False
        if not batch.rows:
            batch.layout = layout
            formed.append(batch)
        for request in fitting:
            self._queue.remove(request)
            batch.requests.append(request)
            batch.rows += request.batch_size
            # A rescheduled request has its turn from the first pass.
            if self._order is not None and request.instance is None:
                self._order.join(request)
        return True

    def _drop_cancelled(self, requests: list[Request]) -> None:
        for request in requests:
            self._queue.remove(request)
            request.drop_cancelled()
            if self.on_release is not None:
                self.on_release(request)

    def _next_formed(self) -> list[Request]:
        """The oldest batch, joined by those behind it that are overdue and fit."""
        formed = self._formed
        batch = formed.popleft()
        while (
            formed
            and self._delay
            and monotonic() > formed[0].requests[0].queued + self._delay
            and batch.rows + formed[0].rows <= self._limit
            and batch.layout == formed[0].layout
        ):
            batch.rows += formed[0].rows
            batch.requests += formed.popleft().requests
        return batch.requests
