"""One loaded version of a model."""

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pbconform.host.core.request import Request
from pbconform.host.core.services import Services
from pbconform.host.core.statistics import Counters
from pbconform.host.core.validation import Signature
from pbconform.host.process.instance import Instance
from pbconform.host.process.readiness import Verdict, check_instances
from pbconform.host.repository.warm_up import warm_up
from pbconform.host.schedulers import make_scheduler
from pbconform.host.schedulers.base import Collector
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError


class Model:
    def __init__(
        self, services: Services, config: Any, version: int, instances: list[Instance]
    ) -> None:
        self.name: str = config.name
        self.version = version
        self.config = config
        self.decoupled: bool = config.model_transaction_policy.decoupled
        self.signature = Signature(config)
        self.instances = instances
        self.scheduler = make_scheduler(instances, config, services)
        self.counters = Counters()
        self.gone: Future[None] = Future()
        """Set once the model is retired and its last stub has been reaped."""
        self._services = services
        # An ensemble leaves its inputs where they are, for each step to move.
        self._devices = services.devices if instances else None
        placement = config.parameters.get("FORCE_CPU_ONLY_INPUT_TENSORS")
        self._cpu_only = placement is None or placement.string_value == "yes"
        self._open_requests = 0
        self.retired = False

    def warm_up(self, folder: Path) -> None:
        """Blocks, and is called without the loop's lock. Raises StatusError."""
        warm_up(self, folder, self._services)

    def statistics(self) -> dict[str, Any]:
        """In the shape of Triton's statistics extension."""
        return self.counters.report(self.name, self.version)

    def enqueue(self, request: Request) -> None:
        """Takes a request that has passed `signature.check`. Raises StatusError to refuse it."""
        if self._devices:
            inference = request.inference
            inference.inputs = self._devices.as_inputs(inference.inputs, self._cpu_only)
        self._open_requests += 1
        self.counters.pending += 1
        request.deliver = self.signature.shaping_outputs(request)
        try:
            self.scheduler.enqueue(request)
        except StatusError:
            self.counters.pending -= 1
            self.request_closed()
            raise

    @contextmanager
    def one_batch(self) -> Iterator[None]:
        """What is enqueued in this block reaches one `execute`. Hold the loop's lock throughout."""
        scheduler = self.scheduler
        self.scheduler = collector = Collector()
        try:
            yield
        finally:
            self.scheduler = scheduler
            if collector.requests:
                scheduler.enqueue_batch(collector.requests)

    def own_request(self, inference: m.Inference) -> Request:
        """A request of the server's own making, whose responses go nowhere."""
        self.hold()
        request = Request(self, inference, lambda *_: None)
        request.batch_size, request.counted = 1, False
        return request

    def hold(self) -> None:
        """Put off finalizing until a matching `request_closed`."""
        self._open_requests += 1

    def request_closed(self) -> None:
        self._open_requests -= 1
        if self.retired and not self._open_requests:
            self._finalize()

    def check_ready(self, verdict: Verdict) -> None:
        def log_and_pass_on(reason: str | None) -> None:
            if reason is not None:
                text = f"Model '{self.name}' version {self.version} is not ready: {reason}"
                self._services.log.write("VERBOSE", text)
            verdict(reason)

        check_instances(self.instances, log_and_pass_on)

    def retire(self) -> None:
        """Finalize the instances once every open request has ended."""
        self.retired = True
        if not self._open_requests:
            self._finalize()

    def _finalize(self) -> None:
        for instance in self.instances:
            instance.finalize()
        for instance in self.instances:
            instance.process.exited.add_done_callback(self._note_exit)
        # An ensemble has no instance to wait for.
        self._note_exit(None)

    def _note_exit(self, _: object) -> None:
        if not self.gone.done() and all(i.process.exited.done() for i in self.instances):
            self._services.log.write(
                "INFO", f"successfully unloaded '{self.name}' version {self.version}"
            )
            self.gone.set_result(None)
