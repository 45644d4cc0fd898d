"""Finds the Python that real Triton's stubs embed, and gives them their packages.

A stub is linked against one version of libpython, and takes its packages from the first `python3`
on PATH. So a virtual environment at the front of PATH decides what models can import.
"""

import json
import os
import re
import shutil
import site
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pbconform.host.process.environments import THIS_PYTHON
from pbconform.protocol.errors import TargetError
from pbconform.targets.triton.cache import build_once, cache_dir, digest, run_or_refuse, run_pip

# CuPy imports SciPy if it finds one, and ours may be too new for NumPy 1.x.
_FOR_CUPY = ("fastrlock", "scipy<1.16")
# Stubs up to 2.51 run Python in isolated mode, which ignores the PYTHON* variables. These lines of
# a .pth file have the same effect as those variables.
_START_UP = (
    "import sys; sys.dont_write_bytecode = True",
    "import sys; sys.stdout.reconfigure(line_buffering=True)",
    "import os, sys; sys.path += filter(None, os.environ.get('PYTHONPATH', '').split(os.pathsep))",
)
_DESCRIBE = """\
import json, sys, sysconfig
from importlib import metadata, util
version, folder = sysconfig.get_config_vars("py_version_short", "LIBDIR")
numpy = next((found.version for found in metadata.distributions(name="numpy")), "")
print(json.dumps([sys.executable, version, folder, numpy, bool(util.find_spec("torch"))]))
"""


@dataclass(frozen=True)
class Interpreter:
    executable: str
    version: str
    library_dir: str
    numpy: str
    """The version of its NumPy, or empty if it has none."""
    has_torch: bool


def describe(command: str) -> Interpreter | None:
    """Ask a Python about itself. The result is None unless the command is a Python that runs."""
    if not shutil.which(command):
        return None
    # It runs in the root folder, so that modules in our working directory do not count.
    described = subprocess.run(
        [command, "-Bc", _DESCRIBE], capture_output=True, cwd="/", timeout=60
    )
    return None if described.returncode else Interpreter(*json.loads(described.stdout))


def find_interpreter(versions: Iterable[str]) -> Interpreter:
    """A Python that a stub can embed: this one if it will do, or else one on PATH."""
    wanted = list(versions)
    chosen = os.environ.get("PBCONFORM_STUB_PYTHON")
    for command in [chosen] if chosen else [sys.executable, *(f"python{v}" for v in wanted)]:
        found = describe(command)
        if found and found.version in wanted and _has_shared_library(found):
            return found
    raise TargetError(
        f"this Triton's stubs need Python {' or '.join(wanted)} with a shared libpython, and none "
        "was found. Put one on PATH, or name it in PBCONFORM_STUB_PYTHON."
    )


def _has_shared_library(python: Interpreter) -> bool:
    return Path(python.library_dir, f"libpython{python.version}.so.1.0").exists()


def stub_environment(python: Interpreter, needs_numpy_1: bool, cuda: int | None = None) -> Path:
    """Make the virtual environment from which stubs take their packages.

    It has our own packages if `python` is the version that we run. If it is another, or if the
    stubs need NumPy 1.x, a separate NumPy comes first on the path: 1.x, if that exists for this
    Python. Given CUDA's major version, CuPy 13 is added too, the last that works with NumPy 1.x.
    """
    numpy = "numpy<2" if int(python.version.split(".")[1]) <= 12 else "numpy"

    def installed(name: str, *packages: str) -> str:
        def install(folder: Path) -> None:
            target = ["--target", str(folder), "--python-version", python.version, "--no-deps"]
            run_pip(f"install {packages[0]}", "install", *target, *packages)

        return str(build_once(f"{name}-{python.version}", install))

    paths, own = [], []
    if needs_numpy_1 or python.version != THIS_PYTHON:
        paths.append(installed("numpy", numpy))
        if cuda:
            paths.append(installed(f"cupy-cuda{cuda}x", f"cupy-cuda{cuda}x<14", *_FOR_CUPY))
    if python.version == THIS_PYTHON:
        own = [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE) + site.getsitepackages()
    # Our packages are added as site folders, since editable installs are made of .pth files.
    lines = [*paths, *_START_UP, *(f"import site; site.addsitedir({folder!r})" for folder in own)]

    def create(folder: Path) -> None:
        command = [python.executable, "-m", "venv", "--without-pip", str(folder)]
        run_or_refuse("create an environment", *command)
        packages = folder / f"lib/python{python.version}/site-packages"
        (packages / "pbconform.pth").write_text("".join(f"{line}\n" for line in lines))

    return build_once(f"venv-{python.version}-{digest(python.executable, *lines)}", create)


def why_packages_are_hidden(stub_python: str) -> str:
    """Explain why stubs cannot import the user's packages, or return nothing if they can."""
    found = re.fullmatch(rf"{re.escape(str(cache_dir()))}/venv-([\d.]+)-.*", stub_python)
    if found is None or found[1] == THIS_PYTHON:
        return ""
    return (
        f"This Triton's stubs run Python {found[1]}, so they cannot use the packages that are "
        f"installed for Python {THIS_PYTHON}. Run the tests with Python {found[1]}."
    )
