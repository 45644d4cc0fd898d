"""Checks a request against its model's config, with Triton's own words.

Triton keeps inputs in a hash table, which for a few names yields the last one first. That order
decides which of several bad inputs an error names.
"""

from collections.abc import Iterable

from pbconform.host.core.input_data import check_size, refusal
from pbconform.modelconfig import ModelConfig
from pbconform.modelconfig.declarations import declarations, reshape, show_dims
from pbconform.protocol import messages as m
from pbconform.protocol.errors import StatusError


class Signature:
    def __init__(self, config: ModelConfig) -> None:
        self.model = config.name
        self._max_batch_size = config.max_batch_size
        self._inputs = declarations(config.input, self._max_batch_size > 0)
        self._reshapes_inputs = any(declared.reshaped for declared in self._inputs.values())
        self._required = [entry.name for entry in config.input if not entry.optional]
        self._outputs = sorted(entry.name for entry in config.output)
        self._output_names = frozenset(self._outputs)
        # Most requests have the same names, types and shapes as the one before, and then pass too.
        self._last_passed: object = None
        self._last_batch_size = 0
        self.may_lack_inputs = 0 < len(self._required) < len(self._inputs)
        """Triton only counts inputs, so a request with optional ones can pass without another."""

    def check(self, inference: m.Inference) -> int:
        """Fill in the requested outputs, reshape the inputs, and return the number of rows.

        Raises StatusError for a request that Triton refuses. It lets one with no rows pass.
        """
        form = [(t.name, t.dtype, t.shape) for t in inference.inputs], inference.outputs
        if form != self._last_passed:
            self._last_batch_size = self._examine(inference)
            self._last_passed = form
        batch_size, inputs = self._last_batch_size, inference.inputs
        if not inference.outputs:
            inference.outputs = self._outputs
        if self._reshapes_inputs or (self._max_batch_size and not all(t.shape[0] for t in inputs)):
            inference.inputs = [self._reshaped(inference, t, batch_size) for t in inputs]
        return batch_size

    def _examine(self, inference: m.Inference) -> int:
        given = {tensor.name for tensor in inference.inputs}
        if len(given) != len(inference.inputs):
            names = [tensor.name for tensor in inference.inputs]
            twice = next(name for index, name in enumerate(names) if name in names[:index])
            raise refusal(inference, f"input '{twice}' already exists in request")
        for name in inference.outputs:
            if name not in self._output_names:
                raise self._unexpected("output", name)
        if not len(self._required) <= len(given) <= len(self._inputs):
            raise self._wrong_count(inference)
        tensors = inference.inputs[::-1]
        for tensor in tensors:
            if tensor.name not in self._inputs:
                raise self._unexpected("input", tensor.name)
        batch_size = self._batch_size(inference, tensors) if self._max_batch_size else 1
        for index, tensor in enumerate(tensors):
            try:
                self._check_form(inference, tensor)
            except StatusError:
                # Triton has looked at the data of each input before it turns to the next.
                for earlier in tensors[:index]:
                    reshaped = self._reshaped(inference, earlier, batch_size)
                    check_size(inference, reshaped, self.model)
                raise
        return batch_size

    def _check_form(self, inference: m.Inference, tensor: m.WireTensor) -> None:
        declared, shape = self._inputs[tensor.name], tensor.shape
        if tensor.dtype != declared.dtype:
            raise refusal(
                inference,
                f"inference input '{tensor.name}' data-type is '{tensor.dtype}', "
                f"but model '{self.model}' expects '{declared.dtype}'",
            )
        if len(shape) == len(declared.outer):
            for size, wanted in zip(shape, declared.outer, strict=True):
                if size == -1:
                    raise refusal(
                        inference,
                        f"All input dimensions should be specified for input '{tensor.name}' "
                        f"for model '{self.model}', got {show_dims(shape)}",
                    )
                if wanted != size and wanted != -1:
                    break
            else:
                return
        note = _BATCH_NOTE if self._max_batch_size else ""
        raise refusal(
            inference,
            f"unexpected shape for input '{tensor.name}' for model '{self.model}'. "
            f"Expected {show_dims(declared.outer)}, got {show_dims(shape)}. {note}",
        )

    def lacks(self, inference: m.Inference) -> list[str]:
        given = {tensor.name for tensor in inference.inputs}
        return [name for name in self._required if name not in given]

    def _reshaped(
        self, inference: m.Inference, tensor: m.WireTensor, batch_size: int
    ) -> m.WireTensor:
        declared = self._inputs[tensor.name]
        shape = reshape(tensor.shape, declared.outer, declared.inner)
        reshaped = m.WireTensor(tensor.name, tensor.dtype, shape, tensor.data)
        if self._max_batch_size and not shape[0]:
            # To Triton a batch size of zero means "none", so it looks for data that is not there.
            reshaped.shape = (batch_size, *shape[1:]) if batch_size else shape[1:]
            check_size(inference, reshaped, self.model)
        return reshaped

    def _unexpected(self, side: str, name: str) -> StatusError:
        text = f"unexpected inference {side} '{name}' for model '{self.model}'"
        return StatusError("INVALID_ARG", text)

    def _wrong_count(self, inference: m.Inference) -> StatusError:
        fewest, most = len(self._required), len(self._inputs)
        expected = (
            f"{most} inputs" if fewest == most else f"number of inputs between {fewest} and {most}"
        )
        given = [tensor.name for tensor in reversed(inference.inputs)]
        # Triton removes the last comma of this list, or else its opening bracket.
        missing = show_names(names) if (names := self.lacks(inference)) else "]"
        return refusal(
            inference,
            f"expected {expected} but got {len(given)} inputs for model '{self.model}'. "
            f"Got input(s) {show_names(given)}, but missing required input(s) {missing}. "
            "Please provide all required input(s).",
        )

    def _batch_size(self, inference: m.Inference, tensors: list[m.WireTensor]) -> int:
        size = 0
        for tensor in tensors:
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
        # Triton keeps the size unsigned, so a negative one is too large.
        if not 0 <= size <= self._max_batch_size:
            raise refusal(
                inference,
                f"inference request batch-size must be <= {self._max_batch_size} "
                f"for '{self.model}'",
            )
        return size


_BATCH_NOTE = (
    "NOTE: Setting a non-zero max_batch_size in the model config requires a batch dimension "
    "to be prepended to each input shape. If you want to specify the full shape including the "
    "batch dim in your input dims config, try setting max_batch_size to zero. See the model "
    "configuration docs for more info on max_batch_size."
)


def show_names(names: Iterable[str]) -> str:
    return "[" + ",".join(f"'{name}'" for name in names) + "]"
