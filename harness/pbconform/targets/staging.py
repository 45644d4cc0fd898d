"""Copies models into temporary folders, so that a run never writes into the user's own.

Triton writes bytecode beside the code that it imports, and a case may edit the model that it
copies. Large weights are linked instead, since copying them would take too long.
"""

import os
import shutil
from collections.abc import Callable, Container
from pathlib import Path

from pbconform.system.folders import CONFIG_FILE, fingerprint, overlaid

_LINK_ABOVE = 8 << 20
# A file of weights has a zero byte well within this many bytes, and a text file has none.
_SNIFF_BYTES = 8192


def stage(source: Path, destination: Path) -> None:
    """Copy a folder, with the files that its links lead to."""
    _copy_tree(source, destination, _copy_or_link)


def stage_model(source: Path, destination: Path) -> None:
    """Copy a model. A link that leaves its folder stays a link, since Triton may refuse those."""
    home = source.resolve()

    def place(file: str, copy: str) -> None:
        real = Path(os.path.realpath(file))
        # Python files are never linked, since code often looks for files beside itself.
        if real.is_relative_to(home) or file.endswith(".py"):
            _copy_or_link(file, copy)
        else:
            os.symlink(real, copy)

    _copy_tree(source, destination, place)


class StagedRepository:
    """A copy of a repository, or of `only` some of its models, with an overlay laid on top.

    `refresh` copies again the models that have changed, so that a reload sees an edit.
    """

    def __init__(
        self,
        source: Path,
        destination: Path,
        only: Container[str] | None = None,
        overlay: str | None = None,
    ) -> None:
        self._only = only
        self._overlay = overlay
        self._source = source
        self.path = destination
        self._staged: dict[str, object] = {}
        destination.mkdir()
        self.refresh()

    def refresh(self) -> None:
        added = Path(self._overlay).glob("*") if self._overlay else ()
        current = {
            entry.name: entry
            for entry in (*added, *self._source.iterdir())
            if entry.name[0] != "." and (self._only is None or entry.name in self._only)
        }
        for name in {*current, *self._staged}:
            source, copy = current.get(name), self.path / name
            if source is None:
                shutil.rmtree(copy, ignore_errors=True)
                del self._staged[name]
            elif source.is_dir():
                self._refresh_model(*overlaid(source, self._overlay), copy)
            elif source.exists() and not copy.exists():
                _copy_or_link(str(source), str(copy))

    def _refresh_model(self, source: Path, config: Path, copy: Path) -> None:
        files = fingerprint(source, config)
        if files != self._staged.get(copy.name):
            shutil.rmtree(copy, ignore_errors=True)
            self._staged[copy.name] = files
            stage_model(source, copy)
            if config.parent != source:
                (copy / CONFIG_FILE).unlink(missing_ok=True)
                shutil.copy(config, copy / CONFIG_FILE)


def _copy_tree(source: Path, destination: Path, place: Callable[[str, str], None]) -> None:
    bytecode = shutil.ignore_patterns("__pycache__")
    shutil.copytree(source, destination, ignore=bytecode, copy_function=place)
    for folder, _, _ in os.walk(destination):
        # A copy of a read-only folder could not be removed.
        os.chmod(folder, 0o700)


def _copy_or_link(source: str, destination: str) -> None:
    # A dangling link is kept, since it can make a load fail.
    if not os.path.exists(source) or _is_weights(source):
        os.symlink(os.path.abspath(source), destination)
    else:
        shutil.copy2(source, destination)


def _is_weights(path: str) -> bool:
    """Whether the file may be linked. Triton refuses a linked library or label file."""
    if os.path.getsize(path) <= _LINK_ABOVE or Path(path).match("libtriton_*.so"):
        return False
    with open(path, "rb") as file:
        return b"\0" in file.read(_SNIFF_BYTES)
