"""The dynamic batcher.

Requests wait in the queue, where timeouts, priorities and cancellation apply. With a plain queue,
Triton forms batches ahead of time, while every instance is still busy. A request in such a batch
reaches `execute` whatever happens, and the newest batch grows until it has a preferred size.
"""

from bisect import bisect_right
from collections import deque
from dataclasses import dataclass, field

from pbconform.host.core.loop import Loop
from pbconform.host.core.model import Scheduler
from pbconform.host.core.request import Deliver, Request
from pbconform.host.process.instance import Instance
from pbconform.host.schedulers.base import Alarm, Dispatcher, Layout, Stepper, layout_reader
from pbconform.host.schedulers.queue import PolicyQueue
from pbconform.modelconfig import ModelConfig, ModelDynamicBatching
from pbconform.protocol import messages as m
from pbconform.system.clock import monotonic

_AHEAD_PER_INSTANCE = 2


@dataclass(slots=True)
class _Batch:
    requests: list[Request] = field(default_factory=list)
    rows: int = 0
    layout: Layout | None = None
    full: bool = False


class ResponseOrder(Stepper):
    """Holds responses back until every earlier request has had its final flag."""

    def __init__(self) -> None:
        self._turns: deque[tuple[Deliver, deque[tuple[m.Result | None, bool]]]] = deque()

    def join(self, request: Request) -> None:
        held: deque[tuple[m.Result | None, bool]] = deque()
        self._turns.append((request.deliver, held))

        def hold(result: m.Result | None, final: bool) -> None:
            held.append((result, final))
            self._dispatch()

        request.deliver = hold

    def _step(self) -> bool:
        if not (self._turns and self._turns[0][1]):
            return False
        deliver, held = self._turns[0]
        result, final = held.popleft()
        if final:
            self._turns.popleft()
        deliver(result, final)
        return True


class DynamicBatcher(Dispatcher, Scheduler):
    def __init__(
        self,
        instances: list[Instance],
        config: ModelConfig,
        batching: ModelDynamicBatching,
        loop: Loop,
    ) -> None:
        super().__init__(instances)
        self._queue = PolicyQueue(batching)
        self.most_ahead: float = _AHEAD_PER_INSTANCE * len(instances) * self._queue.is_plain
        self._formed: deque[_Batch] = deque()
        self._limit = max(config.max_batch_size, 1)
        self._preferred: list[int] = sorted(batching.preferred_batch_size) or [1]
        self._delay = batching.max_queue_delay_microseconds / 1e6
        self._layout = layout_reader(config)
        self._order = ResponseOrder() if batching.preserve_ordering else None
        self._alarm = Alarm(loop, self._dispatch)
        # The queue may be waiting for `_missing` more rows to reach a preferred size. A request
        # with the same layout and fewer rows changes nothing, so the queue is not read again.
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
        # It is counted as a batch of the largest size, so that no other is joined to it.
        self._formed.append(_Batch(batch, self._limit, full=True))
        self._dispatch()

    def cancel(self, request: Request) -> None:
        self._dispatch()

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
            # A rescheduled request keeps the place in the order that it got in its first pass.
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
