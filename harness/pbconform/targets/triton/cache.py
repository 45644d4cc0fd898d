"""The user's cache, and the Triton releases that are fetched into it from NVIDIA's wheels."""

import hashlib
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import filelock
import platformdirs

from pbconform.protocol.errors import TargetError
from pbconform.system.janitor import temporary_folder


class Wheel(NamedTuple):
    version: str
    """The version of the package nvidia-pytriton."""
    pythons: tuple[str, ...]
    """The Python versions for which the wheel has a stub, and for which NumPy 1.x exists."""


WHEELS = {
    "2.51": Wheel("0.7.0", ("3.12", "3.11", "3.10", "3.9")),
    "2.50": Wheel("0.5.12", ("3.12", "3.11", "3.10", "3.9")),
    "2.41": Wheel("0.5.0", ("3.11", "3.10", "3.9")),
    "2.39": Wheel("0.4.2", ("3.11", "3.10", "3.9")),
}
STUB = "triton_python_backend_stub"

_PREPARE_SECONDS = 900


def cache_dir() -> Path:
    return Path(
        os.environ.get("PBCONFORM_CACHE") or platformdirs.user_cache_dir("pbconform")
    ).absolute()


def fetch_release(release: str) -> Path:
    """Download a release unless it is cached, and return the folder with `bin/tritonserver`."""
    wheel = f"nvidia-pytriton=={WHEELS[release].version}"

    def unpack(folder: Path) -> None:
        with temporary_folder() as downloads:
            run_pip(f"download {wheel}", "download", "--no-deps", "--dest", str(downloads), wheel)
            with zipfile.ZipFile(next(downloads.glob("*.whl"))) as archive:
                archive.extractall(folder)
        (folder / "pytriton/tritonserver/bin/tritonserver").chmod(0o755)

    return build_once(f"triton-{release}", unpack) / "pytriton/tritonserver"


def backend_with_stub(root: Path, python: str) -> Path:
    """A wheel's Python backend, with the stub for one Python version put beside it."""

    def assemble(folder: Path) -> None:
        shutil.copytree(root / "backends/python", folder, dirs_exist_ok=True)
        shutil.copy(root / "python_backend_stubs" / python / STUB, folder)
        (folder / STUB).chmod(0o755)

    return build_once(f"backend-{python}-{digest(str(root))}", assemble)


def build_once(name: str, build: Callable[[Path], None]) -> Path:
    """Build a folder of the cache unless it is complete. A lock keeps other processes out."""
    folder = cache_dir() / name
    complete = folder / ".complete"
    if complete.exists():
        return folder
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{folder}.lock", timeout=_PREPARE_SECONDS):
            if not complete.exists():
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                complete.touch()
    except (OSError, zipfile.BadZipFile, subprocess.TimeoutExpired) as error:
        raise TargetError(f"cannot prepare {folder}: {error}") from None
    return folder


def digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]


def run_pip(purpose: str, *arguments: str) -> None:
    run_or_refuse(
        purpose, sys.executable, "-m", "pip", *arguments, "--only-binary=:all:", "--quiet"
    )


def run_or_refuse(purpose: str, *command: str) -> None:
    finished = subprocess.run(command, capture_output=True, text=True, timeout=_PREPARE_SECONDS)
    if finished.returncode:
        raise TargetError(f"cannot {purpose}:\n{finished.stderr.strip()[-2000:]}")
