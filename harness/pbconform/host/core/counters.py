"""The statistics of one version of a model. `diagnostics.statistics` keeps them up to date."""

from collections import defaultdict
from dataclasses import dataclass
from time import monotonic, time
from typing import Any, Literal, get_args

FailureReason = Literal["OTHER", "BACKEND", "CANCELED", "REJECTED"]

PHASES = ("compute_input", "compute_infer", "compute_output")


@dataclass(slots=True)
class _Compute:
    """Seconds spent in each phase of `count` executions or requests."""

    count: int = 0
    compute_input: float = 0.0
    compute_infer: float = 0.0
    compute_output: float = 0.0

    def add(self, other: "_Compute", times: int = 1) -> None:
        for name in ("count", *PHASES):
            setattr(self, name, getattr(self, name) + times * getattr(other, name))

    def shown(self) -> dict[str, Any]:
        return {phase: _duration(self.count, getattr(self, phase)) for phase in PHASES}


class Counters:
    """All times are seconds on the monotonic clock."""

    def __init__(self) -> None:
        self.pending = 0
        """Requests that were accepted and have not reached `execute`."""
        self.rows = 0
        self.failures: dict[FailureReason, int] = dict.fromkeys(get_args(FailureReason), 0)
        self.by_shape: defaultdict[tuple[int, int], _Compute] = defaultdict(_Compute)
        """Executions, summed by their number of rows and of requests that succeeded."""
        self.success_seconds = self.failure_seconds = self.queue_seconds = 0.0
        self.load_seconds = 0.0
        """It stays zero for an ensemble, whose load Triton does not time."""
        self.last_ended: float | None = None

    def executions(self) -> int:
        return sum(alike.count for alike in self.by_shape.values())

    def succeeded(self) -> _Compute:
        """Each request is charged the whole time of its batch."""
        total = _Compute()
        for (_, requests), alike in self.by_shape.items():
            total.add(alike, requests)
        return total

    def report(self, name: str, version: int) -> dict[str, Any]:
        """In the shape of Triton's statistics extension."""
        succeeded = self.succeeded()
        successes = succeeded.count
        batches: defaultdict[int, _Compute] = defaultdict(_Compute)
        for (rows, _), alike in self.by_shape.items():
            batches[rows].add(alike)
        last = 0 if self.last_ended is None else time() - (monotonic() - self.last_ended)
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


def _duration(count: int, seconds: float) -> dict[str, int]:
    return {"count": count, "ns": int(seconds * 1e9)}
