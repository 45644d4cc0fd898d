"""Gives reshaped outputs their declared dims, and notices outputs that break the config.

Triton checks no output, so a mismatch is delivered as it is. The exception is a reshape that does
not fit the data, from which Triton makes a response that no client can read.
"""

from math import prod

from pbconform.host.core.findings import Findings
from pbconform.modelconfig import ModelConfig
from pbconform.modelconfig.declarations import (
    Declared,
    Shape,
    declarations,
    fits,
    reshape,
    show_dims,
)
from pbconform.protocol import messages as m
from pbconform.text.frames import show


class OutputShaper:
    def __init__(self, config: ModelConfig, findings: Findings) -> None:
        self._model = config.name
        self._declared = declarations(config.output, config.max_batch_size > 0)
        # An ensemble only passes on what its steps made, and they get the finding.
        self._findings = None if config.HasField("ensemble_scheduling") else findings
        self._last_fitting: dict[str, Shape] = {}
        self._noticed: dict[str, tuple[str, str]] = {}

    def shape(self, result: m.Result) -> m.Result:
        for index, tensor in enumerate(result.outputs):
            declared = self._declared.get(tensor.name)
            if declared is None:
                continue
            if tensor.dtype != declared.dtype:
                self._notice(tensor, declared)
            elif tensor.shape != self._last_fitting.get(tensor.name):
                if fits(tensor.shape, declared.inner):
                    self._last_fitting[tensor.name] = tensor.shape
                else:
                    self._notice(tensor, declared)
            if declared.reshaped:
                shape = reshape(tensor.shape, declared.inner, declared.outer)
                if -1 in shape or prod(shape) != prod(tensor.shape):
                    text = f"{_mismatch(self._model, tensor, declared)} It cannot be reshaped."
                    return m.Result([], m.Failure("INTERNAL", text))
                result.outputs[index] = m.WireTensor(tensor.name, tensor.dtype, shape, tensor.data)
        return result

    def _notice(self, tensor: m.WireTensor, declared: Declared) -> None:
        # A wrong model is usually wrong in every response, so each output keeps its first text.
        if tensor.name not in self._noticed:
            where = show([tensor.built_at] if tensor.built_at else [])
            self._noticed[tensor.name] = _mismatch(self._model, tensor, declared), where
        if self._findings:
            self._findings.add("output-mismatch", self._model, *self._noticed[tensor.name])


def _mismatch(model: str, tensor: m.WireTensor, declared: Declared) -> str:
    return (
        f"Output {tensor.name} of '{model}' is {tensor.dtype} {show_dims(tensor.shape)}, but "
        f"config.pbtxt declares {declared.dtype} {show_dims(declared.inner)}."
    )
