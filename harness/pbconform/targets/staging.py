"""Copies of folders for real Triton, which writes bytecode beside the code that it imports."""

import os
import shutil
from collections.abc import Container
from pathlib import Path

from pbconform.folders import fingerprint

# Weights are linked. Python files never are, since code often looks for files beside itself.
_LINK_ABOVE = 8 << 20


def stage(source: Path, destination: Path) -> None:
    shutil.copytree(
        source,
        destination,
        ignore=shutil.ignore_patterns("__pycache__"),
        copy_function=_copy_or_link,
        ignore_dangling_symlinks=True,
    )
    for folder, _, _ in os.walk(destination):
        # A copy of a read-only folder could not be removed.
        os.chmod(folder, 0o700)


class StagedRepository:
    """Follows the original, so that a reload sees an edit. `only` limits it to some models."""

    def __init__(self, source: Path, destination: Path, only: Container[str] | None = None) -> None:
        self._only = only
        self._source = source
        self.path = destination
        self._staged: dict[str, object] = {}
        destination.mkdir()
        self.refresh()

    def refresh(self) -> None:
        current = {
            entry.name: entry
            for entry in self._source.iterdir()
            if entry.name[0] != "." and (self._only is None or entry.name in self._only)
        }
        for name in {*current, *self._staged}:
            source, copy = current.get(name), self.path / name
            if source is not None and not source.is_dir():
                if source.exists() and not copy.exists():
                    _copy_or_link(str(source), str(copy))
                continue
            files = source and fingerprint(source)
            if files != self._staged.get(name):
                shutil.rmtree(copy, ignore_errors=True)
                self._staged[name] = files
                if source is not None:
                    stage(source, copy)


def _copy_or_link(source: str, destination: str) -> None:
    if os.path.getsize(source) > _LINK_ABOVE and not source.endswith(".py"):
        os.symlink(os.path.abspath(source), destination)
    else:
        shutil.copy2(source, destination)
