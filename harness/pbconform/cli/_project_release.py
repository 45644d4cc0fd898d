"""The Triton release that a project's pytest settings name."""

from collections.abc import Iterable
from pathlib import Path

from pbconform.protocol.errors import TargetError
from pbconform.protocol.versions import Version, parse_version

_OPTION = "pb_triton_version"


def project_release(folders: Iterable[str]) -> tuple[Version, Path] | None:
    """From the first folder whose settings have one, with the file that they are in."""
    # pytest has no public way to find its settings without importing the project's conftest.py.
    from _pytest.config.findpaths import locate_config
    from pytest import UsageError, fail

    for folder in map(Path, folders):
        try:
            _, file, settings, *_ = locate_config(folder, [folder])
        except (UsageError, fail.Exception) as error:
            raise TargetError(f"cannot read pytest's settings: {error}") from None
        # Since pytest 9, each value comes in a wrapper.
        given = getattr(settings.get(_OPTION), "value", settings.get(_OPTION))
        if file and given:
            try:
                return parse_version(str(given)), file
            except ValueError as error:
                raise TargetError(f"{file}: {_OPTION}: {error}") from None
    return None
