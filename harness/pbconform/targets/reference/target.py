"""Puts the reference's sessions together.

Two choices are made independently. The host runs in this process, unless a case signals it or sets
its environment, and that decides the process part and the inspector. Requests go straight to the
host, unless the target's name asks for a front, and that decides the client.
"""

from contextlib import ExitStack, closing
from importlib.util import find_spec
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pbconform.host.process.backend_options import check_command_line
from pbconform.host.process.launcher import Launcher
from pbconform.protocol.errors import TargetError
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.versions import NEWEST
from pbconform.targets.interface import Session, Target, capabilities_of
from pbconform.targets.reference.in_process import HostProcess

if TYPE_CHECKING:
    from pbconform.targets.reference.child import ChildProcess

_FRONTS = {
    "reference": (),
    "reference:grpc": ("http", "metrics", "grpc"),
    "reference:http": ("http", "metrics"),
}


class ReferenceTarget(Target):
    name = baseline_name = "reference"
    server_version = backend_version = NEWEST

    def __init__(self, name: str = "reference") -> None:
        self.name, self._fronts = name, _FRONTS[name]
        self.capabilities = capabilities_of(self._fronts, HostProcess, inspector=True)
        if find_spec("torch"):
            self.capabilities |= {"torch"}
        if self._fronts:
            # The fronts need the `serve` extra, and its absence is reported now.
            from pbconform.targets.reference.served import ServedClient

            self._served_client = ServedClient
        self._launcher = Launcher()

    def use_debug_allocator(self) -> None:
        self.debug_allocator = True

    def start(self, options: ServerOptions) -> Session:
        if self.debug_allocator:
            options = replace(options, debug_allocator=True)
        check_command_line(options.backend_config)
        if options.tracing:
            raise TargetError("the reference does not implement tracing")
        with ExitStack() as undo:
            process = undo.enter_context(closing(self._start_host(options)))
            if not process.load_at_start():
                raise process.refusal_to_start()
            client = process.direct_client
            if self._fronts:
                client = self._served_client(process.listen(self._fronts), process.fate_of)
            undo.pop_all()
        return Session(options, client, process, process.inspector)

    def close(self) -> None:
        self._launcher.close()

    def _start_host(self, options: ServerOptions) -> "HostProcess | ChildProcess":
        if options.own_process or options.environment:
            from pbconform.targets.reference.child import ChildProcess

            return ChildProcess(options)
        return HostProcess(options, self._launcher)
