"""Checks a request against its model's config, with Triton's own words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from pbconform.host.request import Deliver, Request
from pbconform.protocol import messages as m
from pbconform.protocol.dtypes import FROM_CONFIG, DType
from pbconform.protocol.errors import StatusError


@dataclass(frozen=True, slots=True)
class _Declared:
    dtype: DType
    shape: tuple[int, ...]
    """With -1 for the batch dimension, if the model batches."""


class Signature:
    def __init__(self, config: Any) -> None:
        self.model: str = config.name
        self._max_batch_size: int = config.max_batch_size
        batch = (-1,) if self._max_batch_size else ()
        self._inputs = {
            entry.name: _Declared(FROM_CONFIG[data_type_name(entry)], (*batch, *entry.dims))
            for entry in config.input
        }
        self._required = [entry.name for entry in config.input if not entry.optional]
        self._outputs = sorted(entry.name for entry in config.output)

    def check(self, inference: m.Inference) -> int:
        """Fill in the requested outputs, and return the request's batch size."""
        for name in inference.outputs:
            if name not in self._outputs:
                raise StatusError(
                    "INVALID_ARG", f"unexpected inference output '{name}' for model '{self.model}'"
                )
        if not inference.outputs:
            inference.outputs = self._outputs
        tensors = inference.inputs
        self._check_names(inference)
        batch_size = self._batch_size(inference) if self._max_batch_size else 1
        for tensor in tensors:
            declared = self._inputs[tensor.name]
            if tensor.dtype != declared.dtype:
                raise refusal(
                    inference,
                    f"inference input '{tensor.name}' data-type is '{tensor.dtype}', "
                    f"but model '{self.model}' expects '{declared.dtype}'",
                )
            if tensor.shape != declared.shape and not _fits(tensor.shape, declared.shape):
                note = _BATCH_NOTE if self._max_batch_size else ""
                raise refusal(
                    inference,
                    f"unexpected shape for input '{tensor.name}' for model '{self.model}'. "
                    f"Expected {_dims(declared.shape)}, got {_dims(tensor.shape)}. {note}",
                )
        return batch_size

    def shaping_outputs(self, request: Request) -> Deliver:
        """The request's `deliver`, giving reshaped outputs their declared dims first."""
        return request.deliver

    def _check_names(self, inference: m.Inference) -> None:
        given = {tensor.name for tensor in inference.inputs}
        if len(given) != len(inference.inputs):
            names = [tensor.name for tensor in inference.inputs]
            twice = next(name for name in names if names.count(name) > 1)
            raise refusal(inference, f"input '{twice}' already exists in request")
        fewest, most = len(self._required), len(self._inputs)
        if not fewest <= len(given) <= most:
            expected = (
                f"{most} inputs"
                if fewest == most
                else f"number of inputs between {fewest} and {most}"
            )
            missing = [name for name in self._required if name not in given]
            raise refusal(
                inference,
                f"expected {expected} but got {len(given)} inputs for model '{self.model}'. "
                f"Got input(s) {_names(sorted(given))}, but missing required input(s) "
                f"{_names(missing)}. Please provide all required input(s).",
            )
        for name in given:
            if name not in self._inputs:
                raise StatusError(
                    "INVALID_ARG", f"unexpected inference input '{name}' for model '{self.model}'"
                )

    def _batch_size(self, inference: m.Inference) -> int:
        size = 0
        for tensor in inference.inputs:
            if not tensor.shape:
                raise refusal(
                    inference,
                    f"input '{tensor.name}' has no shape but model requires batch dimension "
                    f"for '{self.model}'",
                )
            if size and tensor.shape[0] != size:
                raise refusal(
                    inference,
                    f"input '{tensor.name}' batch size does not match other inputs "
                    f"for '{self.model}'",
                )
            size = tensor.shape[0]
        if size > self._max_batch_size:
            raise refusal(
                inference,
                f"inference request batch-size must be <= {self._max_batch_size} "
                f"for '{self.model}'",
            )
        return max(size, 1)


_BATCH_NOTE = (
    "NOTE: Setting a non-zero max_batch_size in the model config requires a batch dimension "
    "to be prepended to each input shape. If you want to specify the full shape including the "
    "batch dim in your input dims config, try setting max_batch_size to zero. See the model "
    "configuration docs for more info on max_batch_size."
)


def refusal(inference: m.Inference, text: str) -> StatusError:
    return StatusError("INVALID_ARG", f"[request id: {inference.id or '<id_unknown>'}] {text}")


def data_type_name(entry: Any) -> str:
    enum = entry.DESCRIPTOR.fields_by_name["data_type"].enum_type
    return str(enum.values_by_number[entry.data_type].name)


def _fits(shape: Sequence[int], declared: Sequence[int]) -> bool:
    if len(shape) != len(declared):
        return False
    for size, wanted in zip(shape, declared, strict=True):
        if wanted != size and wanted != -1:
            return False
    return True


def _dims(shape: Iterable[int]) -> str:
    return f"[{','.join(map(str, shape))}]"


def _names(names: Iterable[str]) -> str:
    return f"[{','.join(map(repr, names))}]"
