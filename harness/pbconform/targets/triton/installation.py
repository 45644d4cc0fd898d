"""The files of one Triton, and the environment in which its programs run."""

import filecmp
import os
import shutil
import subprocess
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from pbconform.protocol.errors import TargetError
from pbconform.targets.parts import START_SECONDS
from pbconform.targets.staging import stage
from pbconform.targets.triton.cache import STUB
from pbconform.targets.triton.instrumentation import Instrumentation, instrumentation_of

LIBRARY = "libtriton_python.so"
_UTILS = "triton_python_backend_utils"
BACKEND_FILES = (LIBRARY, STUB, f"{_UTILS}.py")

# The working directory goes on the path only after the import, which its files could disturb.
_FIND_UTILS = f"""\
import importlib.util, sys
sys.path.insert(0, sys.argv[1])
print(getattr(importlib.util.find_spec("{_UTILS}"), "origin", None) or "", end="")
"""


@dataclass
class Installation:
    """The target fills this in as it is opened, and its sessions only read it."""

    root: Path
    libraries: list[Path]
    backend: Path | None = None
    """Our own copy of the Python backend, in a temporary folder."""
    stub_environment: Path | None = None
    """The virtual environment from which stubs take their packages, if we have made one."""
    flags: tuple[str, ...] = ()
    instrumentation = Instrumentation()

    @property
    def server(self) -> Path:
        return self.root / "bin/tritonserver"

    def find_instrumentation(self) -> None:
        others = [*self.root.glob("lib/libtriton*.so")]
        others += [self.backend / STUB] if self.backend else []
        library = self.backend and self.backend / LIBRARY
        self.instrumentation = instrumentation_of(self.server, library, others, self.environment())

    def environment(self) -> dict[str, str]:
        # To Triton a new __pycache__ is a change, so the next load would replace a model in use.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "PYTHONUNBUFFERED": "1"}

        def put_first(name: str, folders: list[Path]) -> None:
            entries = [*map(str, folders), environment.get(name)]
            environment[name] = os.pathsep.join(filter(None, entries))

        put_first("LD_LIBRARY_PATH", self.libraries)
        if self.stub_environment:
            # A stub takes its packages from the first python3 on PATH.
            put_first("PATH", [self.stub_environment / "bin"])
            environment.pop("PYTHONHOME", None)
        return environment

    def run(self, program: Path, arguments: list[str]) -> tuple[int, str]:
        """Run one of its programs to the end, and return the exit status and the output."""
        finished = subprocess.run(
            [program, *arguments],
            # These runs end at a usage error, without freeing anything.
            env=self.environment() | {"LSAN_OPTIONS": "detect_leaks=0"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=START_SECONDS,
        )
        return finished.returncode, finished.stdout.decode(errors="replace")

    def stage_backends(self, python_based: str | None, folder: Path) -> None:
        """Fill a backend directory with a case's own backends, our Python backend and the rest."""
        if python_based:
            stage(Path(python_based), folder)
        folder.mkdir(exist_ok=True)
        if self.backend:
            # These are hard links, since the server refuses a library behind a symbolic one.
            shutil.copytree(self.backend, folder / "python", copy_function=os.link)
        for other in (self.root / "backends").iterdir():
            if not (folder / other.name).exists():
                (folder / other.name).symlink_to(other)


def refuse_other_copies(installation: Installation, repository: Path | None = None) -> None:
    """Raise TargetError if Triton would take another file in place of one of the build's.

    A stub looks for its utilities in the backend's folder last: after the working directory,
    PYTHONPATH, the installed packages and the model's folders. The server likewise prefers a
    library or a stub in a model's folder. A run would then pass without having tested that part of
    the build. A copy with the same contents does no harm.
    """
    build, stubs = installation.backend, installation.stub_environment
    assert build is not None and stubs is not None
    copies = {
        copy: name
        for name in BACKEND_FILES
        for folders in ("[!.]*", "[!.]*/[0-9]*")
        for copy in (repository.glob(f"{folders}/{name}") if repository else ())
    }
    if utils := _importable_utils(stubs, os.getcwd(), os.environ.get("PYTHONPATH", "")):
        copies[Path(utils)] = f"{_UTILS}.py"
    for copy, name in copies.items():
        if not (copy.is_file() and filecmp.cmp(copy, build / name, shallow=False)):
            raise TargetError(
                f"Triton would take {copy} in place of the build's {name}, which would go "
                "untested. Move that file, or keep it out of the stubs' reach."
            )


@lru_cache
def _importable_utils(stubs: Path, directory: str, python_path: str) -> str:
    # A relative entry of PYTHONPATH means a folder under the stub's working directory.
    entries = [os.path.join(directory, entry) for entry in python_path.split(os.pathsep)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(entries)}
    environment.pop("PYTHONHOME", None)
    command = [str(stubs / "bin/python3"), "-Bc", _FIND_UTILS, directory]
    found = subprocess.run(command, capture_output=True, cwd="/", env=environment, timeout=60)
    if found.returncode:
        raise TargetError(f"the stubs' Python does not run:\n{os.fsdecode(found.stderr)}")
    return os.fsdecode(found.stdout)
