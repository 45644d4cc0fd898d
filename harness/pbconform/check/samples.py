"""The requests that a model is tried with: made up from its config, or read from a user's file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pbconform.api.fakes import Answer, FakeCall
from pbconform.api.values import check_tensor_size
from pbconform.cases.scripts import Part
from pbconform.cases.tensors import TensorValue, as_array
from pbconform.modelconfig import ModelConfig, ModelInput, config_from_json
from pbconform.modelconfig.declarations import (
    Declared,
    TensorEntry,
    data_type_name,
    declarations,
    fits,
    own_dims,
    show_dims,
)
from pbconform.protocol.dtypes import FROM_CONFIG, Array, DType, client_name, to_numpy
from pbconform.protocol.parameters import Value
from pbconform.text.yaml_files import Mistake, convert, line_of, mistakes_in, nearest, read_yaml


@dataclass
class Sample:
    inputs: dict[str, Array]
    parameters: dict[str, Value] = field(default_factory=dict)
    line: int = 0
    """Its line in the user's file, or zero if it is made up."""


class Filling(NamedTuple):
    """What one made-up request has in its tensors."""

    size: int
    """The size of each variable dimension."""
    number: int | None
    """None stands for numbers that differ from one element to the next."""
    text: str


# The numbers are small, because a model may take one for a count or an index. The first two
# fillings have the same shapes, so that they can share a batch.
FILLINGS = (
    Filling(3, 1, "hello world"),
    Filling(3, 2, "good morning"),
    Filling(1, 1, "1"),
    Filling(1, 0, "{}"),
    Filling(32, 1, '["hello"]'),
    Filling(8, None, "Is it 3, 14 or 0.5?"),
)
# These lie on both sides of any likely threshold, and within the range of FP16.
_VARIED_FLOATS = np.arange(100) + np.resize([0, -3000.5, 2000.25, -2.5], 100)


def make_up(entries: Iterable[TensorEntry], filling: Filling, rows: int) -> dict[str, Array]:
    """Make inputs as a client sends them, or outputs as a model gives them.

    If `rows` is zero, the tensors have no batch dimension.
    """
    tensors = {}
    for entry in entries:
        dtype = FROM_CONFIG[data_type_name(entry)]
        dims = entry.dims if isinstance(entry, ModelInput) else own_dims(entry)
        shape = [rows] * bool(rows) + [filling.size if size < 0 else size for size in dims]
        # Flags are off, because one that is set tends to ask for something unusual, like a stop.
        value = {"BYTES": filling.text.encode(), "BOOL": False}.get(dtype, filling.number)
        if value is None:
            value = np.resize(_VARIED_FLOATS if dtype.startswith("FP") else np.arange(100), shape)
        tensors[entry.name] = np.full(shape, value, to_numpy(dtype))
    return tensors


def made_up_answer(call: FakeCall) -> Answer:
    """Stand in for a model that cannot run here, so that the models around it can be tried."""
    config = config_from_json(call.config)
    rows = len(next(iter(call.values()), [1])) if config.max_batch_size else 0
    outputs = [entry for entry in config.output if data_type_name(entry) != "TYPE_BF16"]
    return make_up(outputs, FILLINGS[0], rows)


class _Written(Part):
    inputs: dict[str, Any] = {}
    parameters: dict[str, Value] = {}


class _File(Part):
    file: str


class SampleFile:
    """The user's requests for each model. Anything wrong in the file raises a Mistake."""

    def __init__(self, path: Path, models: list[str]) -> None:
        self._path = path
        with mistakes_in(path):
            self._document = document = read_yaml(path)
            convert(document, dict[str, Any], 1, "the samples by model")
            for model, written in document.items():
                line = line_of(document, model, 1)
                if model not in models:
                    raise Mistake(line, f"there is no model '{model}'; {nearest(model, models)}")
                convert(written, list[_Written], line, f"the samples of '{model}'")

    def samples(self, model: str, config: ModelConfig) -> list[Sample]:
        with mistakes_in(self._path):
            return [self._sample(written, config) for written in self._document.get(model, ())]

    def _sample(self, written: Any, config: ModelConfig) -> Sample:
        most_rows = config.max_batch_size
        declared = declarations(config.input, most_rows > 0)
        given, inputs = written.get("inputs", {}), {}
        for name, value in given.items():
            line = line_of(given, name, written.line)
            if name not in declared:
                raise Mistake(line, f"there is no input '{name}'; {nearest(name, declared)}")
            try:
                inputs[name] = self._tensor(value, name, declared[name], most_rows, line)
            except (ValueError, OSError, EOFError) as error:
                raise Mistake(line, f"input '{name}': {error}") from None
        for entry in config.input:
            if entry.name not in inputs and not entry.optional:
                raise Mistake(written.line, f"this sample lacks the required input '{entry.name}'")
        return Sample(inputs, dict(written.get("parameters", {})), written.line)

    def _tensor(
        self, value: Any, name: str, declared: Declared, most_rows: int, line: int
    ) -> Array:
        dtype, wanted = declared.dtype, declared.outer
        if isinstance(value, dict) and "file" in value:
            array = _read(self._path.parent / convert(value, _File, line, name).file, dtype)
        else:
            kind: Any = TensorValue
            array = as_array(convert(value, kind, line, name), dtype)
        # Leading dimensions of one, such as that of the batch, may be left out.
        shape = (1,) * (len(wanted) - array.ndim) + array.shape
        if client_name(array.dtype) != dtype or not fits(shape, wanted):
            raise ValueError(
                f"{client_name(array.dtype) or array.dtype} {show_dims(array.shape)} does not fit "
                f"the config's {dtype} {show_dims(wanted)}"
            )
        if 0 < most_rows < shape[0]:
            raise ValueError(f"{shape[0]} rows are more than the max_batch_size of {most_rows}")
        return array.reshape(shape)


def _read(path: Path, dtype: DType) -> Array:
    check_tensor_size(path.stat().st_size)
    if path.suffix.lower() == ".npy":
        # Map the file first, so that a header which claims too much data allocates nothing.
        return np.array(np.lib.format.open_memmap(path, "r"))
    content = path.read_bytes()
    return np.array(content, object) if dtype == "BYTES" else np.frombuffer(content, np.uint8)
