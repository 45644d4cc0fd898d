"""The calls, paths and constants that only Linux or glibc has.

A port would begin here and in `api/stand_in_model.py`, which cannot import this module. Calls go
through libc by name, and never by a system call's number. The numeric constants are the same on
x86-64 and arm64.

Every stub imports this module before its model, so it must import little.
"""

import ctypes
import errno
import fcntl
import os
import signal
import socket
import termios
from array import array
from collections.abc import Callable
from contextlib import suppress

_libc = ctypes.CDLL(None, use_errno=False)
# conda's Pythons are built for so old a Linux that `os` has no `memfd_create`, and that `os` and
# `fcntl` lack the constants on the two lines after this call.
_memfd_create = ctypes.CDLL(None, use_errno=True).memfd_create
_MFD_CLOEXEC, _MFD_ALLOW_SEALING = 1, 2
_F_ADD_SEALS, _F_SEAL_SHRINK = 1033, 2
_PR_SET_PDEATHSIG = 1
# FALLOC_FL_PUNCH_HOLE, with the FALLOC_FL_KEEP_SIZE that it requires.
_PUNCH_HOLE = 2 | 1
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8

SHM_FOLDER = "/dev/shm"
"""The folder whose files are the POSIX shared memory objects."""

SEND_QUIETLY = int(socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
"""With these flags, `send` neither waits for room nor raises SIGPIPE."""

# The host sends these to a stub, and models have no use for them. The first two are ignored by
# default, so they do no harm to a stub that has no handlers yet, or whose model has reset them.
SHOW_STACKS, DUMP_STACKS, SAVE_AND_DIE = signal.SIGURG, signal.SIGWINCH, signal.SIGRTMAX - 1

# os.sched_yield keeps the interpreter lock before Python 3.12, and would stall other threads.
yield_cpu: Callable[[], int] = _libc.sched_yield


def anonymous_memory(label: str, size: int) -> int:
    """Open a new file in memory. It has no name, so it cannot outlive the processes using it."""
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
    # The family is named, since pytest-socket's guard refuses a socket of unknown family.
    return socket.socket(socket.AF_UNIX, fileno=fd)


def packet_socket_pair() -> tuple[socket.socket, socket.socket]:
    """Connect two sockets that keep messages apart, and that show when the other end closes."""
    return socket.socketpair(type=socket.SOCK_SEQPACKET)


def receive_descriptors(source: socket.socket, most: int) -> list[int]:
    """Take the file descriptors of the next one-byte packet from a socket that does not block.

    The list is empty if no packet has come, or if the peer has gone. If this process has no room
    for the descriptors, this raises OSError and leaves the packet for a later call.
    """
    fds = array("i")
    room = socket.CMSG_LEN(most * fds.itemsize)
    try:
        # Peeking gives copies of the descriptors. A real read would drop those that do not fit.
        data, extras, flags, _ = source.recvmsg(1, room, socket.MSG_PEEK | socket.MSG_CMSG_CLOEXEC)
    except (BlockingIOError, ConnectionError):
        return []
    fds.frombytes(b"".join(extra[2] for extra in extras))
    if flags & socket.MSG_CTRUNC:
        for fd in fds:
            os.close(fd)
        raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
    if data:
        with suppress(ConnectionError):
            source.recv(1)
    return list(fds)


def count_descriptors() -> int:
    return len(os.listdir("/proc/self/fd"))


def process_file(pid: int | str, name: str) -> str:
    """Give the path of one of the files in which the kernel describes a process."""
    return f"/proc/{pid}/{name}"


def descriptor_path(pid: int, fd: int) -> str:
    """Give a path that opens the file which a process has open, even if that file has no name."""
    return process_file(pid, f"fd/{fd}")


def memory_map(pid: int) -> bytes:
    """Read the kernel's list of a process's mappings, which names the files that it has loaded."""
    with open(process_file(pid, "maps"), "rb") as maps:
        return maps.read()


def allowed_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def move_thread(thread: int, cores: list[int]) -> None:
    """Let a thread, of this process or another, run only on these cores."""
    os.sched_setaffinity(thread, cores)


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
    """Give a signal a handler that does nothing. Unlike SIG_IGN, an exec does not inherit it."""
    # Any function will do that is safe in a handler and has no effect.
    _libc.signal(number, _libc.getpid)


def leave_terminal() -> None:
    """Give up any controlling terminal, which would stop a background group that read from it."""
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        fcntl.ioctl(terminal, termios.TIOCNOTTY)


def die_with_parent(parent: int) -> None:
    """Have the kernel kill this process when the thread that forked it ends, even after an exec."""
    _libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    # The parent may have ended before that call.
    if os.getppid() != parent:
        os._exit(1)
