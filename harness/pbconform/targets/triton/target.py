"""Real Triton as a target: finds an installation, and the backend and Python to run in it."""

import hashlib
import os
import re
import shutil
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from pbconform.host.repository.runtime import linked_python
from pbconform.protocol.errors import TargetError
from pbconform.protocol.options import DeviceKind, ServerOptions
from pbconform.protocol.releases import DEFECTS, FEATURES, Packages
from pbconform.protocol.versions import NEWEST, Version, parse_version, show_release, show_version
from pbconform.system.janitor import temporary_folder
from pbconform.targets.interface import LOCAL_CAPABILITIES, Build, Session, Target, read_version
from pbconform.targets.triton import cache
from pbconform.targets.triton.build_copies import BACKEND_FILES, refuse_other_copies
from pbconform.targets.triton.session import Installation, TritonSession
from pbconform.targets.triton.stub_python import (
    Interpreter,
    describe,
    find_interpreter,
    stub_environment,
)
from pbconform.targets.wire import WIRE_CAPABILITIES

_FAILED_EXECUTE = re.compile(r"Failed to process the request\(s\) for model '(.*?)'")
_FETCHABLE = ", ".join(show_release(parse_version(release)) for release in cache.WHEELS)


class TritonTarget(Target):
    capabilities = LOCAL_CAPABILITIES | WIRE_CAPABILITIES | {"triton-binary"}
    baseline_name = "triton"

    def __init__(
        self, name: str, where: str, backend_dir: str | Path | None, backend_version: str | None
    ) -> None:
        declared = read_version(backend_version) if backend_version else NEWEST
        build = _checked_backend(Path(backend_dir).absolute()) if backend_dir else None
        root, release = _find(where)
        self.name = f"triton:{show_version(release)}" if release else name
        self.backends = frozenset(folder.name for folder in (root / "backends").iterdir())
        # A wheel keeps its libraries apart. An installation has no such folder, which is harmless.
        libraries = [root / "lib", root.parent.parent / "nvidia_pytriton.libs"]
        self._installation = Installation(root, libraries)
        self.server_version = release or self._ask_version()
        # The server reports its own version whatever backend runs in it, so it is not believed.
        self.backend_version = declared if build else self.server_version
        if "--trace-config" in self._installation.usage():
            self.capabilities |= {"tracing"}
        if FEATURES["client-shm-flag"].is_on(self):
            self._installation = replace(self._installation, flags=("--allow-client-shm=true",))
        if not FEATURES["latest-message-freed"].is_on(self):
            self.kept_per_stub = 80
        with ExitStack() as undo:
            # A copy, so that a rebuild during the run cannot change what its checksum stands for.
            backend = undo.enter_context(temporary_folder()) / "python"
            self._choose_python(root, build, backend)
            # A wheel has renamed the server's library, which a build asks for by its usual name.
            for renamed in libraries[1].glob("libtritonserver-*.so") if build else ():
                (backend.parent / "libtritonserver.so").symlink_to(renamed)
                searched = [*self._installation.libraries, backend.parent]
                self._installation = replace(self._installation, libraries=searched)
            if build:
                refuse_other_copies(self._installation)
            self._cleanup = undo.pop_all()
        if build:
            self.build = Build(str(backend_dir), _checksum(backend))

    def _choose_python(self, root: Path, build: Path | None, copy: Path) -> None:
        """Puts the backend into `copy`, and sets up the environment that its stubs will have."""
        source, python = build or root / "backends/python", None
        if not build and (root / "python_backend_stubs").is_dir():
            wheel = cache.WHEELS.get(show_version(self.server_version))
            stubs = sorted(os.listdir(root / "python_backend_stubs"))
            python = find_interpreter(wheel.pythons if wheel else stubs)
            source = cache.backend_with_stub(root, python.version)
        _copy_backend(_checked_backend(source), copy)
        self._installation = replace(self._installation, backend=copy)
        linked = _python_of(source / cache.STUB)
        self._needs_numpy_1 = not FEATURES["numpy-2"].is_on(self)
        self._embedded: Interpreter | None = None
        # In a container the first python3 on PATH is the one with the packages that models need.
        stubs_python = None if build or self._needs_numpy_1 else describe("python3")
        if not (stubs_python and stubs_python.version == linked and stubs_python.numpy):
            self._embedded = python or find_interpreter([linked])
            environment = stub_environment(self._embedded, self._needs_numpy_1)
            libraries = [Path(self._embedded.library_dir), *self._installation.libraries]
            self._installation = replace(
                self._installation, libraries=libraries, stub_environment=environment
            )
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
        if device == "gpu":
            # The message that shares the CUDA pool with a stub.
            self.kept_per_stub += 224
        if device == "gpu" and self._embedded:
            from cupy.cuda import runtime

            cuda = runtime.runtimeGetVersion() // 1000
            environment = stub_environment(self._embedded, self._needs_numpy_1, cuda)
            self._installation = replace(self._installation, stub_environment=environment)

    def start(self, options: ServerOptions) -> Session:
        if options.tracing and "tracing" not in self.capabilities:
            raise TargetError(f"{self.name} was built without tracing")
        if self.build:
            # A later repository holds a case's own models, which may test just such a copy.
            refuse_other_copies(self._installation, *map(Path, options.repositories[:1]))
        return TritonSession(self._installation, options)

    def regions_kept_by_defects(self, session: Session) -> set[str]:
        assert isinstance(session, TritonSession)
        stubs, models = session.stubs(), set()
        if DEFECTS["failed-execute-keeps-model"].is_on(self):
            failed = set(_FAILED_EXECUTE.findall(session.logs()))
            models |= {stub.model for stub in stubs if stub.instance in failed}
        if DEFECTS["cancelled-call-keeps-model"].is_on(self):
            models |= session.cancelled_models
        return {stub.region for stub in stubs if stub.model in models}

    def close(self) -> None:
        self._cleanup.close()

    def _ask_version(self) -> Version:
        with temporary_folder() as empty:
            session = TritonSession(self._installation, ServerOptions(repositories=(str(empty),)))
            try:
                return read_version(session.grpc.server_version().removesuffix("dev"))
            finally:
                session.close()


def _find(where: str) -> tuple[Path, Version | None]:
    """The folder that holds `bin/tritonserver`, and its version if that is known unasked."""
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
    """Only the files, since a build folder also holds the sources and objects of its libraries.

    A Python package beside them is kept, because models can import it.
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


def _python_of(stub: Path) -> str:
    """The Python version that a stub is linked against."""
    if python := linked_python(stub):
        return python
    raise TargetError(f"{stub} names no libpython, so its Python version is unknown")
