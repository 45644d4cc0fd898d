"""Shows where the model's threads and coroutines are, for a deadline or a crash.

A stuck stub reads no messages, so the host asks for its stacks by a signal, and reads them from the
stub's report file. There are two signals. The first runs a handler in Python, which also shows
coroutines and source lines, but needs the interpreter. The second is answered by `faulthandler`,
which works even while compiled code holds the interpreter. `faulthandler` also writes to the file
when the stub crashes.
"""

import faulthandler
import os
import signal
import threading

from pbconform.stub.core.context import EXECUTE_THREAD
from pbconform.stub.core.tracebacks import printable, site_of, stack_of
from pbconform.stub.diagnostics import cpython
from pbconform.system.linux import DUMP_STACKS, SHOW_STACKS
from pbconform.text.frames import show_thread


def show_stacks() -> str:
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    names[EXECUTE_THREAD] = "main"
    shown = [
        show_thread(f"Thread {names.get(ident, ident)}", stack_of(frames[0]))
        for ident, frames in sorted(cpython.threads().items(), key=lambda t: t[0] != EXECUTE_THREAD)
    ]
    for name, frames in cpython.coroutines():
        shown.append(show_thread(f"Coroutine {name}", list(map(site_of, frames))))
    return printable("\n".join(filter(None, shown)))


def report_to(fd: int) -> None:
    class Handler(int):
        """It equals SIG_DFL, which is what `signal.getsignal` gives a model on Triton."""

        def __call__(self, *_: object) -> None:
            os.write(fd, show_stacks().lstrip().encode() + b"\0")

    cpython.set_signal_handler(SHOW_STACKS, Handler(signal.SIG_DFL))
    faulthandler.register(DUMP_STACKS, fd)
    faulthandler.enable(fd)
