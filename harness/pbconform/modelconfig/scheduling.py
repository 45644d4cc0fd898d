"""The defaults and checks of the dynamic and sequence batchers' settings."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

from pbconform.modelconfig.schema import (
    DataType,
    ModelConfig,
    ModelDynamicBatching,
    ModelSequenceBatching,
)
from pbconform.protocol.dtypes import FROM_CONFIG, DType

_CONTROL_KINDS = ("START", "END", "READY", "CORRID")

_DEFAULT_IDLE_MICROSECONDS = 1_000_000
# A control gives its two values in one of these fields. Each has a data type and a struct format.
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


def control_inputs(config: ModelConfig) -> dict[str, ControlInput]:
    """Return the control inputs of a valid config by kind: START, END, READY or CORRID."""
    controls = {}
    for kind, name, control in _controls(config.sequence_batching):
        if kind == "CORRID":
            controls[kind] = ControlInput(name, FROM_CONFIG[DataType.Name(control.data_type)])
        for field in _given_pairs(control):
            dtype, form = _PAIRS[field]
            values = tuple(struct.pack(form, value) for value in getattr(control, field))
            controls[kind] = ControlInput(name, dtype, values)
    return controls


def scheduling_problems(config: ModelConfig) -> Iterator[str]:
    name, sequences = config.name, config.sequence_batching
    yield from _size_problems(config.dynamic_batching, "dynamic batching preferred size", config)
    yield from (f"{problem} for {name}" for problem in _priority_problems(config.dynamic_batching))
    yield from (f"sequence batching {text} for {name}" for text in _control_problems(sequences))
    for kind, _, control in _controls(sequences):
        if kind == "CORRID" and DataType.Name(control.data_type) not in _ID_TYPES:
            yield (
                f"unexpected data type for control CONTROL_SEQUENCE_CORRID for {name}. Allowed "
                f"data types are {', '.join(_ID_TYPES[:-1])} and {_ID_TYPES[-1]}"
            )
    yield from _size_problems(sequences.oldest, "sequence batching preferred batch size", config)
    if not 0 <= sequences.direct.minimum_slot_utilization <= 1:
        yield f"sequence batching minimum slot utilization must be in range (0.0, 1.0] for {name}"


def _prefer_the_largest(batching: _Batching, config: ModelConfig) -> None:
    if not batching.preferred_batch_size and config.max_batch_size > 0:
        batching.preferred_batch_size.append(config.max_batch_size)


def _size_problems(batching: _Batching, subject: str, config: ModelConfig) -> Iterator[str]:
    for size in batching.preferred_batch_size:
        if not 0 < size <= config.max_batch_size:
            bound = "positive" if size <= 0 else "<= max batch size"
            yield f"{subject} must be {bound} for {config.name}"


def _priority_problems(batching: ModelDynamicBatching) -> Iterator[str]:
    levels, policies = batching.priority_levels, batching.priority_queue_policy
    if levels and not 1 <= batching.default_priority_level <= levels:
        yield f"default priority level must be in range [1, {levels}]"
    if levels and not all(1 <= level <= levels for level in policies):
        yield f"priority queue policy must have priority level in range [1, {levels}]"
    if not batching.preserve_ordering:
        return
    if levels > 1:
        yield "Only one priority level is allowed when 'preserve_ordering' is true"
    for policy in (batching.default_queue_policy, *policies.values()):
        if policy.default_timeout_microseconds and policy.timeout_action == policy.DELAY:
            yield (
                "Queue policy can not have DELAY as timeout action when 'preserve_ordering' is true"
            )


def _control_problems(batching: ModelSequenceBatching) -> Iterator[str]:
    names, kinds = set(), set()
    for entry in batching.control_input:
        if not entry.name:
            yield "control tensor must have a name"
        if entry.name in names:
            yield f"control tensor '{entry.name}' is specified for multiple control kinds"
        names.add(entry.name)
        for control in entry.control:
            if control.kind in kinds:
                yield f"specifies multiple {control.Kind.Name(control.kind)} tensors"
            kinds.add(control.kind)
    first_two, last = "'int32_false_true', 'fp32_false_true'", "'bool_false_true'"
    for kind, _, control in _controls(batching):
        given, subject = _given_pairs(control), f"CONTROL_SEQUENCE_{kind}"
        if kind == "CORRID":
            if given:
                yield f"must not specify either {first_two} or {last} for {subject}"
        elif not given:
            yield f"must specify either {first_two} or {last} for {subject}"
        elif len(given) > 1:
            yield f"specifies more than one from {first_two} and {last} for {subject}"
        elif len(getattr(control, given[0])) != 2:
            yield f"control '{given[0]}' must have exactly 2 entries for {subject}"


def _controls(batching: ModelSequenceBatching) -> Iterator[tuple[str, str, _Control]]:
    """Yield each control with its kind and its tensor's name, in the order of `_CONTROL_KINDS`."""
    for kind in _CONTROL_KINDS:
        for entry in batching.control_input:
            for control in entry.control:
                if control.Kind.Name(control.kind) == f"CONTROL_SEQUENCE_{kind}":
                    yield kind, entry.name, control


def _given_pairs(control: _Control) -> list[str]:
    return [field for field in _PAIRS if getattr(control, field)]
