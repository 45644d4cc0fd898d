"""The parts that schedulers share, and the scheduler for a model that does not batch."""

from collections import deque
from collections.abc import Callable

from pbconform.host.core.loop import Loop, Timer
from pbconform.host.core.model import Scheduler
from pbconform.host.core.request import Request
from pbconform.host.process.instance import Instance
from pbconform.modelconfig import ModelConfig
from pbconform.system.clock import monotonic

Layout = dict[str, tuple[int, ...] | None]


class Stepper:
    """Takes steps for as long as there is one to take.

    A step can lead straight back here, as when a dead instance fails its batch and is free again at
    once. The inner call then leaves the work to the outer one, so that nothing recurses.
    """

    _stepping = False

    def _step(self) -> bool:
        """Take one step, such as dispatching a batch, and say whether another may be possible."""
        raise NotImplementedError

    def _dispatch(self) -> None:
        if self._stepping:
            return
        self._stepping = True
        try:
            while self._step():
                pass
        finally:
            self._stepping = False


class Dispatcher(Stepper):
    """Gives batches to idle instances. No scheduler has a thread: an event or a timer drives it."""

    on_release: Callable[[Request], None] | None = None
    """Called for each request that leaves, after its `execute` or because it was cancelled."""

    def __init__(self, instances: list[Instance]) -> None:
        self._idle = deque(instances)
        for instance in instances:
            instance.on_free = self._on_free

    def _on_free(self, instance: Instance, batch: list[Request]) -> None:
        # A release may enqueue the next request of a sequence, which can then join the next batch.
        if self.on_release is not None:
            for request in batch:
                self.on_release(request)
        self._idle.append(instance)
        self._dispatch()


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
    """A timer that keeps the earliest time it was set for. Its callback checks what is due."""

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


def layout_reader(config: ModelConfig) -> Callable[[Request], Layout]:
    """A function that gives what must be equal among the requests of a batch."""
    ragged = {entry.name for entry in config.input if entry.allow_ragged_batch}
    first = 1 if config.max_batch_size else 0
    return lambda request: {
        tensor.name: None if tensor.name in ragged else tensor.shape[first:]
        for tensor in request.inference.inputs
    }
