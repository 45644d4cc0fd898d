"""Steps that read the server's metrics and statistics."""

from typing import Any, ClassVar

from pbconform.cases.scene import Scene
from pbconform.cases.steps.base import Probe
from pbconform.cases.steps.log import check_one_line
from pbconform.targets.interface import Capability


class Metrics(Probe, kw_only=True):
    """The lines of the Prometheus page that hold this text, in their order there."""

    verb: ClassVar[str] = "metrics"
    sees: ClassVar[Any] = list[str]
    needs: ClassVar[tuple[Capability, ...]] = ("metrics",)
    metrics: str

    def parse_parts(self) -> None:
        super().parse_parts()
        check_one_line(self.metrics, self.line())

    def observe(self, scene: Scene) -> Any:
        return [line for line in scene.session.metrics().splitlines() if self.metrics in line]


class Statistics(Probe, kw_only=True):
    verb: ClassVar[str] = "statistics"
    names_model: ClassVar[bool] = True
    sees: ClassVar[Any] = dict[str, Any]
    needs: ClassVar[tuple[Capability, ...]] = ("metrics",)
    statistics: str
    version: int | None = None

    def observe(self, scene: Scene) -> Any:
        return scene.session.statistics(self.statistics, self.version)
