"""The two ways in which one instance's sequence slots become batches."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

from pbconform.host.core.input_data import least_size
from pbconform.host.core.loop import Loop
from pbconform.host.core.request import Request
from pbconform.host.process.instance import Instance
from pbconform.host.schedulers.base import Alarm, Dispatcher, layout_reader
from pbconform.host.schedulers.controls import Controls
from pbconform.host.schedulers.dynamic import DynamicBatcher
from pbconform.host.schedulers.slots import Slot, SlotTable
from pbconform.modelconfig import ModelConfig, ModelDynamicBatching
from pbconform.protocol import messages as m
from pbconform.system.clock import monotonic


class Shared(NamedTuple):
    """What the strategies of all a model's instances have in common."""

    config: ModelConfig
    loop: Loop
    table: SlotTable
    controls: Controls
    on_release: Callable[[Request], None]


class Direct(Dispatcher):
    """Each slot has its own position in the batch, and placeholders fill the gaps."""

    def __init__(self, instance: Instance, shared: Shared) -> None:
        config, loop, self._table, self._controls, self.on_release = shared
        super().__init__([instance])
        direct = config.sequence_batching.direct
        self._layout = layout_reader(config)
        self._delay = direct.max_queue_delay_microseconds / 1e6
        self._enough = direct.minimum_slot_utilization * max(config.max_batch_size, 1)
        self._alarm = Alarm(loop, self._dispatch)
        self._woken: dict[int, Slot] = {}

    def wake(self, slot: Slot) -> None:
        self._woken[slot.position] = slot
        self._dispatch()

    def _step(self) -> bool:
        if not (self._idle and self._woken):
            return False
        heads = {}
        for position, slot in sorted(self._woken.items()):
            if request := self._table.peek(slot):
                heads[position] = request
            else:
                del self._woken[position]
        if not heads:
            return True
        # The config holds the utilization as a float32, so it may be a little too high.
        if len(heads) < self._enough * (1 - 1e-6):
            due = min(request.queued for request in heads.values()) + self._delay
            if monotonic() < due:
                self._alarm.set(due)
                return False
        self._idle.popleft().execute(self._batch(heads))
        return True

    def _batch(self, heads: dict[int, Request]) -> list[Request]:
        first = next(iter(heads.values()))
        layout, inputs = self._layout(first), first.inference.inputs
        batch = []
        for position in range(max(heads) + 1):
            ready = position in heads and self._layout(heads[position]) == layout
            if ready:
                request = self._table.take(self._woken[position])
            else:
                blank = m.Inference(list(map(_blank, inputs)), [])
                request = first.model.own_request(blank, "placeholder")
            self._controls.add_to(request.inference, ready)
            batch.append(request)
        return batch


class Oldest:
    """Each slot has one request at a time in a dynamic batcher."""

    def __init__(self, instance: Instance, shared: Shared) -> None:
        config, loop, self._table, self._controls, self._on_release = shared
        oldest = config.sequence_batching.oldest
        batching = ModelDynamicBatching(
            preferred_batch_size=oldest.preferred_batch_size,
            max_queue_delay_microseconds=oldest.max_queue_delay_microseconds,
            preserve_ordering=oldest.preserve_ordering,
        )
        self._batcher = DynamicBatcher([instance], config, batching, loop)
        self._batcher.on_release = self._released
        self._batcher.most_ahead = inf
        self._in_flight: dict[Request, Slot] = {}
        self._busy: set[int] = set()

    def wake(self, slot: Slot) -> None:
        if slot.position in self._busy:
            return
        # The slot is marked first, since `peek` answers cancelled requests and that can lead here.
        self._busy.add(slot.position)
        if self._table.peek(slot) is None:
            self._busy.remove(slot.position)
            return
        request = self._table.take(slot)
        self._controls.add_to(request.inference)
        self._in_flight[request] = slot
        self._batcher.enqueue(request)

    def _released(self, request: Request) -> None:
        slot = self._in_flight.pop(request)
        self._busy.remove(slot.position)
        self._on_release(request)
        self.wake(slot)


def _blank(tensor: m.WireTensor) -> m.WireTensor:
    form = tensor.name, tensor.dtype, tensor.shape
    return m.WireTensor(*form, bytes(least_size(*form)))
