"""The checks of a config as a whole, and of its instance groups, cache and metrics."""

from pbconform.modelconfig.ensembles import validate_steps
from pbconform.modelconfig.scheduling import validate_scheduling
from pbconform.modelconfig.schema import ModelConfig, ModelInstanceGroup
from pbconform.modelconfig.tensors import validate_declarations
from pbconform.protocol.errors import StatusError


def validate(config: ModelConfig) -> None:
    """What Triton checks when it polls the repository."""
    name, is_ensemble = config.name, config.platform == "ensemble"
    if not config.backend and not is_ensemble:
        raise invalid(f"unexpected platform type '{config.platform}' for {name}")
    if config.backend and is_ensemble:
        raise invalid(
            f"Ensemble model '{name}' must have platform type 'ensemble' and empty backend type"
        )
    if config.max_batch_size < 0:
        raise invalid(f"'max_batch_size' must be non-negative value for {name}")
    validate_scheduling(config)
    if config.HasField("ensemble_scheduling"):
        validate_steps(config)
    elif is_ensemble:
        raise invalid(
            f"ensemble scheduling must be set for ensemble {name} whose platform is ensemble"
        )
    _validate_cache(config)
    _validate_metrics(config)


def validate_groups(config: ModelConfig, gpus: int) -> None:
    """What Triton checks when it begins to load a version."""
    for group in config.instance_group:
        subject = f"instance group {group.name} of model {config.name}"
        if group.kind == ModelInstanceGroup.KIND_GPU:
            _validate_gpus(subject, list(group.gpus), gpus)
        elif group.kind not in (ModelInstanceGroup.KIND_CPU, ModelInstanceGroup.KIND_MODEL):
            raise StatusError("INTERNAL", f"{subject} has unexpected kind KIND_AUTO")
        elif group.gpus:
            kind = ModelInstanceGroup.Kind.Name(group.kind)
            raise invalid(f"{subject} has kind {kind} but specifies one or more GPUs")
        if group.profile and config.platform != "tensorrt_plan":
            raise invalid(
                f"{subject} and platform {config.platform}specifies profile field which is only "
                "supported for TensorRT models"
            )


def validate_tensors(config: ModelConfig) -> None:
    """What Triton checks after auto-complete."""
    placement = config.parameters.get("FORCE_CPU_ONLY_INPUT_TENSORS")
    if config.backend and placement is not None and placement.string_value not in ("yes", "no"):
        raise StatusError(
            "UNSUPPORTED",
            f"Incorrect value for FORCE_CPU_ONLY_INPUT_TENSORS: {placement.string_value}'",
        )
    validate_declarations(config)


def instance_kind(group: ModelInstanceGroup) -> str:
    return ModelInstanceGroup.Kind.Name(group.kind).removeprefix("KIND_")


def _validate_gpus(subject: str, listed: list[int], gpus: int) -> None:
    if not listed:
        raise invalid(f"{subject} has kind KIND_GPU but no GPUs are available")
    for gpu in listed:
        if gpu not in range(gpus):
            raise invalid(
                f"{subject} specifies invalid or unsupported gpu id {gpu}. GPUs with at least the "
                "minimum required CUDA compute compatibility of 6.000000 are: "
                + ", ".join(map(str, range(gpus)))
            )


def _validate_cache(config: ModelConfig) -> None:
    """The setting does nothing else, as on a Triton that was started without a cache."""
    for rival, used in {
        "sequence batching scheduler": config.HasField("sequence_batching"),
        "'decoupled' transaction policy": config.model_transaction_policy.decoupled,
    }.items():
        if used and config.response_cache.enable:
            raise invalid(
                f"Response Cache does not currently support model {config.name} with {rival}. "
                "Please disable the response cache."
            )


def _validate_metrics(config: ModelConfig) -> None:
    for control in config.model_metrics.metric_control:
        for given, problem in (
            (control.HasField("metric_identifier"), "control must specify 'metric_identifier'"),
            (control.metric_identifier.family, "identifier must specify non-empty 'family'"),
            (control.HasField("histogram_options"), "control must specify 'histogram_options'"),
        ):
            if not given:
                raise invalid(f"metric {problem}")
        if not control.histogram_options.buckets:
            raise invalid("histogram options must specify non-empty 'buckets'")


def invalid(text: str) -> StatusError:
    return StatusError("INVALID_ARG", text)
