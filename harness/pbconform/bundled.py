"""Finds the matrix, zoo, fixtures and baselines, in a checkout or in a wheel."""

from pathlib import Path


def bundled(relative: str) -> Path:
    """Return where a data file or folder is, given its path from the repository's root."""
    package = Path(__file__).resolve().parent
    in_wheel = package / "data"
    return (in_wheel if in_wheel.is_dir() else package.parents[1]) / relative
