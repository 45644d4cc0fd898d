"""Everything that the host and a stub say to each other.

A message derives from `ToStub` or `ToHost`, and a channel refuses one that travels the wrong way.
Both sides always run the same copy of this module, so the encoding may change freely.

Most messages get no reply. When a stub needs one, it puts a number of its own in the field `call`,
and the reply repeats that number, so several of the model's threads can wait at once.
"""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from pbconform.protocol.dtype_names import DType
from pbconform.protocol.errors import Code
from pbconform.protocol.findings import FindingKind, Origin
from pbconform.protocol.options import DeviceKind
from pbconform.text.frames import Site

Size = Annotated[int, Meta(ge=0)]
Level = Literal["INFO", "WARNING", "ERROR", "VERBOSE"]
MetricKind = Literal["counter", "gauge", "histogram"]
CallingThread = Literal["execute", "loop", "other"]
Phase = Literal["importing", "initializing", "serving", "finalizing", "ended"]

PHASES: tuple[Phase, ...] = get_args(Phase)
NO_PARAMETERS = "{}"
SEQUENCE_START = 1
SEQUENCE_END = 2
HOST = -1
"""Where a device's number is expected, this stands for host memory."""
# The Python objects for one message, or for one tensor, take about this many bytes.
_OBJECTS_SIZE = 320


class Record(Struct, array_like=True, gc=False):
    """Fields are encoded by position. Records never form cycles, so the collector skips them."""


class Message(Record, tag=True):
    """A record that is encoded with the name of its class, so that it can be part of a union."""


class ToStub(Message):
    """A message that the host may send."""


class ToHost(Message):
    """A message that a stub may send."""


class Span(Message):
    """Says where a block lies in an arena. The receiver may read it until its `ReleaseBlock`."""

    block_id: int
    arena: int
    offset: Size
    size: Size


class DeviceSpan(Message):
    """Says where a block lies in the host's device memory. It is released as a `Span` is."""

    block_id: int
    device: Size
    handle: bytes
    pooled: bool
    """Whether other blocks have this handle too, which makes it worth keeping open."""
    offset: Size
    size: Size


class Returned(Message):
    """Names a block that the receiver itself shared under this id."""

    block_id: int


if TYPE_CHECKING:
    # Only the encoded message holds a span. Before and after that, the field holds the block.
    Payload = Any
else:
    Payload = bytes | Span | DeviceSpan | Returned


class WireTensor(Record):
    name: str
    dtype: DType
    shape: tuple[Size, ...]
    data: Payload
    built_at: Site | None = None


class Failure(Record):
    code: Code
    message: str


class Inference(Record):
    """A request as its model sees it."""

    inputs: list[WireTensor]
    outputs: list[str]
    parameters: str = NO_PARAMETERS
    id: str = ""
    correlation_id: int | str = 0
    flags: int = 0
    timeout: int = 0


class Result(Record):
    """One response."""

    outputs: list[WireTensor]
    error: Failure | None = None
    parameters: str = NO_PARAMETERS


def weight_of(tensors: list[WireTensor]) -> int:
    """Estimate the bytes that a message with these tensors holds, once its spans are blocks."""
    weight = _OBJECTS_SIZE
    for tensor in tensors:
        weight += _OBJECTS_SIZE + len(tensor.data)
    return weight


def weight_of_result(result: Result) -> int:
    text = len(result.parameters) + (len(result.error.message) if result.error else 0)
    return text + weight_of(result.outputs)


class ReleaseBlock(ToStub, ToHost):
    """The sender has dropped a block that the receiver shared with it."""

    block_id: int


# What the host sends.


class Measure(Record):
    """The caller's coverage run."""

    library: str
    """The folder that holds the `coverage` package."""
    directory: str
    config_file: str | None
    options: dict[str, Any]


class StartModel(ToStub):
    """Import the model, then complete its config or, given `args`, initialize it."""

    name: str
    model_file: str
    config: str
    args: dict[str, str] | None
    decoupled: bool
    region_size: int
    region_growth: int
    region_limit: int | None
    pool_size: int
    backend_file: str | None
    """A Python-based backend's `model.py`, which is imported instead of the model's file."""
    in_environment: bool
    device: DeviceKind
    release: str | None = None
    """The Triton that the model is meant for."""
    measure: Measure | None = None


class Job(Record):
    """One request of a batch. Later messages name the request by its key."""

    key: int
    cancel_slot: Size
    inference: Inference


class Execute(ToStub):
    jobs: list[Job]


class Answer(ToStub):
    """A response to a BLS call. If it has no result, it carries only the final flag."""

    call: int
    result: Result | None
    final: bool


class Outcome(ToStub):
    """The reply to a message with a `call` number, other than `BlsCall` and `Reserve`."""

    call: int
    value: bool | int | float | None = None
    error: str | None = None


class Reserved(ToStub):
    """The reply to `Reserve`."""

    call: int
    buffers: list[DeviceSpan]
    error: str | None = None


class CheckReady(ToStub):
    """Run `is_ready`."""


class Forget(ToStub):
    """The owner of an arena has gone, so the stub can let go of its mapping."""

    arena: int


class FailNextSend(ToStub):
    """Makes the next send fail. A send waits for no reply, so the host must say so beforehand."""

    reason: str


class Examine(ToStub):
    """Asks a stub that is waiting for a BLS call what its threads are doing."""

    awaited: list[int]
    """The keys of its requests that other stubs are waiting for."""


class Audit(ToStub):
    """Look for tensors that have outlived their requests."""


class Trim(ToStub):
    """Give the system the large buffers that have not been used since the last such message."""


class Finalize(ToStub):
    """Run `finalize`, and end."""


# What a stub sends.


class Started(ToHost):
    """The reply to `StartModel`."""

    error: str | None = None
    config: str = ""
    has_is_ready: bool = False


class Sent(ToHost):
    """The model has called `send` for the request with this key."""

    key: int
    result: Result | None
    final: bool
    aside: bool = False
    """Whether it comes from a thread other than the one that runs `execute`."""


class Executed(ToHost):
    """`execute` is over. An error ends each request of the batch that is still open."""

    results: list[Result | None]
    error: str | None = None
    rescheduled: tuple[int, ...] = ()


class Raised(ToHost):
    """Gives the origin of an error whose text is about to be sent."""

    origin: Origin


class Death(Record):
    """An exception has ended a worker."""

    cause: str
    traceback: str


class Died(ToHost):
    """A worker has died. This is sent at once, so the host can explain a later timeout alone."""

    death: Death
    keys: list[int]
    """The keys of the open requests that the worker had."""


class Dropped(ToHost):
    """A sender was destroyed before its final flag."""

    key: int
    taken_at: Site | None = None
    death: Death | None = None


class Orphaned(ToHost):
    """A worker has died and left a sender open, which no code that can still run can reach."""

    key: int
    death: Death


class Examined(ToHost):
    """The reply to `Examine`."""

    blocked: bool
    """Whether only a reply from the host can get `execute` going again."""
    may_answer: bool
    """Whether a thread that is free to run can reach the sender of an awaited request."""
    stacks: str


class Audited(ToHost):
    """The reply to `Audit`. Any findings have been sent before it."""


class BlsCall(ToHost):
    """A BLS request. Each `Answer` to it has the same `call` number."""

    call: int
    model: str
    version: int
    decoupled: bool
    inference: Inference
    thread: CallingThread = "other"
    place: int | None = None
    """The device, or HOST, that the outputs should be on."""


class Reserve(ToHost):
    """Asks for device memory to copy tensors into."""

    call: int
    buffers: list[tuple[Size, Size]]
    """The device and the size of each buffer."""


class CancelCall(ToHost):
    call: int
    cancelled_call: int
    where: str


class Taken(ToHost):
    """The model has read this much more of a call's stream, as `weight_of` counts it."""

    call: int
    weight: int


class Probed(ToHost):
    """The reply to `CheckReady`. It has a reason only if the instance is not ready."""

    reason: str | None


class LogRecord(ToHost):
    level: Level
    file: str
    line: int
    text: str


class Notice(ToHost):
    """A finding that only the stub can make."""

    kind: FindingKind
    message: str
    where: str


class NewFamily(ToHost):
    call: int
    name: str
    description: str
    kind: MetricKind


class NewMetric(ToHost):
    call: int
    family: int
    labels: dict[str, str]
    buckets: list[float]


class UpdateMetric(ToHost):
    handle: int
    operation: Literal["increment", "set", "observe"]
    value: float


class ReadMetric(ToHost):
    call: int
    handle: int


class DropMetric(ToHost):
    """A metric or a family was destroyed."""

    handle: int


class LoadModel(ToHost):
    call: int
    model: str
    config: str
    files: dict[str, bytes]


class UnloadModel(ToHost):
    call: int
    model: str
    with_dependents: bool


class AskReady(ToHost):
    call: int
    model: str
    version: str


# These are the unions that a channel decodes against, so every message must be defined above them.
TO_STUB: Any = reduce(or_, ToStub.__subclasses__())
TO_HOST: Any = reduce(or_, ToHost.__subclasses__())


class Spawn(Struct):
    """Asks the fork server for a stub. Its descriptors travel beside it."""

    environment: dict[bytes, bytes]
    directory: bytes
    descriptor_limit: int
    """The soft limit on open file descriptors."""
    command: list[str] | None
    """The command of a new interpreter, if the model could tell that its stub was forked."""


# The fork server may write these to a stub's lifeline, after its pid and before its exit status.
STOPPED = b"stopped"
CONTINUED = b"continued"
