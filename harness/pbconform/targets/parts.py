"""The parts that a session is made of, and the capabilities that follow from them.

Every session has a *client*, which sends requests and asks about models. That is all that one can
do with a server that someone else has started.

If pbconform starts the server, the session also has a *process*. This part reads the server's log,
finds its stubs and their shared memory, and stops it.

The reference adds an *inspector*, which looks inside the host for what no protocol shows.

The parts vary independently. `reference:grpc` has the same client as Triton and the same inspector
as `reference`, for example. A part that cannot exist is left out, so that nothing has to pretend,
and `capabilities_of` then leaves out the capabilities that the part would bring.
"""

import os
import re
import sys
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from typing import Any, Literal, NamedTuple, Protocol

import psutil

from pbconform.protocol.client import Reply, Request, Response
from pbconform.protocol.errors import DeadlineError, InferenceError, TargetError
from pbconform.protocol.findings import Diagnosis, Finding
from pbconform.protocol.probes import Fault, IndexEntry, Region, StubInfo
from pbconform.protocol.results import MemoryReport
from pbconform.system import caller
from pbconform.system.processes import how_it_ended
from pbconform.targets.memory_reports import allocator_reports
from pbconform.targets.server_process import ProcessFamily

Capability = Literal[
    "corrupt-ipc",
    "cuda",
    "server-fault",
    "shared-memory",
    "shm-limit",
    "streaming",
    "gpu",
    "grpc",
    "grpc-rules",
    "http",
    "metrics",
    "model-control",
    "process-control",
    "server-flags",
    "server-log",
    "torch",
    "tracing",
    "triton-binary",
    "two-gpus",
]

START_SECONDS = 60.0

_OF_FRONTS: dict[str, set[Capability]] = {
    "grpc": {"grpc", "grpc-rules", "streaming"},
    "http": {"http"},
    "metrics": {"metrics"},
}


def capabilities_of(
    fronts: Collection[str], process: "type[ProcessPart] | None" = None, inspector: bool = False
) -> frozenset[Capability]:
    """What a session can do with a client for these fronts, and with these other parts."""
    # A client that uses no front calls the host directly, and follows the rules of gRPC.
    found: set[Capability] = set() if fronts else {"grpc-rules", "streaming", "metrics"}
    found.update(*(_OF_FRONTS[front] for front in fronts))
    if process:
        found |= process.capabilities
    if process and fronts:
        # We start the server on this machine, and allow it to use its clients' regions.
        found.add("shared-memory")
    if inspector:
        found |= {"corrupt-ipc", "server-fault"}
    return frozenset(found)


class Call(ABC):
    """One request in flight."""

    @abstractmethod
    def next(self, timeout: float) -> Reply:
        """Return the next response or error, or None at the end.

        It raises CrashError if the server has gone, and DeadlineError if nothing comes in time.
        After a DeadlineError it may be called again.
        """

    @abstractmethod
    def cancel(self) -> None:
        """Cancel the request. `next` still gives what has arrived, then CANCELLED and the end."""

    def is_lost(self) -> bool:
        """Whether the server is known to have dropped the request, with nothing left to deliver."""
        return False


def only_response(reply: Reply) -> Response:
    if isinstance(reply, Response):
        return reply
    raise reply or InferenceError("INTERNAL", "the call ended without a response")


class ClientPart(ABC):
    """Sends requests to a server, and asks it about its models.

    The members that are only annotated here may be methods, or functions set on the instance. They
    raise StatusError if the server refuses, DeadlineError if it is late, and CrashError if it has
    gone. Most take a model's name, and then a timeout in seconds or a version, which may be None.
    """

    addresses: Mapping[str, tuple[str, int]] = {}
    """The host and port of each front that it uses: `grpc`, `http` or `metrics`."""

    submit: Callable[[Request], Call]
    load: Callable[[str, float], None]
    unload: Callable[[str, float], None]
    """It returns only once the model's stubs have ended."""
    is_ready: Callable[[str, int | None], bool]
    is_server_ready: Callable[[], bool]
    config: Callable[[str, int | None], dict[str, Any]]
    statistics: Callable[[str, int | None], dict[str, Any]]
    index: Callable[[], list[IndexEntry]]
    metrics: Callable[[], str]
    """It returns the Prometheus page."""

    def infer(self, request: Request, timeout: float) -> Response:
        call = self.submit(request)
        try:
            return only_response(call.next(timeout))
        except DeadlineError:
            call.cancel()
            raise

    def submit_batch(self, requests: list[Request]) -> list[Call] | None:
        """Hand requests for one model to one `execute`, or return None if this client cannot."""
        return None

    def submit_cancelled(self, request: Request) -> None:
        """Send a request and cancel it, before its model sees it if this client can ensure that."""
        self.submit(request).cancel()

    def close(self) -> None:  # noqa: B027
        """Close the connection. This may be called more than once."""


class Levels(NamedTuple):
    """How much a server holds of each resource that a finished request must give back."""

    shared_memory: int
    processes: int
    descriptors: int


class ProcessPart(ABC):
    """A server that pbconform has started, as the operating system shows it.

    A subclass has its server write to `log_file`. It registers with `cleanup` whatever kills the
    server and removes what the server leaves behind.
    """

    capabilities: frozenset[Capability] = frozenset(
        ("model-control", "process-control", "server-flags", "server-log", "shm-limit")
    )
    pid: int
    stub_python = sys.executable
    """An interpreter with the version and the packages that the stubs have."""
    needs_orderly_end = False
    """Whether killing the server would lose something, such as counts of coverage."""

    def __init__(self) -> None:
        caller.has_started_a_server = True
        self.cleanup = ExitStack()
        # The file is opened for appending, so that the server and its stubs can share it.
        self.log_file = self.cleanup.enter_context(tempfile.TemporaryFile("ab+", buffering=0))  # noqa: SIM115
        self._family = ProcessFamily()
        self._log_searched = 0

    @abstractmethod
    def stubs(self) -> list[StubInfo]: ...

    @abstractmethod
    def regions(self) -> list[Region]:
        """The regions that exist now. This also works after the server has stopped."""

    @abstractmethod
    def exit_status(self) -> int | None:
        """None while the server runs, and negative if a signal has ended it."""

    @abstractmethod
    def stop(self) -> int:
        """Shut the server down in good order, and return its exit status."""

    def let_end(self) -> None:  # noqa: B027
        """With `needs_orderly_end`, let the server and its stubs exit, whatever their state."""

    def new_reports(self) -> list[MemoryReport]:
        """The reports of memory errors that have come since the last call."""
        start, self._log_searched = self._log_searched, self.log_size()
        return allocator_reports(self.logs(start))

    def hang_up(self) -> None:  # noqa: B027
        """Close any connection of this part's own, for which a stopping server would wait."""

    def reap(self) -> None:  # noqa: B027
        """Collect a server that has exited. Until then it exists, as far as its stubs can tell."""

    def run_stub(self, arguments: list[str]) -> tuple[int, str]:
        """Run the backend's stub executable by itself, and return its exit status and output."""
        raise TargetError("this target has no stub executable")

    def flush_log(self) -> None:  # noqa: B027
        """Write to the log file any records that the server still holds."""

    def collect_garbage(self) -> None:  # noqa: B027
        """If the server has a garbage collector, run it, so that what is left is really held."""

    def log_size(self) -> int:
        self.flush_log()
        return os.fstat(self.log_file.fileno()).st_size

    def logs(self, start: int = 0) -> str:
        data = os.pread(self.log_file.fileno(), self.log_size() - start, start)
        return data.decode(errors="replace")

    def refusal_to_start(self) -> TargetError:
        """The error for a server that has not come up, with the part of its log that says why."""
        status, lines = self.exit_status(), self.logs().splitlines()
        how = "does not answer" if status is None else how_it_ended(status)
        # Triton prints long tables, or its usage, after the errors that matter.
        errors = [line for line in lines[:-15] if re.match(r"E\d{4} |Bad option|--", line)]
        quoted = [*errors, *lines[-15:], *self.fatal_reports()]
        return TargetError("\n".join([f"the server {how}. From its log:", *quoted]))

    def fatal_reports(self) -> list[str]:
        """The new reports that may explain why a start or a load has failed."""
        return [report.text for report in self.new_reports() if report.kind == "fatal"]

    def processes(self) -> list[psutil.Process]:
        """The live stubs and all that they have started.

        A process that one call has seen is still found after its parent has gone. So whoever ends
        the server calls this first, in order to see afterwards what has outlived it.
        """
        return self._family.members({stub.pid for stub in self.stubs()})

    def shared_memory_in_use(self) -> int:
        return sum(region.used for region in self.regions())

    def levels(self) -> Levels:
        descriptors = psutil.Process(self.pid).num_fds()
        return Levels(self.shared_memory_in_use(), len(self.processes()), descriptors)

    def close(self) -> None:
        self.cleanup.close()


class InspectorPart(Protocol):
    """Looks inside the reference's host. The host itself has these methods."""

    def findings(self) -> list[Finding]:
        """All findings so far, after the stubs have been asked for the tensors that they hold."""

    def diagnosis(self) -> Diagnosis | None:
        """What the host knows without asking its stubs, or None if the host has gone."""

    def stacks(self) -> str:
        """The open requests and the threads of each stub, to explain a wait that has timed out."""

    def inject(self, instance: str, fault: Fault) -> None: ...
