"""Real Triton as a target: finds an installation, and the backend and Python to run in it."""

import hashlib
import os
import shutil
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec.structs import replace

from pbconform.host.repository.runtime import linked_python
from pbconform.protocol.errors import TargetError
from pbconform.protocol.options import DeviceKind, ServerOptions
from pbconform.protocol.releases import FEATURES, Packages
from pbconform.protocol.versions import NEWEST, Version, parse_version, show_release, show_version
from pbconform.system.janitor import temporary_folder
from pbconform.targets.interface import Build, Session, Target, capabilities_of, read_version
from pbconform.targets.triton import cache
from pbconform.targets.triton.installation import BACKEND_FILES, Installation, refuse_other_copies
from pbconform.targets.triton.process import FRONTS, TritonProcess
from pbconform.targets.triton.stub_python import (
    Interpreter,
    describe,
    find_interpreter,
    stub_environment,
)
from pbconform.targets.triton.workarounds import workarounds_for

_FETCHABLE = ", ".join(show_release(parse_version(release)) for release in cache.WHEELS)


class TritonTarget(Target):
    capabilities = capabilities_of(FRONTS, TritonProcess)
    baseline_name = "triton"

    def __init__(
        self, name: str, where: str, backend_dir: str | Path | None, backend_version: str | None
    ) -> None:
        declared = read_version(backend_version) if backend_version else NEWEST
        build = _checked_backend(Path(backend_dir).absolute()) if backend_dir else None
        root, release = _find(where)
        self.name = f"triton:{show_version(release)}" if release else name
        self.backends = frozenset(folder.name for folder in (root / "backends").iterdir())
        # A wheel keeps its libraries here. Other installations lack the folder, which is harmless.
        wheel_libraries = root.parent.parent / "nvidia_pytriton.libs"
        self._installation = installation = Installation(root, [root / "lib", wheel_libraries])
        installation.find_instrumentation()
        self.server_version = release or self._ask_version()
        # A build does not tell its version, and the server's says nothing about it.
        self.backend_version = declared if build else self.server_version
        # The usage text lacks the flags of the features that were left out of the build.
        if "--trace-config" in installation.run(installation.server, ["--help"])[1]:
            self.capabilities |= {"tracing"}
        if FEATURES["client-shm-flag"].is_on(self):
            installation.flags = ("--allow-client-shm=true",)
        source, python = (build, None) if build else self._own_backend(root)
        with ExitStack() as undo:
            # Servers run a copy, so that a rebuild cannot change what the checksum stands for.
            installation.backend = backend = undo.enter_context(temporary_folder()) / "python"
            _copy_backend(source, backend)
            self._choose_python(source, python, is_build=bool(build))
            if build:
                # A wheel has renamed the server's library, and a build asks for the usual name.
                for renamed in wheel_libraries.glob("libtritonserver-*.so"):
                    (backend.parent / "libtritonserver.so").symlink_to(renamed)
                    installation.libraries.append(backend.parent)
                refuse_other_copies(installation)
                self.build = Build(str(backend_dir), _checksum(backend))
            installation.find_instrumentation()
            self._cleanup = undo.pop_all()

    def _own_backend(self, root: Path) -> tuple[Path, Interpreter | None]:
        """The folder of the server's own backend, and the Python for which its stub was picked.

        Only a wheel leaves a choice, since it brings a stub for each of several Python versions.
        """
        if not (root / "python_backend_stubs").is_dir():
            return _checked_backend(root / "backends/python"), None
        wheel = cache.WHEELS.get(show_version(self.server_version))
        stubs = sorted(os.listdir(root / "python_backend_stubs"))
        python = find_interpreter(wheel.pythons if wheel else stubs)
        return _checked_backend(cache.backend_with_stub(root, python.version)), python

    def _choose_python(self, source: Path, python: Interpreter | None, is_build: bool) -> None:
        """Decide which Python and which packages the stubs of this backend will have."""
        if not (linked := linked_python(stub := source / cache.STUB)):
            raise TargetError(f"{stub} names no libpython, so its Python version is unknown")
        self._needs_numpy_1 = not FEATURES["numpy-2"].is_on(self)
        self._embedded: Interpreter | None = None
        # In a container the first python3 on PATH is the one with the packages that models need.
        stubs_python = None if is_build or self._needs_numpy_1 else describe("python3")
        if not (stubs_python and stubs_python.version == linked and stubs_python.numpy):
            self._embedded = python or find_interpreter([linked])
            environment = stub_environment(self._embedded, self._needs_numpy_1)
            self._installation.stub_environment = environment
            self._installation.libraries.insert(0, Path(self._embedded.library_dir))
            stubs_python = describe(str(environment / "bin/python3"))
        if stubs_python is None:
            raise TargetError(
                f"the Python that was prepared for the stubs of {source} does not run"
            )
        if stubs_python.has_torch:
            self.capabilities |= {"torch"}
        self.stub_packages = Packages(stubs_python.version, stubs_python.numpy)

    def use_device(self, device: DeviceKind) -> None:
        if device == "simulated":
            raise TargetError("only the reference can run on the simulated device")
        super().use_device(device)
        if device == "gpu" and self._embedded:
            from cupy.cuda import runtime

            cuda = runtime.runtimeGetVersion() // 1000
            environment = stub_environment(self._embedded, self._needs_numpy_1, cuda)
            self._installation.stub_environment = environment

    def use_debug_allocator(self) -> None:
        assert self._installation.backend is not None
        if b"PyConfig_InitIsolatedConfig" in (self._installation.backend / cache.STUB).read_bytes():
            raise TargetError(
                f"the stub of {self.name} starts Python in isolated mode, which ignores the "
                "request for the debug allocator. Stubs from 2.52 (24.11) on do not."
            )
        self.debug_allocator = True

    def start(self, options: ServerOptions) -> Session:
        if self.debug_allocator:
            options = replace(options, debug_allocator=True)
        if options.tracing and "tracing" not in self.capabilities:
            raise TargetError(f"{self.name} was built without tracing")
        if self.build:
            # Only the first repository is checked. A case's own models may have a copy on purpose.
            refuse_other_copies(self._installation, *map(Path, options.repositories[:1]))
        process = TritonProcess(self._installation, options)
        client = process.start()
        return Session(options, client, process, None, workarounds_for(self, client, process))

    def close(self) -> None:
        self._cleanup.close()

    def _ask_version(self) -> Version:
        with temporary_folder() as empty:
            process = TritonProcess(self._installation, ServerOptions(repositories=(str(empty),)))
            with closing(process), closing(process.start()) as client:
                return read_version(client.grpc.server_version().removesuffix("dev"))


def _find(where: str) -> tuple[Path, Version | None]:
    """The folder that holds `bin/tritonserver`, and its version if `where` names a release."""
    if not where:
        on_path = shutil.which("tritonserver")
        where = os.path.realpath(on_path) + "/../.." if on_path else "/opt/tritonserver"
    root = Path(os.path.abspath(os.path.expanduser(where)))
    try:
        version = parse_version(where)
    except ValueError as error:
        problem = f"{root} holds no bin/tritonserver"
        problem += "" if os.sep in where else f", and {error}"
    else:
        if show_version(version) in cache.WHEELS:
            return cache.fetch_release(show_version(version)), version
        problem = (
            f"Triton {show_release(version)} has no wheel. Inside its container use the target "
            "triton, or else name the folder of an installation"
        )
    if not (root / "bin/tritonserver").is_file():
        raise TargetError(f"{problem}. The releases that can be fetched are {_FETCHABLE}.")
    return root, None


def _checked_backend(folder: Path) -> Path:
    if missing := [name for name in BACKEND_FILES if not (folder / name).is_file()]:
        raise TargetError(f"{folder} is not a Python backend: it lacks {', '.join(missing)}")
    return folder


def _copy_backend(source: Path, copy: Path) -> None:
    """Copy the folder's files, and its Python packages, which models can import.

    Other folders are left out, since in a build they hold the sources and objects of libraries.
    """
    copy.mkdir()
    for entry in source.iterdir():
        if entry.is_file():
            shutil.copy(entry, copy)
        elif (entry / "__init__.py").is_file():
            shutil.copytree(entry, copy / entry.name, copy_function=shutil.copy)
    (copy / cache.STUB).chmod(0o755)


def _checksum(backend: Path) -> str:
    """The SHA-256 of the three files in a row, as `cat` and `sha256sum` give it."""
    digest = hashlib.sha256()
    for name in BACKEND_FILES:
        digest.update((backend / name).read_bytes())
    return digest.hexdigest()
