"""`pb_utils.MetricFamily` and its metrics. Updates are checked here and posted without a reply."""

import weakref
from itertools import pairwise
from typing import Any, Literal

from pbconform.protocol import messages as m
from pbconform.stub.binding import (
    Native,
    ScopedEnumeration,
    TritonModelException,
    mismatch,
    real,
    text,
)
from pbconform.stub.context import context
from pbconform.stub.link import Link


class MetricKind(ScopedEnumeration):
    __slots__ = ()


_KINDS: tuple[m.MetricKind, ...] = ("counter", "gauge", "histogram")

# For each operation: how its failure begins, and the kinds that support it.
_OPERATIONS = {
    "increment": ("Failed to increment metric value: ", ("counter", "gauge")),
    "set": ("Failed to set metric value: ", ("gauge",)),
    "observe": ("Failed to observe metric value: ", ("histogram",)),
    "value": ("Failed to get metric value: ", ("counter", "gauge")),
}


class _Registered(Native):
    """Something that the host keeps for as long as this object lives."""

    __slots__ = ("_handle", "_kind", "_link")

    _handle: int
    _kind: m.MetricKind
    _link: Link

    def _register(self, question: m.NewFamily | m.NewMetric, failure: str) -> None:
        self._handle = _ask(question, failure)
        self._link = context.link

    def __del__(self) -> None:
        if link := getattr(self, "_link", None):
            link.post_from_destructor(m.DropMetric(self._handle))


class Metric(_Registered):
    __slots__ = ("_family",)

    _family: "weakref.ref[MetricFamily]"

    def increment(self, value: float, /) -> None:
        self._update("increment", value)

    def set(self, value: float, /) -> None:
        self._update("set", value)

    def observe(self, value: float, /) -> None:
        self._update("observe", value)

    def value(self) -> float:
        self._check("value")
        question = m.ReadMetric(next(context.link.call_numbers), self._handle)
        return float(_ask(question, _OPERATIONS["value"][0]))

    def _update(self, operation: Literal["increment", "set", "observe"], value: float) -> None:
        if type(value) is not float:
            value = real(operation, value)
        self._check(operation)
        if value < 0 and self._kind == "counter":
            raise _refusal(
                operation,
                "TRITONSERVER_METRIC_KIND_COUNTER can only be incremented monotonically by "
                "non-negative values.",
            )
        context.link.post(m.UpdateMetric(self._handle, operation, value))

    def _check(self, operation: str) -> None:
        if self._family() is None:
            raise TritonModelException(
                _OPERATIONS[operation][0]
                + "Invalid metric operation as the corresponding 'MetricFamily' has been deleted. "
                "The 'MetricFamily' object should be deleted AFTER its corresponding 'Metric' "
                "objects have been deleted."
            )
        if self._kind not in _OPERATIONS[operation][1]:
            raise _refusal(
                operation,
                f"TRITONSERVER_METRIC_KIND_{self._kind.upper()} does not support "
                + operation.capitalize(),
            )


class MetricFamily(_Registered):
    __slots__ = ()

    COUNTER, GAUGE, HISTOGRAM = map(MetricKind, range(len(_KINDS)), map(str.upper, _KINDS))

    def __init__(self, name: str, description: str, kind: MetricKind) -> None:
        if not isinstance(kind, MetricKind):
            raise mismatch("__init__", "one of MetricFamily's kinds", kind)
        self._kind = _KINDS[kind.value]
        name, description = text("__init__", name), text("__init__", description)
        self._register(
            m.NewFamily(next(context.link.call_numbers), name, description, self._kind),
            "Error when creating MetricFamily: ",
        )

    def Metric(self, labels: object = None, buckets: object = None) -> Metric:
        if labels is not None and not isinstance(labels, dict):
            raise TritonModelException("Failed to create metric. Labels must be a dictionary.")
        bounds = self._bounds(buckets)
        failure = "Error when creating Metric: "
        labels = labels or {}
        if not all(isinstance(value, str) for value in labels.values()):
            raise TritonModelException(failure + "attempt to access JSON non-string as string")
        if any(low >= high for low, high in pairwise(bounds)):
            raise TritonModelException(failure + "Bucket Boundaries must be strictly sorted")
        metric = Metric.__new__(Metric)
        metric._kind = self._kind
        metric._family = weakref.ref(self)
        named = {str(key): str(value) for key, value in labels.items()}
        metric._register(
            m.NewMetric(next(context.link.call_numbers), self._handle, named, bounds), failure
        )
        return metric

    def _bounds(self, buckets: object) -> list[float]:
        if buckets is None:
            if self._kind == "histogram":
                raise TritonModelException("Failed to create metric. Missing required buckets.")
            return []
        if not isinstance(buckets, list):
            raise TritonModelException("Failed to create metric. Buckets must be a list.")
        if self._kind != "histogram":
            raise TritonModelException("Failed to create metric. Unexpected buckets found.")
        return [real("Metric", bound) for bound in buckets]


def _ask(question: m.Message, failure: str) -> Any:
    outcome = context.link.ask(question)
    if outcome.error is not None:
        raise TritonModelException(failure + outcome.error)
    return outcome.value


def _refusal(operation: str, reason: str) -> TritonModelException:
    return TritonModelException(
        f"{_OPERATIONS[operation][0]}Failed to process the request for model "
        f"'{context.instance}', message: {reason}"
    )
