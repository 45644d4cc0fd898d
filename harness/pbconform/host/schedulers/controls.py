"""The inputs that the sequence batcher adds to each request."""

import struct

from pbconform.host.core.input_data import refusal
from pbconform.modelconfig import ModelConfig, control_inputs
from pbconform.protocol import messages as m
from pbconform.protocol.dtypes import ITEM_SIZES, DType


class Controls:
    def __init__(self, config: ModelConfig) -> None:
        self._model = config.name
        self._shape = (1, 1) if config.max_batch_size else (1,)
        controls = control_inputs(config)
        self._names = {control.name for control in controls.values()}
        self._id = controls.pop("CORRID", None)
        self._switches = {
            kind: [m.WireTensor(c.name, c.dtype, self._shape, data) for data in c.false_and_true]
            for kind, c in controls.items()
        }

    def check(self, inference: m.Inference) -> None:
        if self._id is None:
            return
        name, dtype = self._id.name, self._id.dtype
        given = "BYTES" if isinstance(inference.correlation_id, str) else "UINT64"
        if (given == "BYTES") != (dtype == "BYTES"):
            raise refusal(
                inference,
                f"sequence batching control '{name}' data-type is '{given}', "
                f"but model '{self._model}' expects '{dtype}'",
            )

    def add_to(self, inference: m.Inference, ready: bool = True) -> None:
        """They replace inputs of the same name, such as those of an earlier pass."""
        if not self._names:
            return
        states = {
            "START": bool(inference.flags & m.SEQUENCE_START),
            "END": bool(inference.flags & m.SEQUENCE_END),
            "READY": ready,
        }
        inputs = [tensor for tensor in inference.inputs if tensor.name not in self._names]
        inputs += [pair[states[kind]] for kind, pair in self._switches.items()]
        if self._id is not None:
            name, dtype = self._id.name, self._id.dtype
            data = _pack_id(inference.correlation_id, dtype)
            inputs.append(m.WireTensor(name, dtype, self._shape, data))
        inference.inputs = inputs


def _pack_id(value: int | str, dtype: DType) -> bytes:
    if dtype == "BYTES":
        text = str(value or "").encode()
        return struct.pack("<I", len(text)) + text
    # A narrow control gets the low bytes of the id.
    return struct.pack("<Q", int(value) % 2**64)[: ITEM_SIZES[dtype]]
