"""The defaults and checks of the dynamic and sequence batchers' settings."""

import struct
from dataclasses import dataclass

from pbconform.modelconfig.schema import (
    DataType,
    ModelConfig,
    ModelDynamicBatching,
    ModelSequenceBatching,
)
from pbconform.protocol.dtypes import FROM_CONFIG, DType
from pbconform.protocol.errors import StatusError

_CORRID = "CONTROL_SEQUENCE_CORRID"
_DEFAULT_IDLE_MICROSECONDS = 1_000_000
# The fields in which a control may give its two values, with their data type and struct format.
_PAIRS: dict[str, tuple[DType, str]] = {
    "int32_false_true": ("INT32", "<i"),
    "fp32_false_true": ("FP32", "<f"),
    "bool_false_true": ("BOOL", "?"),
}
_ID_TYPES = ("TYPE_UINT64", "TYPE_INT64", "TYPE_UINT32", "TYPE_INT32", "TYPE_STRING")
_Batching = ModelDynamicBatching | ModelSequenceBatching.StrategyOldest
_Control = ModelSequenceBatching.Control


@dataclass(frozen=True)
class ControlInput:
    """An input that the sequence batcher adds to each request."""

    name: str
    dtype: DType
    false_and_true: tuple[bytes, ...] = ()
    """The tensor's bytes when the control is off and when it is on. CORRID has neither."""


def normalize_scheduling(config: ModelConfig) -> None:
    if config.HasField("dynamic_batching"):
        _prefer_the_largest(config.dynamic_batching, config)
    if config.HasField("sequence_batching"):
        batching = config.sequence_batching
        if not batching.max_sequence_idle_microseconds:
            batching.max_sequence_idle_microseconds = _DEFAULT_IDLE_MICROSECONDS
        if batching.HasField("oldest"):
            _prefer_the_largest(batching.oldest, config)


def validate_scheduling(config: ModelConfig) -> None:
    _check_preferred(config.dynamic_batching, "dynamic", config)
    _check_priorities(config.dynamic_batching, config)
    control_inputs(config)
    _check_preferred(config.sequence_batching.oldest, "sequence", config)
    utilization = config.sequence_batching.direct.minimum_slot_utilization
    if not 0 <= utilization <= 1:
        text = "sequence batching minimum slot utilization must be in range (0.0, 1.0]"
        raise _invalid(text, config)


def control_inputs(config: ModelConfig) -> dict[str, ControlInput]:
    """The config's control inputs by kind: START, END, READY or CORRID. Raises if one is wrong."""
    found: dict[str, tuple[str, _Control]] = {}
    names = set()
    for entry in config.sequence_batching.control_input:
        if not entry.name:
            raise _invalid("sequence batching control tensor must have a name", config)
        if entry.name in names:
            text = f"control tensor '{entry.name}' is specified for multiple control kinds"
            raise _invalid(f"sequence batching {text}", config)
        names.add(entry.name)
        for control in entry.control:
            if (kind := control.Kind.Name(control.kind)) in found:
                raise _invalid(f"sequence batching specifies multiple {kind} tensors", config)
            found[kind] = entry.name, control
    return {
        kind: (_correlation_id if kind == "CORRID" else _switch)(*given, config)
        for kind in ("START", "END", "READY", "CORRID")
        if (given := found.get(f"CONTROL_SEQUENCE_{kind}"))
    }


def _switch(name: str, control: _Control, config: ModelConfig) -> ControlInput:
    kind = control.Kind.Name(control.kind)
    given = [field for field in _PAIRS if getattr(control, field)]
    if len(given) != 1:
        problem = "specifies more than one from" if given else "must specify either"
        last = "and" if given else "or"
        fields = f"'int32_false_true', 'fp32_false_true' {last} 'bool_false_true'"
        raise _invalid(f"sequence batching {problem} {fields} for {kind}", config)
    values, (dtype, form) = getattr(control, given[0]), _PAIRS[given[0]]
    if len(values) != 2:
        text = f"sequence batching control '{given[0]}' must have exactly 2 entries for {kind}"
        raise _invalid(text, config)
    return ControlInput(name, dtype, tuple(struct.pack(form, value) for value in values))


def _correlation_id(name: str, control: _Control, config: ModelConfig) -> ControlInput:
    if any(getattr(control, field) for field in _PAIRS):
        fields = "'int32_false_true', 'fp32_false_true' or 'bool_false_true'"
        raise _invalid(f"sequence batching must not specify either {fields} for {_CORRID}", config)
    if (data_type := DataType.Name(control.data_type)) not in _ID_TYPES:
        raise StatusError(
            "INVALID_ARG",
            f"unexpected data type for control {_CORRID} for {config.name}. Allowed data types "
            f"are {', '.join(_ID_TYPES[:-1])} and {_ID_TYPES[-1]}",
        )
    return ControlInput(name, FROM_CONFIG[data_type])


def _prefer_the_largest(batching: _Batching, config: ModelConfig) -> None:
    if not batching.preferred_batch_size and config.max_batch_size > 0:
        batching.preferred_batch_size.append(config.max_batch_size)


def _check_preferred(batching: _Batching, kind: str, config: ModelConfig) -> None:
    for size in batching.preferred_batch_size:
        if not 0 < size <= config.max_batch_size:
            bound = "positive" if size <= 0 else "<= max batch size"
            what = "size" if kind == "dynamic" else "batch size"
            raise _invalid(f"{kind} batching preferred {what} must be {bound}", config)


def _check_priorities(batching: ModelDynamicBatching, config: ModelConfig) -> None:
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


def _invalid(text: str, config: ModelConfig) -> StatusError:
    return StatusError("INVALID_ARG", f"{text} for {config.name}")
