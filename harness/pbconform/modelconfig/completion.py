"""Reads a model's config, and fills in and checks it as Triton's core does."""

from pathlib import Path
from typing import Any

from google.protobuf import json_format
from tritonclient.grpc import model_config_pb2

from pbconform.modelconfig.ensembles import validate_steps
from pbconform.modelconfig.named_files import check_entries, unreadable
from pbconform.modelconfig.parsing import parse_config_text
from pbconform.modelconfig.scheduling import (
    normalize_scheduling,
    unimplemented_scheduling,
    validate_scheduling,
)
from pbconform.modelconfig.tensors import validate_declarations
from pbconform.protocol.errors import StatusError

Config = Any
_Group = model_config_pb2.ModelInstanceGroup

# The file, backend and platform that imply each other, in the order in which Triton tries them.
_KNOWN_BACKENDS = (
    ("model.plan", "tensorrt", "tensorrt_plan"),
    ("model.onnx", "onnxruntime", "onnxruntime_onnx"),
    ("model.xml", "openvino", ""),
    ("model.pt", "pytorch", "pytorch_libtorch"),
    ("model.py", "python", ""),
)


def read_config(name: str, folder: Path, override: str, auto_complete: bool, path: Path) -> Config:
    """The normalised config, from JSON if there is an override. Raises if Triton's poll would."""
    config = _from_json(override, "Invalid config override: ") if override else _new_config()
    if not override and path.exists():
        parse_config_text(path, config)
    elif not override and not auto_complete:
        raise unreadable(path)
    config.name = config.name or name
    check_entries(folder)
    infer_backend(config, folder)
    normalize(config)
    validate(config)
    if not auto_complete:
        validate_declarations(config)
    if config.name != name:
        raise _invalid(
            f"unexpected directory name '{name}' for model '{config.name}', "
            "directory name must equal model name"
        )
    return config


def complete(config: Config, completed_json: str) -> None:
    """Take the few fields that `auto_complete_config` may change. Triton drops other edits."""
    completed = _from_json(completed_json, "")
    config.max_batch_size = completed.max_batch_size
    for side in ("input", "output"):
        config.ClearField(side)
        getattr(config, side).extend(getattr(completed, side))
    before, after = (each.WhichOneof("scheduling_choice") for each in (config, completed))
    if before is None and after is not None:
        getattr(config, after).CopyFrom(getattr(completed, after))
    elif before != after:
        raise StatusError(
            "INTERNAL",
            f"Cannot update scheduling choice from {before} to {after} when auto-completing.",
        )
    if completed.HasField("model_transaction_policy"):
        config.model_transaction_policy.CopyFrom(completed.model_transaction_policy)
    normalize(config)
    validate(config)
    refuse_unimplemented(config)


def normalize(config: Config) -> None:
    if not config.HasField("version_policy"):
        config.version_policy.latest.num_versions = 1
    normalize_scheduling(config)
    if config.HasField("ensemble_scheduling"):
        return
    for side in ("input_pinned_memory", "output_pinned_memory"):
        if not config.optimization.HasField(side):
            getattr(config.optimization, side).enable = True
    if not config.instance_group:
        config.instance_group.add(name=config.name)
    for index, group in enumerate(config.instance_group):
        group.name = group.name or f"{config.name}_{index}"
        group.count = max(group.count, 1)


def place_groups(config: Config, gpus: int) -> None:
    """A group that does not choose runs on the GPUs, if there are any and it names no others."""
    for group in config.instance_group:
        if group.kind == _Group.KIND_AUTO:
            usable = gpus and all(gpu in range(gpus) for gpu in group.gpus)
            group.kind = _Group.KIND_GPU if usable else _Group.KIND_CPU
        if group.kind == _Group.KIND_GPU and not group.gpus:
            group.gpus.extend(range(gpus))


def validate(config: Config) -> None:
    """What Triton checks when it polls the repository."""
    name, is_ensemble = config.name, config.platform == "ensemble"
    if not config.backend and not is_ensemble:
        raise _invalid(f"unexpected platform type '{config.platform}' for {name}")
    if config.backend and is_ensemble:
        raise _invalid(
            f"Ensemble model '{name}' must have platform type 'ensemble' and empty backend type"
        )
    if config.max_batch_size < 0:
        raise _invalid(f"'max_batch_size' must be non-negative value for {name}")
    validate_scheduling(config)
    if config.HasField("ensemble_scheduling"):
        validate_steps(config)
    elif is_ensemble:
        raise _invalid(
            f"ensemble scheduling must be set for ensemble {name} whose platform is ensemble"
        )
    _validate_cache(config)
    _validate_metrics(config)


def validate_groups(config: Config, gpus: int) -> None:
    """What Triton checks when it begins to load a version."""
    for group in config.instance_group:
        subject = f"instance group {group.name} of model {config.name}"
        if group.kind == _Group.KIND_GPU:
            _validate_gpus(subject, list(group.gpus), gpus)
        elif group.kind not in (_Group.KIND_CPU, _Group.KIND_MODEL):
            raise StatusError("INTERNAL", f"{subject} has unexpected kind KIND_AUTO")
        elif group.gpus:
            kind = _Group.Kind.Name(group.kind)
            raise _invalid(f"{subject} has kind {kind} but specifies one or more GPUs")
        if group.profile and config.platform != "tensorrt_plan":
            raise _invalid(
                f"{subject} and platform {config.platform}specifies profile field which is only "
                "supported for TensorRT models"
            )


def validate_tensors(config: Config) -> None:
    """What Triton checks after auto-complete."""
    placement = config.parameters.get("FORCE_CPU_ONLY_INPUT_TENSORS")
    if config.backend and placement is not None and placement.string_value not in ("yes", "no"):
        raise StatusError(
            "UNSUPPORTED",
            f"Incorrect value for FORCE_CPU_ONLY_INPUT_TENSORS: {placement.string_value}'",
        )
    validate_declarations(config)


def refuse_unimplemented(config: Config) -> None:
    """A setting that would change what a model or client sees is never ignored."""
    known_types = model_config_pb2.DataType.values()
    in_use = {
        **unimplemented_scheduling(config),
        "data_type": any(t.data_type not in known_types for t in (*config.input, *config.output)),
        "model_repository_agents": config.model_repository_agents.agents,
        "passive": any(group.passive for group in config.instance_group),
    }
    if names := [name for name, used in in_use.items() if used]:
        raise StatusError(
            "UNSUPPORTED", f"the reference does not implement this config's {', '.join(names)}"
        )


def instance_kind(group: Any) -> str:
    return str(_Group.Kind.Name(group.kind)).removeprefix("KIND_")


def _new_config() -> Config:
    return model_config_pb2.ModelConfig()


def _from_json(text: str, prefix: str) -> Config:
    try:
        return json_format.Parse(text, _new_config())
    except (json_format.ParseError, TypeError) as error:
        raise _invalid(f"{prefix}{error}") from None


def infer_backend(config: Config, folder: Path) -> None:
    # Triton looks in the first subfolder by name, whether or not it is a version.
    first = min((child for child in folder.iterdir() if child.is_dir()), default=None)
    says_nothing = not (config.platform or config.default_model_filename)
    for file, backend, platform in _KNOWN_BACKENDS:
        if not config.backend and (
            config.default_model_filename == file
            or (platform and config.platform == platform)
            or (says_nothing and first and (first / file).exists())
        ):
            config.backend = backend
        if config.backend == backend:
            config.platform = config.platform or platform
            config.default_model_filename = config.default_model_filename or file
            return
    if says_nothing and not config.backend:
        _, dot, config.backend = config.name.partition(".")
        if not dot:
            raise _invalid(
                f"Invalid model name: Could not determine backend for model '{config.name}' with "
                "no backend in model configuration. Expected model name of the form "
                "'model.<backend_name>'."
            )
        config.default_model_filename = f"model.{config.backend}"


def _validate_gpus(subject: str, listed: list[int], gpus: int) -> None:
    if not listed:
        raise _invalid(f"{subject} has kind KIND_GPU but no GPUs are available")
    for gpu in listed:
        if gpu not in range(gpus):
            raise _invalid(
                f"{subject} specifies invalid or unsupported gpu id {gpu}. GPUs with at least the "
                "minimum required CUDA compute compatibility of 6.000000 are: "
                + ", ".join(map(str, range(gpus)))
            )


def _validate_cache(config: Config) -> None:
    """The setting does nothing else, as on a Triton that was started without a cache."""
    for rival, used in {
        "sequence batching scheduler": config.HasField("sequence_batching"),
        "'decoupled' transaction policy": config.model_transaction_policy.decoupled,
    }.items():
        if used and config.response_cache.enable:
            raise _invalid(
                f"Response Cache does not currently support model {config.name} with {rival}. "
                "Please disable the response cache."
            )


def _validate_metrics(config: Config) -> None:
    for control in config.model_metrics.metric_control:
        for given, problem in (
            (control.HasField("metric_identifier"), "control must specify 'metric_identifier'"),
            (control.metric_identifier.family, "identifier must specify non-empty 'family'"),
            (control.HasField("histogram_options"), "control must specify 'histogram_options'"),
        ):
            if not given:
                raise _invalid(f"metric {problem}")
        if not control.histogram_options.buckets:
            raise _invalid("histogram options must specify non-empty 'buckets'")


def _invalid(text: str) -> StatusError:
    return StatusError("INVALID_ARG", text)
