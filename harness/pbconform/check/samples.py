"""A user's file of sample requests, by model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from pbconform.api.values import check_tensor_size
from pbconform.cases.scripts import Part
from pbconform.cases.tensors import TensorValue, as_array
from pbconform.modelconfig.declarations import fits, show_dims
from pbconform.protocol.dtypes import FROM_CONFIG, Array, DType, client_name
from pbconform.protocol.parameters import Value
from pbconform.text.yaml_files import Mistake, convert, line_of, mistakes_in, nearest, read_yaml


@dataclass
class Sample:
    inputs: dict[str, Array]
    parameters: dict[str, Value] = field(default_factory=dict)
    line: int = 0
    """Zero for one that is made up."""


class _Written(Part):
    inputs: dict[str, Any] = {}
    parameters: dict[str, Value] = {}


class _File(Part):
    file: str


class SampleFile:
    """Raises Mistake."""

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

    def samples(self, model: str, config: Mapping[str, Any]) -> list[Sample]:
        with mistakes_in(self._path):
            return [self._sample(written, config) for written in self._document.get(model, ())]

    def _sample(self, written: Any, config: Mapping[str, Any]) -> Sample:
        declared = {entry["name"]: entry for entry in config["input"]}
        given, inputs = written.get("inputs", {}), {}
        for name, value in given.items():
            line = line_of(given, name, written.line)
            if name not in declared:
                raise Mistake(line, f"there is no input '{name}'; {nearest(name, declared)}")
            try:
                inputs[name] = self._tensor(value, declared[name], config["max_batch_size"], line)
            except (ValueError, OSError, EOFError) as error:
                raise Mistake(line, f"input '{name}': {error}") from None
        for name, entry in declared.items():
            if name not in inputs and not entry["optional"]:
                raise Mistake(written.line, f"this sample lacks the required input '{name}'")
        return Sample(inputs, dict(written.get("parameters", {})), written.line)

    def _tensor(self, value: Any, entry: Mapping[str, Any], most_rows: int, line: int) -> Array:
        dtype, name = FROM_CONFIG[entry["data_type"]], entry["name"]
        if isinstance(value, dict) and "file" in value:
            array = _read(self._path.parent / convert(value, _File, line, name).file, dtype)
        else:
            kind: Any = TensorValue
            array = as_array(convert(value, kind, line, name), dtype)
        wanted = (-1,) * bool(most_rows) + tuple(entry["dims"])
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
        # Mapped first, so that a header which claims more than the file has allocates nothing.
        return np.array(np.lib.format.open_memmap(path, "r"))
    content = path.read_bytes()
    return np.array(content, object) if dtype == "BYTES" else np.frombuffer(content, np.uint8)
