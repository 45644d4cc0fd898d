"""Runs a server in a process that cannot outlive ours, and follows the processes that it starts."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress

import psutil

from pbconform.protocol.errors import DeadlineError, TargetError
from pbconform.system import linux, processes

# A fresh interpreter runs this and then execs the server, since preexec_fn is unsafe in a process
# that has gRPC's threads.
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

# A server gets this much longer than its exit timeout. Triton polls once a second, and takes one
# more second to close its services.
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
        """How the process ended, in words."""
        prepare = [sys.executable, "-ISc", _PREPARE, linux.__file__, str(os.getpid())]
        prepare += [str(processes.given_limit()), str(file_size_limit or "")]
        started: Future[subprocess.Popen[bytes]] = Future()

        def keep() -> None:
            # The kernel kills the child when this thread ends, so the thread waits for the child.
            try:
                process = subprocess.Popen(
                    [*prepare, *command],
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
            # The child is not reaped yet, so that its pid and group id cannot be reused.
            status = processes.await_exit(process.pid, lambda: kill_if_stopped(process.pid))
            self.ending, self.status = self.ending or processes.how_it_ended(status), status

        def kill_if_stopped(pid: int) -> None:
            if processes.stays_stopped(pid):
                self.ending = processes.WAS_STOPPED
                os.write(output, f"pbconform: the server {processes.WAS_STOPPED}\n".encode())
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


class ProcessFamily:
    """Follows some processes and their descendants.

    `psutil.Process.children` reads every process on the machine, which takes longer than most cases
    do. This class reads only the processes that have appeared since it last looked.
    """

    def __init__(self) -> None:
        self._members: dict[int, psutil.Process] = {}
        self._examined: set[int] = set()
        self._lock = threading.Lock()

    def members(self, roots: set[int]) -> list[psutil.Process]:
        """The live roots and descendants, including those whose parent has since gone."""
        with self._lock:
            present = set(psutil.pids())
            newcomers = {}
            for pid in (present - self._examined | roots) - self._members.keys():
                with suppress(psutil.NoSuchProcess):
                    process = psutil.Process(pid)
                    newcomers[process] = process.ppid()
            self._examined = present
            self._members = {pid: p for pid, p in self._members.items() if _is_alive(p)}
            while joining := [
                process
                for process, parent in newcomers.items()
                if process.pid in roots or parent in self._members
            ]:
                for process in joining:
                    del newcomers[process]
                    if _is_alive(process):
                        self._members[process.pid] = process
            return list(self._members.values())


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        # Reuse of the pid is not checked for, since the pids would have to wrap between two looks.
        return process.status() != psutil.STATUS_ZOMBIE
    return False
