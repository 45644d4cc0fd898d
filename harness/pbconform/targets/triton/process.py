"""The process part and the client for one running `tritonserver`.

The server listens on free ports of loopback, and serves a staged copy of each repository. Its
regions get a prefix of their own, so that they can be told from those of other servers, measured,
and removed if the server is killed.
"""

import os
import signal
import socket
import struct
import threading
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

from pbconform.host.process.devices import device_variables, visible_gpus
from pbconform.kserve.settings import LOOPBACK
from pbconform.protocol.errors import DeadlineError
from pbconform.protocol.options import BACKEND_REGION_PREFIX, ServerOptions
from pbconform.protocol.probes import Region, StubInfo
from pbconform.protocol.results import MemoryReport
from pbconform.system import janitor
from pbconform.system.linux import SHM_FOLDER, memory_map
from pbconform.targets.interface import wait_until
from pbconform.targets.parts import START_SECONDS, Levels, ProcessPart
from pbconform.targets.server_process import ServerProcess
from pbconform.targets.staging import StagedRepository
from pbconform.targets.triton.cache import STUB
from pbconform.targets.triton.installation import LIBRARY, Installation
from pbconform.targets.triton.instrumentation import ReportFiles
from pbconform.targets.triton.leftovers import adopting_folder
from pbconform.targets.wire import WireClient

FRONTS = ("grpc", "http", "metrics")

_SHM = Path(SHM_FOLDER)
_PREFIX_KEY = "shm-region-prefix-name"
# A region begins with the header of Boost's best-fit allocator: its bytes in use, then its size.
_ALLOCATOR_HEADER = struct.Struct("40xQQ")
# A stub looks for its server every 0.3 s, and then takes a second or two to search for leaks.
_ORPHAN_SECONDS = 5


class TritonClient(WireClient):
    def __init__(self, process: "TritonProcess") -> None:
        super().__init__({front: (LOOPBACK, port) for front, port in process.ports.items()})
        self._process = process

    def load(self, model: str, timeout: float) -> None:
        with self._process.loading():
            super().load(model, timeout)


class TritonProcess(ProcessPart):
    capabilities = ProcessPart.capabilities | {"triton-binary"}
    pid = 0

    def __init__(self, installation: Installation, options: ServerOptions) -> None:
        super().__init__()
        self._installation = installation
        self._options = options
        venv = installation.stub_environment
        self.stub_python = str(venv / "bin/python3") if venv else "python3"
        self.needs_orderly_end = installation.instrumentation.needs_orderly_end
        self.stubs_at_stop: list[StubInfo] = []
        self._staging = threading.Lock()
        self._own_prefix = f"{janitor.own_prefix()}{uuid.uuid4().hex[:8]}_"
        self._region_names: set[str] = set()
        # This is registered first, so that it is undone after the server has been killed.
        after_kill = self.cleanup.enter_context(ExitStack())
        self._adopting_folder = partial(adopting_folder, self._has_backend, after_kill)

    def start(self) -> TritonClient:
        """Start the server and connect to it. If that fails, nothing is left behind."""
        with ExitStack() as undo:
            undo.callback(self.close)
            self._launch(self._stage())
            if self.exit_status() is not None:
                raise self.refusal_to_start()
            client = TritonClient(self)
            undo.callback(client.close)
            if not client.main.is_live():
                raise self.refusal_to_start()
            # A case counts the server's descriptors first, so their number must have settled. Each
            # HTTP port's worker has opened its own by the time that it answers, and the
            # connections that ask for those answers must then be closed again.
            client.http.exchange("GET", "/v2/health/live")
            client.metrics()
            wait_until(self._has_no_http_connection, START_SECONDS)
            undo.pop_all()
        return client

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Bring the staged repositories up to date for a load, and note what the load creates."""
        with self._staging:
            for repository in self._repositories:
                repository.refresh()
        try:
            with self._adopting_folder():
                yield
        finally:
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
        return self._server.status

    def stop(self) -> int:
        self.stubs_at_stop = self.stubs()
        self.processes()
        self._note_regions()
        return self._server.stop(self._options.exit_timeout)

    def let_end(self) -> None:
        self.processes()
        # A server that does not exit in time is killed, and then at least its stubs can exit.
        try:
            self.stop()
        except DeadlineError:
            os.kill(self.pid, signal.SIGKILL)
            wait_until(lambda: self.exit_status() is not None, _ORPHAN_SECONDS)
        self.reap()
        wait_until(lambda: not self.processes(), _ORPHAN_SECONDS)

    def new_reports(self) -> list[MemoryReport]:
        return self._report_files.new_reports() + super().new_reports()

    def levels(self) -> Levels:
        levels = super().levels()
        own = self._report_files.is_open_in(self.pid)
        return levels._replace(descriptors=levels.descriptors - own)

    def reap(self) -> None:
        self._server.reap()

    def run_stub(self, arguments: list[str]) -> tuple[int, str]:
        assert self._installation.backend is not None
        return self._installation.run(self._installation.backend / STUB, arguments)

    def _region_files(self) -> list[Path]:
        if _PREFIX_KEY not in self._options.backend_config:
            return sorted(_SHM.glob(self._own_prefix + "*"))
        self._note_regions()
        return [_SHM / name for name in sorted(self._region_names)]

    def _note_regions(self) -> None:
        """If a case has chosen the prefix, remember which regions are this server's.

        Other servers may use the same prefix. So our regions are those that a stub's command line
        names, and those that the server has open, which covers a stub that never started.
        """
        if _PREFIX_KEY not in self._options.backend_config:
            return
        self.stubs()
        prefix = self._options.backend_config[_PREFIX_KEY] or BACKEND_REGION_PREFIX
        with suppress(psutil.Error):
            opened = [Path(file.path) for file in psutil.Process(self.pid).open_files()]
            self._region_names.update(
                path.name for path in opened if str(path).startswith(f"{_SHM}/{prefix}")
            )

    def _kill(self) -> None:
        self.processes()
        self._note_regions()
        self._server.kill()
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        wait_until(lambda: not self.processes(), 10)
        for path in self._region_files():
            path.unlink(missing_ok=True)

    def _has_backend(self) -> bool:
        """Whether the Python backend is among the libraries that the server has loaded."""
        with suppress(OSError):
            return os.fsencode(LIBRARY) in memory_map(self.pid)
        return False

    def _stage(self) -> Path:
        """Make a temporary folder with the models and the backends that the server is to see."""
        folder, options = self.cleanup.enter_context(janitor.temporary_folder()), self._options
        # Without explicit control Triton loads every model that it finds, so it gets only these.
        only = None if options.explicit_control else options.load_at_start
        self._repositories = [
            StagedRepository(
                Path(source), folder / f"models{index}", only, None if index else options.overlay
            )
            for index, source in enumerate(options.repositories)
        ]
        self._installation.stage_backends(options.backend_directory, folder / "backends")
        # This becomes the server's TMPDIR, since a killed server leaves its temporary files.
        (folder / "tmp").mkdir()
        (folder / "reports").mkdir()
        self._report_files = ReportFiles(folder / "reports", self._installation.instrumentation)
        self.cleanup.callback(self._report_files.hand_over)
        return folder

    def _launch(self, folder: Path) -> None:
        """Run the server, and wait until it listens or has exited."""
        options, cleanup = self._options, self.cleanup
        cleanup.enter_context(janitor.removed_if_killed(_SHM))
        flags = cleanup.enter_context(_tracing_flags()) if options.tracing else []
        with ExitStack() as starting:
            self.ports = {
                front: starting.enter_context(_reserve_port()).getsockname()[1] for front in FRONTS
            }
            flags = [*flags, *self._flags(folder / "backends")]
            launcher = self._installation.instrumentation.launcher
            if options.load_at_start:
                starting.enter_context(self._adopting_folder())
            self._server = ServerProcess(
                [*launcher, str(self._installation.server), *flags],
                self._installation.environment()
                | self._checking_variables()
                | {"TMPDIR": str(folder / "tmp")}
                # The span exporter would otherwise go through a proxy.
                | ({"no_proxy": LOOPBACK} if options.tracing else {})
                | device_variables(options)
                | options.environment,
                self.log_file.fileno(),
                file_size_limit=options.shm_limit,
            )
            self.pid = self._server.pid
            cleanup.callback(self._kill)
            # A stub that is still in `initialize` does not notice that its server has died.
            cleanup.enter_context(janitor.ended_if_killed(self.pid))
            # The metrics service is the last to start.
            wait_until(
                lambda: self.exit_status() is not None or _listens(self.ports["metrics"]),
                START_SECONDS,
            )

    def _checking_variables(self) -> dict[str, str]:
        instrumentation = self._installation.instrumentation
        variables = instrumentation.variables(os.environ, self._report_files.folder)
        # Python's own allocator hides its objects from a sanitizer. LeakSanitizer does not search
        # them for pointers either, and so would take all that they own for leaks.
        if self._options.debug_allocator:
            variables["PYTHONMALLOC"] = "malloc_debug" if instrumentation.watches_heap else "debug"
        elif instrumentation.watches_heap:
            variables["PYTHONMALLOC"] = os.environ.get("PYTHONMALLOC", "malloc")
        return variables

    def _has_no_http_connection(self) -> bool:
        ports = (self.ports["http"], self.ports["metrics"])
        with suppress(psutil.NoSuchProcess):
            for connection in psutil.Process(self.pid).net_connections("tcp4"):
                if connection.status != psutil.CONN_LISTEN and connection.laddr[1] in ports:
                    return False
        return True

    def _flags(self, backends: Path) -> list[str]:
        options, pattern = self._options, self._options.header_forward_pattern
        settings = {_PREFIX_KEY: self._own_prefix, **options.backend_config}
        gpus = range(visible_gpus(options))
        return [
            *(f"--model-repository={repository.path}" for repository in self._repositories),
            *(f"--{front}-address={LOOPBACK}" for front in self.ports),
            *(f"--{front}-port={port}" for front, port in self.ports.items()),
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


class _SpanSink(BaseHTTPRequestHandler):
    timeout = 10

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def _tracing_flags() -> Iterator[list[str]]:
    """Run a collector that drops all spans, and give the flags that make Triton export to it."""
    with ThreadingHTTPServer((LOOPBACK, 0), _SpanSink) as sink:
        threading.Thread(target=sink.serve_forever, args=(0.05,), daemon=True).start()
        url = f"http://{LOOPBACK}:{sink.server_port}/v1/traces"
        settings = ("mode=opentelemetry", f"opentelemetry,url={url}", "level=TIMESTAMPS", "rate=1")
        try:
            yield [f"--trace-config={setting}" for setting in settings]
        finally:
            sink.shutdown()


def _reserve_port() -> socket.socket:
    """Bind a free port, so that the kernel gives it to nobody else but Triton can still take it."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind((LOOPBACK, 0))
    return reservation


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(5)
        return probe.connect_ex((LOOPBACK, port)) == 0
