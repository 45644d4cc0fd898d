"""The step that reads the server's log."""

from typing import Annotated, Any, ClassVar

from msgspec import Meta

from pbconform.cases.matching import show
from pbconform.cases.scene import Scene
from pbconform.cases.steps.base import SETTLE_SECONDS, Step
from pbconform.protocol.results import Mismatch
from pbconform.targets.interface import Capability


class Logged(Step, kw_only=True):
    """Waits for lines logged since the case began that hold this text, or pass this test."""

    verb: ClassVar[str] = "logged"
    needs: ClassVar[tuple[Capability, ...]] = ("server-log",)
    logged: str | dict[str, Any]
    count: Annotated[int, Meta(ge=0)] | None = None

    def run(self, scene: Scene) -> None:
        test = {"contains": self.logged} if isinstance(self.logged, str) else self.logged

        def check() -> list[Mismatch]:
            lines = scene.session.logs(scene.log_start).splitlines()
            found = sum(not scene.compare(test, line, "", 0) for line in lines)
            if found == self.count or (self.count is None and found):
                return []
            wanted = "1 or more" if self.count is None else str(self.count)
            return [
                Mismatch(self.line(), f"log lines with {show(self.logged)}", wanted, str(found))
            ]

        scene.eventually(check, 0 if self.count == 0 else SETTLE_SECONDS)
