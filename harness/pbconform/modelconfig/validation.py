"""The checks of a config at each stage of a load, with those of its groups, cache and metrics."""

from collections.abc import Iterator, Mapping

from pbconform.modelconfig.ensembles import connection_problems, is_decoupled, wiring_problems
from pbconform.modelconfig.scheduling import scheduling_problems
from pbconform.modelconfig.schema import ModelConfig, ModelInstanceGroup
from pbconform.modelconfig.tensors import tensor_problems
from pbconform.protocol.errors import StatusError


def validate(config: ModelConfig) -> None:
    """Check what Triton checks when it scans the repository."""
    _raise_first(_problems(config))


def validate_groups(config: ModelConfig, gpus: int) -> None:
    """Check what Triton checks when it begins to load a version."""
    for group in config.instance_group:
        subject = f"instance group {group.name} of model {config.name}"
        if group.kind == group.KIND_GPU:
            if not group.gpus:
                raise invalid(f"{subject} has kind KIND_GPU but no GPUs are available")
            if absent := [gpu for gpu in group.gpus if gpu not in range(gpus)]:
                raise invalid(
                    f"{subject} specifies invalid or unsupported gpu id {absent[0]}. GPUs with at "
                    "least the minimum required CUDA compute compatibility of 6.000000 are: "
                    + ", ".join(map(str, range(gpus)))
                )
        elif group.kind not in (group.KIND_CPU, group.KIND_MODEL):
            raise StatusError("INTERNAL", f"{subject} has unexpected kind KIND_AUTO")
        elif group.gpus:
            kind = group.Kind.Name(group.kind)
            raise invalid(f"{subject} has kind {kind} but specifies one or more GPUs")
        if group.profile and config.platform != "tensorrt_plan":
            raise invalid(
                f"{subject} and platform {config.platform}specifies profile field which is only "
                "supported for TensorRT models"
            )


def validate_tensors(config: ModelConfig) -> None:
    """Check what Triton checks after auto-complete."""
    placement = config.parameters.get("FORCE_CPU_ONLY_INPUT_TENSORS")
    if config.backend and placement is not None and placement.string_value not in ("yes", "no"):
        raise StatusError(
            "UNSUPPORTED",
            f"Incorrect value for FORCE_CPU_ONLY_INPUT_TENSORS: {placement.string_value}'",
        )
    validate_declarations(config)


def validate_declarations(config: ModelConfig) -> None:
    _raise_first(f"{problem} for {config.name}" for problem in tensor_problems(config))


def validate_connections(config: ModelConfig, step_configs: Mapping[str, ModelConfig]) -> bool:
    """Check an ensemble against the models of its steps, and return whether it is decoupled."""
    _raise_first(connection_problems(config, step_configs))
    return is_decoupled(config, step_configs)


def instance_kind(group: ModelInstanceGroup) -> str:
    return group.Kind.Name(group.kind).removeprefix("KIND_")


def invalid(text: str) -> StatusError:
    return StatusError("INVALID_ARG", text)


def _raise_first(problems: Iterator[str]) -> None:
    if problem := next(problems, None):
        raise invalid(problem)


def _problems(config: ModelConfig) -> Iterator[str]:
    name, is_ensemble = config.name, config.platform == "ensemble"
    if not config.backend and not is_ensemble:
        yield f"unexpected platform type '{config.platform}' for {name}"
    if config.backend and is_ensemble:
        yield f"Ensemble model '{name}' must have platform type 'ensemble' and empty backend type"
    if config.max_batch_size < 0:
        yield f"'max_batch_size' must be non-negative value for {name}"
    yield from scheduling_problems(config)
    if config.HasField("ensemble_scheduling"):
        yield from wiring_problems(config)
    elif is_ensemble:
        yield f"ensemble scheduling must be set for ensemble {name} whose platform is ensemble"
    yield from _cache_problems(config)
    yield from _metrics_problems(config)


def _cache_problems(config: ModelConfig) -> Iterator[str]:
    """Beyond this check `response_cache` does nothing, as on a Triton started without a cache."""
    for feature, used in {
        "sequence batching scheduler": config.HasField("sequence_batching"),
        "'decoupled' transaction policy": config.model_transaction_policy.decoupled,
    }.items():
        if used and config.response_cache.enable:
            yield (
                f"Response Cache does not currently support model {config.name} with {feature}. "
                "Please disable the response cache."
            )


def _metrics_problems(config: ModelConfig) -> Iterator[str]:
    for control in config.model_metrics.metric_control:
        if not control.HasField("metric_identifier"):
            yield "metric control must specify 'metric_identifier'"
        if not control.metric_identifier.family:
            yield "metric identifier must specify non-empty 'family'"
        if not control.HasField("histogram_options"):
            yield "metric control must specify 'histogram_options'"
        if not control.histogram_options.buckets:
            yield "histogram options must specify non-empty 'buckets'"
