"""Which sequence holds which slot, and which ones wait in the backlog for one.

A sequence is *open* while later requests can still join it: until its END has arrived, or it has
been idle for too long, or it is cancelled. It keeps its slot until its last request has left.
"""

import heapq
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import dataclass, field

from pbconform.host.core.log import Log
from pbconform.host.core.loop import Loop
from pbconform.host.core.request import Request
from pbconform.host.schedulers.base import Alarm
from pbconform.modelconfig import ModelConfig
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError
from pbconform.system.clock import monotonic


@dataclass(eq=False, slots=True)
class Sequence:
    id: int | str
    queue: deque[Request | None] = field(default_factory=deque)
    """None marks the end of a sequence that has no END request."""
    slot: "Slot | None" = None
    last_seen: float = 0.0
    backlog_timeout: Alarm | None = None


@dataclass(order=True, slots=True)
class Slot:
    position: int
    instance: int
    sequence: Sequence | None = field(default=None, compare=False)
    idle_timeout: Alarm | None = field(default=None, compare=False)


class SlotTable:
    def __init__(
        self,
        config: ModelConfig,
        instances: int,
        loop: Loop,
        log: Log,
        wake: Callable[[Slot], None],
    ) -> None:
        """`wake` is called for a slot whose queue has grown."""
        batching = config.sequence_batching
        self._model = config.name
        self._loop, self._log = loop, log
        self._wake = wake
        self._idle_limit = batching.max_sequence_idle_microseconds / 1e6
        self._open: dict[int | str, Sequence] = {}
        self._backlog: OrderedDict[Sequence, None] = OrderedDict()
        self._freed: list[Slot] = []
        positions = batching.oldest.max_candidate_sequences
        if positions <= 0:
            positions = max(config.max_batch_size, 1)
        self._unused = (Slot(p, i) for p in range(positions) for i in range(instances))

    def find(self, inference: m.Inference) -> Sequence | None:
        return self._open.get(inference.correlation_id)

    def add(self, request: Request) -> None:
        """Raises StatusError for a request that belongs to no open sequence and starts none."""
        inference = request.inference
        sequence, starts = self.find(inference), inference.flags & m.SEQUENCE_START
        if sequence is None:
            if not starts:
                raise self.not_started(inference)
            sequence = self._begin(inference.correlation_id)
        elif starts:
            self._log.write(
                "WARNING",
                f"sequence {sequence.id} for model '{self._model}' has a conflict. The previous "
                "sequence did not end before this sequence start. Previous sequence will be "
                "terminated early.",
            )
        request.queued = sequence.last_seen = monotonic()
        sequence.queue.append(request)
        if inference.flags & m.SEQUENCE_END:
            self._close(sequence)
        if sequence.slot is not None:
            self._watch_idle(sequence.slot)
            self._wake(sequence.slot)
        elif inference.timeout:
            self._watch_backlog(sequence, sequence.last_seen + inference.timeout / 1e6)

    def not_started(self, inference: m.Inference) -> StatusError:
        return StatusError(
            "INVALID_ARG",
            f"inference request for sequence {inference.correlation_id} to model '{self._model}' "
            "must specify the START flag on the first request of the sequence",
        )

    def end(self, sequence: Sequence) -> None:
        """Free the slot once the requests that have arrived are through."""
        self._close(sequence)
        sequence.queue.append(None)
        if sequence.slot is not None:
            self._wake(sequence.slot)

    def peek(self, slot: Slot) -> Request | None:
        """Give the slot's next request, after replacing a sequence that is over or cancelled."""
        while (sequence := slot.sequence) is not None and sequence.queue:
            request = sequence.queue[0]
            if request is not None and not request.cancelled:
                return request
            self._release(slot, sequence)
        return None

    def take(self, slot: Slot) -> Request:
        """Remove the request that `peek` gave."""
        sequence = slot.sequence
        assert sequence is not None
        request = sequence.queue.popleft()
        assert request is not None
        if request.inference.flags & m.SEQUENCE_END:
            self._release(slot, sequence)
        return request

    def _begin(self, name: int | str) -> Sequence:
        sequence = self._open[name] = Sequence(name)
        # Triton gives out the lowest free position. No freed slot is higher than an unused one.
        sequence.slot = heapq.heappop(self._freed) if self._freed else next(self._unused, None)
        if sequence.slot is None:
            self._backlog[sequence] = None
        else:
            sequence.slot.sequence = sequence
        return sequence

    def _close(self, sequence: Sequence) -> None:
        # Its id may belong to a newer sequence by now.
        if self._open.get(sequence.id) is sequence:
            del self._open[sequence.id]

    def _release(self, slot: Slot, sequence: Sequence) -> None:
        over, slot.sequence = [sequence], None
        while self._backlog and slot.sequence is None:
            waiting, _ = self._backlog.popitem(last=False)
            if any(request is not None and request.cancelled for request in waiting.queue):
                over.append(waiting)
            else:
                slot.sequence, waiting.slot = waiting, slot
                self._watch_idle(slot)
        if slot.sequence is None:
            heapq.heappush(self._freed, slot)
        for ended in over:
            self._close(ended)
        # This is last, because an answer can bring an ensemble's next request straight back here.
        for ended in over:
            for request in filter(None, ended.queue):
                request.drop_cancelled()

    def _watch_idle(self, slot: Slot) -> None:
        def check() -> None:
            sequence = slot.sequence
            if sequence is None or self._open.get(sequence.id) is not sequence:
                return
            if monotonic() < sequence.last_seen + self._idle_limit:
                self._watch_idle(slot)
            else:
                text = f"Reaper: force-ending CORRID {sequence.id} of model '{self._model}'"
                self._log.write("VERBOSE", text)
                self.end(sequence)

        assert slot.sequence is not None
        slot.idle_timeout = slot.idle_timeout or Alarm(self._loop, check)
        # Triton counts from the last arrival, so time in the backlog or in `execute` is idle too.
        slot.idle_timeout.set(slot.sequence.last_seen + self._idle_limit)

    def _watch_backlog(self, sequence: Sequence, deadline: float) -> None:
        def reject() -> None:
            if sequence in self._backlog:
                del self._backlog[sequence]
                self._close(sequence)
                text = "timeout of the corresponding sequence has been expired"
                for request in filter(None, sequence.queue):
                    request.drop("REJECTED", "UNAVAILABLE", text)

        sequence.backlog_timeout = sequence.backlog_timeout or Alarm(self._loop, reject)
        sequence.backlog_timeout.set(deadline)
