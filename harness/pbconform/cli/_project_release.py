"""Finds the Triton release that a project's pytest settings name.

pytest gives its settings only to a session, which would load the project's plugins and run their
code. So this module reads the file itself, and chooses it by the rules that pytest documents.
"""

import os
import sys
from collections.abc import Iterable
from itertools import product
from pathlib import Path
from typing import Any

import iniconfig

from pbconform.protocol.errors import TargetError
from pbconform.protocol.versions import Version, parse_version

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_OPTION = "pb_triton_version"
# pytest tries these in each folder, in this order. Its own files count even if they are empty,
# while a file that it shares with other tools counts only if it has a section for pytest.
_OWN_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SHARED_FILES = ("pyproject.toml", "tox.ini", "setup.cfg")


def project_release(folders: Iterable[str]) -> tuple[Version, Path] | None:
    """Return the release of the first folder whose settings name one, with the file."""
    for folder in map(Path, map(os.path.abspath, folders)):
        for parent, name in product([folder, *folder.parents], _OWN_FILES + _SHARED_FILES):
            file = parent / name
            settings = _settings_in(file) if file.is_file() else None
            if settings is None:
                continue
            if not (given := settings.get(_OPTION)):
                break
            try:
                return parse_version(str(given)), file
            except ValueError as error:
                raise TargetError(f"{file}: {_OPTION}: {error}") from None
    return None


def _settings_in(file: Path) -> Any:
    """Return pytest's section of a file, or None if pytest would pass over the file."""
    try:
        if file.suffix == ".toml":
            sections = tomllib.loads(file.read_text("utf-8"))
        else:
            sections = dict(iniconfig.IniConfig(file).sections)
    except (OSError, ValueError, iniconfig.ParseError) as error:
        raise TargetError(f"cannot read pytest's settings: {file}: {error}") from None
    if file.name == "pyproject.toml":
        table = sections.get("tool", {}).get("pytest", {})
        return table.get("ini_options", table or None)
    section = "tool:pytest" if file.name == "setup.cfg" else "pytest"
    return sections.get(section, {} if file.name in _OWN_FILES else None)
