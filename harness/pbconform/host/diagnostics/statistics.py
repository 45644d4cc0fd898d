"""Listens to requests and instances, keeps each model's counters, and shows them to Prometheus.

As on Triton, a request succeeds if its `execute` does. An error in its response changes nothing,
and nor does anything that a decoupled model sends after `execute` has returned.
"""

from collections import defaultdict
from collections.abc import Iterable
from time import monotonic

from pbconform.host.core.counters import PHASES, Counters, FailureReason
from pbconform.host.core.lifecycle import InstanceLifecycle, RequestLifecycle
from pbconform.host.core.model import Model
from pbconform.host.core.prometheus import sample_line
from pbconform.host.core.request import Request
from pbconform.host.process.instance import Execution


def keep_statistics(requests: RequestLifecycle, instances: InstanceLifecycle) -> None:
    requests.on_change(_count_queued, after="queued")
    requests.on_change(_count_unqueued, before="queued")
    requests.on("drop", _count_failure)
    requests.on("end_sequence", _count_failure)
    requests.on("steps_end", _count_ensemble)
    instances.on("executed", _count_execution)


def _count_queued(request: Request, _: object) -> None:
    request.model.counters.pending += 1


def _count_unqueued(request: Request, _: object) -> None:
    request.model.counters.pending -= 1


def _count_failure(request: Request, reason: FailureReason) -> None:
    if request.source != "placeholder":
        request.model.counters.failures[reason] += 1
        request.model.counters.failure_seconds += monotonic() - request.arrived


def _count_ensemble(request: Request, failed: bool) -> None:
    if failed:
        _count_failure(request, "OTHER")
    else:
        began = request.arrived
        _count_execution(None, Execution([request], began, began, monotonic(), [], False, 0))


def _count_execution(_: object, execution: Execution) -> None:
    batch, started, sent, returned, _, failed, _ = execution
    counters, now = batch[0].model.counters, monotonic()
    rows = succeeded = 0
    for request in batch:
        rows += request.batch_size
        if failed:
            _count_failure(request, "BACKEND")
        elif request.source != "placeholder":
            succeeded += 1
            counters.rows += request.batch_size
            counters.success_seconds += now - request.arrived
            counters.queue_seconds += started - request.arrived
    counters.last_ended = now
    alike = counters.by_shape[rows, succeeded]
    alike.count += 1
    alike.compute_input += sent - started
    alike.compute_infer += returned - sent
    alike.compute_output += now - returned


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


def render_statistics(models: Iterable[Model], with_latencies: bool) -> str:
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
    for phase in PHASES:
        yield f"nv_inference_{phase}_duration_us", {}, int(getattr(succeeded, phase) * 1e6)
    yield "nv_inference_pending_request_count", {}, counters.pending
    yield "nv_model_load_duration_secs", {}, counters.load_seconds
