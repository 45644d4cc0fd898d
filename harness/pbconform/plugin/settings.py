"""What the ini file and the markers say about a test's server."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import pytest

from pbconform.api.starting import read_parameters, read_placeholders
from pbconform.bundled import bundled
from pbconform.plugin.target import usage_errors
from pbconform.protocol.versions import parse_version

if TYPE_CHECKING:
    from pbconform.cases.loading import Case

Options = dict[str, Any]
_BY_MODEL = ("placeholders", "parameters", "configs", "fakes")


def options_of(item: pytest.Item) -> Options:
    """The arguments of `start`, and the scope. Closer markers override those further out."""
    marked = list(item.iter_markers("pb_repository"))[::-1]
    repository = ini_repository(item.config) or bundled("model_zoo")
    for named in (marker.args[0] for marker in marked if marker.args):
        if named == "":
            raise ValueError("the pb_repository marker has an empty string; name a folder")
        repository = (item.path.parent / named).resolve()
    options = _from_ini(item.config, repository)
    options.update(repository=repository, scope=item.config.getini("pb_scope"))
    for marker in marked:
        options = _merged(options, dict(marker.kwargs))
    return options


def with_ini(config: pytest.Config, case: "Case") -> "Case":
    """The case, with the ini file's settings wherever its own file gives none."""
    if case.setup is None:
        return case
    own = {key: value for key, value in msgspec.structs.asdict(case.setup).items() if value}
    merged = _merged(_from_ini(config, case.repository), own)
    return dataclasses.replace(case, setup=msgspec.structs.replace(case.setup, **merged))


def ini_repository(config: pytest.Config) -> Path | None:
    home = config.inipath.parent if config.inipath else config.rootpath
    return (home / named).resolve() if (named := config.getini("pb_repository")) else None


def _from_ini(config: pytest.Config, repository: Path) -> Options:
    with usage_errors(ValueError):
        if version := config.getini("pb_triton_version"):
            parse_version(version)
        overrides = {
            "placeholders": read_placeholders(config.getini("pb_placeholders")),
            "parameters": read_parameters(config.getini("pb_parameters")),
        }
    # These overrides name the models of the ini file's repository, and would not fit another.
    applies = ini_repository(config) in (None, repository)
    return {"triton_version": version or None, **(overrides if applies else {})}


def _merged(outer: Options, inner: Options) -> Options:
    """`inner` wins. Options that are given by model are merged by model, and then by key."""
    merged = outer | inner
    for key in _BY_MODEL:
        if key in outer and key in inner:
            merged[key] = outer[key] | inner[key]
            for name, values in outer[key].items():
                if key != "fakes" and isinstance(values, dict) and name in inner[key]:
                    merged[key][name] = values | inner[key][name]
    return merged
