"""`pb_utils.InferenceResponse` and `pb_utils.TritonError`."""

import json
from collections.abc import Collection, Sequence
from functools import lru_cache

from pbconform.protocol import messages as m
from pbconform.protocol.errors import CODES
from pbconform.stub.core.binding import Enumeration, Native, TritonModelException, mismatch, text
from pbconform.stub.core.context import context
from pbconform.stub.core.tracebacks import notice_crash
from pbconform.stub.diagnostics.origins import note_failed_lookup, report_error
from pbconform.stub.pb_utils.tensor import Tensor, received, share_all, tensor_list
from pbconform.text.frames import Site, show

# Up to this many names, searching a list beats building a set.
_FEW = 4


class ErrorCode(Enumeration):
    __slots__ = ()


ErrorCode.__name__ = "__ErrorCode"
_ERROR_CODES = {name: ErrorCode(number, name) for number, name in enumerate(CODES)}


class TritonError(Native):
    __slots__ = ("_failure", "_from_callee")

    def __init__(self, message: str, code: ErrorCode = _ERROR_CODES["INTERNAL"]) -> None:
        if not isinstance(code, ErrorCode):
            raise mismatch("__init__", "one of TritonError's codes", code)
        self._failure = m.Failure(CODES[code.value], text("__init__", message))
        self._from_callee = False
        if context.phase == "serving":
            report_error(self._failure.message)

    def message(self) -> str:
        return self._failure.message

    def code(self) -> ErrorCode:
        return _ERROR_CODES[self._failure.code]


for _name, _code in _ERROR_CODES.items():
    setattr(TritonError, _name, _code)


class InferenceResponse(Native):
    __slots__ = ("_error", "_parameters", "_tensors")

    def __init__(
        self,
        output_tensors: Sequence[Tensor] = [],
        error: TritonError | None = None,
        parameters: dict[str, bool | int | str] | None = None,
    ) -> None:
        self._tensors: list[Tensor] = tensor_list(output_tensors)
        if error is not None and not isinstance(error, TritonError):
            raise mismatch("__init__", "a TritonError", error)
        self._error = error
        self._parameters = m.NO_PARAMETERS if parameters is None else dump_parameters(parameters)
        if None in self._tensors:
            raise TritonModelException("Output tensor for inference response should not be empty.")
        if not self._tensors and error is None and context.phase == "serving":
            # An empty response may be hiding an error.
            report_error("")

    def output_tensors(self) -> list[Tensor]:
        if self._error is not None:
            note_failed_lookup(None, self)
        return self._tensors.copy()

    def has_error(self) -> bool:
        return self._error is not None

    def error(self) -> TritonError | None:
        return self._error

    def parameters(self) -> str:
        return self._parameters


def dump_parameters(parameters: object) -> str:
    if not isinstance(parameters, dict):
        raise TritonModelException(f"Expect N8pybind114dictE, got {type(parameters)}")
    for key, value in parameters.items():
        if not isinstance(key, str):
            raise TritonModelException(
                f"Expect parameters keys to have type str, found type {type(key)}"
            )
        if not isinstance(value, int | str):
            raise TritonModelException(
                f"Expect parameters values to have type bool/int/str, found type {type(value)}"
            )
    return json.dumps(parameters)


def to_result(response: InferenceResponse, requested: Collection[str]) -> m.Result:
    """Prune the response in place, as Triton does, and put what is left in shared memory."""
    given = response._tensors
    if len(given) > _FEW:
        requested = set(requested)
    tensors = response._tensors = [t for t in given if t._name in requested]
    if response._error is not None:
        if not all(tensor.is_cpu() for tensor in tensors):
            notice_crash(
                "A response has an error and device tensors too. On Triton it can abort the "
                "server, or give the next response wrong values. Leave the tensors out."
            )
        return m.Result([], response._error._failure)
    if len(tensors) != len(given):
        _notice_undeclared(given, is_complete=len(tensors) >= len(requested))
    return m.Result(share_all(tensors), None, response._parameters or m.NO_PARAMETERS)


def _notice_undeclared(tensors: list[Tensor], is_complete: bool) -> None:
    for tensor in tensors:
        # Passing on a callee's whole response, and leaving the rest to be pruned, is no mistake.
        if tensor._name not in context.outputs and (tensor._built_at or not is_complete):
            context.link.post(_undeclared(tensor._name, tensor._built_at))


@lru_cache
def _undeclared(name: str, built_at: Site | None) -> m.Notice:
    """Cached, because it reads the model's source and would be needed for every response."""
    message = (
        f"Output {name} of '{context.model_name}' is not in config.pbtxt, which declares "
        f"{', '.join(sorted(context.outputs)) or 'none'}. Triton drops it without a word."
    )
    return m.Notice("output-mismatch", message, show([built_at] if built_at else []))


def from_result(result: m.Result | None) -> InferenceResponse:
    """Make the response of a BLS call. None stands for a final flag without a response."""
    response = InferenceResponse.__new__(InferenceResponse)
    response._tensors = []
    response._error = None
    response._parameters = ""
    if result is None:
        return response
    if result.error is not None:
        error = response._error = TritonError.__new__(TritonError)
        error._failure, error._from_callee = result.error, True
        context.call_has_failed = True
        return response
    try:
        response._tensors = [received(tensor) for tensor in result.outputs]
        response._parameters = result.parameters
    except TritonModelException as refusal:
        response._error = TritonError(str(refusal))
    return response
