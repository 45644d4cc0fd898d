"""What the case runner and the public API need from a server, whichever it is."""

import os
import re
import sys
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from typing import Any, Literal, NamedTuple

import numpy as np
import psutil

from pbconform.host.process.environments import THIS_PYTHON
from pbconform.ipc.device import count_gpus
from pbconform.protocol.client import Reply, Request, Response
from pbconform.protocol.errors import DeadlineError, InferenceError, TargetError
from pbconform.protocol.findings import Diagnosis, Finding
from pbconform.protocol.options import DeviceKind, ServerOptions
from pbconform.protocol.probes import Fault, IndexEntry, Region, StubInfo
from pbconform.protocol.releases import Packages
from pbconform.protocol.versions import NEWEST, Version, parse_version
from pbconform.system import caller, clock
from pbconform.system.processes import how_it_ended
from pbconform.targets.process_family import ProcessFamily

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

LOCAL_CAPABILITIES: frozenset[Capability] = frozenset(
    (
        "shm-limit",
        "streaming",
        "grpc-rules",
        "metrics",
        "model-control",
        "process-control",
        "server-flags",
        "server-log",
    )
)

START_SECONDS = 60.0


def installed_capabilities() -> frozenset[Capability]:
    """What stubs gain from the packages of this environment."""
    return frozenset(("torch",) if find_spec("torch") else ())


def refusal_to_start(status: int | None, log: str) -> TargetError:
    how = "does not answer" if status is None else how_it_ended(status)
    # Triton prints long tables, or its usage, after the errors that matter.
    lines = log.splitlines()
    errors = [line for line in lines[:-15] if re.match(r"E\d{4} |Bad option|--", line)]
    return TargetError("\n".join([f"the server {how}. From its log:", *errors, *lines[-15:]]))


def read_version(text: str) -> Version:
    try:
        return parse_version(text)
    except ValueError as error:
        raise TargetError(str(error)) from None


class Build(NamedTuple):
    """A backend that is under test, in place of its server's own."""

    path: str
    sha256: str


class Levels(NamedTuple):
    """What a finished request must give back."""

    shared_memory: int
    processes: int
    descriptors: int


class Call(ABC):
    """One request in flight."""

    @abstractmethod
    def next(self, timeout: float) -> Reply:
        """Raises DeadlineError, after which it may be called again, or CrashError."""

    @abstractmethod
    def cancel(self) -> None:
        """Replies that have arrived are still given, then CANCELLED and the end."""

    def is_lost(self) -> bool:
        """Whether the server is known to have let go of it, with nothing more to deliver."""
        return False


def take(queue: "SimpleQueue[Any]", timeout: float, model: str) -> Any:
    deadline, left = clock.monotonic() + timeout, timeout
    while True:
        try:
            return queue.get(timeout=left)
        except Empty:
            if not (left := clock.seconds_until(deadline)):
                raise no_answer(model, timeout) from None


def no_answer(model: str, timeout: float) -> DeadlineError:
    who = f"'{model}'" if model else "the model"
    return DeadlineError(f"{who} gave no answer within {timeout:g} s")


def only_response(reply: Reply) -> Response:
    if isinstance(reply, Response):
        return reply
    raise reply or InferenceError("INTERNAL", "the call ended without a response")


def wait_until(condition: Callable[[], object], timeout: float) -> bool:
    """Poll for a state that gives no signal, often at first."""
    deadline, pause = clock.monotonic() + timeout, 0.0005
    while not condition():
        if clock.monotonic() > deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 1.5, 0.02)
    return True


class Session(ABC):
    """A running server. It starts with the models of `load_at_start`."""

    stub_python = sys.executable
    """An interpreter with the version and the packages that stubs have."""

    def __init__(self, options: ServerOptions) -> None:
        self.options = options
        # Appending, so that the server and its stubs can share it.
        self.log_file = tempfile.TemporaryFile("ab+", buffering=0)  # noqa: SIM115
        self._family = ProcessFamily()
        caller.has_started_a_server = True

    @property
    @abstractmethod
    def pid(self) -> int: ...

    @abstractmethod
    def submit(self, request: Request) -> Call: ...

    def infer(self, request: Request, timeout: float) -> Response:
        call = self.submit(request)
        try:
            return only_response(call.next(timeout))
        except DeadlineError:
            call.cancel()
            raise

    def submit_batch(self, requests: list[Request]) -> list[Call] | None:
        """Hand requests for one model to one `execute`. None if this target has no way to."""
        return None

    def submit_cancelled(self, request: Request) -> None:
        """Have a request reach its model already cancelled, as far as this target can."""
        self.submit(request).cancel()

    @abstractmethod
    def load(self, model: str, timeout: float) -> None: ...

    @abstractmethod
    def unload(self, model: str, timeout: float) -> None:
        """Returns once the model's stubs have ended."""

    @abstractmethod
    def is_ready(self, model: str, version: int | None = None) -> bool: ...

    @abstractmethod
    def is_server_ready(self) -> bool: ...

    @abstractmethod
    def config(self, model: str, version: int | None = None) -> dict[str, Any]: ...

    @abstractmethod
    def index(self) -> list[IndexEntry]: ...

    @abstractmethod
    def metrics(self) -> str: ...

    @abstractmethod
    def statistics(self, model: str, version: int | None = None) -> dict[str, Any]: ...

    @abstractmethod
    def stubs(self) -> list[StubInfo]: ...

    @abstractmethod
    def regions(self) -> list[Region]:
        """Those that exist now, also after the server has stopped."""

    @abstractmethod
    def exit_status(self) -> int | None:
        """None while the server runs. Negative for a signal."""

    @abstractmethod
    def stop(self) -> int:
        """Shut down in good order, and return the exit status."""

    def hang_up(self) -> None:  # noqa: B027
        """Close our connection, for which a server that has been told to stop would wait."""

    def reap(self) -> None:  # noqa: B027
        """Collect a server that has exited. Until then it exists, as far as its stubs can tell."""

    def run_stub(self, arguments: list[str]) -> tuple[int, str]:
        """Run the backend's stub executable by itself, for its exit status and output."""
        raise TargetError("this target has no stub executable")

    @abstractmethod
    def release(self) -> None:
        """Kill what still runs and remove what the server left. Only the log stays readable."""

    def findings(self) -> list[Finding]:
        return []

    def diagnosis(self) -> Diagnosis | None:
        """None from a target that makes no findings."""
        return None

    def stacks(self) -> str:
        """The open requests and the threads of each stub, for someone who waits in vain."""
        return ""

    def inject(self, instance: str, fault: Fault) -> None:
        raise TargetError("this target cannot inject faults")

    def flush_log(self) -> None:  # noqa: B027
        """Get what the server has accepted into the log file."""

    def log_size(self) -> int:
        self.flush_log()
        return os.fstat(self.log_file.fileno()).st_size

    def logs(self, start: int = 0) -> str:
        data = os.pread(self.log_file.fileno(), self.log_size() - start, start)
        return data.decode(errors="replace")

    def processes(self) -> list[psutil.Process]:
        """The live stubs and all that they started, including any that outlived the server."""
        return self._family.members({stub.pid for stub in self.stubs()})

    def shared_memory_in_use(self) -> int:
        return sum(region.used for region in self.regions())

    def levels(self) -> Levels:
        descriptors = psutil.Process(self.pid).num_fds()
        return Levels(self.shared_memory_in_use(), len(self.processes()), descriptors)

    def close(self) -> None:
        if not self.log_file.closed:
            try:
                self.release()
            finally:
                self.log_file.close()


class Target(ABC):
    """A kind of server, which can be started any number of times."""

    name: str
    server_version: Version
    backend_version: Version
    capabilities: frozenset[Capability]
    backends: frozenset[str] = frozenset({"python"})
    """Those that it can run."""
    kept_per_stub = 0
    """Bytes of shared memory that a stub may keep after a request, which are no leak."""
    build: Build | None = None
    stub_packages: Packages | None = None
    """What its models run with, where that is not simply this environment."""
    baseline_name: str | None
    """Its file in `reports/baselines`, without the suffix."""

    device: DeviceKind = "cpu"
    """What its servers may be given."""

    def use_device(self, device: DeviceKind) -> None:
        """Raises TargetError, with the cause, unless the device can be used."""
        if device == "cpu":
            return
        if "server-flags" not in self.capabilities:
            raise TargetError(
                f"{self.name} is not started by pbconform, which cannot give it a GPU"
            )
        self.capabilities |= {"gpu", "two-gpus"} if count_gpus(device) > 1 else {"gpu"}
        if device == "gpu":
            self.capabilities |= {"cuda"}
        self.device = device

    def unlike_container(self, meant_for: str | None = None) -> str:
        """A sentence, if models run with another Python or NumPy than their release's container.

        That release is a real Triton's own, and otherwise the one that the models are meant for.
        """
        if self.stub_packages:
            has_release = self.backend_version != NEWEST
            return self.stub_packages.unlike_container(
                self.backend_version if has_release else self.server_version
            )
        if meant_for and self.server_version == NEWEST:
            return Packages(THIS_PYTHON, np.__version__).unlike_container(parse_version(meant_for))
        return ""

    def regions_kept_by_defects(self, session: Session) -> set[str]:
        """Those of the models that a known defect may now keep from unloading."""
        return set()

    @abstractmethod
    def start(self, options: ServerOptions) -> Session: ...

    def close(self) -> None:  # noqa: B027
        """Release what the target's sessions shared."""
