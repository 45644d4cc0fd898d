"""Keeps xdist's controller and its workers from waiting for one another in vain.

When the controller is killed, xdist lets a busy worker run on for five seconds or more, along with
its servers. So the controller gives each worker an execnet channel that carries nothing. It closes
when the connection to the controller does, also between machines, and the worker then interrupts
itself as Ctrl-C would.

The other way round, a worker that a signal has stopped would hold up the run for ever. The
controller kills such a worker, and xdist then names its test and starts another.
"""

import os
import signal
import threading
from contextlib import suppress
from typing import Any

import pytest

from pbconform.plugin import CONTROLLER
from pbconform.system.processes import WAS_STOPPED, stays_stopped
from pbconform.system.threads import in_thread

# SIGINT would not do, since a shell's background job ignores it.
_CONTROLLER_GONE = signal.SIGRTMIN


def end_with_controller(config: pytest.Config) -> None:
    """Does nothing outside a worker, or off the main thread, which alone can handle signals."""
    controller = config.stash[CONTROLLER]
    if controller is None or threading.current_thread() is not threading.main_thread():
        return
    worker = _Worker()
    config.pluginmanager.register(worker)
    signal.signal(_CONTROLLER_GONE, worker.interrupt)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, worker.interrupt)
    in_thread(lambda: worker.watch(controller))


class _Worker:
    _ending = False

    def interrupt(self, number: int, _: object) -> None:
        # Ctrl-C reaches the worker and the controller alike. When the controller then goes, that
        # must not interrupt the clean-up which the worker has already begun.
        if number == signal.SIGINT or not self._ending:
            self._ending = True
            raise KeyboardInterrupt

    def watch(self, controller: Any) -> None:
        with suppress(EOFError):
            controller.waitclose()
        if not self._ending:
            os.kill(os.getpid(), _CONTROLLER_GONE)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        # The controller disconnects as soon as it hears that this worker has finished, and the
        # worker may still be closing servers then.
        self._ending = True


def kill_stopped_workers(config: pytest.Config) -> None:
    """Runs in the controller, which is the parent of the workers on its own machine."""
    terminal = config.get_terminal_writer()

    def watch() -> None:
        with suppress(ChildProcessError):
            while stopped := os.waitid(os.P_ALL, 0, os.WSTOPPED | os.WNOWAIT):
                if stays_stopped(stopped.si_pid):
                    terminal.line(f"\npbconform: the worker {stopped.si_pid} {WAS_STOPPED}")
                    os.kill(stopped.si_pid, signal.SIGKILL)

    in_thread(watch)
