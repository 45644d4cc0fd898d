"""Lends the user's terminal to one stub's debugger at a time, and stops the clock meanwhile."""

import os
import socket
import termios
import threading
from contextlib import ExitStack, suppress

from pbconform.host.core.terminal_relay import flush_relays
from pbconform.system import caller, clock
from pbconform.system.linux import unix_socket
from pbconform.system.threads import in_thread

_turn = threading.Lock()


def lend_terminal(fd: int) -> None:
    """To the stub at the other end of this socket, until it closes its end or dies."""
    in_thread(lambda: _lend(unix_socket(fd)))


def _lend(stub: socket.socket) -> None:
    with stub, _turn, ExitStack() as undo:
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
