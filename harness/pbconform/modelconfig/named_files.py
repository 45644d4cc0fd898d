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
    """Triton appends the name to the model's folder, even if the name is an absolute path."""
    return f"{folder}/{name.removeprefix('/')}"


def refuse_batching_library(
    config: ModelConfig, folder: Path, version: int, backend_directory: str | None
) -> None:
    """Fail the load of a model that has a custom batching library, named or found by convention.

    Such a library decides what each batch holds, and the reference cannot run one. Where Triton
    would refuse the library too, the error is Triton's.
    """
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
        places = [folder / str(version), folder]
        if backend_directory:
            places += [Path(backend_directory, name) for name in (config.backend, "python")]
        for place in places:
            if (place / _LIBRARY_FILE).exists():
                _refuse_library(str(place / _LIBRARY_FILE))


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
    """Return whether a path leads out of the folder, as Triton judges that.

    Triton resolves links only in the part of the path that exists, so a dangling link stays inside.
    """
    given = Path(path)
    existing = next(part for part in (given, *given.parents) if os.path.exists(part))
    # If no part of a relative path exists, Triton leaves it relative, and so outside any folder.
    if not existing.parts:
        return True
    followed = os.path.normpath(existing.resolve() / given.relative_to(existing))
    return not Path(followed).is_relative_to(folder.resolve())
