"""Model folders on disk, as Triton finds them and notices their changes."""

import os
from collections.abc import Iterable
from pathlib import Path


def model_folders(repositories: Iterable[str | Path]) -> list[Path]:
    return [
        folder
        for repository in repositories
        for folder in sorted(Path(repository).iterdir())
        if folder.is_dir() and not folder.name.startswith(".")
    ]


def fingerprint(folder: Path) -> frozenset[tuple[str, int, int]]:
    found = set()
    for parent, children, files in os.walk(folder, followlinks=True):
        children[:] = [child for child in children if child != "__pycache__"]
        found.add((parent, 0, 0))
        for path in (os.path.join(parent, file) for file in files):
            if os.path.exists(path):
                status = os.stat(path)
                found.add((path, status.st_mtime_ns, status.st_size))
    return frozenset(found)
