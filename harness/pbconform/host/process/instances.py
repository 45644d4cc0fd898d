"""All the instances of one host whose stubs have not ended."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count

from pbconform.host.core.findings import Findings
from pbconform.host.core.lifecycle import InstanceLifecycle
from pbconform.host.core.log import Log
from pbconform.host.core.loop import Loop
from pbconform.host.process.backend_options import BackendOptions
from pbconform.host.process.instance import Instance, Wiring
from pbconform.host.process.launcher import Launcher
from pbconform.host.process.peer import Handlers, Peer
from pbconform.host.process.stub_process import StubProcess
from pbconform.ipc.channel import HAS_BUFFERS
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError
from pbconform.protocol.options import ServerOptions


class Instances:
    def __init__(
        self, options: ServerOptions, launcher: Launcher, loop: Loop, log: Log, findings: Findings
    ) -> None:
        self.lifecycle = InstanceLifecycle()
        self.closing = False
        self._options, self._launcher = options, launcher
        self._loop, self._log, self._findings = loop, log, findings
        self._running: dict[Instance, None] = {}
        # Requests are numbered by model, so that a finding can say "request 3 to 'model'".
        self._keys: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(1))

    def route(self, handlers: Handlers, on_peer_closed: Callable[[Peer], None]) -> None:
        """Say who answers the messages that are not about a stub's own requests."""

        def closed(peer: Peer) -> None:
            on_peer_closed(peer)
            for other in self.peers():
                other.forget(peer.arena_id)

        reports = self._loop, self._log, self._findings
        timeout = self._options.readiness_timeout
        self._wiring = Wiring(handlers, closed, self.lifecycle, *reports, timeout)

    def __iter__(self) -> Iterator[Instance]:
        return iter(list(self._running))

    def launch(self, model: str, start: m.StartModel, backend: BackendOptions) -> Instance:
        """Start a stub. This blocks until the fork server has taken the order."""
        loop = self._loop
        process = StubProcess(start, backend, self._options, self._launcher, loop, self._log.fd)
        with loop.lock:
            if self.closing:
                process.ends.close()
                process.discard()
                raise StatusError("UNAVAILABLE", "Server not ready")
            try:
                instance = Instance(model, start, process, self._keys[model], self._wiring)
            except OSError as error:
                process.discard()
                raise StatusError("INTERNAL", f"Failed to map shared memory: {error}") from None
            self._running[instance] = None
            process.exited.add_done_callback(lambda _: self._running.pop(instance))
        return instance

    def peers(self) -> list[Peer]:
        return [peer for instance in self._running for peer in instance.peers]

    def drain(self) -> None:
        """Handle everything that stubs have posted so far."""
        for peer in self.peers():
            peer.drain()
        self._log.flush()

    def trim(self) -> None:
        """Have stubs give their idle buffers back. A stub has no thread to run a timer itself."""
        # A quiet stub has not yet been told of the blocks that were dropped since it last wrote.
        self.drain()
        for instance in self:
            peer = instance.peer
            if instance.started.done() and not peer.closed and peer.channel.gauges[HAS_BUFFERS]:
                peer.post(m.Trim())
