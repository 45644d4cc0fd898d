"""Runs a config's warm-up samples straight through an instance, past its scheduler."""

from concurrent import futures
from pathlib import Path
from threading import RLock
from typing import Any

from pbconform.host.core.input_data import too_many_rows
from pbconform.host.core.log import Log
from pbconform.host.process.instance import Instance
from pbconform.host.repository.python_model import PythonModel
from pbconform.host.repository.warm_up_data import build_sample
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError
from pbconform.system.threads import side_by_side

# Triton repeats a refusal for each request of a batch, which can come to megabytes.
_MOST_REPEATS = 16


def warm_up(model: PythonModel, folder: Path, lock: "RLock", log: Log) -> None:
    """This blocks, and raises StatusError if a sample fails."""
    samples = [
        (sample, build_sample(model, sample, folder, log))
        for sample in model.config.model_warmup
        if sample.batch_size
    ]

    def warm(instance: Instance) -> None:
        for sample, inference in samples:
            for _ in range(max(sample.count, 1)):
                if errors := _errors_of(model, instance, inference, sample.batch_size, lock):
                    listed = "".join(f"{error}; " for error in errors)
                    raise StatusError(
                        "INVALID_ARG", f"failed to run warmup sample '{sample.name}': {listed}"
                    )

    if samples:
        side_by_side(warm, model.instances, at_once=len(model.instances))


def _errors_of(
    model: PythonModel, instance: Instance, sample: m.Inference, size: int, lock: "RLock"
) -> list[str]:
    """Run one `execute`, which is over when it has returned and every final flag has come."""
    if refusal := too_many_rows(size, instance.name, model.config.max_batch_size):
        return [refusal] * min(size, _MOST_REPEATS)
    errors: list[str] = []
    over: futures.Future[Any] = futures.Future()
    awaited = size + 1

    def count_down(*_: object) -> None:
        nonlocal awaited
        awaited -= 1
        if not awaited:
            over.set_result(None)

    def deliver(result: m.Result | None, final: bool) -> None:
        if result is not None and result.error is not None:
            errors.append(result.error.message)
        if final:
            count_down()

    copies = [m.Inference(sample.inputs, sample.outputs) for _ in range(size)]
    with lock:
        to_scheduler, instance.on_free = instance.on_free, count_down
        instance.execute([model.own_request(copy, "warm-up", deliver) for copy in copies])
    # As on Triton, a model that never answers holds up its load until its stub ends.
    futures.wait([over, instance.process.exited], return_when=futures.FIRST_COMPLETED)
    with lock:
        instance.on_free = to_scheduler
        return errors if over.done() else [instance.unhealthy]
