"""The parts of a config that belong to the schedulers."""

from typing import Any

from pbconform.host.schedulers.controls import Controls
from pbconform.protocol.errors import StatusError

_DEFAULT_IDLE_MICROSECONDS = 1_000_000


def normalize_scheduling(config: Any) -> None:
    if config.HasField("dynamic_batching"):
        _prefer_the_largest(config.dynamic_batching, config)
    if config.HasField("sequence_batching"):
        batching = config.sequence_batching
        if not batching.max_sequence_idle_microseconds:
            batching.max_sequence_idle_microseconds = _DEFAULT_IDLE_MICROSECONDS
        if batching.HasField("oldest"):
            _prefer_the_largest(batching.oldest, config)


def validate_scheduling(config: Any) -> None:
    _check_preferred(config.dynamic_batching, "dynamic", config)
    _check_priorities(config.dynamic_batching, config)
    # Built only for the checks that building makes.
    Controls(config)
    _check_preferred(config.sequence_batching.oldest, "sequence", config)
    utilization = config.sequence_batching.direct.minimum_slot_utilization
    if not 0 <= utilization <= 1:
        text = "sequence batching minimum slot utilization must be in range (0.0, 1.0]"
        raise _invalid(text, config)


def unimplemented_scheduling(config: Any) -> dict[str, object]:
    """Features by name, with a true value for those that the config uses."""
    return {"sequence_batching.state": config.sequence_batching.state}


def _prefer_the_largest(batching: Any, config: Any) -> None:
    if not batching.preferred_batch_size and config.max_batch_size > 0:
        batching.preferred_batch_size.append(config.max_batch_size)


def _check_preferred(batching: Any, kind: str, config: Any) -> None:
    for size in batching.preferred_batch_size:
        if not 0 < size <= config.max_batch_size:
            bound = "positive" if size <= 0 else "<= max batch size"
            what = "size" if kind == "dynamic" else "batch size"
            raise _invalid(f"{kind} batching preferred {what} must be {bound}", config)


def _check_priorities(batching: Any, config: Any) -> None:
    levels, policies = batching.priority_levels, batching.priority_queue_policy
    if levels and not 1 <= batching.default_priority_level <= levels:
        raise _invalid(f"default priority level must be in range [1, {levels}]", config)
    if levels and not all(1 <= level <= levels for level in policies):
        text = f"priority queue policy must have priority level in range [1, {levels}]"
        raise _invalid(text, config)
    if not batching.preserve_ordering:
        return
    if levels > 1:
        raise _invalid(
            "Only one priority level is allowed when 'preserve_ordering' is true", config
        )
    for policy in (batching.default_queue_policy, *policies.values()):
        if policy.default_timeout_microseconds and policy.timeout_action == policy.DELAY:
            text = (
                "Queue policy can not have DELAY as timeout action when 'preserve_ordering' is true"
            )
            raise _invalid(text, config)


def _invalid(text: str, config: Any) -> StatusError:
    return StatusError("INVALID_ARG", f"{text} for {config.name}")
