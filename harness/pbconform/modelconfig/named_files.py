"""Checks a model's links, label files and batching library, as Triton does when it loads one."""

import os
from pathlib import Path

from pbconform.modelconfig.schema import ModelConfig
from pbconform.protocol.errors import StatusError

_LIBRARY_KEY = "TRITON_BATCH_STRATEGY_PATH"
_LIBRARY_FILE = "batchstrategy.so"
_ELF_MAGIC = b"\x7fELF"
_ELF_HEADER_BYTES = 64


def check_entries(folder: Path) -> None:
    """Triton asks of each entry whether it is a folder, which fails for a dangling link."""
    for entry in sorted(folder.iterdir()):
        if not os.path.exists(entry):
            raise StatusError("INTERNAL", f"failed to stat file {entry}")


def check_labels(config: ModelConfig, folder: Path) -> None:
    for output in config.output:
        if not output.label_filename:
            continue
        path = label_path(folder, output.label_filename)
        if _leaves(path, folder):
            raise StatusError(
                "UNSUPPORTED",
                f"label file path '{path}' for output '{output.name}' in model '{config.name}' "
                "is outside model directory",
            )
        if not os.path.exists(path):
            raise unreadable(path)


def label_path(folder: Path, name: str) -> str:
    """Triton puts even an absolute name after the folder."""
    return f"{folder}/{name.removeprefix('/')}"


def refuse_batching_library(
    config: ModelConfig, folder: Path, version: int, backend_directory: str | None
) -> None:
    """The library decides what a batch holds, and the reference cannot run it."""
    is_named = _LIBRARY_KEY in config.parameters
    if config.HasField("sequence_batching"):
        if is_named:
            raise StatusError(
                "INVALID_ARG",
                f"{_LIBRARY_KEY} cannot be specified with sequence batcher, using default "
                "batching strategy",
            )
    elif is_named:
        _refuse_library(_named_library(config.parameters[_LIBRARY_KEY].string_value, folder))
    else:
        homes = [folder / str(version), folder]
        if backend_directory:
            homes += [Path(backend_directory, name) for name in (config.backend, "python")]
        for home in homes:
            if (home / _LIBRARY_FILE).exists():
                _refuse_library(str(home / _LIBRARY_FILE))


def unreadable(path: Path | str) -> StatusError:
    return StatusError(
        "INTERNAL", f"failed to open text file for read {path}: No such file or directory"
    )


def _named_library(path: str, folder: Path) -> str:
    if not path:
        raise StatusError("INVALID_ARG", "Parent path and child path must be non-empty")
    if _leaves(path, folder):
        raise StatusError("INVALID_ARG", "Batching library path escapes model repository.")
    if not os.path.exists(path):
        raise StatusError("NOT_FOUND", f"Batching library path not found: {path}")
    return path


def _refuse_library(path: str) -> None:
    with open(path, "rb") as file:
        header = file.read(_ELF_HEADER_BYTES)
    if len(header) < _ELF_HEADER_BYTES:
        problem = "file too short"
    elif not header.startswith(_ELF_MAGIC):
        problem = "invalid ELF header"
    else:
        text = f"the reference does not implement a custom batching strategy: {path}"
        raise StatusError("UNSUPPORTED", text)
    raise StatusError("NOT_FOUND", f"unable to load shared library: {path}: {problem}")


def _leaves(path: str, folder: Path) -> bool:
    """Triton follows links only as far as the path exists, so not one that dangles."""
    given = Path(path)
    existing = next(part for part in (given, *given.parents) if os.path.exists(part))
    # A relative path of which nothing exists stays relative there, and so lies in no folder.
    if not existing.parts:
        return True
    followed = os.path.normpath(existing.resolve() / given.relative_to(existing))
    return not Path(followed).is_relative_to(folder.resolve())
