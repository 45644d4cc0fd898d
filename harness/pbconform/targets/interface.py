"""What the case runner and the public API need from a server, whichever server it is.

A `Target` is a kind of server, and each start of one gives a `Session`. A session is put together
from the parts that `parts.py` describes. Plugins import all of these names from this module.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import numpy as np

from pbconform.host.process.environments import THIS_PYTHON
from pbconform.ipc.device import count_gpus
from pbconform.protocol.errors import DeadlineError, TargetError
from pbconform.protocol.findings import Diagnosis, Finding
from pbconform.protocol.options import DeviceKind, ServerOptions
from pbconform.protocol.probes import Region, StubInfo
from pbconform.protocol.releases import Packages
from pbconform.protocol.versions import NEWEST, Version, parse_version
from pbconform.system import caller, clock
from pbconform.targets.parts import Call as Call
from pbconform.targets.parts import Capability as Capability
from pbconform.targets.parts import ClientPart as ClientPart
from pbconform.targets.parts import InspectorPart as InspectorPart
from pbconform.targets.parts import ProcessPart as ProcessPart
from pbconform.targets.parts import capabilities_of as capabilities_of


class Workarounds(NamedTuple):
    """What the runner must tolerate of a server with known defects. By default that is nothing."""

    ending_seconds: float = 0.0
    """How long the calls that a case leaves open get to end, before they are cancelled."""
    kept_per_stub: int = 0
    """The bytes of shared memory that each stub may keep after a case, which are no leak."""
    excuses_stop: Callable[[int, set[str]], bool] = lambda status, regions: False
    """Says whether a defect explains a stop that had this status and left these regions."""


class Session:
    """One running server, which has started with the models of `options.load_at_start`.

    It holds the parts, and offers their most used members under the same names. Those that need a
    process raise TargetError without one. The log and the findings are empty without their part.
    """

    def __init__(
        self,
        options: ServerOptions,
        client: ClientPart,
        process: ProcessPart | None = None,
        inspector: InspectorPart | None = None,
        workarounds: Workarounds = Workarounds(),  # noqa: B008
    ) -> None:
        caller.has_started_a_server = True
        self.options, self.workarounds = options, workarounds
        self.client, self.process, self.inspector = client, process, inspector
        self.submit, self.infer = client.submit, client.infer
        self.load, self.unload, self.index = client.load, client.unload, client.index
        self.is_server_ready, self.metrics = client.is_server_ready, client.metrics

    def is_ready(self, model: str, version: int | None = None) -> bool:
        return self.client.is_ready(model, version)

    def config(self, model: str, version: int | None = None) -> dict[str, Any]:
        return self.client.config(model, version)

    def statistics(self, model: str, version: int | None = None) -> dict[str, Any]:
        return self.client.statistics(model, version)

    def require_process(self) -> ProcessPart:
        if self.process is None:
            raise TargetError("a server that was started elsewhere shows no processes")
        return self.process

    @property
    def pid(self) -> int:
        return self.require_process().pid

    def stubs(self) -> list[StubInfo]:
        return self.require_process().stubs()

    def regions(self) -> list[Region]:
        return self.require_process().regions()

    def exit_status(self) -> int | None:
        """None unless the server is known to have ended."""
        return self.process.exit_status() if self.process else None

    def log_size(self) -> int:
        return self.process.log_size() if self.process else 0

    def logs(self, start: int = 0) -> str:
        return self.process.logs(start) if self.process else ""

    def findings(self) -> list[Finding]:
        return self.inspector.findings() if self.inspector else []

    def diagnosis(self) -> Diagnosis | None:
        return self.inspector.diagnosis() if self.inspector else None

    def stacks(self) -> str:
        return self.inspector.stacks() if self.inspector else ""

    def stop(self) -> int:
        """Shut the server down in good order, and return its exit status."""
        process = self.require_process()
        # A stopping server waits for the calls of its clients.
        self.client.close()
        return process.stop()

    def let_end(self) -> None:
        """Call this before `close`, unless in a hurry. It does nothing for a plain build."""
        if self.process and self.process.needs_orderly_end:
            self.client.close()
            self.process.let_end()

    def close(self) -> None:
        """Disconnect, kill whatever we have started, and remove what it has left."""
        try:
            self.client.close()
        finally:
            if self.process:
                self.process.close()


class Build(NamedTuple):
    """A backend that is under test, in place of its server's own."""

    path: str
    sha256: str


class Target(ABC):
    """A kind of server, which can be started any number of times."""

    name: str
    server_version: Version
    backend_version: Version
    capabilities: frozenset[Capability]
    """What `capabilities_of` gives for its sessions' parts, and facts such as `torch` and `gpu`."""
    baseline_name: str | None
    """The name of its file in `reports/baselines`, without the suffix."""
    backends: frozenset[str] = frozenset({"python"})
    """The backends that its servers can run."""
    build: Build | None = None
    stub_packages: Packages | None = None
    """The Python and NumPy that its models run with, unless those are this environment's."""
    device: DeviceKind = "cpu"
    """The device that its servers may be given."""
    debug_allocator = False
    """Whether its stubs run under Python's debug allocator."""

    @abstractmethod
    def start(self, options: ServerOptions) -> Session: ...

    def use_device(self, device: DeviceKind) -> None:
        """Let its servers have a device, or raise a TargetError that says why they cannot."""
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

    def use_debug_allocator(self) -> None:
        """Run its stubs under Python's debug allocator, or raise TargetError if it cannot."""
        raise TargetError(f"{self.name} cannot run its stubs under Python's debug allocator")

    def unlike_container(self, meant_for: str | None = None) -> str:
        """A warning if models run with another Python or NumPy than in their release's container.

        On a real Triton that is the server's own release. On the reference it is `meant_for`, the
        release on which the user will deploy the models.
        """
        if self.stub_packages:
            has_release = self.backend_version != NEWEST
            return self.stub_packages.unlike_container(
                self.backend_version if has_release else self.server_version
            )
        if meant_for and self.server_version == NEWEST:
            return Packages(THIS_PYTHON, np.__version__).unlike_container(parse_version(meant_for))
        return ""

    def close(self) -> None:  # noqa: B027
        """Release what the target's sessions have shared."""


def read_version(text: str) -> Version:
    try:
        return parse_version(text)
    except ValueError as error:
        raise TargetError(str(error)) from None


def take(queue: "SimpleQueue[Any]", timeout: float, model: str) -> Any:
    """Wait for a model's next reply. Time spent at a debugger's prompt does not count."""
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


def wait_until(condition: Callable[[], object], timeout: float) -> bool:
    """Poll for a state that nothing signals, and return whether it came in time."""
    deadline, pause = clock.monotonic() + timeout, 0.0005
    while not condition():
        if clock.monotonic() > deadline:
            return False
        time.sleep(pause)
        pause = min(pause * 1.5, 0.02)
    return True
