"""The step that repeats one kind of call, and fails if memory grows with the number of calls."""

from contextlib import suppress
from typing import Annotated

from msgspec import Meta

from pbconform.cases.growth import Reading, find_leaks
from pbconform.cases.scene import Failed, Scene, Unsupported, require
from pbconform.cases.steps.base import Step
from pbconform.paths import PATHS, WrongAnswerError
from pbconform.protocol.results import Mismatch
from pbconform.system import heap
from pbconform.text.yaml_files import Mistake, nearest


class Growth(Step, kw_only=True):
    verb = "growth"
    needs = ("process-control",)
    growth: str
    """The name of a path."""
    calls: Annotated[int, Meta(ge=1, le=100_000)] = 100
    """The calls of the warm-up, and of each round of the first stage."""
    at_most: Annotated[int, Meta(ge=0, le=1 << 30)] = 24
    """Bytes a call. The default is below 32, the least that a call of malloc can lose."""

    def parse_parts(self) -> None:
        if self.growth not in PATHS:
            hint = nearest(self.growth, sorted(PATHS))
            raise Mistake(self.line(), f"there is no path '{self.growth}'; {hint}")
        # An instance's own `needs` hides its class's.
        vars(self)["needs"] = (*self.needs, *PATHS[self.growth].needs)

    def models(self) -> list[str]:
        return list(PATHS[self.growth].models)

    def run(self, scene: Scene) -> None:
        if not heap.ENVIRONMENT.items() <= scene.session.options.environment.items():
            raise Mistake(self.line(), "'growth' needs a server with 'exact_heap: true'")
        # Thousands of calls would push the readings out of the timeline.
        session, path = scene.server.session, PATHS[self.growth]
        first_pids = {stub.pid for stub in session.stubs()}

        def run(calls: int) -> Reading:
            try:
                scene.within_deadline(
                    lambda _: path.run(session, calls, scene.remaining()),
                    f"the calls of the path {path.name} did not end",
                )
            except WrongAnswerError as wrong:
                what = f"a call of the path {path.name}"
                raise Failed([Mismatch(self.line(), what, "success", str(wrong))]) from None
            reading = self._read(scene, first_pids)
            scene.timeline.add("received", _word_reading, calls, reading)
            return reading

        require(
            Mismatch(
                self.line(),
                f"growth of {leak.gauge} on the path {path.name}",
                f"at most {self.at_most} bytes a call",
                f"{leak.bytes_per_call:.0f} bytes a call, over {leak.calls} calls",
            )
            for leak in find_leaks(run, self.calls, self.at_most)
        )

    def _read(self, scene: Scene, lasting: set[int]) -> Reading:
        """A stub that was started by the path itself is left out, since its memory ends with it."""
        owners = {"the server": scene.session.pid} | {
            f"the stub of {stub.model}": stub.pid
            for stub in scene.session.stubs()
            if stub.pid in lasting and stub.model in self.models()
        }
        scene.process.collect_garbage()
        reading = {"shared memory": scene.process.shared_memory_in_use()}
        for owner, pid in owners.items():
            # A process that has died fails the next call, or the check after the case.
            with suppress(ProcessLookupError):
                use = self._heap_use(owner, pid)
                reading[f"the heap of {owner}"] = use.malloc + use.objects
                reading[f"the mappings of {owner}"] = use.mapped
        return reading

    def _heap_use(self, owner: str, pid: int) -> heap.HeapUse:
        try:
            return heap.heap_use(pid)
        except heap.HeapUnreadable as error:
            raise Unsupported(f"needs to count the memory of {owner}, but {error}") from None
        except heap.HeapMalformed as error:
            raise Failed([Mismatch(self.line(), owner, "a sound heap", str(error))]) from None


def _word_reading(calls: int, reading: Reading) -> str:
    return f"+{calls} calls: " + "; ".join(f"{name} {size:,}" for name, size in reading.items())
