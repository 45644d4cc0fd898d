"""Starts stubs through fork servers, one for each start-up environment."""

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
from pathlib import Path

import msgspec

from pbconform.host.core.terminal import guarded
from pbconform.ipc.channel import Ends
from pbconform.protocol.messages import Spawn
from pbconform.system.linux import anonymous_memory, packet_socket_pair
from pbconform.system.processes import await_exit, given_limit
from pbconform.system.threads import in_thread

# What the loader, the interpreter or a numeric library reads once, when it starts.
_READ_AT_START = re.compile(
    r"LANG|TZ|.*_NUM_THREADS|PYTHON.*|(LC|LD|GLIBC|MALLOC|NPY|NUMPY|OPENBLAS|MKL|OMP)_.*"
)
# A fork server ends as soon as its stubs have, which their hosts have killed by then.
_EXIT_SECONDS = 5

_PACKAGE = Path(__file__).parents[2]
_HOMES = [str(_PACKAGE.parent), str(Path(msgspec.__file__).parents[1])]
# Not run as a file, which `multiprocessing` would then run again in each child that it spawns.
_BOOTSTRAP = (_PACKAGE / "stub/runtime/bootstrap.py").read_text()


def _command(python: str, entry: str) -> list[str]:
    """Calls `main` of that module. The descriptors for it are to be added."""
    return [python, "-Bc", _BOOTSTRAP, entry, *_HOMES]


class _ForkServer:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self.control, far = packet_socket_pair()
        self.control.settimeout(30)
        with far, ExitStack() as undo:
            undo.enter_context(self.control)
            self.process = subprocess.Popen(
                [
                    *_command(sys.executable, "pbconform.stub.runtime.fork_server"),
                    str(far.fileno()),
                ],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[far.fileno()],
            )
            undo.pop_all()
        self.ended = in_thread(self._keep)

    def close(self) -> None:
        # It takes no more orders, and ends with its last stub.
        self.control.close()
        if futures.wait([self.ended], _EXIT_SECONDS).not_done:
            self.process.kill()
            futures.wait([self.ended], _EXIT_SECONDS)

    def _keep(self) -> None:
        # While it is stopped no stub can start, be killed or be reported dead.
        await_exit(self.process.pid, lambda: os.kill(self.process.pid, signal.SIGCONT))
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
        self,
        ends: Ends,
        report: int,
        environment: Mapping[str, str],
        output: int | None,
        python: str | None,
    ) -> socket.socket:
        """Start a stub on the far ends of a channel, and return its lifeline.

        Given a `python`, the stub is a new process of that interpreter, and otherwise a fork.
        """
        if python not in (None, sys.executable):
            # For `pb_utils` in a process that the model starts, where nothing else lends them.
            environment = {**environment, "PBCONFORM_PACKAGES": os.pathsep.join(_HOMES)}
        spawn = Spawn(
            {os.fsencode(key): os.fsencode(value) for key, value in environment.items()},
            os.getcwdb(),
            given_limit(),
            _command(python, "pbconform.stub.runtime.startup") if python else None,
        )
        with ExitStack() as stack:
            order = anonymous_memory("spawn", 0)
            stack.callback(os.close, order)
            os.pwrite(order, msgspec.msgpack.encode(spawn), 0)
            lifeline, far = packet_socket_pair()
            stack.enter_context(far)
            streams = (0, guarded(1), guarded(2)) if output is None else (0, output, output)
            try:
                server = self._server_for(os.environ if python else environment)
                socket.send_fds(
                    server.control, [b"\0"], [far.fileno(), order, *streams, report, *ends]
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
