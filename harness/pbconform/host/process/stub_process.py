"""Launches one stub, and reports its end."""

import errno
import os
import signal
import sys
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress

from pbconform.host.core.loop import Timer
from pbconform.host.core.services import Services
from pbconform.host.process.backend_options import BackendOptions
from pbconform.host.process.devices import device_variables
from pbconform.host.process.forkable import can_be_forked
from pbconform.host.process.stacks import ReportFile
from pbconform.ipc.channel import new_channel
from pbconform.protocol.errors import StatusError
from pbconform.protocol.messages import CONTINUED, STOPPED
from pbconform.system.clock import monotonic
from pbconform.system.linux import SAVE_AND_DIE
from pbconform.system.processes import STOPPED_SECONDS, WAS_STOPPED, how_it_ended, make_room

_FORBIDDEN_IN_NAMES = frozenset(";|&$`<>()[]{}\\\"'*?~#!")
# For a stub to save its coverage, which takes milliseconds unless it is busy in compiled code.
_SAVE_SECONDS = 3.0


def _not_forked(error: OSError) -> StatusError:
    advice = ". Raise the limit that `ulimit -Hn` shows." if error.errno == errno.EMFILE else ""
    return StatusError("INTERNAL", f"Failed to fork the stub process: {error}{advice}")


class StubProcess:
    def __init__(self, services: Services, name: str, backend: BackendOptions, source: str) -> None:
        """Runs outside the loop's lock, since it may wait for the fork server."""
        self.region_name = f"{backend.region_prefix}{uuid.uuid4()}"
        self.pid: int | None = None
        self.heard: Future[None] = Future()
        """`pid` is as known as it will ever be. A quick stub can answer before that."""
        self.exited: Future[int | None] = Future()
        """Its exit status, negative for a signal. None if it has none."""
        self.ending = ""
        """How it ended, in words."""
        self._loop = services.loop
        self._heartbeat_check: Timer | None = None
        options = services.options
        if options.shm_limit is not None and backend.region_size > options.shm_limit:
            raise self._no_region(backend, "File too large")
        for what, value in (("stub", name), ("shared memory region", self.region_name)):
            if not value or _FORBIDDEN_IN_NAMES.intersection(value):
                raise StatusError(
                    "INVALID_ARG", f"Invalid {what} name: contains invalid characters"
                )
        variables = os.environ | device_variables(options)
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
                output = services.log.fd if options.capture_output else None
                self._lifeline = services.launcher.spawn(
                    far, self.report.file.fileno(), variables, output, python
                )
            except OSError as error:
                raise _not_forked(error) from None
            finally:
                far.close()
            undo.pop_all()

    def watch(self, on_exit: Callable[[int | None], None], awaited: Callable[[], bool]) -> None:
        """A stopped stub is killed if `awaited` says that the host is waiting for it."""
        self._awaited = awaited
        self._loop.watch(self._lifeline, lambda: self._hear(on_exit))

    def discard(self) -> None:
        """Instead of `watch`. The fork server ends a stub whose lifeline is closed."""
        self._lifeline.close()
        self.report.file.close()

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def save_coverage_and_kill(self) -> None:
        self._signal(SAVE_AND_DIE)
        self._loop.call_later(_SAVE_SECONDS, self.kill)

    def stacks(self) -> str:
        """Blocks, and is called without the loop's lock."""

        def send_signal(number: int) -> None:
            with self._loop.lock:
                self._signal(number)

        return self.report.stacks(send_signal)

    def _signal(self, number: int) -> None:
        if not self.exited.done():
            with suppress(OSError):
                self._lifeline.send(bytes([number]))

    def _hear(self, on_exit: Callable[[int | None], None]) -> None:
        try:
            number = self._lifeline.recv(32)
        except BlockingIOError:
            return
        except ConnectionResetError:
            # Reported once, ahead of the status, if a request to kill was left unread.
            return
        if self._heartbeat_check is not None:
            self._heartbeat_check.cancel()
        if number == STOPPED:
            self._check_heartbeat(monotonic())
        if number in (STOPPED, CONTINUED):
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
            on_exit(status)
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
