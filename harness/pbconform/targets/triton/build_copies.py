"""Finds the files that Triton would take in place of those of the build under test.

A stub looks for its utilities in the backend's folder last: after the working directory,
PYTHONPATH, the installed packages and the model's folders. The server likewise prefers a library
or a stub in a model's folder. A run would then pass without having tested that part of the build.
"""

import filecmp
import os
import subprocess
from functools import lru_cache
from pathlib import Path

from pbconform.protocol.errors import TargetError
from pbconform.targets.triton.cache import STUB
from pbconform.targets.triton.session import Installation

_UTILS = "triton_python_backend_utils"
BACKEND_FILES = ("libtriton_python.so", STUB, f"{_UTILS}.py")

# The working directory goes on the path only after the import, which its files could disturb.
_FIND_UTILS = f"""\
import importlib.util, sys
sys.path.insert(0, sys.argv[1])
print(getattr(importlib.util.find_spec("{_UTILS}"), "origin", None) or "", end="")
"""


def refuse_other_copies(installation: Installation, repository: Path | None = None) -> None:
    """A copy with the same contents as the build's file does no harm."""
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
