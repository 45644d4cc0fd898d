"""Checks the inputs and outputs that a config declares."""

from collections.abc import Iterator, Sequence

from pbconform.modelconfig.declarations import TensorEntry, own_dims, tensors_of
from pbconform.modelconfig.schema import (
    TYPE_FP32,
    TYPE_INT32,
    BatchInput,
    BatchOutput,
    ModelConfig,
    ModelInput,
)

_VARIABLE = "must be integer >= 1, or -1 to indicate a variable-size dimension"


def tensor_problems(config: ModelConfig) -> Iterator[str]:
    for entry in tensors_of(config):
        side = "input" if isinstance(entry, ModelInput) else "output"
        if not entry.name:
            yield f"model {side} must specify 'name'"
        for problem in _shape_problems(entry, config.max_batch_size):
            yield f"model {side} '{entry.name}' {problem}"
        if isinstance(entry, ModelInput) and entry.format and len(entry.dims) != 3:
            yield "model input NHWC/NCHW require 3 dims"
        if config.platform != "tensorrt_plan":
            if entry.is_shape_tensor:
                yield "shape tensors are only supported for TensorRT platform"
            if entry.is_non_linear_format_io:
                yield "Non-linear IO format is only supported for the TensorRT platform"
    yield from _batch_problems(config)


def _shape_problems(entry: TensorEntry, max_batch_size: int) -> Iterator[str]:
    for field in ("data_type", "dims"):
        if not getattr(entry, field):
            yield f"must specify '{field}'"
    reshaped = own_dims(entry)
    if not reshaped and not max_batch_size:
        yield "cannot have empty reshape for non-batching model as scalar tensors are not supported"
    for subject, dims in (("dimension", entry.dims), ("reshape dimensions", reshaped)):
        if any(size < 1 and size != -1 for size in dims):
            yield f"{subject} {_VARIABLE}"
    before, after = _fixed_runs(entry.dims), _fixed_runs(reshaped)
    if len(before) != len(after) and min(len(before), len(after)) > 1:
        yield "has different number of variable-size dimensions for dims and reshape"
    if before != after:
        yield "has different size for dims and reshape"


def _fixed_runs(dims: Sequence[int]) -> list[int]:
    """Return the product of each run of fixed dimensions. A reshape must keep every one."""
    counts = [1]
    for size in dims:
        if size == -1:
            counts.append(1)
        else:
            counts[-1] *= size
    return counts


def _batch_problems(config: ModelConfig) -> Iterator[str]:
    """The Python backend does nothing with batch inputs and outputs, but the server checks them."""
    inputs = {entry.name for entry in config.input}
    outputs = {entry.name for entry in config.output}
    entries: list[BatchInput | BatchOutput] = [*config.batch_input, *config.batch_output]
    for entry in entries:
        side = "input" if isinstance(entry, BatchInput) else "output"
        if entry.kind not in entry.Kind.values():
            yield f"unknown batch {side} kind ''"
        if (sources := len(entry.source_input)) != 1:
            kind = entry.Kind.Name(entry.kind)
            yield f"batch {side} kind '{kind}' expects 1 source input, got {sources}"
        if isinstance(entry, BatchInput) and entry.data_type not in (TYPE_INT32, TYPE_FP32):
            yield "batch input data type must be TYPE_INT32 or TYPE_FP32"
        if entry.source_input[0] not in inputs:
            yield f"unknown source input name '{entry.source_input[0]}'"
    for entry in config.batch_output:
        targets = list(entry.target_name)
        for name in targets:
            if name not in outputs:
                yield f"unknown target output name '{name}'"
            if targets.count(name) > 1:
                yield f"target output name '{name}' can only be specified once"
