"""The parts of a config that belong to the schedulers and to warm-up."""

from typing import Any

from pbconform.protocol.errors import StatusError


def normalize_scheduling(config: Any) -> None:
    batching = config.dynamic_batching
    if config.HasField("dynamic_batching") and not batching.preferred_batch_size:
        batching.preferred_batch_size.extend([config.max_batch_size][: config.max_batch_size])


def validate_scheduling(config: Any) -> None:
    for size in config.dynamic_batching.preferred_batch_size:
        if not 0 < size <= config.max_batch_size:
            bound = "positive" if size <= 0 else "<= max batch size"
            raise StatusError(
                "INVALID_ARG", f"dynamic batching preferred size must be {bound} for {config.name}"
            )


def unimplemented_scheduling(config: Any) -> dict[str, object]:
    """Features by name, with a true value for those that the config uses."""
    batching = config.dynamic_batching
    return {
        "sequence_batching": config.HasField("sequence_batching"),
        "model_warmup": config.model_warmup,
        "preserve_ordering": batching.preserve_ordering,
        "priority_levels": batching.priority_levels,
        "default_queue_policy": batching.HasField("default_queue_policy"),
    }
