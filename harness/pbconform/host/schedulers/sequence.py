"""The sequence batcher, which also runs iterative sequences."""

from itertools import count

from pbconform.host.core.log import Log
from pbconform.host.core.loop import Loop
from pbconform.host.core.model import Scheduler
from pbconform.host.core.request import Request
from pbconform.host.process.instance import Instance
from pbconform.host.schedulers.controls import Controls
from pbconform.host.schedulers.slots import Sequence, Slot, SlotTable
from pbconform.host.schedulers.strategies import Direct, Oldest, Shared
from pbconform.modelconfig import ModelConfig
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError


class SequenceBatcher(Scheduler):
    def __init__(
        self, instances: list[Instance], config: ModelConfig, loop: Loop, log: Log
    ) -> None:
        self._model = config.name
        self._iterative = config.sequence_batching.iterative_sequence
        self._ids = count(1)
        self._controls = Controls(config)
        self._table = SlotTable(config, len(instances), loop, log, self._wake)
        strategy = Oldest if config.sequence_batching.HasField("oldest") else Direct
        shared = Shared(config, loop, self._table, self._controls, self._released)
        self._strategies: list[Direct | Oldest] = [strategy(each, shared) for each in instances]
        self._instances = instances

    def check(self, inference: m.Inference) -> None:
        self._controls.check(inference)

    def enqueue(self, request: Request) -> None:
        inference = request.inference
        self.check(inference)
        if request.batch_size > 1:
            raise self._demand("batch-size 1 due to requirements of sequence batcher")
        if not inference.correlation_id:
            if not self._iterative:
                raise self._demand("a non-zero or non-empty correlation ID")
            inference.correlation_id, inference.flags = next(self._ids), m.SEQUENCE_START
        self._table.add(request)

    def reschedule(self, request: Request) -> None:
        if not self._iterates(request):
            super().reschedule(request)
        if self._sequence_of(request) is None:
            raise self._table.not_started(request.inference)
        request.inference.flags = 0
        self._table.add(request)

    def _iterates(self, request: Request) -> bool:
        return self._iterative and not request.inference.flags & m.SEQUENCE_END

    def _sequence_of(self, request: Request) -> Sequence | None:
        """The open sequence of a request that has run, unless its id has moved on since."""
        sequence = self._table.find(request.inference)
        if sequence is None or sequence.slot is None:
            return None
        return sequence if self._instances[sequence.slot.instance] is request.instance else None

    def _wake(self, slot: Slot) -> None:
        self._strategies[slot.instance].wake(slot)

    def _released(self, request: Request) -> None:
        # After a cancelled last pass, Triton leaves the slot to the idle timeout.
        is_last_pass = self._iterates(request) and request.released and not request.cancelled
        if is_last_pass and (sequence := self._sequence_of(request)):
            # Triton ends the sequence with a cancelled request of its own, and counts that one.
            request.move("end_sequence", "CANCELED")
            self._table.end(sequence)

    def _demand(self, what: str) -> StatusError:
        text = f"inference request to model '{self._model}' must specify {what}"
        return StatusError("INVALID_ARG", text)
