"""One running `tritonserver`, on loopback and with shared memory that can be told apart."""

import os
import shutil
import socket
import struct
import subprocess
import threading
import time
import uuid
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from pbconform.host.process.devices import device_variables, visible_gpus
from pbconform.kserve.settings import LOOPBACK
from pbconform.protocol.options import BACKEND_REGION_PREFIX, ServerOptions
from pbconform.protocol.probes import Region, StubInfo
from pbconform.system.janitor import (
    adopted,
    ended_if_killed,
    own_prefix,
    removed_if_killed,
    temporary_folder,
)
from pbconform.system.linux import SHM_FOLDER
from pbconform.targets.interface import (
    START_SECONDS,
    refusal_to_start,
    wait_until,
)
from pbconform.targets.server_process import ServerProcess
from pbconform.targets.triton.cache import STUB
from pbconform.targets.triton.env_folder import environments_folder
from pbconform.targets.triton.staging import StagedRepository, stage
from pbconform.targets.triton.trace_sink import trace_sink
from pbconform.targets.wire import WireSession

_SHM = Path(SHM_FOLDER)
_PREFIX_KEY = "shm-region-prefix-name"
# A region begins with the header of Boost's best-fit allocator: its bytes in use, then its size.
_ALLOCATOR_HEADER = struct.Struct("40xQQ")


@dataclass(frozen=True)
class Installation:
    root: Path
    libraries: list[Path]
    backend: Path | None = None
    """Our own copy of the Python backend, in a temporary folder."""
    stub_environment: Path | None = None
    flags: tuple[str, ...] = ()

    def usage(self) -> str:
        """The server's list of its flags, which lacks those of the parts that were not built."""
        return _run(self, self.root / "bin/tritonserver", ["--help"])[1]


class TritonSession(WireSession):
    def __init__(self, installation: Installation, options: ServerOptions) -> None:
        super().__init__(options)
        self._installation = installation
        venv = installation.stub_environment
        self.stub_python = str(venv / "bin/python3") if venv else "python3"
        self._staging = threading.Lock()
        self._own_prefix = f"{own_prefix()}{uuid.uuid4().hex[:8]}_"
        self._region_names: set[str] = set()
        self._environments: Path | None = None
        # The file system's clock lags by a tick.
        self._started = time.time() - 0.1
        self._cleanup = ExitStack()
        self._after_kill = self._cleanup.enter_context(ExitStack())
        try:
            self._start(installation)
        except BaseException:
            self.close()
            raise

    @property
    def pid(self) -> int:
        return self._process.pid

    def load(self, model: str, timeout: float) -> None:
        with self._staging:
            for repository in self._repositories:
                repository.refresh()
        try:
            super().load(model, timeout)
        finally:
            self._adopt_environments()
            self._note_regions()

    def stubs(self) -> list[StubInfo]:
        found: list[StubInfo] = []
        if self.exit_status() is not None:
            return found
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(self.pid).children():
                with suppress(psutil.NoSuchProcess):
                    arguments = child.cmdline()
                    if len(arguments) > 8 and arguments[0].endswith(STUB):
                        model = Path(arguments[1]).parents[1].name
                        found.append(StubInfo(model, arguments[8], child.pid, arguments[2]))
        self._region_names.update(stub.region for stub in found)
        return found

    def regions(self) -> list[Region]:
        found = []
        for path in self._region_files():
            with suppress(FileNotFoundError, struct.error), open(path, "rb") as file:
                used, _ = _ALLOCATOR_HEADER.unpack(file.read(_ALLOCATOR_HEADER.size))
                found.append(Region(path.name, os.fstat(file.fileno()).st_size, used))
        return found

    def exit_status(self) -> int | None:
        return self._process.status

    def stop(self) -> int:
        self.processes()
        self._note_regions()
        self.hang_up()
        return self._process.stop(self.options.exit_timeout)

    def reap(self) -> None:
        self._process.reap()

    def run_stub(self, arguments: list[str]) -> tuple[int, str]:
        assert self._installation.backend is not None
        return _run(self._installation, self._installation.backend / STUB, arguments)

    def release(self) -> None:
        self._cleanup.close()

    def _region_files(self) -> list[Path]:
        if _PREFIX_KEY not in self.options.backend_config:
            return sorted(_SHM.glob(self._own_prefix + "*"))
        self._note_regions()
        return [_SHM / name for name in sorted(self._region_names)]

    def _note_regions(self) -> None:
        """Remember the regions under a chosen prefix, while our processes can still show them.

        Other servers may use the same prefix, so ours are those that our processes have named or
        opened. The server alone knows of a region whose stub never started.
        """
        if _PREFIX_KEY not in self.options.backend_config:
            return
        self.stubs()
        prefix = self.options.backend_config[_PREFIX_KEY] or BACKEND_REGION_PREFIX
        with suppress(psutil.Error):
            opened = [Path(file.path) for file in psutil.Process(self.pid).open_files()]
            self._region_names.update(
                path.name for path in opened if str(path).startswith(f"{_SHM}/{prefix}")
            )

    def _kill(self) -> None:
        self.processes()
        self._note_regions()
        self._adopt_environments()
        self._process.kill()
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        wait_until(lambda: not self.processes(), 10)
        for path in self._region_files():
            path.unlink(missing_ok=True)

    def _adopt_environments(self) -> None:
        """As early as it can be done, since a server that has crashed cannot be asked."""
        with self._staging:
            if self._environments is None and self.exit_status() is None:
                self._environments = environments_folder(self.pid, self._started)
                if self._environments:
                    self._after_kill.enter_context(adopted(self._environments))

    def _start(self, installation: Installation) -> None:
        folder = self._cleanup.enter_context(temporary_folder())
        self._cleanup.enter_context(removed_if_killed(_SHM))
        options = self.options
        # Without explicit control Triton loads all that it finds, so it is shown no more.
        only = None if options.explicit_control else options.load_at_start
        self._repositories = [
            StagedRepository(
                Path(source), folder / f"models{index}", only, None if index else options.overlay
            )
            for index, source in enumerate(options.repositories)
        ]
        _stage_backends(installation, options.backend_directory, folder / "backends")
        # For the temporary files that a killed server leaves.
        (folder / "tmp").mkdir()
        flags = self._tracing_flags() if options.tracing else []
        with ExitStack() as reservations:
            self._ports = {
                service: reservations.enter_context(_reserve_port()).getsockname()[1]
                for service in ("grpc", "http", "metrics")
            }
            flags += self._flags(folder / "backends")
            self._process = ServerProcess(
                [str(installation.root / "bin/tritonserver"), *flags],
                _environment(installation)
                | {"TMPDIR": str(folder / "tmp")}
                # The span exporter would otherwise go through a proxy.
                | ({"no_proxy": LOOPBACK} if options.tracing else {})
                | device_variables(options)
                | options.environment,
                self.log_file.fileno(),
                file_size_limit=options.shm_limit,
            )
            self._cleanup.callback(self._kill)
            # A stub that is still in `initialize` does not notice that its server has died.
            self._cleanup.enter_context(ended_if_killed(self.pid))
            # The metrics service is the last to start.
            wait_until(
                lambda: self.exit_status() is not None or _listens(self._ports["metrics"]),
                START_SECONDS,
            )
        if self.exit_status() is not None:
            raise refusal_to_start(self.exit_status(), self.logs())
        self._adopt_environments()
        self.connect({service: (LOOPBACK, port) for service, port in self._ports.items()})
        self._cleanup.callback(self.hang_up)
        if not self.client.is_live():
            raise refusal_to_start(self.exit_status(), self.logs())
        # A port listens before its one worker has opened its descriptors. An answer comes after.
        self.http.exchange("GET", "/v2/health/live")
        self.metrics()
        # Counted as open before a case, these two connections would hide descriptors that it leaks.
        wait_until(self._has_no_http_connection, START_SECONDS)

    def _has_no_http_connection(self) -> bool:
        ports = (self._ports["http"], self._ports["metrics"])
        with suppress(psutil.NoSuchProcess):
            for connection in psutil.Process(self.pid).net_connections("tcp4"):
                if connection.status != psutil.CONN_LISTEN and connection.laddr[1] in ports:
                    return False
        return True

    def _tracing_flags(self) -> list[str]:
        url = self._cleanup.enter_context(trace_sink(LOOPBACK))
        settings = ("mode=opentelemetry", f"opentelemetry,url={url}", "level=TIMESTAMPS", "rate=1")
        return [f"--trace-config={setting}" for setting in settings]

    def _flags(self, backends: Path) -> list[str]:
        options, pattern = self.options, self.options.header_forward_pattern
        settings = {_PREFIX_KEY: self._own_prefix, **options.backend_config}
        gpus = range(visible_gpus(options))
        return [
            *(f"--model-repository={repository.path}" for repository in self._repositories),
            *(f"--{service}-address={LOOPBACK}" for service in self._ports),
            *(f"--{service}-port={port}" for service, port in self._ports.items()),
            *(f"--backend-config=python,{k}={v}" for k, v in settings.items() if v is not None),
            *([] if options.auto_complete else ["--disable-auto-complete-config"]),
            f"--backend-directory={backends}",
            # Its GPU monitor would write a log of its own into /var/log.
            "--allow-gpu-metrics=false",
            *(f"--cuda-memory-pool-byte-size={gpu}:{options.cuda_pool_size}" for gpu in gpus),
            "--http-thread-count=1",
            f"--model-control-mode={'explicit' if options.explicit_control else 'none'}",
            *(f"--load-model={name}" for name in options.load_at_start if options.explicit_control),
            f"--exit-on-error={str(options.exit_on_error).lower()}",
            f"--log-verbose={options.log_verbose}",
            f"--strict-readiness={str(options.strict_readiness).lower()}",
            f"--exit-timeout-secs={options.exit_timeout}",
            *(
                f"--{front}-header-forward-pattern={pattern}"
                for front in ("http", "grpc")
                if pattern
            ),
            *self._installation.flags,
        ]


def _stage_backends(installation: Installation, python_based: str | None, folder: Path) -> None:
    if python_based:
        stage(Path(python_based), folder)
    folder.mkdir(exist_ok=True)
    if installation.backend:
        # Hard links, since the server refuses a library that a symbolic link leads out of here.
        shutil.copytree(installation.backend, folder / "python", copy_function=os.link)
    for other in (installation.root / "backends").iterdir():
        if not (folder / other.name).exists():
            (folder / other.name).symlink_to(other)


def _run(installation: Installation, program: Path, arguments: list[str]) -> tuple[int, str]:
    finished = subprocess.run(
        [program, *arguments],
        env=_environment(installation),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=START_SECONDS,
    )
    return finished.returncode, finished.stdout.decode(errors="replace")


def _environment(installation: Installation) -> dict[str, str]:
    # To Triton a new __pycache__ is a change, so the next load would replace a model in use.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}

    def put_first(name: str, folders: list[Path]) -> None:
        environment[name] = os.pathsep.join(
            filter(None, [*map(str, folders), environment.get(name)])
        )

    put_first("LD_LIBRARY_PATH", installation.libraries)
    if installation.stub_environment:
        # A stub takes its packages from the first python3 on PATH.
        put_first("PATH", [installation.stub_environment / "bin"])
        environment.pop("PYTHONHOME", None)
    return environment


def _reserve_port() -> socket.socket:
    """While this is bound nobody else is given its port, yet Triton may listen on it."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind((LOOPBACK, 0))
    return reservation


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(5)
        return probe.connect_ex((LOOPBACK, port)) == 0
