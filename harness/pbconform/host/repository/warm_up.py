"""Runs a config's warm-up samples straight through an instance, past its scheduler."""

from concurrent import futures
from pathlib import Path
from threading import RLock
from typing import Any

from pbconform.host.core.input_data import too_many_rows
from pbconform.host.core.log import Log
from pbconform.host.core.request import Request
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
                if errors := _WarmUpCall(model, instance, lock).errors_of(
                    inference, sample.batch_size
                ):
                    listed = "".join(f"{error}; " for error in errors)
                    raise StatusError(
                        "INVALID_ARG", f"failed to run warmup sample '{sample.name}': {listed}"
                    )

    if samples:
        side_by_side(warm, model.instances, at_once=len(model.instances))


class _WarmUpCall:
    """One `execute`, which is over when it has returned and every final flag has come."""

    def __init__(self, model: PythonModel, instance: Instance, lock: "RLock") -> None:
        self._model = model
        self._instance = instance
        self._lock = lock
        self._errors: list[str] = []
        self._over: futures.Future[Any] = futures.Future()
        self._awaited = 1

    def errors_of(self, inference: m.Inference, size: int) -> list[str]:
        instance = self._instance
        if refusal := too_many_rows(size, instance.name, self._model.config.max_batch_size):
            return [refusal] * min(size, _MOST_REPEATS)
        with self._lock:
            self._awaited += size
            to_scheduler, instance.on_free = instance.on_free, lambda *_: self._count_down()
            instance.execute([self._request(inference) for _ in range(size)])
        # As on Triton, a model that never answers holds up its load until its stub ends.
        ends: list[futures.Future[Any]] = [self._over, instance.process.exited]
        futures.wait(ends, return_when=futures.FIRST_COMPLETED)
        with self._lock:
            instance.on_free = to_scheduler
            return self._errors if self._over.done() else [instance.unhealthy]

    def _request(self, inference: m.Inference) -> Request:
        copy = m.Inference(inference.inputs, inference.outputs)
        return self._model.own_request(copy, "warm-up", self._deliver)

    def _deliver(self, result: m.Result | None, final: bool) -> None:
        if result is not None and result.error is not None:
            self._errors.append(result.error.message)
        if final:
            self._count_down()

    def _count_down(self) -> None:
        self._awaited -= 1
        if not self._awaited:
            self._over.set_result(None)
