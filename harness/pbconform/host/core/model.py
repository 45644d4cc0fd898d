"""One loaded version of a model, and what it needs of its scheduler.

An ensemble is a plain `Model` whose scheduler runs its steps. A model with stubs is a
`repository.python_model.PythonModel`.

Unloading a model only *retires* it: it takes no new requests, and is finalized once nothing holds
it any more. Each open request holds its model, and an ensemble's request also holds the models of
all its steps, so that none of them is unloaded halfway through.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from pbconform.host.core.counters import Counters
from pbconform.host.core.findings import Findings
from pbconform.host.core.lifecycle import RequestLifecycle
from pbconform.host.core.outputs import OutputShaper
from pbconform.host.core.request import Deliver, Request, Source
from pbconform.host.core.validation import Signature
from pbconform.modelconfig import ModelConfig
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError

OnReadiness = Callable[[str | None], None]
"""Takes the reason why something is not ready, or None if it is ready."""


class Scheduler:
    def enqueue(self, request: Request) -> None:
        """Raises StatusError for a request that the scheduler does not take."""
        raise NotImplementedError

    def check(self, inference: m.Inference) -> None:
        """Raises StatusError for what Triton refuses even in a request that is never scheduled."""

    def enqueue_batch(self, batch: list[Request]) -> None:
        """Hand these requests to one `execute`, whatever the config's delay and preferred sizes."""
        raise NotImplementedError

    def cancel(self, request: Request) -> None:
        """A waiting request was cancelled. Each scheduler decides whether and when to drop it."""

    def reschedule(self, request: Request) -> None:
        """Take a request back for another pass, or raise StatusError."""
        raise StatusError(
            "INVALID_ARG",
            "Request is released with TRITONSERVER_REQUEST_RELEASE_RESCHEDULE, while the model is "
            "not configured to handle such a flag.",
        )


class _Collector(Scheduler):
    def __init__(self) -> None:
        self.requests: list[Request] = []

    def enqueue(self, request: Request) -> None:
        self.requests.append(request)


@dataclass(eq=False, repr=False)
class Model:
    config: ModelConfig
    version: int
    scheduler: Scheduler
    lifecycle: RequestLifecycle
    findings: Findings

    def __post_init__(self) -> None:
        self.name = self.config.name
        self.decoupled = self.config.model_transaction_policy.decoupled
        self.instance_count = 0
        self.place_inputs: Callable[[list[m.WireTensor]], list[m.WireTensor]] | None = None
        """Moves a request's inputs to the memory, of the host or a GPU, that the model wants."""
        self.transitions = self.lifecycle.transitions
        self.signature = Signature(self.config)
        self.shaper = OutputShaper(self.config, self.findings)
        self.counters = Counters()
        self.retired = False
        self.gone: Future[None] = Future()
        """Set once the model is retired and its last stub has ended."""
        self._holds = 0

    def enqueue(self, request: Request) -> None:
        """Raises StatusError to refuse the request."""
        if self.place_inputs:
            request.inference.inputs = self.place_inputs(request.inference.inputs)
        self._holds += 1
        request.move("accept")
        try:
            self.scheduler.enqueue(request)
        except StatusError:
            request.move("refuse")
            self.let_go()
            raise

    @contextmanager
    def one_batch(self) -> Iterator[None]:
        """What is enqueued in this block reaches one `execute`. Hold the loop's lock throughout."""
        scheduler = self.scheduler
        self.scheduler = collector = _Collector()
        try:
            yield
        finally:
            self.scheduler = scheduler
            if collector.requests:
                scheduler.enqueue_batch(collector.requests)

    def own_request(
        self, inference: m.Inference, source: Source, deliver: Deliver = lambda *_: None
    ) -> Request:
        """Accept a request that the server makes itself, and that passes through no queue."""
        self.hold()
        request = Request(self, inference, deliver, source)
        request.move("accept")
        return request

    def statistics(self) -> dict[str, Any]:
        return self.counters.report(self.name, self.version)

    def check_ready(self, then: OnReadiness) -> None:
        then(None)

    def hold(self) -> None:
        """Put off finalizing the model until a matching `let_go`."""
        self._holds += 1

    def let_go(self) -> None:
        self._holds -= 1
        if self.retired and not self._holds:
            self._finalize()

    def retire(self) -> None:
        self.retired = True
        if not self._holds:
            self._finalize()

    def _finalize(self) -> None:
        if not self.gone.done():
            self.gone.set_result(None)
