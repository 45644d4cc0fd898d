"""Reads a model's config, and fills in and checks it as Triton's core does."""

from pathlib import Path
from typing import Any

from google.protobuf import text_format
from tritonclient.grpc import model_config_pb2

from pbconform.host.scheduler_config import (
    normalize_scheduling,
    unimplemented_scheduling,
    validate_scheduling,
)
from pbconform.protocol.errors import StatusError

Config = Any
_Group = model_config_pb2.ModelInstanceGroup


def read_config(folder: Path) -> Config:
    """The config as written, with the name and backend that Triton infers from the folder."""
    config = model_config_pb2.ModelConfig()
    path = folder / "config.pbtxt"
    if path.is_file():
        try:
            text_format.Parse(path.read_bytes().decode(errors="replace"), config)
        except text_format.ParseError as error:
            raise StatusError(
                "INTERNAL", f"failed to read text proto from {path}:{error}"
            ) from None
    config.name = config.name or folder.name
    if config.name != folder.name:
        raise _invalid(
            f"unexpected directory name '{folder.name}' for model '{config.name}', "
            "directory name must equal model name"
        )
    if not config.backend and not config.platform:
        if config.default_model_filename not in ("", "model.py") or not (
            config.default_model_filename or any(folder.glob("*/model.py"))
        ):
            raise _invalid(
                f"Invalid model name: Could not determine backend for model '{config.name}' with "
                "no backend in model configuration. Expected model name of the form "
                "'model.<backend_name>'."
            )
        config.backend = "python"
    if config.backend == "python" and not config.default_model_filename:
        config.default_model_filename = "model.py"
    return config


def normalize(config: Config) -> None:
    if not config.HasField("version_policy"):
        config.version_policy.latest.num_versions = 1
    normalize_scheduling(config)
    for side in ("input_pinned_memory", "output_pinned_memory"):
        if not config.optimization.HasField(side):
            getattr(config.optimization, side).enable = True
    if not config.instance_group:
        config.instance_group.add(name=config.name)
    for index, group in enumerate(config.instance_group):
        group.name = group.name or f"{config.name}_{index}"
        group.count = max(group.count, 1)
        if group.kind == _Group.KIND_AUTO:
            group.kind = _Group.KIND_CPU


def validate(config: Config) -> None:
    """What Triton checks before auto-complete."""
    if config.max_batch_size < 0:
        raise _invalid(f"'max_batch_size' must be non-negative value for {config.name}")
    validate_scheduling(config)
    for group in config.instance_group:
        subject = f"instance group {group.name} of model {config.name} has kind"
        if group.kind == _Group.KIND_GPU:
            raise _invalid(f"{subject} KIND_GPU but no GPUs are available")
        if group.gpus:
            kind = _Group.Kind.Name(group.kind)
            raise _invalid(f"{subject} {kind} but specifies one or more GPUs")


def validate_tensors(config: Config) -> None:
    """What Triton checks after auto-complete."""
    for side in ("input", "output"):
        for entry in getattr(config, side):
            for field in ("name", "data_type", "dims"):
                if not getattr(entry, field):
                    raise _invalid(f"model {side} must specify '{field}' for {config.name}")
            if any(size < 1 and size != -1 for size in entry.dims):
                raise _invalid(
                    f"model {side} dimension must be integer >= 1, or -1 to indicate a "
                    f"variable-size dimension for {config.name}"
                )


def refuse_unimplemented(config: Config) -> None:
    """A setting that would change what a model or client sees is never ignored."""
    tensors = [*config.input, *config.output]
    in_use = {
        **unimplemented_scheduling(config),
        "batch_input": config.batch_input,
        "batch_output": config.batch_output,
        "response_cache": config.response_cache.enable,
        "model_repository_agents": config.model_repository_agents.agents,
        "is_shape_tensor": any(entry.is_shape_tensor for entry in tensors),
        "passive": any(group.passive for group in config.instance_group),
    }
    if names := [name for name, used in in_use.items() if used]:
        raise StatusError("UNSUPPORTED", f"the reference does not implement {', '.join(names)}")


def instance_kind(group: Any) -> str:
    return str(_Group.Kind.Name(group.kind)).removeprefix("KIND_")


def _invalid(text: str) -> StatusError:
    return StatusError("INVALID_ARG", text)
