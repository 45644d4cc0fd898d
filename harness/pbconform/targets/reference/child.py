"""The reference's host in a child process, for cases that signal it or set its environment.

The child runs the parts of `in_process.py`. The parts in the parent forward each method to them
over a private socket, naming it by a path such as `client.config`. The child answers each question
on a thread of its own, so that a long wait does not hold up the others.

The socket carries pickles. That is safe because both ends belong to the harness, and no stub
inherits it.
"""

import os
import signal
import socket
import sys
import threading
import weakref
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from functools import partial
from itertools import count
from multiprocessing.connection import Connection
from operator import attrgetter
from queue import Empty, SimpleQueue
from types import SimpleNamespace
from typing import Any

from pbconform.host.process.launcher import Launcher
from pbconform.protocol.client import Reply, Request
from pbconform.protocol.errors import CrashError, DeadlineError
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.probes import Region, StubInfo
from pbconform.system.janitor import temporary_folder
from pbconform.targets.interface import Call, ClientPart, InspectorPart, ProcessPart, wait_until
from pbconform.targets.parts import START_SECONDS
from pbconform.targets.reference.in_process import HostProcess
from pbconform.targets.server_process import ServerProcess

# An answer may take this much longer than the work itself, since the child may be starved of CPU.
_MARGIN_SECONDS = 30


class _Link:
    """The parent's end of the socket."""

    def __init__(self, connection: Connection, child: ServerProcess) -> None:
        self._connection = connection
        self._child = child
        self._sending = threading.Lock()
        self._numbers = count()
        self._pending: dict[int, Future[Any]] = {}
        self.closed: Future[None] = Future()
        self.dropped: SimpleQueue[int] = SimpleQueue()
        """The calls that nobody holds any more. A finalizer may not send, so the next call does."""
        threading.Thread(target=self._receive, daemon=True).start()

    def ask(self, method: str, *args: Any, takes: float = 0) -> Any:
        """Call a method in the child. `takes` is the time for which the method itself may wait."""
        number, limit = next(self._numbers), takes + _MARGIN_SECONDS
        answer = self._pending[number] = Future[Any]()
        with suppress(OSError), self._sending:
            self._connection.send((number, method, args))
        wait([answer, self.closed], limit, "FIRST_COMPLETED")
        if answer.done():
            return answer.result()
        if self.closed.done():
            wait_until(lambda: self._child.status is not None, _MARGIN_SECONDS)
            raise CrashError(f"the server went away: it {self._child.ending}")
        raise DeadlineError(f"the server did not answer within {limit:g} s")

    def ask_or(self, if_gone: Any, method: str, *args: Any, takes: float = 0) -> Any:
        """Ask a question that still has an answer once the child has gone."""
        try:
            return self.ask(method, *args, takes=takes)
        except CrashError:
            return if_gone

    def take_dropped(self) -> list[int]:
        numbers = []
        with suppress(Empty):
            while True:
                numbers.append(self.dropped.get_nowait())
        return numbers

    def _receive(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                number, value, error = self._connection.recv()
                answer = self._pending.pop(number)
                answer.set_exception(error) if error else answer.set_result(value)
        self.closed.set_result(None)


class _ChildCall(Call):
    def __init__(self, link: _Link, request: Request) -> None:
        self._link = link
        self._number = link.ask("submit", request, link.take_dropped())
        weakref.finalize(self, link.dropped.put, self._number)

    def next(self, timeout: float) -> Reply:
        reply: Reply = self._link.ask("next", self._number, timeout, takes=timeout)
        return reply

    def cancel(self) -> None:
        self._link.ask_or(None, "cancel", self._number)


class _ChildClient(ClientPart):
    def __init__(self, link: _Link) -> None:
        self._link = link
        self.submit = partial(_ChildCall, link)
        for name in ("is_ready", "is_server_ready", "config", "statistics", "index", "metrics"):
            setattr(self, name, partial(link.ask, f"client.{name}"))

    def load(self, model: str, timeout: float) -> None:
        self._link.ask("client.load", model, timeout, takes=timeout)

    def unload(self, model: str, timeout: float) -> None:
        self._link.ask("client.unload", model, timeout, takes=timeout)


class ChildProcess(ProcessPart):
    """Stands for the `HostProcess` in the child, and has the same members."""

    def __init__(self, options: ServerOptions) -> None:
        super().__init__()
        self._options = options
        with ExitStack() as undo:
            undo.push(self.cleanup)
            # A killed server cannot remove its temporary files, such as unpacked environments.
            temporary = self.cleanup.enter_context(temporary_folder())
            near, far = socket.socketpair()
            connection = self.cleanup.enter_context(Connection(near.detach()))
            with far:
                self._child = ServerProcess(
                    [sys.executable, "-m", __name__, str(far.fileno())],
                    {**os.environ, "TMPDIR": str(temporary), **options.environment},
                    self.log_file.fileno(),
                    pass_fds=[far.fileno()],
                )
            self.pid, self._started = self._child.pid, False
            self._link = link = _Link(connection, self._child)
            self.cleanup.callback(self._kill)
            with suppress(ConnectionError):
                connection.send(options)
            undo.pop_all()
        self.direct_client: ClientPart = _ChildClient(link)
        self.listen = partial(link.ask, "process.listen")
        self.fate_of = partial(link.ask_or, "absent", "process.fate_of")
        self.inspector: InspectorPart = SimpleNamespace(
            findings=partial(link.ask_or, [], "inspector.findings"),
            diagnosis=partial(link.ask_or, None, "inspector.diagnosis"),
            stacks=partial(link.ask, "inspector.stacks"),
            inject=partial(link.ask, "inspector.inject"),
        )

    def load_at_start(self) -> bool:
        """Wait for the child's first answer, which it gives once it has loaded its first models."""
        self._started = self._link.ask_or(1, "process.exit_status", takes=START_SECONDS) is None
        return self._started

    def stubs(self) -> list[StubInfo]:
        return list(self._link.ask_or([], "process.stubs"))

    def regions(self) -> list[Region]:
        return list(self._link.ask_or([], "process.regions"))

    def shared_memory_in_use(self) -> int:
        return int(self._link.ask("process.shared_memory_in_use"))

    def flush_log(self) -> None:
        self._link.ask_or(None, "process.flush_log")

    def collect_garbage(self) -> None:
        self._link.ask("process.collect_garbage")

    def exit_status(self) -> int | None:
        return self._child.status

    def stop(self) -> int:
        self.processes()
        self.hang_up()
        return self._child.stop(self._options.exit_timeout)

    def hang_up(self) -> None:
        self._link.ask_or(None, "hung_up.set")

    def _kill(self) -> None:
        # A child that is still starting would not answer.
        if self._started:
            self.processes()
        self._child.kill()
        # The child's fork server sees it go, and ends the stubs.
        wait_until(lambda: not self.processes(), _MARGIN_SECONDS)
        wait([self._link.closed], _MARGIN_SECONDS)


class _Answerer:
    """The child's end of the socket. The parent's questions name attributes of this object."""

    def __init__(self, connection: Connection, process: HostProcess) -> None:
        self._connection = connection
        self._sending = threading.Lock()
        self._calls: dict[int, Call] = {}
        self._numbers = count()
        self.client, self.process, self.inspector = process.direct_client, process, process.host
        self.hung_up = threading.Event()

    def submit(self, request: Request, dropped: list[int]) -> int:
        for number in dropped:
            del self._calls[number]
        number = next(self._numbers)
        self._calls[number] = self.client.submit(request)
        return number

    def next(self, number: int, timeout: float) -> Reply:
        return self._calls[number].next(timeout)

    def cancel(self, number: int) -> None:
        self._calls[number].cancel()

    def serve(self) -> None:
        with suppress(EOFError, OSError):
            while question := self._connection.recv():
                threading.Thread(target=self._answer, args=question, daemon=True).start()

    def _answer(self, number: int, method: str, args: tuple[Any, ...]) -> None:
        value = error = None
        try:
            value = attrgetter(method)(self)(*args)
        except Exception as raised:
            error = raised
        with suppress(OSError), self._sending:
            self._connection.send((number, value, error))


def _run_child() -> None:
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    stop_requested = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop_requested.set())
    launcher, options, status = Launcher(), connection.recv(), 1
    process = HostProcess(options, launcher, log_fd=sys.stderr.fileno())
    if process.load_at_start():
        answerer = _Answerer(connection, process)
        threading.Thread(target=answerer.serve, daemon=True).start()
        # The wait has a timeout, since a signal that another thread takes does not interrupt it.
        while not stop_requested.wait(0.05):
            pass
        if (status := process.stop()) == 0:
            # The last replies stay in this process until the parent asks for them.
            answerer.hung_up.wait(options.exit_timeout)
    launcher.close()
    os._exit(status)


if __name__ == "__main__":
    _run_child()
