"""Starts stubs through fork servers, one for each start-up environment.

A stub with an execution environment has a fork server to itself, in that environment's Python.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from concurrent import futures
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import msgspec

from pbconform.children import await_exit
from pbconform.host.terminal_relay import guarded
from pbconform.ipc.channel import Ends
from pbconform.ipc.linux import anonymous_memory
from pbconform.protocol.messages import Spawn
from pbconform.threads import in_thread

# What the loader, the interpreter or a numeric library reads once, when it starts.
_READ_AT_START = re.compile(r"LC_.*|LANG|TZ|PYTHON.*|LD_.*|.*_NUM_THREADS")
# It ends as soon as its stubs have, which their hosts have killed by then.
_EXIT_SECONDS = 5

# The working directory must not shadow our imports, but is on a model's path as it is on Triton.
# An execution environment need not hold our packages: they are lent for these imports alone.
# A process group of its own is out of reach of Ctrl-C, so the host can still finalize its models.
_BOOTSTRAP = """\
import os, sys
os.setpgid(0, 0)
path, (package_parent, *borrowed) = sys.path.copy(), sys.argv[2:]
own = [entry for entry in path if entry]
sys.path[:] = [package_parent, *own]
import pbconform
sys.path[:] = own + borrowed
from pbconform.stub.fork_server import main
sys.path[:] = path
main()
"""


class _ForkServer:
    def __init__(
        self, environment: Mapping[str, str], python: str | None = None, stderr: int | None = None
    ) -> None:
        self.control, far = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.control.settimeout(30)
        with far, ExitStack() as undo:
            undo.enter_context(self.control)
            paths = [
                str(Path(__file__).parents[2]),
                *(_homes("msgspec", "numpy") if python else ()),
            ]
            self.process = subprocess.Popen(
                [python or sys.executable, "-Bc", _BOOTSTRAP, str(far.fileno()), *paths],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                pass_fds=[far.fileno()],
            )
            undo.pop_all()
        self.ended = in_thread(self._keep)

    def dismiss(self) -> None:
        """It takes no more orders, and ends with its last stub."""
        self.control.close()

    def close(self) -> None:
        self.dismiss()
        if futures.wait([self.ended], _EXIT_SECONDS).not_done:
            self.process.kill()
            futures.wait([self.ended], _EXIT_SECONDS)

    def _keep(self) -> None:
        # While it is stopped no stub can start, be killed or be reported dead.
        await_exit(self.process.pid, lambda: os.kill(self.process.pid, signal.SIGCONT))
        self.process.wait()


def _homes(*packages: str) -> list[str]:
    return [str(Path(import_module(name).__path__[0]).parent) for name in packages]


class Launcher:
    """May serve many hosts, one after another or at once."""

    def __init__(self) -> None:
        self._servers: dict[frozenset[tuple[str, str]], _ForkServer] = {}
        self._lock = threading.Lock()

    def warm_up(self) -> None:
        """Let the fork server import NumPy while the caller does other things."""
        self._server_for(os.environ)

    def spawn(
        self,
        ends: Ends,
        report: int,
        environment: Mapping[str, str],
        output: int | None,
        python: str | None,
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
            streams = (0, guarded(1), guarded(2)) if output is None else (0, output, output)
            try:
                if python is None:
                    server = self._server_for(environment)
                else:
                    server = _ForkServer(environment, python, output)
                    stack.callback(server.dismiss)
                socket.send_fds(
                    server.control, [b"\0"], [far.fileno(), order, report, *streams, *ends]
                )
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
            if server is None or server.ended.done():
                if server is not None:
                    server.close()
                server = self._servers[key] = _ForkServer(environment)
            return server
