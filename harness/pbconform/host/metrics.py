"""Keeps the metrics that models create, and writes them as Prometheus text."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import accumulate, count

from pbconform.host.core.loop import Loop
from pbconform.host.core.prometheus import Labels, sample_line, show_number
from pbconform.host.process.instances import Instances
from pbconform.host.process.peer import Handlers, Peer
from pbconform.protocol import messages as m

_METRIC_NAME = re.compile(r"(?!__)[a-zA-Z_:][a-zA-Z0-9_:]*")
_LABEL_NAME = re.compile(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*")
_DELETED = "the metric's family has been deleted"


@dataclass
class _Series:
    bounds: list[float]
    counts: list[int]
    value: float = 0.0
    """For a histogram, this is the sum of the observations."""
    handles: set[int] = field(default_factory=set)


@dataclass
class _Family:
    name: str
    description: str
    kind: m.MetricKind
    series: dict[Labels, _Series] = field(default_factory=dict)


@dataclass
class _Holding:
    """One `MetricFamily` object of a stub, which holds every series that it has created."""

    family: _Family
    metrics: dict[Labels, int] = field(default_factory=dict)


class Metrics:
    """As on Triton, metrics outlive their stub, so a reloaded model goes on from the old values."""

    def __init__(self, loop: Loop, instances: Instances) -> None:
        self._loop = loop
        self._instances = instances
        self._families: dict[str, _Family] = {}
        self._handles = count()
        self._holdings: dict[int, _Holding] = {}
        self._series: dict[int, _Series] = {}
        self._dangling: set[int] = set()
        """Metrics whose series Triton has freed, because another family object shared it."""
        self.handlers: Handlers = {
            m.NewFamily: self._new_family,
            m.NewMetric: self._new_metric,
            m.UpdateMetric: self._update,
            m.ReadMetric: self._read,
            m.DropMetric: self._drop_family,
        }

    def render(self) -> str:
        lines = []
        for family in self._families.values():
            if not family.series:
                continue
            if family.description:
                lines.append(f"# HELP {family.name} {family.description}")
            lines.append(f"# TYPE {family.name} {family.kind}")
            for labels, series in family.series.items():
                lines += _samples(family, labels, series)
        return "".join(line + "\n" for line in lines)

    def _new_family(self, peer: Peer, new: m.NewFamily) -> None:
        if not _METRIC_NAME.fullmatch(new.name):
            peer.post(m.Outcome(new.call, error="Invalid metric name"))
            return
        family = self._families.setdefault(new.name, _Family(new.name, new.description, new.kind))
        if family.kind != new.kind:
            peer.post(m.Outcome(new.call, error="Family name already exists with different type"))
            return
        handle = next(self._handles)
        self._holdings[handle] = _Holding(family)
        peer.post(m.Outcome(new.call, handle))

    def _new_metric(self, peer: Peer, new: m.NewMetric) -> None:
        holding = self._holdings.get(new.family)
        if holding is None or not all(map(_LABEL_NAME.fullmatch, new.labels)):
            peer.post(m.Outcome(new.call, error="Invalid label name" if holding else _DELETED))
            return
        labels = tuple(sorted(new.labels.items()))
        if labels not in holding.metrics:
            handle = holding.metrics[labels] = next(self._handles)
            series = self._series[handle] = holding.family.series.setdefault(
                labels, _Series(new.buckets, [0] * (len(new.buckets) + 1))
            )
            series.handles.add(handle)
        peer.post(m.Outcome(new.call, holding.metrics[labels]))

    def _update(self, peer: Peer, update: m.UpdateMetric) -> None:
        # Another thread or process may have deleted the family after this update was checked.
        series = self._use(peer, update.handle)
        if series is None:
            return
        if update.operation == "set":
            series.value = update.value
            return
        series.value += update.value
        if update.operation == "observe":
            series.counts[bisect_left(series.bounds, update.value)] += 1

    def _read(self, peer: Peer, read: m.ReadMetric) -> None:
        def answer() -> None:
            # Another stub's updates may still be in its ring.
            self._instances.drain()
            if series := self._use(peer, read.handle):
                peer.post(m.Outcome(read.call, series.value))
            else:
                peer.post(m.Outcome(read.call, error=_DELETED))

        # The answer is put off, because a ring cannot be drained from within its own handler.
        self._loop.call_later(0, answer)

    def _use(self, peer: Peer, handle: int) -> _Series | None:
        if handle in self._dangling:
            self._dangling.remove(handle)
            peer.instance.notice(
                "crashes-triton",
                f"'{peer.instance.name}' used a metric whose series it shared with a MetricFamily "
                "object that has been deleted. Triton frees the series with the first of them.",
            )
        return self._series.get(handle)

    def _drop_family(self, peer: Peer, drop: m.DropMetric) -> None:
        holding = self._holdings.pop(drop.handle)
        for labels, handle in holding.metrics.items():
            series = self._series.pop(handle)
            series.handles.remove(handle)
            self._dangling.discard(handle)
            self._dangling |= series.handles
            if not series.handles:
                del holding.family.series[labels]


def _samples(family: _Family, labels: Labels, series: _Series) -> list[str]:
    if family.kind != "histogram":
        return [sample_line(family.name, labels, series.value)]
    bounds = [*map(show_number, series.bounds), "+Inf"]
    return [
        sample_line(f"{family.name}_count", labels, sum(series.counts)),
        sample_line(f"{family.name}_sum", labels, series.value),
        *(
            sample_line(f"{family.name}_bucket", (*labels, ("le", bound)), total)
            for bound, total in zip(bounds, accumulate(series.counts), strict=True)
        ),
    ]
