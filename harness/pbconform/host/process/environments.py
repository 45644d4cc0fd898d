"""Execution environments: the folders and archives that `EXECUTION_ENV_PATH` names."""

import os
import shutil
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from pbconform.host.core.log import Log
from pbconform.protocol.errors import StatusError
from pbconform.system.janitor import temporary_folder

THIS_PYTHON = "{}.{}".format(*sys.version_info)


@dataclass(frozen=True)
class Environment:
    root: Path

    def python(self) -> str:
        """Triton's stub takes its packages from the first python3 on PATH, so this is run."""
        own = self.root / "bin/python3"
        if not os.path.lexists(own):
            return sys.executable
        versions = sorted(path.name for path in self.root.glob("lib/python3.*"))
        if versions and f"python{THIS_PYTHON}" not in versions:
            problem = f"is for {versions[-1]}, and pbconform runs on Python {THIS_PYTHON}"
        elif not os.access(own, os.X_OK):
            problem = "has a bin/python3 that cannot be run on this machine"
        else:
            return str(own)
        raise StatusError(
            "UNSUPPORTED", f"the reference cannot use the environment {self.root}: it {problem}"
        )

    def variables(self, inherited: Mapping[str, str]) -> dict[str, str]:
        """What stands in for the activate script, which is not run."""
        variables = {
            **inherited,
            "VIRTUAL_ENV": str(self.root),
            "VIRTUAL_ENV_PROMPT": f"({self.root})",
        }
        for name, folder in (("PATH", "bin"), ("LD_LIBRARY_PATH", "lib")):
            rest = f":{inherited[name]}" if name in inherited else ""
            variables[name] = f"{self.root / folder}{rest}"
        variables.pop("PYTHONHOME", None)
        return variables


class Environments:
    """One host's unpacked archives. `find` blocks, and is called without the loop's lock."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._lock = threading.Lock()
        self._home: Path | None = None
        self._cleanup = ExitStack()
        self._closed = False
        self._roots: dict[Path, Path] = {}
        self._unpacked_at: dict[Path, int] = {}

    def find(self, given: str) -> Environment:
        try:
            path = Path(os.path.realpath(given, strict=True))
            root = path if path.is_dir() else self._unpacked(path)
        except (OSError, ValueError):
            raise StatusError(
                "INTERNAL", f"Failed to get the canonical path for {given}."
            ) from None
        if not (root / "bin/activate").exists():
            raise StatusError(
                "INTERNAL",
                f"Path {root}/bin/activate does not exist. The Python environment should contain "
                "an 'activate' script.",
            )
        return Environment(root)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._cleanup.close()

    def _unpacked(self, archive: Path) -> Path:
        # Few models have an archive, and the others should not wait for tarfile's import.
        from pbconform.host.process.archives import unpack

        # In whole seconds, so a change within one goes unnoticed here too.
        modified = int(archive.stat().st_mtime)
        with self._lock:
            if self._closed:
                raise StatusError("UNAVAILABLE", "Server not ready")
            if self._unpacked_at.get(archive) != modified:
                self._log.write("VERBOSE", f"Extracting Python execution env {archive}")
                self._unpacked_at.pop(archive, None)
                unpack(archive, self._empty_root(archive))
                self._unpacked_at[archive] = modified
            return self._roots[archive]

    def _empty_root(self, archive: Path) -> Path:
        try:
            self._home = self._home or self._cleanup.enter_context(temporary_folder())
            root = self._roots.setdefault(archive, self._home / str(len(self._roots)))
            shutil.rmtree(root, ignore_errors=True)
            root.mkdir()
        except OSError as error:
            raise StatusError(
                "INTERNAL", f"Failed to create environment directory for '{archive}': {error}"
            ) from None
        return root
