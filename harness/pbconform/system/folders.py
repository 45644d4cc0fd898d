"""Model folders on disk, as Triton finds them and notices their changes."""

import os
from collections.abc import Iterable
from pathlib import Path

CONFIG_FILE = "config.pbtxt"


def model_folders(repositories: Iterable[str | Path]) -> list[Path]:
    return [
        folder
        for repository in repositories
        for folder in sorted(Path(repository).iterdir())
        if folder.is_dir() and not folder.name.startswith(".")
    ]


def overlaid(folder: Path, overlay: str | None) -> tuple[Path, Path]:
    """Return the folder and the config file to serve for a model. See `ServerOptions.overlay`."""
    if overlay is None or not (changes := Path(overlay, folder.name)).is_dir():
        return folder, folder / CONFIG_FILE
    is_whole = any(child.is_dir() for child in changes.iterdir())
    return changes if is_whole else folder, changes / CONFIG_FILE


def fingerprint(folder: Path, config: Path | None = None) -> frozenset[tuple[str, int, int]]:
    """Return a value that changes when a model's files do.

    `config` may be a file elsewhere that replaces the folder's own config.
    """
    found = set()
    if config is not None and config.parent != folder:
        # Hash its content, since a test can rewrite it within one tick of the file system's clock.
        found.add((str(folder / CONFIG_FILE), hash(config.read_bytes()), -1))
    for parent, children, files in os.walk(folder, followlinks=True):
        children[:] = [child for child in children if child != "__pycache__"]
        found.add((parent, 0, 0))
        for path in (os.path.join(parent, file) for file in files):
            if os.path.exists(path):
                status = os.stat(path)
                found.add((path, status.st_mtime_ns, status.st_size))
            else:
                # A dangling link can fail a load, so its removal is a change.
                found.add((path, 0, 0))
    return frozenset(found)
