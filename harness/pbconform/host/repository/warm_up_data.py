"""Builds the request of a warm-up sample, and refuses it where Triton's server would."""

import os
from math import prod
from pathlib import Path

from pbconform.host.core.input_data import check_size, check_strings, least_size, refusal
from pbconform.host.core.log import Log
from pbconform.host.core.model import Model
from pbconform.modelconfig import ModelWarmup
from pbconform.modelconfig.declarations import data_type_name
from pbconform.protocol import messages as m
from pbconform.protocol.dtypes import FROM_CONFIG
from pbconform.protocol.errors import StatusError


def build_sample(model: Model, sample: ModelWarmup, folder: Path, log: Log) -> m.Inference:
    """Undeclared inputs, such as sequence controls, are left for the backend to check."""
    entries = sorted(sample.inputs.items())
    sizes = [_size(name, given) for name, given in entries]
    batch = (1,) if model.config.max_batch_size else ()
    tensors = []
    for (name, given), size in zip(entries, sizes, strict=True):
        dtype = FROM_CONFIG[data_type_name(given)]
        data = _data(name, given, size, folder)
        tensors.append(m.WireTensor(name, dtype, (*batch, *given.dims), data))
        if dtype == "BYTES" and given.input_data_file:
            _explain_framing(tensors[-1], given.input_data_file, model.name, log)
    declared = {entry.name for entry in model.config.input}
    inference = m.Inference([tensor for tensor in tensors if tensor.name in declared], [])
    model.signature.check(inference)
    for tensor in reversed(inference.inputs):
        check_size(inference, tensor, model.name)
    model.scheduler.check(inference)
    inference.inputs += [tensor for tensor in tensors if tensor.name not in declared]
    return inference


def _size(name: str, given: ModelWarmup.Input) -> int:
    # To Triton, a tensor without a data type is one more whose size is not known.
    dtype = FROM_CONFIG.get(data_type_name(given))
    if dtype is None or -1 in given.dims:
        text = f"all variable-size dimensions are specified for input '{name}'"
        raise StatusError("INVALID_ARG", f"warmup setting expects {text}")
    return least_size(name, dtype, tuple(given.dims))


def _data(name: str, given: ModelWarmup.Input, size: int, folder: Path) -> bytes:
    source, is_text = given.WhichOneof("input_data_type"), data_type_name(given) == "TYPE_STRING"
    if source is None:
        raise _expects(f"input '{name}' to have input_data_type set")
    if source == "input_data_file":
        return _read(folder, given.input_data_file, None if is_text else size)
    try:
        # Random strings are empty ones, which are all zeros too.
        return os.urandom(size) if source == "random_data" and not is_text else bytes(size)
    except (MemoryError, OverflowError):
        raise _expects(f"input '{name}' to fit in memory") from None


def _read(folder: Path, name: str, size: int | None) -> bytes:
    path = f"{folder}/warmup/{name}"
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        text = f"failed to open text file for read {path}: {error.strerror}"
        raise StatusError("INTERNAL", text) from None
    if size is not None and size > len(data):
        raise _expects(f"{size} bytes, but the data provided from {name}only has {len(data)} bytes")
    return data[:size]


def _explain_framing(tensor: m.WireTensor, file: str, model: str, log: Log) -> None:
    """Triton's refusal, which is still to come, names neither the file nor its format."""
    try:
        check_strings(tensor)
    except StatusError:
        log.write(
            "ERROR",
            f"In '{model}', warmup/{file} is not valid data for {tensor.name}: each string needs a "
            f"4-byte little-endian length before it. The file must hold {prod(tensor.shape)} such "
            "string(s) and nothing else, not even a final newline.",
        )


def _expects(what: str) -> StatusError:
    return refusal(m.Inference([], []), f"warmup setting expects {what}")
