"""Finds the matrix, zoo, fixtures and baselines, in a checkout or in a wheel."""

import filecmp
from contextlib import suppress
from pathlib import Path


def bundled(relative: str) -> Path:
    """Return where a data file or folder is, given its path from the repository's root."""
    package = Path(__file__).resolve().parent
    in_wheel = package / "data"
    return (in_wheel if in_wheel.is_dir() else package.parents[1]) / relative


def matrix_name(path: Path) -> str | None:
    """The name by which every install knows this file, if it is one of the matrix's.

    A copy counts too, since a checkout's cases are often run by a pbconform that pip has installed.
    """
    for folder in path.parents:
        if folder.name == "conformance":
            name = path.relative_to(folder.parent).as_posix()
            with suppress(OSError):
                if filecmp.cmp(path, bundled(name), shallow=False):
                    return name
    return None
