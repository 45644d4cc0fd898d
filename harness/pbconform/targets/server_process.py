"""A server in a process of its own, which cannot outlive ours."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress

from pbconform.protocol.errors import DeadlineError, TargetError
from pbconform.system import linux
from pbconform.system.processes import (
    WAS_STOPPED,
    await_exit,
    given_limit,
    how_it_ended,
    stays_stopped,
)

# Run in a fresh interpreter before the exec, since preexec_fn is unsafe beside gRPC's threads.
_PREPARE = """\
import os, resource, runpy, signal, sys
helpers, parent, descriptor_limit, file_size_limit, *command = sys.argv[1:]
runpy.run_path(helpers)["die_with_parent"](int(parent))
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (int(descriptor_limit), hard_limit))
if file_size_limit:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(file_size_limit),) * 2)
os.execv(command[0], command)
"""

# Beyond the exit timeout: Triton polls once a second, and takes one more to close its services.
_EXIT_MARGIN_SECONDS = 10


class ServerProcess:
    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str],
        output: int,
        *,
        pass_fds: Sequence[int] = (),
        file_size_limit: int | None = None,
    ) -> None:
        self.status: int | None = None
        self.ending = ""
        """How it ended, in words."""
        prepare = [sys.executable, "-ISc", _PREPARE, linux.__file__, str(os.getpid())]
        started: Future[subprocess.Popen[bytes]] = Future()

        def keep() -> None:
            # The kernel ties the child's life to this thread, so it lasts as long as the child.
            try:
                process = subprocess.Popen(
                    [*prepare, str(given_limit()), str(file_size_limit or ""), *command],
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    pass_fds=pass_fds,
                    start_new_session=True,
                )
            except OSError as error:
                started.set_exception(TargetError(f"cannot start {command[0]}: {error}"))
                return
            started.set_result(process)
            # Not reaped until `kill`, so that its pid and group id stay ours to signal.
            status = await_exit(process.pid, lambda: kill_if_it_stays_stopped(process.pid))
            self.ending, self.status = self.ending or how_it_ended(status), status

        def kill_if_it_stays_stopped(pid: int) -> None:
            if stays_stopped(pid):
                self.ending = WAS_STOPPED
                os.write(output, f"pbconform: the server {WAS_STOPPED}\n".encode())
                os.kill(pid, signal.SIGKILL)

        self._keeper = threading.Thread(target=keep, name="pbconform-keeper", daemon=True)
        self._keeper.start()
        self._process = started.result()
        self.pid = self._process.pid

    def stop(self, exit_timeout: float) -> int:
        if self.status is None:
            os.kill(self.pid, signal.SIGTERM)
        limit = exit_timeout + _EXIT_MARGIN_SECONDS
        self._keeper.join(limit)
        if self.status is None:
            raise DeadlineError(f"the server did not exit within {limit:g} s of SIGTERM")
        return self.status

    def reap(self) -> None:
        """Give up the pid of a server that has exited. `kill` then leaves its group alone."""
        if self.status is not None:
            self._process.wait(_EXIT_MARGIN_SECONDS)

    def kill(self) -> None:
        """Kill the server's whole process group, and reap the server."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self._keeper.join(_EXIT_MARGIN_SECONDS)
            self._process.wait(_EXIT_MARGIN_SECONDS)
