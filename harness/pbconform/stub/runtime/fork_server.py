"""A small process that has imported NumPy and the stub, and that forks a child for each instance.

Forking is much faster than starting Python. The host does not fork, since it lives in the user's
process with that process's threads and imports. Each order from the host comes over the control
socket as a set of descriptors: a lifeline, a file with the `Spawn` message, the three standard
streams, the report file and the ends of a channel. The child takes on the directory, environment
and streams of the order. It then goes on as the stub or, if the order has a command, executes a new
interpreter.

A lifeline is a socket between the host and this server, about one stub. The server writes the
stub's pid to it, then a word each time the stub is stopped or continued, and last the stub's exit
status. If the fork fails, it writes only the negated errno. A byte from the host is the number of a
signal to send to the stub. If the host's end closes, the host has died, and the stub is killed.

While this process lives, no other signals a stub. As the stubs' parent it knows when a pid is given
up, so it never hits a process that has reused one. It exits when the control socket has closed and
its last stub has ended, or when its own parent dies.
"""

import atexit
import ctypes
import errno
import gc
import io
import os
import resource
import selectors
import signal
import socket
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import msgspec

from pbconform.protocol.log_format import log_line
from pbconform.protocol.messages import CONTINUED, STOPPED, Spawn
from pbconform.stub.core.link import HOST_DIED
from pbconform.stub.runtime import lifecycle  # noqa: F401  # Stubs inherit it, and NumPy.
from pbconform.stub.runtime.startup import run_stub
from pbconform.system.linux import die_with_parent, leave_terminal
from pbconform.system.processes import set_soft_limit

# A child that the host's process has forked can keep the host's sockets open after the host has
# died, so the server also checks who its parent is.
_PARENT_CHECK_SECONDS = 0.3
_STREAMS = 3


@dataclass
class _Child:
    pid: int
    lifeline: socket.socket
    stderr: int


class _ForkLoop:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._is_closing = False
        self._parent = os.getppid()
        self._stubs: dict[int, _Child] = {}
        self._signals, self._signal_writer = socket.socketpair()
        self._signal_writer.setblocking(False)
        # Unlike epoll, poll has no kernel object that forked children would share.
        self._selector = selectors.PollSelector()
        self._selector.register(control, selectors.EVENT_READ)
        self._selector.register(self._signals, selectors.EVENT_READ)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self._signal_writer.fileno())

    def serve(self) -> list[int]:
        """Serve orders. This returns only in a new stub, with its report file and channel ends."""
        while True:
            if os.getppid() != self._parent or (self._is_closing and not self._stubs):
                for stub in list(self._stubs.values()):
                    self._end_without_host(stub)
                os._exit(0)
            for key, _ in self._selector.select(_PARENT_CHECK_SECONDS):
                if key.fileobj is self._signals:
                    self._signals.recv(4096)
                    self._report_changes()
                elif key.fileobj is not self._control:
                    self._forward_signal(key.data)
                elif kept := self._spawn():
                    return kept

    def _spawn(self) -> list[int] | None:
        data, fds, flags, _ = socket.recv_fds(self._control, 1, 16)
        if not data:
            self._is_closing = True
            self._selector.unregister(self._control)
            return None
        server = os.getpid()
        try:
            if flags & socket.MSG_CTRUNC:
                raise OSError(errno.EMFILE, "the kernel has dropped descriptors")
            pid = os.fork()
        except OSError as error:
            _refuse(fds, error)
            return None
        lifeline = socket.socket(fileno=fds[0])
        order, streams, kept = fds[1], fds[2 : 2 + _STREAMS], fds[2 + _STREAMS :]
        if pid == 0:
            die_with_parent(server)
            lifeline.close()
            self._leave()
            _adopt_surroundings(order, streams, kept)
            return kept
        for fd in (order, *streams[:2], *kept):
            os.close(fd)
        stub = self._stubs[pid] = _Child(pid, lifeline, streams[2])
        self._selector.register(lifeline, selectors.EVENT_READ, stub)
        _tell(stub, b"%d" % pid)
        return None

    def _forward_signal(self, stub: _Child) -> None:
        if stub.pid not in self._stubs:
            return
        with suppress(ConnectionError):
            if order := stub.lifeline.recv(16):
                _kill(stub.pid) if order[0] == signal.SIGKILL else os.kill(stub.pid, order[0])
                return
        self._end_without_host(stub)

    def _end_without_host(self, stub: _Child) -> None:
        with suppress(OSError):
            os.write(stub.stderr, log_line(time.time(), stub.pid, "INFO", "stub", 0, HOST_DIED))
        self._kill_and_reap(stub)

    def _report_changes(self) -> None:
        changes = os.WSTOPPED | os.WCONTINUED | os.WNOHANG
        while self._stubs and (child := os.waitid(os.P_ALL, 0, changes | os.WEXITED | os.WNOWAIT)):
            stub = self._stubs[child.si_pid]
            if child.si_code not in (os.CLD_STOPPED, os.CLD_CONTINUED):
                self._kill_and_reap(stub)
                continue
            # The stub may have ended meanwhile. The next round then reports that.
            with suppress(ChildProcessError):
                if change := os.waitid(os.P_PID, stub.pid, changes):
                    _tell(stub, STOPPED if change.si_code == os.CLD_STOPPED else CONTINUED)

    def _kill_and_reap(self, stub: _Child) -> None:
        # Kill before reaping: until then the group's id cannot be reused.
        _kill(stub.pid)
        _tell(stub, b"%d" % os.waitstatus_to_exitcode(os.waitpid(stub.pid, 0)[1]))
        del self._stubs[stub.pid]
        self._selector.unregister(stub.lifeline)
        stub.lifeline.close()
        os.close(stub.stderr)

    def _leave(self) -> None:
        """Close, in a new stub, everything that belongs to the server."""
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for end in (self._control, self._signals, self._signal_writer):
            end.close()
        for stub in self._stubs.values():
            stub.lifeline.close()
            os.close(stub.stderr)


def _tell(stub: _Child, news: bytes) -> None:
    with suppress(ConnectionError):
        stub.lifeline.send(news)


def _refuse(fds: list[int], error: OSError) -> None:
    """Fail one launch, and keep the other stubs alive."""
    with suppress(IndexError, ConnectionError):
        os.write(fds[0], b"-%d" % (error.errno or 0))
    for fd in fds:
        os.close(fd)


def _kill(pid: int) -> None:
    """End a stub and whatever it has started."""
    os.kill(pid, signal.SIGKILL)
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def _adopt_surroundings(order: int, streams: list[int], kept: list[int]) -> None:
    """Give a new stub the streams, directory, limits and environment that its order names."""
    # A process group lets the server kill whatever the stub starts. A session would too, but Linux
    # may schedule sessions apart. Yielding the core then does not hand it to the host, which
    # doubles the time of a call on a busy machine.
    os.setpgid(0, 0)
    for target, fd in enumerate(streams):
        os.dup2(fd, target)
        os.close(fd)
    with open(order, "rb") as file:
        spawn = msgspec.msgpack.decode(file.read(), type=Spawn)
    os.chdir(spawn.directory)
    set_soft_limit(spawn.descriptor_limit)
    if spawn.command:
        # Descriptors that came over a socket stay open in the new program.
        os.execve(spawn.command[0], [*spawn.command, *map(str, kept)], spawn.environment)
    for name in ("stdin", "stdout", "stderr"):
        _reopen(name)
    os.environb.clear()
    os.environb.update(spawn.environment)
    # The standard generator reseeds itself at a fork. NumPy's does not.
    if numpy_random := sys.modules.get("numpy.random"):
        numpy_random.seed()


def _reopen(name: str) -> None:
    """Replace a standard stream, which remembers facts of its old file such as that it can seek."""
    old = getattr(sys, name)
    is_buffered = isinstance(old.buffer, io.BufferedIOBase)
    file = open(old.fileno(), old.buffer.mode, -1 if is_buffered else 0, closefd=False)  # noqa: SIM115
    new: Any = io.TextIOWrapper(
        file, old.encoding, old.errors, "\n", old.line_buffering, old.write_through
    )
    new.mode = old.mode
    setattr(sys, name, new)
    setattr(sys, f"__{name}__", new)


def _skip_teardown(inherited: dict[str, ModuleType]) -> None:
    """Keep the interpreter's shutdown from taking apart the modules that a stub has inherited.

    Doing so would write to, and so copy, every page that the stub shares with the server. That
    takes two thirds of the time of a short-lived stub. The model's own modules are still taken
    apart.
    """
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(inherited))
    for name in inherited.keys() - {"sys", "builtins"}:
        sys.modules.pop(name, None)


def main(control_fd: int) -> None:
    control = socket.socket(fileno=control_fd)
    leave_terminal()
    # The server holds two descriptors for each stub.
    set_soft_limit(resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    # This is registered first, so it runs after the model's threads have ended and its exit
    # handlers have run.
    atexit.register(_skip_teardown, dict(sys.modules))
    # The collector would otherwise write to, and so copy, every page that stubs share.
    gc.freeze()
    run_stub(*_ForkLoop(control).serve())
