"""Keeps xdist's controller and its workers from waiting for one another in vain."""

import os
import signal
import threading
import warnings
from contextlib import suppress
from typing import Any

import pytest

from pbconform.system.processes import WAS_STOPPED, stays_stopped
from pbconform.system.threads import in_thread

# Not SIGINT, which a shell's background job ignores.
_CONTROLLER_GONE = signal.SIGRTMIN


def end_with_controller(config: pytest.Config) -> None:
    """In a worker, which xdist would let run on for five seconds or more, with its servers."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    if not (hasattr(config, "workerinput") and is_main_thread):
        return
    controller = controller_channel(config)
    if controller is None:
        text = "pbconform cannot find xdist's channel, so this worker may outlive its controller"
        warnings.warn(pytest.PytestWarning(text), stacklevel=1)
        return
    worker = _Worker()
    config.pluginmanager.register(worker)
    signal.signal(_CONTROLLER_GONE, worker.interrupt)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, worker.interrupt)
    in_thread(lambda: worker.watch(controller))


def controller_channel(config: pytest.Config) -> Any:
    """xdist has no public way to it, but the plugin that runs a worker holds it."""
    from execnet import Channel

    held = (getattr(plugin, "channel", None) for plugin in config.pluginmanager.get_plugins())
    return next((each for each in held if isinstance(each, Channel)), None)


class _Worker:
    _ending = False

    def interrupt(self, number: int, _: object) -> None:
        # Ctrl-C reaches the worker, and then ends the controller, which must not cut its clean-up.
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
        # The controller hangs up as soon as it hears of this, while servers are still being closed.
        self._ending = True


def kill_stopped_workers(config: pytest.Config) -> None:
    """In the controller, whose children they are. xdist then names the test and replaces them."""
    terminal = config.get_terminal_writer()

    def watch() -> None:
        with suppress(ChildProcessError):
            while stopped := os.waitid(os.P_ALL, 0, os.WSTOPPED | os.WNOWAIT):
                if stays_stopped(stopped.si_pid):
                    terminal.line(f"\npbconform: the worker {stopped.si_pid} {WAS_STOPPED}")
                    os.kill(stopped.si_pid, signal.SIGKILL)

    in_thread(watch)
