"""Keeps the metrics that models create, and writes them as Prometheus text."""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import accumulate, count

from pbconform.host.peer import Peer
from pbconform.host.services import Services
from pbconform.protocol import messages as m

Labels = tuple[tuple[str, str], ...]

_METRIC_NAME = re.compile(r"(?!__)[a-zA-Z_:][a-zA-Z0-9_:]*")
_LABEL_NAME = re.compile(r"(?!__)[a-zA-Z_][a-zA-Z0-9_]*")


@dataclass
class _Series:
    bounds: list[float]
    counts: list[int]
    value: float = 0.0
    """For a histogram, the sum."""
    holders: int = 0


@dataclass
class _Family:
    name: str
    description: str
    kind: m.MetricKind
    series: dict[Labels, _Series] = field(default_factory=dict)


class Metrics:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._families: dict[str, _Family] = {}
        self._handles = count()
        self._family_handles: dict[int, tuple[Peer, _Family]] = {}
        self._metric_handles: dict[int, tuple[Peer, _Family, Labels, _Series]] = {}
        services.handlers |= {
            m.NewFamily: self._new_family,
            m.NewMetric: self._new_metric,
            m.UpdateMetric: self._update,
            m.ReadMetric: self._read,
            m.DropMetric: lambda _, drop: self._drop(drop.handle),
        }
        services.on_peer_closed.append(self._forget)

    def render(self) -> str:
        lines = []
        for family in self._families.values():
            if family.series:
                lines += [
                    f"# HELP {family.name} {family.description}",
                    f"# TYPE {family.name} {family.kind}",
                ]
            for labels, series in family.series.items():
                lines += _samples(family, labels, series)
        return "".join(line + "\n" for line in lines)

    def _new_family(self, peer: Peer, new: m.NewFamily) -> None:
        if not _METRIC_NAME.fullmatch(new.name):
            _refuse(peer, new.call, "Invalid metric name")
            return
        family = self._families.setdefault(new.name, _Family(new.name, new.description, new.kind))
        if family.kind != new.kind:
            _refuse(peer, new.call, "Family name already exists with different type")
            return
        handle = next(self._handles)
        self._family_handles[handle] = peer, family
        peer.post(m.Outcome(new.call, handle))

    def _new_metric(self, peer: Peer, new: m.NewMetric) -> None:
        _, family = self._family_handles[new.family]
        if not all(map(_LABEL_NAME.fullmatch, new.labels)):
            _refuse(peer, new.call, "Invalid label name")
            return
        labels = tuple(sorted(new.labels.items()))
        series = family.series.setdefault(
            labels, _Series(new.buckets, [0] * (len(new.buckets) + 1))
        )
        series.holders += 1
        handle = next(self._handles)
        self._metric_handles[handle] = peer, family, labels, series
        peer.post(m.Outcome(new.call, handle))

    def _update(self, peer: Peer, update: m.UpdateMetric) -> None:
        series = self._metric_handles[update.handle][3]
        if update.operation == "set":
            series.value = update.value
            return
        series.value += update.value
        if update.operation == "observe":
            series.counts[bisect_left(series.bounds, update.value)] += 1

    def _read(self, peer: Peer, read: m.ReadMetric) -> None:
        def answer() -> None:
            # Another stub's updates may still be in its ring.
            self._services.drain()
            if held := self._metric_handles.get(read.handle):
                peer.post(m.Outcome(read.call, held[3].value))

        # Later, because a ring cannot be drained from within its own handler.
        self._services.loop.call_later(0, answer)

    def _drop(self, handle: int) -> None:
        self._family_handles.pop(handle, None)
        if held := self._metric_handles.pop(handle, None):
            _, family, labels, series = held
            series.holders -= 1
            if not series.holders:
                del family.series[labels]

    def _forget(self, peer: Peer) -> None:
        for handle, held in [*self._family_handles.items(), *self._metric_handles.items()]:
            if held[0] is peer:
                self._drop(handle)


def _refuse(peer: Peer, call: int, reason: str) -> None:
    text = f"Failed to process the request for model '{peer.instance.name}', message: {reason}"
    peer.post(m.Outcome(call, error=text))


def _samples(family: _Family, labels: Labels, series: _Series) -> list[str]:
    if family.kind != "histogram":
        return [_sample(family.name, labels, series.value)]
    bounds = [*map(_number, series.bounds), "+Inf"]
    return [
        _sample(f"{family.name}_count", labels, sum(series.counts)),
        _sample(f"{family.name}_sum", labels, series.value),
        *(
            _sample(f"{family.name}_bucket", (*labels, ("le", bound)), total)
            for bound, total in zip(bounds, accumulate(series.counts), strict=True)
        ),
    ]


def _sample(name: str, labels: Labels, value: float) -> str:
    escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("\n"): "\\n"}
    listed = ",".join(f'{key}="{text.translate(escapes)}"' for key, text in labels)
    return f"{name}{{{listed}}} {_number(value)}" if labels else f"{name} {_number(value)}"


def _number(value: float) -> str:
    text = repr(value).removesuffix(".0")
    return {"inf": "+Inf", "-inf": "-Inf", "nan": "Nan"}.get(text, text)
