"""Gives reshaped outputs their declared dims, and notices outputs that break the config.

Triton checks no output, so a mismatch is delivered as it is. The exception is a reshape that does
not fit the data, from which Triton makes a response that no client can read.
"""

from math import prod
from typing import TYPE_CHECKING

from pbconform.modelconfig.declarations import Declared, Shape, fits, reshape, show_dims
from pbconform.protocol import messages as m
from pbconform.text.frames import show

if TYPE_CHECKING:
    from pbconform.host.repository.model import Model


class OutputShaper:
    def __init__(self, declared: dict[str, Declared]) -> None:
        self._declared = declared
        self._last_fitting: dict[str, Shape] = {}
        self._noticed: dict[str, tuple[str, str]] = {}

    def shape(self, model: "Model", result: m.Result) -> m.Result:
        for index, tensor in enumerate(result.outputs):
            declared = self._declared.get(tensor.name)
            if declared is None:
                continue
            if tensor.dtype != declared.dtype:
                self._notice(model, tensor, declared)
            elif tensor.shape != self._last_fitting.get(tensor.name):
                if fits(tensor.shape, declared.inner):
                    self._last_fitting[tensor.name] = tensor.shape
                else:
                    self._notice(model, tensor, declared)
            if declared.reshaped:
                shape = reshape(tensor.shape, declared.inner, declared.outer)
                if -1 in shape or prod(shape) != prod(tensor.shape):
                    text = f"{_mismatch(model, tensor, declared)} It cannot be reshaped."
                    return m.Result([], m.Failure("INTERNAL", text))
                result.outputs[index] = m.Tensor(tensor.name, tensor.dtype, shape, tensor.data)
        return result

    def _notice(self, model: "Model", tensor: m.Tensor, declared: Declared) -> None:
        # One for each output, since a model that is wrong is usually wrong in every response.
        if tensor.name not in self._noticed:
            where = show([tensor.built_at] if tensor.built_at else [])
            self._noticed[tensor.name] = _mismatch(model, tensor, declared), where
        if model.instances:
            model.instances[0].notice("output-mismatch", *self._noticed[tensor.name])


def _mismatch(model: "Model", tensor: m.Tensor, declared: Declared) -> str:
    return (
        f"Output {tensor.name} of '{model.name}' is {tensor.dtype} {show_dims(tensor.shape)}, but "
        f"config.pbtxt declares {declared.dtype} {show_dims(declared.inner)}."
    )
