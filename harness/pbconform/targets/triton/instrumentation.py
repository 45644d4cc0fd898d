"""Finds out how a Triton was instrumented, and gives it what that needs.

A sanitizer's runtime must be loaded before anything else in a process. A stub is linked against
it, but a server that is not instrumented itself needs it preloaded for the backend's sake. That is
done with the dynamic loader's `--preload`. LD_PRELOAD would reach every program that the server or
a model starts, such as the shell that activates an environment.

Each process writes its reports to a file of its own. In the shared log, the reports of stubs that
exit together would be mixed up with one another, and with the lines that cases look for.
"""

import mmap
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pbconform.protocol.errors import TargetError
from pbconform.protocol.results import MemoryReport
from pbconform.system.linux import process_file
from pbconform.targets.interface import wait_until
from pbconform.targets.memory_reports import FRAME_FORMAT, is_unfinished, sanitizer_reports
from pbconform.targets.parts import START_SECONDS
from pbconform.targets.symbols import Symbols, can_name_frames

# Instrumented code calls its runtime's initialiser. LeakSanitizer adds only a library.
_SANITIZERS = {"asan": b"__asan_init\0", "tsan": b"__tsan_init\0", "lsan": b"liblsan.so"}
_COUNTERS = (b".gcda\0", b"__llvm_prf_cnts\0")
_RUNTIME = re.compile(r"(?m)^\s*lib(?:clang_rt\.)?[alt]san\S* => (/.*) \(0x")
_MISSING_RUNTIME = re.compile(r"(lib(?:clang_rt\.)?[alt]san\S*) => not found")
_LOADER = re.compile(r"(?m)^\s*(/\S*/ld[-\w.]*\.so\S*) ")
_LOG_PATH = re.compile(r"""(?:^|[\s:,])log_path=(?:"([^"]*)"|'([^']*)'|([^\s:,]*))""")

# The user's own options follow these, and so win. Cases send deadly signals and ask for absurd
# amounts of memory, and expect what a plain build does then.
_DEFAULTS = "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:allocator_may_return_null=1"
# Older runtimes misjudge the bounds of a loaded library's thread-local storage, and then crash as
# they search it for pointers ("Tracer caught signal 11").
_NO_TLS_BOUNDS = "intercept_tls_get_addr=0"
_OWN_DEFAULTS = {
    # Upstream frees with `free` what it made with `new` in every DLPack export. If that ended the
    # stub, nothing else about DLPack could be checked.
    "asan": f"{_NO_TLS_BOUNDS}:alloc_dealloc_mismatch=0",
    "lsan": _NO_TLS_BOUNDS,
    # Models fork, and then start threads. Triton's handler of SIGTERM prints, and takes a lock.
    # A tensor that is copied into shared memory would look like a race at each of its words.
    "tsan": "die_after_fork=0:report_signal_unsafe=0:intercept_intrin=0",
}
# These follow the user's, since the reports could not be read otherwise. A report that turns out
# to be about CPython must not have changed the exit status.
_REQUIRED = f"exitcode=0:print_summary=1:color=never:stack_trace_format='{FRAME_FORMAT}'"
# AddressSanitizer reads LSAN_OPTIONS after its own, and many options are common to the two.
_VARIABLES = {
    "asan": ("ASAN_OPTIONS", "LSAN_OPTIONS"),
    "lsan": ("LSAN_OPTIONS",),
    "tsan": ("TSAN_OPTIONS",),
}
# A sanitizer that looks up symbols itself takes a few seconds over a report.
_WRITING_SECONDS = 15


@dataclass(frozen=True)
class Instrumentation:
    sanitizers: frozenset[str] = frozenset()
    """Any of `asan`, `lsan` and `tsan`."""
    symbols: Symbols = field(default_factory=lambda: Symbols({}))
    """Those of the files that were built with one."""
    counts_coverage: bool = False
    launcher: tuple[str, ...] = ()
    """What must stand before the server on its command line."""

    @property
    def needs_orderly_end(self) -> bool:
        """Counts are written, and leaks are looked for, only when a process exits by itself."""
        return self.counts_coverage or bool(self.sanitizers)

    @property
    def watches_heap(self) -> bool:
        return bool(self.sanitizers & {"asan", "lsan"})

    def variables(self, given: Mapping[str, str], reports: Path) -> dict[str, str]:
        """The sanitizers' options, around those that `given` has. Reports go into that folder."""
        found = {}
        # A suppression names functions, so then the sanitizer must look them up itself.
        is_ours = can_name_frames() and "suppressions=" not in self._users_options(given)
        naming = "symbolize=0" if is_ours else None
        for sanitizer in self.sanitizers:
            for index, name in enumerate(_VARIABLES[sanitizer]):
                defaults = [] if index else [_DEFAULTS, naming, _OWN_DEFAULTS[sanitizer]]
                options = [*defaults, given.get(name), _REQUIRED, f'log_path="{reports}/report"']
                found[name] = ":".join(filter(None, options))
        return found

    def users_log_path(self, given: Mapping[str, str]) -> str | None:
        paths = ["".join(found) for found in _LOG_PATH.findall(self._users_options(given))]
        return paths[-1] if paths and paths[-1] not in ("", "stderr", "stdout") else None

    def _users_options(self, given: Mapping[str, str]) -> str:
        return ":".join(given.get(name, "") for s in self.sanitizers for name in _VARIABLES[s])


def instrumentation_of(
    server: Path, library: Path | None, others: Iterable[Path], environment: Mapping[str, str]
) -> Instrumentation:
    """Look into the server, the backend's library that it will load, and these other files."""
    marks = {path: _marks(path) for path in filter(None, [server, library, *others])}
    sanitized = {path: sanitizer for path, (sanitizer, _) in marks.items() if sanitizer}
    launcher: tuple[str, ...] = ()
    if library and library in sanitized and server not in sanitized:
        launcher = _preloading(server, library, environment)
    elif library and library in sanitized and sanitized[library] != sanitized[server]:
        raise TargetError(
            f"{library.name} was built with {sanitized[library]} and {server} with "
            f"{sanitized[server]}, but a process can have only one of those"
        )
    return Instrumentation(
        frozenset(sanitized.values()),
        Symbols({path.name: path for path in sanitized}),
        any(counts for _, counts in marks.values()),
        launcher,
    )


def _marks(path: Path) -> tuple[str, bool]:
    """The file's sanitizer, if it has one, and whether it counts coverage."""
    with (
        suppress(OSError, ValueError),
        open(path, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        sanitizer = next((name for name, mark in _SANITIZERS.items() if data.find(mark) >= 0), "")
        return sanitizer, any(data.find(mark) >= 0 for mark in _COUNTERS)
    return "", False


def _preloading(server: Path, library: Path, environment: Mapping[str, str]) -> tuple[str, ...]:
    def needs(path: Path) -> str:
        return subprocess.run(
            ["ldd", path], env=environment, capture_output=True, text=True, timeout=START_SECONDS
        ).stdout

    libraries = needs(library)
    if missing := _MISSING_RUNTIME.search(libraries):
        raise TargetError(f"{library.name} needs {missing[1]}; put its folder on LD_LIBRARY_PATH")
    if not (runtime := _RUNTIME.search(libraries)):
        raise TargetError(
            f"{library.name} was built with a sanitizer, but names no shared runtime that the "
            "server could load. Link it with -shared-libsan (Clang), or without -static-libasan "
            "and -static-libtsan (GCC)."
        )
    if not (loader := _LOADER.search(needs(server))):
        raise TargetError(f"{server} is no dynamic executable, so it cannot load {runtime[1]}")
    return loader[1], "--preload", runtime[1]


class ReportFiles:
    """The folder into which one server and its stubs write their reports."""

    def __init__(self, folder: Path, instrumentation: Instrumentation) -> None:
        self.folder = folder
        self._instrumentation = instrumentation
        self._read: dict[Path, int] = {}

    def new_reports(self) -> list[MemoryReport]:
        found: list[MemoryReport] = []
        for path in sorted(self.folder.iterdir()):
            wait_until(lambda: not self._is_being_written(path), _WRITING_SECONDS)  # noqa: B023
            unread = self._unread(path)
            self._read[path] = self._read.get(path, 0) + len(unread)
            symbols = self._instrumentation.symbols
            text = symbols.named(unread.decode(errors="replace"))
            found += sanitizer_reports(text, symbols.files)
        return found

    def is_open_in(self, pid: int) -> bool:
        """A process opens its file at its first report, and keeps it open."""
        return any(self.folder.glob(f"report*.{pid}"))

    def hand_over(self) -> None:
        """Copy the files to where the user's own `log_path` would have put them."""
        if prefix := self._instrumentation.users_log_path(os.environ):
            Path(prefix).parent.mkdir(parents=True, exist_ok=True)
            for path in self.folder.iterdir():
                shutil.copy(path, prefix + path.name.removeprefix("report"))

    def _unread(self, path: Path) -> bytes:
        with open(path, "rb") as file:
            file.seek(self._read.get(path, 0))
            return file.read()

    def _is_being_written(self, path: Path) -> bool:
        is_alive = os.path.exists(process_file(path.suffix[1:], "exe"))
        return is_alive and is_unfinished(self._unread(path).decode(errors="replace"))
