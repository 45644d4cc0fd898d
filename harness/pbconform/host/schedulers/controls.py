"""The inputs that the sequence batcher adds to each request."""

import struct
from typing import Any

from pbconform.host.core.input_data import refusal
from pbconform.modelconfig.declarations import data_type_name
from pbconform.protocol import messages as m
from pbconform.protocol.dtypes import FROM_CONFIG, ITEM_SIZES, DType
from pbconform.protocol.errors import StatusError

START = "CONTROL_SEQUENCE_START"
END = "CONTROL_SEQUENCE_END"
READY = "CONTROL_SEQUENCE_READY"
CORRID = "CONTROL_SEQUENCE_CORRID"

_PAIRS: dict[str, tuple[DType, str]] = {
    "int32_false_true": ("INT32", "<i"),
    "fp32_false_true": ("FP32", "<f"),
    "bool_false_true": ("BOOL", "?"),
}
_ID_TYPES = ("TYPE_UINT64", "TYPE_INT64", "TYPE_UINT32", "TYPE_INT32", "TYPE_STRING")


class Controls:
    """Raises StatusError for a config whose control inputs are wrong."""

    def __init__(self, config: Any) -> None:
        self._model: str = config.name
        self._shape = (1, 1) if config.max_batch_size else (1,)
        self._switches: dict[str, list[m.Tensor]] = {}
        self._id: tuple[str, DType] | None = None
        self._names: set[str] = set()
        found = self._by_kind(config.sequence_batching)
        for kind in (START, END, READY, CORRID):
            if kind in found:
                name, control = found[kind]
                self._names.add(name)
                if kind == CORRID:
                    self._id = name, self._id_type(control)
                else:
                    self._switches[kind] = self._false_and_true(kind, name, control)

    def check(self, inference: m.Inference) -> None:
        if self._id is None:
            return
        name, dtype = self._id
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
            START: bool(inference.flags & m.SEQUENCE_START),
            END: bool(inference.flags & m.SEQUENCE_END),
            READY: ready,
        }
        inputs = [tensor for tensor in inference.inputs if tensor.name not in self._names]
        inputs += [pair[states[kind]] for kind, pair in self._switches.items()]
        if self._id is not None:
            name, dtype = self._id
            data = _pack_id(inference.correlation_id, dtype)
            inputs.append(m.Tensor(name, dtype, self._shape, data))
        inference.inputs = inputs

    def _by_kind(self, batching: Any) -> dict[str, tuple[str, Any]]:
        found: dict[str, tuple[str, Any]] = {}
        names = set()
        for entry in batching.control_input:
            if not entry.name:
                raise self._invalid("control tensor must have a name")
            if entry.name in names:
                raise self._invalid(
                    f"control tensor '{entry.name}' is specified for multiple control kinds"
                )
            names.add(entry.name)
            for control in entry.control:
                kind = control.Kind.Name(control.kind)
                if kind in found:
                    raise self._invalid(f"specifies multiple {kind} tensors")
                found[kind] = entry.name, control
        return found

    def _false_and_true(self, kind: str, name: str, control: Any) -> list[m.Tensor]:
        given = [field for field in _PAIRS if getattr(control, field)]
        if len(given) != 1:
            problem = "specifies more than one from" if given else "must specify either"
            last = "and" if given else "or"
            raise self._invalid(
                f"{problem} 'int32_false_true', 'fp32_false_true' {last} 'bool_false_true' "
                f"for {kind}"
            )
        values, (dtype, form) = getattr(control, given[0]), _PAIRS[given[0]]
        if len(values) != 2:
            raise self._invalid(f"control '{given[0]}' must have exactly 2 entries for {kind}")
        return [m.Tensor(name, dtype, self._shape, struct.pack(form, value)) for value in values]

    def _id_type(self, control: Any) -> DType:
        if any(getattr(control, field) for field in _PAIRS):
            raise self._invalid(
                "must not specify either 'int32_false_true', 'fp32_false_true' or "
                f"'bool_false_true' for {CORRID}"
            )
        if (name := data_type_name(control)) not in _ID_TYPES:
            raise StatusError(
                "INVALID_ARG",
                f"unexpected data type for control {CORRID} for {self._model}. Allowed data types "
                f"are {', '.join(_ID_TYPES[:-1])} and {_ID_TYPES[-1]}",
            )
        return FROM_CONFIG[name]

    def _invalid(self, problem: str) -> StatusError:
        return StatusError("INVALID_ARG", f"sequence batching {problem} for {self._model}")


def _pack_id(value: int | str, dtype: DType) -> bytes:
    if dtype == "BYTES":
        text = str(value or "").encode()
        return struct.pack("<I", len(text)) + text
    # A narrow control gets the low bytes of the id.
    return struct.pack("<Q", int(value) % 2**64)[: ITEM_SIZES[dtype]]
