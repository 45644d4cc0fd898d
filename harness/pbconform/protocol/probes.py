"""What a case can see of a running server, and do to it."""

from typing import Literal

from msgspec import Struct


class Region(Struct, frozen=True):
    """One instance's shared memory."""

    name: str
    size: int
    used: int


class StubInfo(Struct, frozen=True):
    """One live stub process."""

    model: str
    instance: str
    pid: int
    region: str


class IndexEntry(Struct, frozen=True):
    """A line of the repository index. A model that was never loaded has only its name."""

    name: str
    version: str = ""
    state: str = ""
    reason: str = ""


class Fault(Struct, frozen=True):
    """Damage to do to one instance. It hits the next message, or for "ring-index" hits at once."""

    kind: Literal[
        "ring-index", "tensor-size", "bytes-length", "bytes-tail", "send-refused", "buffers-refused"
    ]
    direction: Literal["to-stub", "to-host"] = "to-stub"
    message: str = ""


def count_pending(metrics: str, model: str) -> float:
    """Read from the Prometheus page how many requests wait for a model, in all its versions."""
    series = f'nv_inference_pending_request_count{{model="{model}",'
    lines = [line for line in metrics.splitlines() if line.startswith(series)]
    return sum(float(line.rpartition(" ")[2]) for line in lines)
