"""Launches the process of one stub, signals it, and reports its end.

A stub is the child of a fork server and not of the host, so the host can neither wait for it nor
safely signal it by its pid, which may have been reused. Both go through a socket to the fork server
instead, the stub's *lifeline*. The fork server writes the pid there, then a word each time that the
stub is stopped or continued, and at last the exit status. The host writes the number of a signal to
send. If the host closes the lifeline or dies, the fork server kills the stub.

A stub's death is therefore seen from its process and not from missed messages, because a healthy
model may keep the interpreter for a minute. Triton's heartbeat is only missed by a stub that is
stopped, so the host kills a stub that stays stopped while something waits for it.
"""

import errno
import os
import signal
import sys
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path

from pbconform.host.core.loop import Loop, Timer
from pbconform.host.process.backend_options import BackendOptions
from pbconform.host.process.devices import device_variables
from pbconform.host.process.forkable import can_be_forked
from pbconform.host.process.launcher import Launcher
from pbconform.host.process.stacks import ReportFile
from pbconform.ipc.channel import new_channel
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError
from pbconform.protocol.options import ServerOptions
from pbconform.system import caller
from pbconform.system.clock import monotonic
from pbconform.system.linux import SAVE_AND_DIE
from pbconform.system.processes import STOPPED_SECONDS, WAS_STOPPED, how_it_ended, make_room

_FORBIDDEN_IN_NAMES = frozenset(";|&$`<>()[]{}\\\"'*?~#!")
# A stub saves its coverage in milliseconds, unless it is busy in compiled code.
_SAVE_SECONDS = 3.0
# These are the options of coverage that a command line can set. The rest are in its config file.
_COVERAGE_OPTIONS = ("branch", "data_file", "include", "omit", "source")
# A stub runs one model, so most of what is measured is not in it.
_EXPECTED_WARNINGS = {"module-not-imported", "module-not-measured"}


def coverage_settings() -> m.Measure | None:
    """What a stub needs to join the caller's coverage run, if there is one."""
    if not (run := caller.coverage_run()):
        return None
    options = {f"run:{name}": run.get_option(f"run:{name}") for name in _COVERAGE_OPTIONS}
    options["run:data_file"] = os.path.join(caller.first_directory, options["run:data_file"])
    disabled = {*run.get_option("run:disable_warnings"), "no-data-collected"}
    # With `--cov=models`, it is the caller that collects nothing.
    run.set_option("run:disable_warnings", sorted(disabled))
    options["run:disable_warnings"] = sorted(disabled | _EXPECTED_WARNINGS)
    library = str(Path(sys.modules["coverage"].__path__[0]).parent)
    return m.Measure(library, caller.first_directory, run.config.config_file, options)


def _not_forked(error: OSError) -> StatusError:
    advice = ". Raise the limit that `ulimit -Hn` shows." if error.errno == errno.EMFILE else ""
    return StatusError("INTERNAL", f"Failed to fork the stub process: {error}{advice}")


class StubProcess:
    def __init__(
        self,
        start: m.StartModel,
        backend: BackendOptions,
        options: ServerOptions,
        launcher: Launcher,
        loop: Loop,
        log_fd: int,
    ) -> None:
        """This blocks until the fork server has taken the order."""
        name, source = start.name, start.backend_file or start.model_file
        self.backend = backend
        self.region_name = f"{backend.region_prefix}{uuid.uuid4()}"
        self.pid: int | None = None
        self.heard: Future[None] = Future()
        """Set when `pid` is known, or never will be. A quick stub can answer before that."""
        self.exited: Future[int | None] = Future()
        """Its exit status, which is negative for a signal, and None if it is not known."""
        self.ending = ""
        """How it ended, in words."""
        self._loop = loop
        self._is_measured = start.measure is not None
        self._heartbeat_check: Timer | None = None
        if options.shm_limit is not None and backend.region_size > options.shm_limit:
            raise self._no_region(backend, "File too large")
        for what, value in (("stub", name), ("shared memory region", self.region_name)):
            if not value or _FORBIDDEN_IN_NAMES.intersection(value):
                raise StatusError(
                    "INVALID_ARG", f"Invalid {what} name: contains invalid characters"
                )
        variables = os.environ | device_variables(options)
        if options.debug_allocator:
            variables["PYTHONMALLOC"] = "debug"
        python: str | None
        if environment := backend.environment:
            variables, python = environment.variables(variables), environment.python()
        else:
            python = None if can_be_forked(source, variables) else sys.executable
        with ExitStack() as undo:
            try:
                make_room()
                self.report = ReportFile()
                undo.callback(self.report.file.close)
                self.ends, far = new_channel()
                undo.callback(self.ends.close)
            except OSError as error:
                if error.errno in (errno.EMFILE, errno.ENFILE):
                    raise _not_forked(error) from None
                raise self._no_region(backend, error.strerror) from None
            try:
                output = log_fd if options.capture_output else None
                self._lifeline = launcher.spawn(
                    far, self.report.file.fileno(), variables, output, python
                )
            except OSError as error:
                raise _not_forked(error) from None
            finally:
                far.close()
            undo.pop_all()

    def watch(self, on_exit: Callable[[], None], awaited: Callable[[], bool]) -> None:
        """A stopped stub is killed if `awaited` says that the host is waiting for it."""
        self._awaited = awaited
        self._loop.watch(self._lifeline, lambda: self._hear(on_exit))

    def discard(self) -> None:
        """Call this instead of `watch` to give up. The fork server then kills the stub."""
        self._lifeline.close()
        self.report.file.close()

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def kill_after_saving_coverage(self) -> None:
        if self._is_measured:
            self._signal(SAVE_AND_DIE)
            self._loop.call_later(_SAVE_SECONDS, self.kill)
        else:
            self.kill()

    def stacks(self) -> str:
        """This blocks while the stub writes them."""

        def send_signal(number: int) -> None:
            with self._loop.lock:
                self._signal(number)

        return self.report.stacks(send_signal)

    def _signal(self, number: int) -> None:
        if not self.exited.done():
            with suppress(OSError):
                self._lifeline.send(bytes([number]))

    def _hear(self, on_exit: Callable[[], None]) -> None:
        try:
            number = self._lifeline.recv(32)
        except BlockingIOError:
            return
        except ConnectionResetError:
            # Linux reports this once, before the status, if our request to kill was left unread.
            return
        if self._heartbeat_check is not None:
            self._heartbeat_check.cancel()
        if number == m.STOPPED:
            self._check_heartbeat(monotonic())
        if number in (m.STOPPED, m.CONTINUED):
            return
        status = int(number) if number else None
        if status is None:
            self._end_orphan()
        elif self.heard.done():
            self.ending = self.ending or how_it_ended(status)
        elif status > 0:
            self.pid = status
            self.heard.set_result(None)
            return
        else:
            self.ending, status = f"could not be forked ({os.strerror(-status)})", None
        if not self.heard.done():
            self.heard.set_result(None)
        self._loop.unwatch(self._lifeline)
        self._lifeline.close()
        try:
            on_exit()
        finally:
            self.report.file.close()
            self.exited.set_result(status)

    def _end_orphan(self) -> None:
        self.ending = "died with its fork server"
        # The kernel has killed the stub, but not what its model started.
        if self.pid is not None:
            with suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)

    def _check_heartbeat(self, stopped_at: float) -> None:
        if self._awaited() and monotonic() - stopped_at >= STOPPED_SECONDS:
            self.ending = WAS_STOPPED
            self.kill()
        else:
            self._heartbeat_check = self._loop.call_later(
                STOPPED_SECONDS / 4, lambda: self._check_heartbeat(stopped_at)
            )

    def _no_region(self, backend: BackendOptions, cause: str | None) -> StatusError:
        return StatusError(
            "INTERNAL",
            f"Unable to initialize shared memory key '{self.region_name}' to requested size "
            f"({backend.region_size} bytes). If you are running Triton inside docker, use "
            "'--shm-size' flag to control the shared memory region size. Each Python backend "
            f"model instance requires at least 1 MB of shared memory. Error: {cause}",
        )
