"""The calls that only Linux has."""

import ctypes
import fcntl
import os
import signal
import socket
import termios
from collections.abc import Callable
from contextlib import suppress

_libc = ctypes.CDLL(None, use_errno=False)
# conda's Pythons are built for so old a Linux that `os` and `fcntl` lack these.
_memfd_create = ctypes.CDLL(None, use_errno=True).memfd_create
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_F_ADD_SEALS, _F_SEAL_SHRINK = 1033, 2
_PR_SET_PDEATHSIG = 1
# FALLOC_FL_PUNCH_HOLE, with the FALLOC_FL_KEEP_SIZE that it requires.
_PUNCH_HOLE = 2 | 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8

# Signals that no model has a use for. The first two are ignored by default, so they do no harm
# to a stub that has no handlers yet, or whose model has reset them.
SHOW_STACKS, DUMP_STACKS, SAVE_AND_DIE = signal.SIGURG, signal.SIGWINCH, signal.SIGRTMAX - 1

# os.sched_yield keeps the interpreter lock before Python 3.12, and would stall other threads.
yield_cpu: Callable[[], int] = _libc.sched_yield


def anonymous_memory(label: str, size: int) -> int:
    """A descriptor of memory that has no name, and so cannot outlive its processes."""
    fd: int = _memfd_create(f"pbconform-{label}".encode(), _MFD_CLOEXEC | _MFD_ALLOW_SEALING)
    if fd < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    try:
        os.ftruncate(fd, size)
        # A peer that could shrink it would turn our reads into SIGBUS.
        fcntl.fcntl(fd, _F_ADD_SEALS, _F_SEAL_SHRINK)
    except OSError:
        os.close(fd)
        raise
    return fd


def unix_socket(fd: int) -> socket.socket:
    """The family is named, since pytest-socket's guard lets no socket of unknown family pass."""
    return socket.socket(socket.AF_UNIX, fileno=fd)


def keep_freed_memory() -> None:
    """Have malloc reuse large buffers. Faulting in fresh pages costs more than filling them."""
    _libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    _libc.mallopt(_M_TRIM_THRESHOLD, 256 << 20)
    # `return_freed_memory` cannot reach the end of a heap that malloc makes for another thread.
    _libc.mallopt(_M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """Have malloc give the system the free pages that it keeps."""
    _libc.malloc_trim(ctypes.c_size_t(0))


def discard_pages(fd: int, start: int, end: int) -> None:
    """Free part of a file in memory, which then reads as zeros. Other threads run meanwhile."""
    _libc.fallocate(fd, _PUNCH_HOLE, ctypes.c_int64(start), ctypes.c_int64(end - start))


def catch_and_do_nothing(number: int) -> None:
    """Give a signal a handler in C. Unlike SIG_IGN, that does not pass on to a child's program."""
    # Any function will do that is safe in a handler and has no effect.
    _libc.signal(number, _libc.getpid)


def leave_terminal() -> None:
    """Give up the controlling terminal, if any, which would stop a background group that reads."""
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        fcntl.ioctl(terminal, termios.TIOCNOTTY)


def die_with_parent(parent: int) -> None:
    """Be killed when the thread that forked this process ends. Survives exec."""
    _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() != parent:
        os._exit(1)
