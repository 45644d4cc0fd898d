"""`pb_utils.InferenceRequest`: both the requests that a model receives and those it builds."""

from collections.abc import Awaitable, Sequence
from typing import Any

from msgspec.structs import replace

from pbconform.protocol import messages as m
from pbconform.stub.core import binding
from pbconform.stub.core.binding import Native, TritonModelException, integer, mismatch, text
from pbconform.stub.core.context import NO_SERVER, context
from pbconform.stub.core.tracebacks import caller
from pbconform.stub.pb_utils import bls
from pbconform.stub.pb_utils.response import InferenceResponse, dump_parameters
from pbconform.stub.pb_utils.sender import InferenceResponseSender, new_sender
from pbconform.stub.pb_utils.tensor import Tensor, received, share_all, tensor_list

RELEASE_ALL = 1
RELEASE_RESCHEDULE = 2


class MemoryType(binding.Enumeration):
    __slots__ = ()


MEMORY_GPU = MemoryType(0, "TRITONSERVER_MEMORY_GPU")
MEMORY_CPU = MemoryType(1, "TRITONSERVER_MEMORY_CPU")


class PreferredMemory(Native):
    __slots__ = ("_place",)

    _place: int | None

    def __init__(self, preferred_memory_type: MemoryType, preferred_device_id: int = 0) -> None:
        if not isinstance(preferred_memory_type, MemoryType):
            raise mismatch("__init__", "a MemoryType", preferred_memory_type)
        device = integer("__init__", preferred_device_id, binding.INT64)
        # The number `m.HOST` stands for host memory. A model that gives it as a GPU's id must get
        # another id that is just as invalid.
        on_gpu = device if device != m.HOST else m.HOST - 1
        self._place = on_gpu if preferred_memory_type.value == MEMORY_GPU.value else m.HOST


class InferenceTrace(Native):
    __slots__ = ()

    def get_context(self) -> None:
        """Return None, because the reference traces no request."""


class Omitted:
    """The default of a required argument, which fails that argument's check."""

    def __repr__(self) -> str:
        return "a required argument is missing"


_NO_PREFERENCE = PreferredMemory(MEMORY_CPU)
_NO_PREFERENCE._place = None
_NO_TRACE = InferenceTrace.__new__(InferenceTrace)
# Triton puts required arguments after optional ones, which Python's syntax does not allow.
_REQUIRED: Any = Omitted()


class InferenceRequest(Native):
    __slots__ = (
        "_inference",
        "_inputs",
        "_model",
        "_place",
        "_release_flags",
        "_sender",
        "_version",
    )

    _sender: InferenceResponseSender | None

    def __init__(
        self,
        request_id: str = "",
        correlation_id: int | str = 0,
        inputs: Sequence[Tensor] = _REQUIRED,
        requested_output_names: Sequence[str] = _REQUIRED,
        model_name: str = _REQUIRED,
        model_version: int = -1,
        flags: int = 0,
        timeout: int = 0,
        preferred_memory: PreferredMemory = _NO_PREFERENCE,
        trace: InferenceTrace = _NO_TRACE,
        parameters: dict[str, bool | int | str] | None = None,
    ) -> None:
        new = "__init__"
        request_id = text(new, request_id)
        self._inputs: list[Tensor] = tensor_list(inputs)
        outputs = sorted(
            {text(new, name) for name in binding.sequence(new, requested_output_names)}
        )
        self._model = text(new, model_name)
        self._version = integer(new, model_version, binding.INT64)
        flags = integer(new, flags, binding.UINT32)
        timeout = integer(new, timeout, binding.UINT64)
        if not isinstance(preferred_memory, PreferredMemory):
            raise mismatch(new, "a PreferredMemory", preferred_memory)
        if not isinstance(trace, InferenceTrace):
            raise mismatch(new, "an InferenceTrace", trace)
        if correlation_id is None:
            raise mismatch(new, "an int or a str", correlation_id)
        dumped = m.NO_PARAMETERS if parameters is None else dump_parameters(parameters)
        correlation_id = _correlation_id(correlation_id)
        if None in self._inputs or "" in outputs:
            what = "Input tensor" if None in self._inputs else "Requested output name"
            raise TritonModelException(
                f"{what} for request with id '{request_id}' and model name '{self._model}' "
                "should not be empty."
            )
        self._inference = m.Inference(
            [], outputs, dumped, request_id, correlation_id, flags, timeout
        )
        self._place = preferred_memory._place
        self._sender = None
        self._release_flags = RELEASE_ALL

    def inputs(self) -> list[Tensor]:
        return self._inputs.copy()

    def requested_output_names(self) -> set[str]:
        return set(self._inference.outputs)

    def request_id(self) -> str:
        return self._inference.id

    def correlation_id(self) -> int | str:
        return self._inference.correlation_id

    def flags(self) -> int:
        return self._inference.flags

    def set_flags(self, flags: int, /) -> None:
        self._inference.flags = integer("set_flags", flags, binding.UINT32)

    def timeout(self) -> int:
        return self._inference.timeout

    def parameters(self) -> str:
        return self._inference.parameters

    def trace(self) -> InferenceTrace:
        return _NO_TRACE

    def set_release_flags(self, flags: int, /) -> None:
        self._release_flags = integer("set_release_flags", flags, binding.UINT32)

    def get_response_sender(self) -> InferenceResponseSender:
        sender = sender_of(self)
        sender._taken_at = caller()
        return sender

    def is_cancelled(self) -> bool:
        return sender_of(self).is_cancelled()

    def exec(self, decoupled: bool = False) -> InferenceResponse | bls.ResponseIterator:
        if type(decoupled) is not bool:
            decoupled = binding.boolean("exec", decoupled)
        if context.phase != "serving":
            if not context.model_directory:
                raise TritonModelException(NO_SERVER)
            raise TritonModelException("BLS is only supported during the 'execute' function.")
        try:
            # Each call has device buffers of its own, which go when it ends.
            inference = replace(self._inference, inputs=share_all(self._inputs))
        except TritonModelException as error:
            return bls.refused(str(error), decoupled)
        call = bls.stream if decoupled else bls.call
        return call(self._model, self._version, inference, self._place)

    def async_exec(
        self, decoupled: bool = False
    ) -> Awaitable[InferenceResponse | bls.ResponseIterator]:
        import asyncio

        decoupled = binding.boolean("async_exec", decoupled)
        return asyncio.get_running_loop().run_in_executor(None, self.exec, decoupled)


def sender_of(request: InferenceRequest) -> InferenceResponseSender:
    if request._sender is None:
        request._sender = new_sender(None)
    return request._sender


def incoming(job: m.Job, model: str, version: int) -> InferenceRequest:
    """Make a request for `execute`. The caller gives it its sender."""
    request = InferenceRequest.__new__(InferenceRequest)
    request._inference = job.inference
    request._inputs = [received(tensor) for tensor in job.inference.inputs]
    request._model = model
    request._place = None
    request._version = version
    request._release_flags = RELEASE_ALL
    return request


def _correlation_id(value: object) -> int | str:
    if isinstance(value, str):
        return text("__init__", value)
    if not isinstance(value, int):
        raise TritonModelException("Correlation ID must be integer or string")
    if int(value) not in binding.UINT64:
        raise RuntimeError("Unable to cast Python instance to C++ type")
    return int(value)
