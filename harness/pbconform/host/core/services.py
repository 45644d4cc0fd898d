"""What all the parts of one host share."""

from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import TYPE_CHECKING, Any

from pbconform.host.core.findings import Findings
from pbconform.host.core.log import Log
from pbconform.host.core.loop import Loop
from pbconform.host.process.devices import Devices
from pbconform.host.process.environments import Environments
from pbconform.host.process.launcher import Launcher
from pbconform.ipc.arena import Arena, new_arena_fd
from pbconform.ipc.spinning import Spinner
from pbconform.protocol import messages as m
from pbconform.protocol.options import ServerOptions

if TYPE_CHECKING:
    from pbconform.host.process.instance import Instance
    from pbconform.host.process.peer import Peer


class Services:
    def __init__(self, options: ServerOptions, launcher: Launcher, log_fd: int) -> None:
        self.options = options
        self.launcher = launcher
        self.log = Log(log_fd, options.log_verbose)
        self.environments = Environments(self.log)
        self.arena = Arena(new_arena_fd())
        self.devices = None if options.device == "cpu" else Devices(options, self.arena, self.log)
        self.gpus = self.devices.pools.count if self.devices else 0
        self.loop = Loop(
            self.log.flush, lambda text: self.log.write("ERROR", text), Spinner(options.device)
        )
        self.findings = Findings()
        self.request_keys: defaultdict[str, count[int]] = defaultdict(lambda: count(1))
        """By model, so that a finding can name a request by its key."""
        self.instances: dict[Instance, None] = {}
        """Every instance whose process has not ended."""
        self.handlers: dict[type, Callable[[Peer, Any], None]] = {}
        """For the messages that any stub may send, beyond those about its own requests."""
        if self.devices:
            self.handlers[m.Reserve] = self.devices.on_reserve
        self.on_peer_closed: list[Callable[[Peer], None]] = []
        self.closing = False
        self.owns_heap = False
        """The process is only a server, so malloc's free memory is not kept for a test's use."""

    def drain(self) -> None:
        """Catch up with everything that stubs have posted."""
        for instance in list(self.instances):
            for peer in instance.peers.copy():
                peer.drain()
        self.log.flush()
