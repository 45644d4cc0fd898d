"""Steps that read the server's log, metrics and statistics."""

from typing import Annotated, Any

from msgspec import Meta

from pbconform.cases.operators import check_test, parts_of, show
from pbconform.cases.scene import Scene
from pbconform.cases.steps.base import SETTLE_SECONDS, Probe, Step
from pbconform.protocol.results import Mismatch
from pbconform.text.yaml_files import Mistake

LineTest = str | dict[str, Any]


class Logged(Step, kw_only=True):
    """Waits for lines logged since the case began that hold this text, or pass this test.

    A list waits for such lines in its order, whatever lies between them.
    """

    verb = "logged"
    needs = ("server-log",)
    logged: LineTest | Annotated[list[LineTest], Meta(min_length=1)]
    count: Annotated[int, Meta(ge=0)] | None = None

    def parse_parts(self) -> None:
        if isinstance(self.logged, list) and self.count is not None:
            raise Mistake(self.line("count"), "'count' is for one text or test, not a list")
        for index, test in enumerate(parts_of(self.logged)):
            line = self.line("logged", index)
            check_test({"contains": test} if isinstance(test, str) else test, str, line)
            if isinstance(test, str):
                _check_one_line(test, line)

    def run(self, scene: Scene) -> None:
        def check() -> list[Mismatch]:
            lines = scene.session.logs(scene.log_start).splitlines()
            if isinstance(self.logged, list):
                return self._check_order(scene, lines, self.logged)
            return self._check_count(scene, lines, self.logged)

        scene.eventually(check, 0 if self.count == 0 else SETTLE_SECONDS)

    def _check_count(self, scene: Scene, lines: list[str], test: LineTest) -> list[Mismatch]:
        found = sum(_passes(scene, test, line) for line in lines)
        if found == self.count or (self.count is None and found):
            return []
        wanted = "1 or more" if self.count is None else str(self.count)
        return [Mismatch(self.line(), f"log lines with {show(test)}", wanted, str(found))]

    def _check_order(self, scene: Scene, lines: list[str], tests: list[LineTest]) -> list[Mismatch]:
        rest = iter(lines)
        for index, test in enumerate(tests):
            if not any(_passes(scene, test, line) for line in rest):
                after = f" after one with {show(tests[index - 1])}" if index else ""
                what = f"log lines with {show(test)}{after}"
                return [Mismatch(self.line("logged", index), what, "1 or more", "0")]
        return []


def _check_one_line(text: str, line: int) -> None:
    if "\n" in text:
        raise Mistake(line, f"{show(text)} has a line break, so no single line can hold it")


def _passes(scene: Scene, test: LineTest, line: str) -> bool:
    return test in line if isinstance(test, str) else not scene.compare(test, line, "", 0)


class MetricsProbe(Probe, kw_only=True):
    """The lines of the Prometheus page that hold this text, in their order there."""

    verb = "metrics"
    sees = list[str]
    needs = ("metrics",)
    metrics: str

    def parse_parts(self) -> None:
        super().parse_parts()
        _check_one_line(self.metrics, self.line())

    def observe(self, scene: Scene) -> Any:
        return [line for line in scene.session.metrics().splitlines() if self.metrics in line]


class Statistics(Probe, kw_only=True):
    verb = "statistics"
    names_model = True
    sees = dict[str, Any]
    needs = ("metrics",)
    statistics: str
    version: int | None = None

    def observe(self, scene: Scene) -> Any:
        return scene.session.statistics(self.statistics, self.version)
