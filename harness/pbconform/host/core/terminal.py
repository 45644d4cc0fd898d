"""Controls how stubs reach the user's terminal.

A model's text may hold control characters, which could move the cursor or change the terminal's
settings. So stubs and the log never write to a terminal directly. They get a pipe, and a *relay*
thread passes its text on with those characters escaped. Each terminal has one relay, so that
standard output and standard error keep their order.

A debugger does need the real terminal. It is lent to one stub at a time, for as long as a prompt
lasts, and the clock that deadlines read is stopped meanwhile.
"""

import atexit
import codecs
import os
import select
import socket
import termios
import threading
from contextlib import ExitStack, suppress

from pbconform.system import caller, clock
from pbconform.system.linux import unix_socket
from pbconform.system.threads import in_thread
from pbconform.text.control_characters import escape_controls

# This is all that a pipe holds by default, so one read empties it.
_PIPE_BYTES = 1 << 16
# The thread may be stuck at a terminal that Ctrl-S has stopped, and the process must still end.
_FLUSH_SECONDS = 5

_relays: dict[int, "_Relay"] = {}
_lock = threading.Lock()
_debugger_turn = threading.Lock()


def guarded(fd: int) -> int:
    """The descriptor to write to in place of this one. It is not the caller's to close."""
    if not os.isatty(fd):
        return fd
    with _lock:
        if (device := os.fstat(fd).st_rdev) not in _relays:
            _relays[device] = _Relay(fd)
        return _relays[device].inlet


@atexit.register
def flush_relays() -> None:
    """Make sure that whatever the caller prints next comes after what has been written so far."""
    for relay in list(_relays.values()):
        relay.pass_on(_FLUSH_SECONDS)


class _Relay:
    def __init__(self, terminal: int) -> None:
        self._terminal = os.dup(terminal)
        self._outlet, self.inlet = os.pipe()
        os.set_blocking(self._outlet, False)
        # A read may end in the middle of a character. Stray bytes could be C1 controls.
        self._decode = codecs.getincrementaldecoder("utf-8")("backslashreplace").decode
        self._turn = threading.Lock()
        in_thread(self._run)

    def _run(self) -> None:
        waiting = select.poll()
        waiting.register(self._outlet, select.POLLIN)
        while waiting.poll():
            self.pass_on()

    def pass_on(self, patience: float = -1) -> None:
        if not self._turn.acquire(timeout=patience):
            return
        try:
            # The pipe may be empty by now, or the terminal gone, and neither may stop the relay.
            with suppress(OSError):
                data = escape_controls(self._decode(os.read(self._outlet, _PIPE_BYTES))).encode()
                while data:
                    data = data[os.write(self._terminal, data) :]
        finally:
            self._turn.release()


def lend_terminal(fd: int) -> None:
    """Lend the terminal to the stub at the other end of a socket, until that end is closed."""
    in_thread(lambda: _lend(unix_socket(fd)))


def _lend(stub: socket.socket) -> None:
    with stub, _debugger_turn, ExitStack() as undo:
        flush_relays()
        if os.isatty(keys := caller.terminal[0]):
            # A stub that is killed at its prompt leaves the terminal without echo.
            undo.callback(termios.tcsetattr, keys, termios.TCSANOW, termios.tcgetattr(keys))
        clock.stop()
        undo.callback(clock.resume)
        stub.settimeout(None)
        with suppress(ConnectionError):
            socket.send_fds(stub, [b"\0"], caller.terminal)
            stub.recv(1)
