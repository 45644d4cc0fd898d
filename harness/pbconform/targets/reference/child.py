"""The reference host in a child process, for cases that signal it or set its environment.

Session methods are forwarded over a private socket. It carries pickles, which is safe between
these two halves of the harness; no model can reach it.
"""

import os
import signal
import socket
import sys
import threading
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing, suppress
from itertools import count
from multiprocessing.connection import Connection
from typing import Any

from pbconform.host.process.launcher import Launcher
from pbconform.protocol.client import Reply, Request
from pbconform.protocol.errors import CrashError, DeadlineError
from pbconform.protocol.findings import Diagnosis, Finding
from pbconform.protocol.options import ServerOptions
from pbconform.protocol.probes import Region, StubInfo
from pbconform.system.janitor import temporary_folder
from pbconform.targets.interface import START_SECONDS, Call, Session, refusal_to_start, wait_until
from pbconform.targets.reference.in_process import ReferenceSession
from pbconform.targets.server_process import ServerProcess

# Beyond a method's own deadline, for a child that is stopped or starved.
_MARGIN_SECONDS = 30
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


def _forwarded(method: str) -> Any:
    return lambda self, *args: self.ask(method, *args)


class _ChildCall(Call):
    def __init__(self, session: "ChildSession", request: Request) -> None:
        self._ask = session.ask
        self._number = session.ask("submit", request)

    def next(self, timeout: float) -> Reply:
        reply: Reply = self._ask("next", self._number, timeout)
        return reply

    def cancel(self) -> None:
        with suppress(CrashError):
            self._ask("cancel", self._number)


class ChildSession(Session):
    main_module = __name__
    """What the child runs. It calls `run_child`."""

    def __init__(self, options: ServerOptions) -> None:
        super().__init__(options)
        with ExitStack() as undo:
            # For what a killed server cannot remove, such as unpacked environments.
            temporary = undo.enter_context(temporary_folder())
            near, far = socket.socketpair()
            self._connection = undo.enter_context(Connection(near.detach()))
            with far:
                self._process = ServerProcess(
                    [sys.executable, "-m", self.main_module, str(far.fileno())],
                    {**os.environ, "TMPDIR": str(temporary), **options.environment},
                    self.log_file.fileno(),
                    pass_fds=[far.fileno()],
                )
            self._cleanup = undo.pop_all()
        with suppress(ConnectionError):
            self._connection.send(options)
        self._sending = threading.Lock()
        self._numbers = count()
        self._pending: dict[int, Future[Any]] = {}
        self._gone: Future[None] = Future()
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()
        # Signals are handled only from here on.
        try:
            self.ask("flush_log", patience=START_SECONDS)
        except CrashError:
            with closing(self):
                raise refusal_to_start(self.exit_status(), self.logs()) from None
        except BaseException:
            self._process.kill()
            self.close()
            raise

    load = _forwarded("load")
    unload = _forwarded("unload")
    is_ready = _forwarded("is_ready")
    is_server_ready = _forwarded("is_server_ready")
    config = _forwarded("config")
    index = _forwarded("index")
    metrics = _forwarded("metrics")
    statistics = _forwarded("statistics")
    stacks = _forwarded("stacks")
    inject = _forwarded("inject")
    shared_memory_in_use = _forwarded("shared_memory_in_use")

    @property
    def pid(self) -> int:
        return self._process.pid

    def submit(self, request: Request) -> Call:
        return _ChildCall(self, request)

    def stubs(self) -> list[StubInfo]:
        return self._while_alive("stubs")

    def regions(self) -> list[Region]:
        return self._while_alive("regions")

    def findings(self) -> list[Finding]:
        return self._while_alive("findings")

    def diagnosis(self) -> Diagnosis | None:
        with suppress(CrashError):
            diagnosis: Diagnosis = self.ask("diagnosis")
            return diagnosis
        return None

    def flush_log(self) -> None:
        self._while_alive("flush_log")

    def exit_status(self) -> int | None:
        return self._process.status

    def stop(self) -> int:
        self.processes()
        self.hang_up()
        return self._process.stop(self.options.exit_timeout)

    def hang_up(self) -> None:
        self._while_alive("hang_up")

    def release(self) -> None:
        with self._cleanup:
            self.processes()
            self._process.kill()
            # The child's fork server sees it go, and ends the stubs.
            wait_until(lambda: not self.processes(), _MARGIN_SECONDS)
            self._receiver.join(_MARGIN_SECONDS)

    def ask(self, method: str, *args: Any, patience: float = _MARGIN_SECONDS) -> Any:
        number = next(self._numbers)
        answer = self._pending[number] = Future[Any]()
        limit = patience + sum(arg for arg in args if isinstance(arg, float))
        with suppress(OSError), self._sending:
            self._connection.send((number, method, args))
        wait([answer, self._gone], limit, "FIRST_COMPLETED")
        if answer.done():
            return answer.result()
        if self._gone.done():
            wait_until(lambda: self.exit_status() is not None, _MARGIN_SECONDS)
            raise CrashError(f"the server went away: it {self._process.ending}")
        raise DeadlineError(f"the server did not answer within {limit:g} s")

    def _while_alive(self, method: str) -> list[Any]:
        try:
            return list(self.ask(method) or ())
        except CrashError:
            return []

    def _receive(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                number, value, error = self._connection.recv()
                answer = self._pending.pop(number)
                answer.set_exception(error) if error else answer.set_result(value)
        self._gone.set_result(None)


class _Child:
    def __init__(self, connection: Connection, session: Session) -> None:
        self._connection = connection
        self._session = session
        self._sending = threading.Lock()
        self._calls: dict[int, Call] = {}
        self.hung_up = threading.Event()

    def serve(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                threading.Thread(
                    target=self._answer, args=self._connection.recv(), daemon=True
                ).start()

    def _answer(self, number: int, method: str, args: tuple[Any, ...]) -> None:
        value = error = None
        try:
            if method == "submit":
                self._calls[number], value = self._session.submit(*args), number
            elif method == "hang_up":
                self.hung_up.set()
            elif method in ("next", "cancel"):
                value = getattr(self._calls[args[0]], method)(*args[1:])
            else:
                value = getattr(self._session, method)(*args)
        except Exception as raised:
            error = raised
        with suppress(OSError), self._sending:
            self._connection.send((number, value, error))


def run_child(kind: type[ReferenceSession] = ReferenceSession) -> None:
    connection = Connection(int(sys.argv[1]))
    os.set_inheritable(connection.fileno(), False)
    stop_requested = threading.Event()
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: stop_requested.set())
    launcher = Launcher()
    session = kind(connection.recv(), launcher, log_fd=sys.stderr.fileno())
    if not session.load_at_start():
        launcher.close()
        os._exit(1)
    child = _Child(connection, session)
    threading.Thread(target=child.serve, daemon=True).start()
    # With a timeout, since a signal that another thread takes does not interrupt this wait.
    while not stop_requested.wait(0.05):
        pass
    status = session.stop()
    if status == 0:
        # Replies wait here until they are asked for.
        child.hung_up.wait(session.options.exit_timeout)
    launcher.close()
    os._exit(status)


if __name__ == "__main__":
    run_child()
