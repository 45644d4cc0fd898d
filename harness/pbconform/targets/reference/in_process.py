"""The reference as a target."""

import os
from contextlib import ExitStack, closing
from typing import Any

from pbconform.host.process.backend_options import check_command_line
from pbconform.host.process.launcher import Launcher
from pbconform.protocol.client import Request
from pbconform.protocol.errors import LoadError, TargetError
from pbconform.protocol.findings import Diagnosis, Finding
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.probes import Fault, IndexEntry, Region, StubInfo
from pbconform.protocol.versions import NEWEST
from pbconform.targets.interface import (
    LOCAL_CAPABILITIES,
    START_SECONDS,
    Call,
    Session,
    Target,
    installed_capabilities,
    refusal_to_start,
)
from pbconform.targets.reference.call import InProcessCall


class ReferenceTarget(Target):
    name = baseline_name = "reference"
    server_version = backend_version = NEWEST
    capabilities = LOCAL_CAPABILITIES | installed_capabilities() | {"corrupt-ipc", "server-fault"}

    def __init__(self) -> None:
        self._launcher = Launcher()

    def start(self, options: ServerOptions) -> Session:
        check_command_line(options.backend_config)
        if options.tracing:
            raise TargetError("the reference does not implement tracing")
        if options.own_process or options.environment:
            return self.in_child(options)
        with ExitStack() as undo:
            session = undo.enter_context(closing(self.in_process(options, self._launcher)))
            if not session.load_at_start():
                raise refusal_to_start(session.exit_status(), session.logs())
            undo.pop_all()
        return session

    def in_child(self, options: ServerOptions) -> Session:
        from pbconform.targets.reference.child import ChildSession

        return ChildSession(options)

    def in_process(self, options: ServerOptions, launcher: Launcher) -> "ReferenceSession":
        return ReferenceSession(options, launcher)

    def close(self) -> None:
        self._launcher.close()


class ReferenceSession(Session):
    """The host, in this process."""

    def __init__(
        self, options: ServerOptions, launcher: Launcher, log_fd: int | None = None
    ) -> None:
        super().__init__(options)
        launcher.warm_up()
        # Imported now, so that protobuf loads here while NumPy loads in the fork server.
        from pbconform.host.server import Host

        self.host = Host(options, launcher, log_fd or self.log_file.fileno())
        self._log_fd = log_fd or self.log_file.fileno()
        self._status: int | None = None

    def load_at_start(self) -> bool:
        """False if a failure has ended the server."""
        failure = None
        for name in self.options.load_at_start:
            try:
                self.host.load_at_start([name], START_SECONDS)
            except LoadError as error:
                failure = error.message
        if failure and self.options.exit_on_error:
            self.stop()
            os.write(self._log_fd, f"error: creating server: {failure}\n".encode())
            self._status = 1
        return self._status is None

    @property
    def pid(self) -> int:
        return os.getpid()

    def submit(self, request: Request) -> Call:
        return InProcessCall(self.host, request)

    def submit_batch(self, requests: list[Request]) -> list[Call]:
        with self.host.lock:
            model = self.host.registry.find(requests[0].model, requests[0].version)
            with model.one_batch():
                return [self.submit(request) for request in requests]

    def submit_cancelled(self, request: Request) -> None:
        with self.host.lock, self.host.registry.find(request.model, request.version).one_batch():
            self.submit(request).cancel()

    def load(self, model: str, timeout: float) -> None:
        self.host.load(model, timeout)

    def unload(self, model: str, timeout: float) -> None:
        self.host.unload(model, timeout)

    def is_ready(self, model: str, version: int | None = None) -> bool:
        return self.host.is_ready(model, version)

    def is_server_ready(self) -> bool:
        return self.host.is_server_ready()

    def config(self, model: str, version: int | None = None) -> dict[str, Any]:
        return self.host.config(model, version)

    def index(self) -> list[IndexEntry]:
        return self.host.index()

    def metrics(self) -> str:
        return self.host.metrics()

    def statistics(self, model: str, version: int | None = None) -> dict[str, Any]:
        return self.host.statistics(model, version)

    def stubs(self) -> list[StubInfo]:
        return self.host.stubs()

    def regions(self) -> list[Region]:
        return self.host.regions()

    def shared_memory_in_use(self) -> int:
        return super().shared_memory_in_use() + self.host.shared_bytes()

    def findings(self) -> list[Finding]:
        return self.host.findings()

    def diagnosis(self) -> Diagnosis:
        return self.host.diagnosis()

    def stacks(self) -> str:
        return self.host.stacks()

    def inject(self, instance: str, fault: Fault) -> None:
        self.host.inject(instance, fault)

    def flush_log(self) -> None:
        self.host.drain()

    def exit_status(self) -> int | None:
        return self._status

    def stop(self) -> int:
        try:
            self._status = 0 if self.shut_down() else 1
        finally:
            self.host.close()
        return self._status

    def shut_down(self) -> bool:
        return self.host.shut_down()

    def release(self) -> None:
        self.host.close()
