"""The dynamic batcher's queue: priority levels, each with a policy for its size and timeouts."""

import heapq
from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Iterator

from pbconform.host.core.input_data import refusal
from pbconform.host.core.request import Request
from pbconform.modelconfig import ModelDynamicBatching, ModelQueuePolicy
from pbconform.protocol.errors import StatusError


class _Level:
    def __init__(self, policy: ModelQueuePolicy) -> None:
        self.policy = policy
        self.on_time: OrderedDict[Request, None] = OrderedDict()
        self.delayed: OrderedDict[Request, None] = OrderedDict()

    def __len__(self) -> int:
        return len(self.on_time) + len(self.delayed)


class PolicyQueue:
    """Only the levels that hold a request exist, since a config may allow 2**64 of them."""

    def __init__(self, batching: ModelDynamicBatching) -> None:
        self._lowest: int = batching.priority_levels
        self._default_priority: int = batching.default_priority_level if self._lowest else 0
        self._policies = dict(batching.priority_queue_policy) if self._lowest else {}
        self._levels: dict[int, _Level] = {}
        self._order: list[int] = []
        self._deadlines: list[tuple[float, int]] = []
        self._timed: dict[int, Request] = {}
        """The requests with a deadline, by id. A deadline stays in the heap when one leaves."""
        self._default_policy = policy = batching.default_queue_policy
        self.is_plain = not (
            self._lowest
            or policy.max_queue_size
            or policy.default_timeout_microseconds
            or policy.allow_timeout_override
        )

    def __bool__(self) -> bool:
        return bool(self._order)

    def __iter__(self) -> Iterator[Request]:
        for priority in self._order:
            level = self._levels[priority]
            yield from level.on_time
            yield from level.delayed

    def add(self, request: Request) -> None:
        """Raises StatusError if the request's level is full."""
        if not 0 < request.priority <= self._lowest:
            request.priority = self._default_priority
        level = self._levels.get(request.priority)
        if level is None:
            level = _Level(self._policies.get(request.priority, self._default_policy))
            self._levels[request.priority] = level
            insort(self._order, request.priority)
        if not self.is_plain:
            self._apply(level, request)
        level.on_time[request] = None

    def remove(self, request: Request) -> None:
        level = self._levels[request.priority]
        del (level.on_time if request in level.on_time else level.delayed)[request]
        self._timed.pop(request.id, None)
        if not level:
            del self._levels[request.priority]
            del self._order[bisect_left(self._order, request.priority)]

    def next_deadline(self) -> float | None:
        deadlines = self._deadlines
        while deadlines and deadlines[0][1] not in self._timed:
            heapq.heappop(deadlines)
        return deadlines[0][0] if deadlines else None

    def expire(self, now: float) -> list[Request]:
        """Apply each level's policy to its overdue requests, and return those that it rejects."""
        rejected = []
        while (deadline := self.next_deadline()) is not None and deadline <= now:
            request = self._timed.pop(heapq.heappop(self._deadlines)[1])
            level = self._levels[request.priority]
            if level.policy.timeout_action == level.policy.DELAY:
                level.delayed[request] = level.on_time.pop(request)
            else:
                self.remove(request)
                rejected.append(request)
        return rejected

    def _apply(self, level: _Level, request: Request) -> None:
        policy = level.policy
        if 0 < policy.max_queue_size <= len(level):
            text = refusal(request.inference, "Exceeds maximum queue size").message
            raise StatusError("UNAVAILABLE", text)
        timeout = policy.default_timeout_microseconds
        # A request can only shorten the default, so without one it has no timeout at all.
        if policy.allow_timeout_override and 0 < request.inference.timeout < timeout:
            timeout = request.inference.timeout
        if timeout:
            self._timed[request.id] = request
            heapq.heappush(self._deadlines, (request.queued + timeout / 1e6, request.id))
