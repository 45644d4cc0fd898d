"""`pb_utils.MetricFamily` and its metrics.

The values live in the host. Making or reading a metric waits for the host's reply. An update is
checked here instead, and posted without waiting.
"""

import json
import weakref
from itertools import pairwise
from typing import Any, Literal

from pbconform.protocol import messages as m
from pbconform.stub.core.binding import (
    Enumeration,
    Native,
    TritonModelException,
    mismatch,
    real,
    text,
)
from pbconform.stub.core.context import context
from pbconform.stub.core.tracebacks import notice, notice_crash
from pbconform.stub.pb_utils.control import server_refusal


class MetricKind(Enumeration):
    __slots__ = ()


_KINDS: tuple[m.MetricKind, ...] = ("counter", "gauge", "histogram")

# For each operation, this gives the start of its error text and the kinds of metric that support
# it.
_OPERATIONS = {
    "increment": ("Failed to increment metric value: ", ("counter", "gauge")),
    "set": ("Failed to set metric value: ", ("gauge",)),
    "observe": ("Failed to observe metric value: ", ("histogram",)),
    "value": ("Failed to get metric value: ", ("counter", "gauge")),
}
_FAMILY_FAILURE = "Error when creating MetricFamily: "
_METRIC_FAILURE = "Error when creating Metric: "
_TOO_EARLY = "A MetricFamily in auto_complete_config hangs Triton's load. Create it in initialize."


class Metric(Native):
    """A handle on one series. The series belongs to the family, and outlives this object."""

    __slots__ = ("_family", "_handle", "_kind")

    _family: "weakref.ref[MetricFamily]"
    _handle: int
    _kind: m.MetricKind

    def increment(self, value: float, /) -> None:
        self._update("increment", value)

    def set(self, value: float, /) -> None:
        self._update("set", value)

    def observe(self, value: float, /) -> None:
        self._update("observe", value)

    def value(self) -> float:
        self._check("value")
        outcome = context.link.ask(m.ReadMetric, self._handle)
        return float(_value_of(outcome, _OPERATIONS["value"][0]))

    def _update(self, operation: Literal["increment", "set", "observe"], value: float) -> None:
        if type(value) is not float:
            value = real(operation, value)
        self._check(operation)
        if value < 0 and self._kind == "counter":
            raise _refusal(
                _OPERATIONS[operation][0],
                "TRITONSERVER_METRIC_KIND_COUNTER can only be incremented monotonically by "
                "non-negative values.",
            )
        context.link.post(m.UpdateMetric(self._handle, operation, value))

    def _check(self, operation: str) -> None:
        failure, kinds = _OPERATIONS[operation]
        if self._family() is None:
            raise TritonModelException(
                f"{failure}Invalid metric operation as the corresponding 'MetricFamily' has been "
                "deleted. The 'MetricFamily' object should be deleted AFTER its corresponding "
                "'Metric' objects have been deleted."
            )
        if self._kind not in kinds:
            kind = f"TRITONSERVER_METRIC_KIND_{self._kind.upper()}"
            raise _refusal(failure, f"{kind} does not support {operation.capitalize()}")


class MetricFamily(Native):
    __slots__ = ("_handle", "_kind", "_link")

    COUNTER, GAUGE, HISTOGRAM = map(MetricKind, range(len(_KINDS)), map(str.upper, _KINDS))

    def __init__(self, name: str, description: str, kind: MetricKind) -> None:
        if not isinstance(kind, MetricKind):
            raise mismatch("__init__", "one of MetricFamily's kinds", kind)
        self._kind = _KINDS[kind.value]
        name, description = (_until_nul(text("__init__", each)) for each in (name, description))
        if context.completing:
            notice("hangs-triton", _TOO_EARLY)
            raise TritonModelException(_TOO_EARLY)
        outcome = context.link.ask(m.NewFamily, name, description, self._kind)
        self._handle: int = _value_of(outcome, _FAMILY_FAILURE)
        self._link = context.link

    def __del__(self) -> None:
        # Triton never hears of the families that a model holds to the end.
        if (link := getattr(self, "_link", None)) and context.phase != "ended":
            link.post_from_destructor(m.DropMetric(self._handle))

    def Metric(self, labels: object = None, buckets: object = None) -> Metric:
        if labels is not None and not isinstance(labels, dict):
            raise TritonModelException("Failed to create metric. Labels must be a dictionary.")
        # Labels travel as JSON on Triton, which decides what a key may be and how it is spelt.
        dumped = json.dumps(labels or {})
        bounds = self._bounds(buckets)
        named = _label_texts(json.loads(dumped))
        if any(low >= high for low, high in pairwise(bounds)):
            raise _refusal(_METRIC_FAILURE, "Bucket Boundaries must be strictly sorted")
        outcome = context.link.ask(m.NewMetric, self._handle, named, bounds)
        metric = Metric.__new__(Metric)
        metric._handle = _value_of(outcome, _METRIC_FAILURE)
        metric._kind = self._kind
        metric._family = weakref.ref(self)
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
        try:
            return [real("Metric", bound) for bound in buckets]
        except TypeError:
            raise RuntimeError("Unable to cast Python instance to C++ type") from None


def _label_texts(labels: dict[str, object]) -> dict[str, str]:
    texts = {}
    for name, value in labels.items():
        if not isinstance(value, str):
            raise _refusal(_METRIC_FAILURE, "attempt to access JSON non-string as string")
        try:
            (name + value).encode()
        except UnicodeEncodeError:
            raise _refusal(_METRIC_FAILURE, "The surrogate pair in string is invalid.") from None
        texts[name] = _until_nul(value)
    return texts


def _until_nul(value: str) -> str:
    return value.partition("\0")[0]


def _value_of(outcome: m.Outcome, failure: str) -> Any:
    if outcome.error is not None:
        raise _refusal(failure, outcome.error)
    return outcome.value


def _refusal(failure: str, reason: str) -> TritonModelException:
    """The exception for a metric call that Triton's server refuses, which is also a finding."""
    notice_crash(f"A refused metric call can abort Triton, even if the model catches it: {reason}")
    return server_refusal(failure, reason)
