"""Counts each model's requests and executions."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from time import monotonic, time
from typing import TYPE_CHECKING, Any, Literal, get_args

from pbconform.host.metrics import sample_line

if TYPE_CHECKING:
    from pbconform.host.core.request import Request
    from pbconform.host.repository.model import Model

FailureReason = Literal["OTHER", "BACKEND", "CANCELED", "REJECTED"]

_PHASES = ("compute_input", "compute_infer", "compute_output")


@dataclass(slots=True)
class _Compute:
    """Seconds spent in each phase of `count` executions or requests."""

    count: int = 0
    compute_input: float = 0.0
    compute_infer: float = 0.0
    compute_output: float = 0.0

    def add(self, other: "_Compute", times: int = 1) -> None:
        for name in ("count", *_PHASES):
            setattr(self, name, getattr(self, name) + times * getattr(other, name))

    def shown(self) -> dict[str, Any]:
        return {phase: _duration(self.count, getattr(self, phase)) for phase in _PHASES}


class Counters:
    """One model version's. All times are seconds on the monotonic clock."""

    def __init__(self) -> None:
        self.pending = 0
        """Requests that were accepted and have not reached `execute`."""
        self.rows = 0
        self.failures: dict[FailureReason, int] = dict.fromkeys(get_args(FailureReason), 0)
        self._executions: defaultdict[tuple[int, int], _Compute] = defaultdict(_Compute)
        """By their rows, and by how many of their requests succeeded."""
        self.success_seconds = self.failure_seconds = self.queue_seconds = 0.0
        self.load_seconds = 0.0
        """It stays zero for an ensemble, whose load Triton does not time."""
        self._last: float | None = None

    def count_failure(self, request: "Request", reason: FailureReason) -> None:
        self.failures[reason] += 1
        self.failure_seconds += monotonic() - request.arrived

    def count_execution(
        self, batch: "list[Request]", started: float, sent: float, returned: float, failed: bool
    ) -> None:
        """A batch has run, and what it returned has been delivered."""
        now = monotonic()
        rows = succeeded = 0
        for request in batch:
            rows += request.batch_size
            if not request.counted:
                continue
            if failed:
                self.count_failure(request, "BACKEND")
                continue
            succeeded += 1
            self.rows += request.batch_size
            self.success_seconds += now - request.arrived
            self.queue_seconds += started - request.arrived
        self._last = now
        alike = self._executions[rows, succeeded]
        alike.count += 1
        alike.compute_input += sent - started
        alike.compute_infer += returned - sent
        alike.compute_output += now - returned

    def executions(self) -> int:
        return sum(alike.count for alike in self._executions.values())

    def succeeded(self) -> _Compute:
        """Each request is charged the whole time of its batch."""
        total = _Compute()
        for (_, requests), alike in self._executions.items():
            total.add(alike, requests)
        return total

    def report(self, name: str, version: int) -> dict[str, Any]:
        """In the shape of Triton's statistics extension."""
        succeeded = self.succeeded()
        successes = succeeded.count
        batches: defaultdict[int, _Compute] = defaultdict(_Compute)
        for (rows, _), alike in self._executions.items():
            batches[rows].add(alike)
        last = 0 if self._last is None else time() - (monotonic() - self._last)
        return {
            "name": name,
            "version": str(version),
            "last_inference": int(last * 1e3),
            "inference_count": self.rows,
            "execution_count": self.executions(),
            "inference_stats": {
                "success": _duration(successes, self.success_seconds),
                "fail": _duration(sum(self.failures.values()), self.failure_seconds),
                "queue": _duration(successes, self.queue_seconds),
                **succeeded.shown(),
                "cache_hit": _duration(0, 0),
                "cache_miss": _duration(0, 0),
            },
            "batch_stats": [
                {"batch_size": size, **batches[size].shown()} for size in sorted(batches)
            ],
            "memory_usage": [],
            "response_stats": {},
        }


_FAMILIES = {
    "nv_inference_request_success": "Requests that execute handled without failing",
    "nv_inference_request_failure": "Requests that failed, by reason",
    "nv_inference_count": "Rows in the successful requests",
    "nv_inference_exec_count": "Calls of execute",
    "nv_inference_request_duration_us": "Microseconds that successful requests took",
    "nv_inference_queue_duration_us": "Microseconds that successful requests waited",
    "nv_inference_compute_input_duration_us": "Microseconds spent passing on their inputs",
    "nv_inference_compute_infer_duration_us": "Microseconds that they spent in execute",
    "nv_inference_compute_output_duration_us": "Microseconds spent delivering their outputs",
    "nv_inference_pending_request_count": "Requests that have not reached execute yet",
    "nv_model_load_duration_secs": "Seconds that the version took to load",
}
_GAUGES = ("nv_inference_pending_request_count", "nv_model_load_duration_secs")


def render_statistics(models: Iterable["Model"], with_latencies: bool) -> str:
    """The server's own part of the Prometheus page."""
    lines: defaultdict[str, list[str]] = defaultdict(list)
    for model in models:
        labels = {f"_{key}": text for key, text in model.config.metric_tags.items()}
        labels |= {"model": model.name, "version": str(model.version)}
        for family, more, value in _samples(model.counters):
            ordered = tuple(sorted((labels | more).items()))
            lines[family].append(sample_line(family, ordered, value) + "\n")
    return "".join(
        f"# HELP {family} {_FAMILIES[family]}\n"
        f"# TYPE {family} {'gauge' if family in _GAUGES else 'counter'}\n" + "".join(samples)
        for family, samples in lines.items()
        if with_latencies or not family.endswith("_duration_us")
    )


def _samples(counters: Counters) -> Iterable[tuple[str, dict[str, str], float]]:
    succeeded = counters.succeeded()
    yield "nv_inference_request_success", {}, succeeded.count
    for reason, number in counters.failures.items():
        yield "nv_inference_request_failure", {"reason": reason}, number
    yield "nv_inference_count", {}, counters.rows
    yield "nv_inference_exec_count", {}, counters.executions()
    yield "nv_inference_request_duration_us", {}, int(counters.success_seconds * 1e6)
    yield "nv_inference_queue_duration_us", {}, int(counters.queue_seconds * 1e6)
    for phase in _PHASES:
        yield f"nv_inference_{phase}_duration_us", {}, int(getattr(succeeded, phase) * 1e6)
    yield "nv_inference_pending_request_count", {}, counters.pending
    yield "nv_model_load_duration_secs", {}, counters.load_seconds


def _duration(count: int, seconds: float) -> dict[str, int]:
    return {"count": count, "ns": int(seconds * 1e9)}
