"""The client and the process part for a host that runs in this process."""

import gc
import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from pbconform.host.process.launcher import Launcher
from pbconform.protocol.client import Request
from pbconform.protocol.errors import LoadError
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.probes import Region, StubInfo
from pbconform.targets.parts import START_SECONDS, Call, ClientPart, ProcessPart
from pbconform.targets.reference.call import InProcessCall

if TYPE_CHECKING:
    from pbconform.host.server import Host
    from pbconform.kserve.fronts import Fronts
    from pbconform.kserve.marks import Fate
    from pbconform.kserve.settings import Address


class HostClient(ClientPart):
    """Calls the host directly. Only this client can hold a scheduler still to form a batch."""

    def __init__(self, host: "Host") -> None:
        self._host = host
        self.submit = partial(InProcessCall, host)
        self.load, self.unload, self.index = host.load, host.unload, host.index
        self.is_ready, self.is_server_ready = host.is_ready, host.is_server_ready
        self.config, self.statistics, self.metrics = host.config, host.statistics, host.metrics

    def submit_batch(self, requests: list[Request]) -> list[Call]:
        with self._host.lock:
            model = self._host.registry.find(requests[0].model, requests[0].version)
            with model.one_batch():
                return [self.submit(request) for request in requests]

    def submit_cancelled(self, request: Request) -> None:
        with self._host.lock, self._host.registry.find(request.model, request.version).one_batch():
            self.submit(request).cancel()


class HostProcess(ProcessPart):
    """Starts and stops the host, and any fronts that it is asked to put before it."""

    def __init__(
        self, options: ServerOptions, launcher: Launcher, log_fd: int | None = None
    ) -> None:
        super().__init__()
        launcher.warm_up()
        # This import comes late, so that protobuf loads here while NumPy loads in the fork server.
        from pbconform.host.server import Host

        self.pid = os.getpid()
        self._options = options
        self._log_fd = log_fd or self.log_file.fileno()
        self._status: int | None = None
        self._fronts: Fronts | None = None
        self.host = self.inspector = Host(options, launcher, self._log_fd)
        self.cleanup.callback(self.host.close)
        self.direct_client: ClientPart = HostClient(self.host)

    def load_at_start(self) -> bool:
        """Load the first models, and return False if a failure has ended the server."""
        failure = None
        for name in self._options.load_at_start:
            try:
                self.host.load_at_start([name], START_SECONDS)
            except LoadError as error:
                failure = error.message
        if failure and self._options.exit_on_error:
            self.stop()
            os.write(self._log_fd, f"error: creating server: {failure}\n".encode())
            self._status = 1
        return self._status is None

    def listen(self, fronts: Sequence[str]) -> "dict[str, Address]":
        from pbconform.targets.reference.served import open_fronts

        self._fronts = open_fronts(self.host, fronts, self._options.header_forward_pattern)
        self.cleanup.callback(self._fronts.close)
        return self._fronts.addresses

    def fate_of(self, mark: str) -> "Fate":
        return self._fronts.fate_of(mark) if self._fronts else "absent"

    def stubs(self) -> list[StubInfo]:
        return self.host.stubs()

    def regions(self) -> list[Region]:
        return self.host.regions()

    def shared_memory_in_use(self) -> int:
        return super().shared_memory_in_use() + self.host.shared_bytes()

    def flush_log(self) -> None:
        self.host.drain()

    def collect_garbage(self) -> None:
        gc.collect()

    def exit_status(self) -> int | None:
        return self._status

    def stop(self) -> int:
        try:
            self._status = 0 if (self._fronts or self.host).shut_down() else 1
        finally:
            self.host.close()
        return self._status
