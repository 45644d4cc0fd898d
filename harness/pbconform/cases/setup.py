"""What a case file says about a user's repository: its overrides and stand-ins."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

from pbconform.api.fakes import Answer, FakeCall
from pbconform.cases.scripts import ErrorSpec, Part
from pbconform.cases.tensors import TensorSpec, TensorValue, as_array
from pbconform.protocol.dtypes import FROM_CONFIG, DType
from pbconform.protocol.errors import InferenceError

Scalar = str | bool | int | float
Tensors = dict[str, TensorValue]


class FakeSpec(Part):
    outputs: Tensors | None = None
    responses: list[Tensors] | None = None
    """The outputs of each response of a decoupled model."""
    error: ErrorSpec | None = None
    """An error to give in place of `outputs`, or after `responses`."""

    def __post_init__(self) -> None:
        if (self.outputs is None) == (self.responses is None and self.error is None):
            raise ValueError("a stand-in has either outputs, or responses or an error or both")

    def behaviour(self) -> Callable[[FakeCall], Answer]:
        def fail() -> NoReturn:
            assert self.error is not None
            raise InferenceError(self.error.code or "INTERNAL", self.error.message)

        def stream_and_fail(call: FakeCall) -> Answer:
            yield from (as_arrays(each, _output_types(call)) for each in self.responses or ())
            fail()

        def answer(call: FakeCall) -> Answer:
            if self.responses is not None:
                return [as_arrays(each, _output_types(call)) for each in self.responses]
            return fail() if self.outputs is None else as_arrays(self.outputs, _output_types(call))

        return stream_and_fail if self.error and self.responses else answer


class Setup(Part):
    """The arguments of `pbconform.start` that have these names."""

    placeholders: dict[str, Scalar | dict[str, Scalar]] = {}
    parameters: dict[str, dict[str, Scalar | None]] = {}
    configs: dict[str, str] = {}
    fakes: dict[str, FakeSpec] = {}
    triton_version: str | None = None


def as_arrays(tensors: Tensors, types: Mapping[str, DType | None]) -> dict[str, Any]:
    """Convert tensor specs. Plain lists are left to the server object, whose errors say more."""
    return {
        name: as_array(value, types.get(name)) if isinstance(value, TensorSpec) else value
        for name, value in tensors.items()
    }


def _output_types(call: FakeCall) -> dict[str, DType]:
    return {entry["name"]: FROM_CONFIG[entry["data_type"]] for entry in call.config["output"]}
