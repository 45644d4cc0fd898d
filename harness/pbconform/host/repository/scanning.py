"""Finds models and their versions on disk."""

import os
import re
import string
import weakref
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from pbconform.host.core.log import Log
from pbconform.modelconfig import ModelConfig, read_config
from pbconform.protocol.errors import LoadError, StatusError
from pbconform.protocol.options import ServerOptions
from pbconform.system.folders import fingerprint, overlaid
from pbconform.system.janitor import temporary_folder

_FILE_PREFIX = "file:"
# Folders of a model that Triton passes over without a warning.
_NOT_VERSIONS = ("warmup", "initial_state", "configs")


@dataclass(eq=False)
class Scan:
    """What one look at the repository, or one override, says about a model."""

    folder: Path
    config: ModelConfig
    files: frozenset[tuple[str, int, int]]
    is_override: bool
    discard: Callable[[], object] | None = None
    """Removes a folder of uploaded files, which otherwise lasts as long as this object."""

    @property
    def steps(self) -> list[str]:
        """The models that an ensemble needs."""
        return list(dict.fromkeys(s.model_name for s in self.config.ensemble_scheduling.step))

    def is_same(self, later: "Scan") -> bool:
        """Triton goes by the files alone, so an override outlasts a load that has none."""
        return self.files == later.files and not later.is_override

    def agrees_on(self, version: int, other: "Scan") -> bool:
        """Whether a version that was loaded from the other source can go on serving."""
        return self._basis(version) == other._basis(version)

    def _basis(self, version: int) -> object:
        config = deepcopy(self.config)
        config.ClearField("version_policy")
        ignored = re.compile(
            rf"{re.escape(str(self.folder))}/(config\.pbtxt$|(?!{version}(/|$))[0-9]+(/|$))"
        )
        return config, {file for file in self.files if not ignored.match(file[0])}


def check_name(name: str) -> None:
    trimmed = name.strip(string.whitespace)
    if not trimmed:
        text = "Model name cannot be empty. Please enter a valid name to deploy."
        raise LoadError("INVALID_ARG", text)
    if trimmed == ".." or "/" in trimmed:
        raise LoadError(
            "INVALID_ARG",
            f"invalid model name '{name}', model name must not contain path traversal characters",
        )


def poll(options: ServerOptions, name: str, config: str, files: Mapping[str, bytes]) -> Scan:
    """`config` is JSON that stands for config.pbtxt, and `files` stand for the model's folder."""
    check_name(name)
    uploads = {key: data for key, data in files.items() if key.startswith(_FILE_PREFIX)}
    cleanup = ExitStack()
    folder = cleanup.enter_context(temporary_folder()) if uploads else _find_folder(options, name)
    try:
        if files and not config:
            raise StatusError(
                "INVALID_ARG", "Load parameter 'config' must be specified for model file override"
            )
        _write_files(folder, uploads)
        folder, config_file = overlaid(folder, None if uploads else options.overlay)
        named = folder / "configs" / f"{options.config_name}.pbtxt"
        if options.config_name and named.exists():
            config_file = named
        found = fingerprint(folder, config_file)
        read = read_config(name, folder, config, options.auto_complete, config_file)
    except (StatusError, OSError, ValueError) as error:
        cleanup.close()
        cause = error.message if isinstance(error, StatusError) else error
        raise StatusError(
            "INTERNAL", f"Poll failed for model directory '{name}': {cause}"
        ) from None
    source = Scan(folder, read, found, bool(config))
    if uploads:
        source.discard = weakref.finalize(source, cleanup.close)
    return source


def choose_versions(source: Scan, log: Log) -> list[int]:
    present = set()
    for child in sorted(source.folder.iterdir()):
        name = child.name
        if not child.is_dir() or name in _NOT_VERSIONS:
            continue
        ignoring = f"ignore version directory '{name}' which"
        if name.startswith("0") and name != "0":
            log.write("WARNING", f"{ignoring} contains leading zeros in its directory name")
        elif digits := re.match(r"[0-9]+", name):
            # So "2_old" counts as version 2, whose files Triton then looks for in "2".
            present.add(int(digits[0]))
        else:
            log.write("WARNING", f"{ignoring} fails to convert to integral number")
    policy = source.config.version_policy
    if policy.HasField("specific"):
        for version in sorted(set(policy.specific.versions) - present):
            log.write(
                "ERROR",
                f"version {version} is specified for model '{source.config.name}', "
                "but the version directory is not present",
            )
        return sorted(present.intersection(policy.specific.versions))
    limit = policy.latest.num_versions if policy.HasField("latest") else None
    return sorted(sorted(present, reverse=True)[:limit])


def _find_folder(options: ServerOptions, name: str) -> Path:
    found = [Path(home, name) for home in options.repositories if os.path.isdir(Path(home, name))]
    if len(found) == 1:
        return found[0]
    if not found and options.overlay and os.path.isdir(added := Path(options.overlay, name)):
        return added
    problem = (
        "not unique across all model repositories"
        if found
        else "model not found in any model repository."
    )
    raise StatusError("INTERNAL", f"failed to poll model '{name}': {problem}")


def _write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for key, data in files.items():
        relative = PurePosixPath(key.removeprefix(_FILE_PREFIX))
        if relative.is_absolute() or ".." in relative.parts:
            raise StatusError(
                "INVALID_ARG",
                f"Invalid file parameter '{key}' with normalized path outside the model directory",
            )
        path = folder / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
