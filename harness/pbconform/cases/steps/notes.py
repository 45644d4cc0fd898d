"""Steps that talk to running scripts, through the board."""

from typing import Annotated, Any

from msgspec import Meta

from pbconform.cases.scene import Scene
from pbconform.cases.steps.base import Probe, Step


class Signal(Step, kw_only=True):
    verb = "signal"
    signal: str
    value: Any = True

    def run(self, scene: Scene) -> None:
        scene.board.post(self.signal, self.value)


class Await(Step, kw_only=True):
    """Waits for a script's signal."""

    verb = "wait"
    wait: str
    count: Annotated[int, Meta(ge=1)] = 1

    def run(self, scene: Scene) -> None:
        _notes(scene, self.wait, self.count)


class Noted(Probe, kw_only=True):
    """The latest note under a name or, after `count` of them, the list of all."""

    verb = "noted"
    noted: str
    count: Annotated[int, Meta(ge=0)] | None = None

    def parse_parts(self) -> None:
        # An instance's own `sees` hides its class's.
        vars(self)["sees"] = Any if self.count is None else list
        super().parse_parts()

    def observe(self, scene: Scene) -> Any:
        notes = _notes(scene, self.noted, 1 if self.count is None else self.count)
        return notes[-1] if self.count is None else notes


def _notes(scene: Scene, name: str, count: int) -> list[Any]:
    notes: list[Any] = []

    def attempt(timeout: float) -> bool:
        notes[:] = scene.board.read(name, count, timeout)
        return len(notes) >= count

    scene.wait_for(attempt, f"no script noted '{name}'" + (f" {count} times" if count > 1 else ""))
    return notes
