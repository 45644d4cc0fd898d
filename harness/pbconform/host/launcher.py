"""Starts stubs through fork servers, one for each start-up environment."""

import os
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import msgspec

from pbconform.ipc.channel import Ends
from pbconform.ipc.linux import anonymous_memory
from pbconform.protocol.messages import Spawn

# What the loader, the interpreter or a numeric library reads once, when it starts.
_READ_AT_START = re.compile(r"LC_.*|LANG|TZ|PYTHON.*|LD_.*|.*_NUM_THREADS")

# The working directory must not shadow our imports, but is on a model's path as it is on Triton.
_BOOTSTRAP = """\
import sys
path = sys.path.copy()
sys.path[:] = [entry for entry in path if entry] + [sys.argv.pop()]
from pbconform.stub.fork_server import main
sys.path[:] = path
main()
"""


class _ForkServer:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.control, far = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.control.settimeout(30)
        with far:
            package_parent = Path(__file__).parents[2]
            self.process = subprocess.Popen(
                [sys.executable, "-c", _BOOTSTRAP, str(far.fileno()), package_parent],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[far.fileno()],
                # Out of reach of Ctrl-C, so that the host can still finalize its models.
                start_new_session=True,
            )

    def close(self) -> None:
        self.control.close()
        try:
            self.process.wait(5)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()


class Launcher:
    """May serve many hosts, one after another or at once."""

    def __init__(self) -> None:
        self._servers: dict[frozenset[tuple[str, str]], _ForkServer] = {}
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        """Let the fork server import NumPy while the caller does other things."""
        self._server_for(os.environ)

    def spawn(
        self, ends: Ends, environment: Mapping[str, str], output: int | None
    ) -> socket.socket:
        """Start a stub on the far ends of a channel, and return its lifeline."""
        spawn = Spawn(
            {os.fsencode(key): os.fsencode(value) for key, value in environment.items()},
            os.getcwdb(),
        )
        with ExitStack() as stack:
            order = anonymous_memory("spawn", 0)
            stack.callback(os.close, order)
            os.pwrite(order, msgspec.msgpack.encode(spawn), 0)
            lifeline, far = socket.socketpair(type=socket.SOCK_SEQPACKET)
            stack.enter_context(far)
            streams = (0, 1, 2) if output is None else (0, output, output)
            control = self._server_for(environment).control
            try:
                socket.send_fds(control, [b"\0"], [far.fileno(), order, *streams, *ends])
            except OSError:
                lifeline.close()
                raise
        lifeline.setblocking(False)
        return lifeline

    def close(self) -> None:
        with self._lock:
            while self._servers:
                self._servers.popitem()[1].close()

    def _server_for(self, environment: Mapping[str, str]) -> _ForkServer:
        key = frozenset(item for item in environment.items() if _READ_AT_START.fullmatch(item[0]))
        with self._lock:
            server = self._servers.get(key)
            if server is None or server.process.poll() is not None:
                if server is not None:
                    server.close()
                server = self._servers[key] = _ForkServer(environment)
            return server
