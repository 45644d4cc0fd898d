"""`pbconform.start`, and the reading of its overrides from an ini file or a command line."""

import os
import tempfile
import uuid
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pbconform.api.fakes import Behaviour
from pbconform.api.server import REQUEST_SECONDS, Server
from pbconform.protocol.errors import TargetError
from pbconform.protocol.options import CUDA_POOL_SIZE, DeviceKind, ServerOptions
from pbconform.protocol.versions import parse_version
from pbconform.system.folders import CONFIG_FILE, model_folders
from pbconform.system.janitor import own_prefix
from pbconform.targets import open_target
from pbconform.targets.interface import Target

__tracebackhide__ = True


def start(
    repository: str | os.PathLike[str],
    target: str | Target = "reference",
    *,
    load: Iterable[str] | None = None,
    placeholders: Mapping[str, Any] = {},
    parameters: Mapping[str, Mapping[str, Any]] = {},
    configs: Mapping[str, str] = {},
    fakes: Mapping[str, Behaviour] = {},
    allow: Iterable[str] = (),
    triton_version: str | None = None,
    device: DeviceKind | None = None,
    cuda_pool_size: int = CUDA_POOL_SIZE,
    backend_config: Mapping[str, str | int] = {},
    shm_limit: int | None = None,
    timeout: float = REQUEST_SECONDS,
    log_verbose: int = 0,
    readiness_timeout: float = 5.0,
    capture_output: bool = False,
) -> Server:
    """Start a server on a model repository, and load the named models or else all of them."""
    if repository == "":
        raise TargetError("the model repository is an empty string; name a folder")
    folder = Path(repository).absolute()
    if not folder.is_dir():
        raise TargetError(f"the model repository {folder} is not a folder")
    if (folder / CONFIG_FILE).is_file():
        raise TargetError(f"{folder} is one model's folder; the repository is {folder.parent}")
    for name, value in (("load", load), ("allow", allow)):
        if isinstance(value, str):
            raise TypeError(f"{name} must be a list of names, such as [{value!r}]")
    if triton_version is not None:
        parse_version(triton_version)
    with ExitStack() as undo:
        if isinstance(target, str):
            target = undo.enter_context(closing(open_target(target, device=device or "cpu")))
        if device not in (None, "cpu", target.device):
            raise TargetError(f"this run has no device {device!r}: add --pb-device {device}")
        options = ServerOptions(
            repositories=(str(folder),),
            backend_config={key: str(value) for key, value in backend_config.items()},
            log_verbose=log_verbose,
            readiness_timeout=readiness_timeout,
            shm_limit=shm_limit,
            triton_version=triton_version,
            device=device or target.device,
            cuda_pool_size=cuda_pool_size,
            capture_output=capture_output,
        )
        server = open_server(target, options, timeout, placeholders, parameters, configs, fakes)
        undo.push(server._cleanup)
        server.allow(*allow)
        everything = (model.name for model in model_folders([folder]))
        server.load(*server.repository.loadable([*(everything if load is None else load), *fakes]))
        server._cleanup = undo.pop_all()
    return server


def open_server(
    target: Target,
    options: ServerOptions,
    timeout: float = REQUEST_SECONDS,
    placeholders: Mapping[str, Any] = {},
    parameters: Mapping[str, Mapping[str, Any]] = {},
    configs: Mapping[str, str] = {},
    fakes: Mapping[str, Behaviour] = {},
) -> Server:
    """Start a server with no model loaded. The overrides apply to its first repository."""
    if "server-flags" not in target.capabilities:
        if placeholders or parameters or configs or fakes:
            raise TargetError(
                f"{target.name} serves a repository of its own, so it has no overrides or stand-ins"
            )
        return Server(target.start(options), timeout)
    folder = Path(tempfile.gettempdir(), own_prefix() + uuid.uuid4().hex)
    with ExitStack() as undo:
        session = undo.enter_context(closing(target.start(replace(options, overlay=str(folder)))))
        # These are imported only now, so that protobuf loads while the server starts.
        from pbconform.api.overlay import Overlay
        from pbconform.api.overrides import Overrides

        repository = Path(options.repositories[0])
        overrides = Overrides(placeholders, parameters, configs)
        overrides.check(repository, fakes)
        overlay = Overlay(repository, folder, overrides, target.backends, options.device != "cpu")
        server = Server(session, timeout, overlay)
        for model, function in fakes.items():
            server.repository.add_fake(model, function, configs.get(model, ""))
        undo.pop_all()
    return server


def read_placeholders(lines: Iterable[str]) -> dict[str, Any]:
    return _read_lines(lines, "a placeholder is given as NAME=VALUE or MODEL/NAME=VALUE", False)


def read_parameters(lines: Iterable[str]) -> dict[str, Any]:
    return _read_lines(
        lines, "a parameter is given as MODEL/KEY=VALUE, or removed by MODEL/KEY", True
    )


def _read_lines(lines: Iterable[str], usage: str, is_parameter: bool) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for line in lines:
        path, equals, value = (part.strip() for part in line.partition("="))
        model, slash, key = path.partition("/")
        if not model or (slash and not key) or not (slash if is_parameter else equals):
            raise ValueError(f"{usage}, not as {line!r}")
        if model in values and isinstance(values[model], dict) != bool(slash):
            raise ValueError(f"'{model}' is given both as a placeholder and as a model")
        if slash:
            values.setdefault(model, {})[key] = value if equals else None
        else:
            values[path] = value
    return values
