"""Decides what would run a model on Triton, and refuses what the reference cannot stand in for."""

import os
import re
from pathlib import Path

from pbconform.host.core.log import Log
from pbconform.host.process.environments import THIS_PYTHON
from pbconform.modelconfig import ModelConfig
from pbconform.protocol.errors import StatusError

_PYTHON_LIBRARY = "libtriton_python.so"
_PYTHON_RUNTIME = "model.py"
_ENVIRONMENT_KEY = "EXECUTION_ENV_PATH"
_MODEL_DIRECTORY = "$$TRITON_MODEL_DIRECTORY"


def find_backend_file(
    config: ModelConfig, version_folder: Path, backend_directory: str | None, log: Log
) -> Path | None:
    """A Python-based backend's `model.py`, or None for the Python backend itself.

    Like Triton, it writes into the config what it has inferred.
    """
    backend = config.backend
    home = Path(backend_directory, backend) if backend_directory else None
    library = config.runtime or f"libtriton_{backend}.so"
    if library != _PYTHON_RUNTIME:
        for folder in (version_folder, version_folder.parent, home):
            if folder is not None and (folder / library).exists():
                raise _unimplemented(f"the compiled backend '{backend}' in {folder / library}")
        if (backend, library) == ("python", _PYTHON_LIBRARY):
            return None
        if config.runtime:
            raise _unimplemented(f"the runtime '{config.runtime}' of backend '{backend}'")
    if home is None or not (home / _PYTHON_RUNTIME).exists():
        log.write(
            "ERROR",
            f"The reference does not implement the backend '{backend}'. It runs only the Python "
            "backend, and Python-based backends from its backend directory.",
        )
        raise StatusError(
            "INVALID_ARG",
            f"unable to find Python backend based backend library '{config.runtime}' for model "
            f"'{config.name}', searched: '{(home or Path(backend)) / _PYTHON_RUNTIME}'"
            if config.runtime
            else f"unable to find backend library for backend '{backend}', try specifying runtime "
            "on the model configuration.",
        )
    config.runtime = _PYTHON_RUNTIME
    packed = home / f"pb_exec_env_{_PYTHON_RUNTIME}.tar.gz"
    if _ENVIRONMENT_KEY not in config.parameters and packed.exists():
        config.parameters[_ENVIRONMENT_KEY].string_value = str(packed)
    return home / _PYTHON_RUNTIME


def environment_path(config: ModelConfig, folder: Path) -> str:
    """Empty if the model has no execution environment."""
    if _ENVIRONMENT_KEY not in config.parameters:
        return ""
    parameter = config.parameters[_ENVIRONMENT_KEY]
    path = parameter.string_value.replace(_MODEL_DIRECTORY, str(folder), 1)
    if path != parameter.string_value and config.backend == "python":
        # Triton's core spells out a path that leaves the model's folder.
        collapsed = os.path.normpath(path)
        if not Path(collapsed).is_relative_to(folder):
            path = parameter.string_value = collapsed
    return path


def check_own_stub(folder: Path, log: Log) -> None:
    """A model brings a stub to choose its Python, so one built for ours changes nothing."""
    stub = folder / "triton_python_backend_stub"
    if not stub.exists():
        return
    python = linked_python(stub)
    if python != THIS_PYTHON:
        kind = f"built for Python {python}" if python else "not linked against a libpython"
        raise _unimplemented(
            f"a model's own stub: {stub} is {kind}, and pbconform runs on Python {THIS_PYTHON}"
        )
    log.write("WARNING", f"Triton would launch {stub}. The reference uses its own stub instead.")


def linked_python(stub: Path) -> str | None:
    """The Python version that a stub is linked against."""
    try:
        library = re.search(rb"libpython(3\.\d+)\.so", stub.read_bytes())
    except OSError:
        return None
    return library[1].decode() if library else None


def _unimplemented(what: str) -> StatusError:
    return StatusError("UNSUPPORTED", f"the reference does not implement {what}")
