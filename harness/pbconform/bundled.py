"""Finds the matrix, zoo, fixtures and baselines, in a checkout or in a wheel."""

from pathlib import Path


def bundled(relative: str) -> Path:
    """The place of a data file or folder, given as it is named in the repository."""
    package = Path(__file__).resolve().parent
    in_wheel = package / "data"
    return (in_wheel if in_wheel.is_dir() else package.parents[1]) / relative
