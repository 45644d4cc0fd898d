"""Everything that the host and a stub say to each other."""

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
"""Stands for host memory among the numbers of devices."""
# About what the Python objects take that stand for one message, or for one tensor.
_OBJECTS_SIZE = 320


class Record(Struct, array_like=True, gc=False):
    """Encoded by position. Records never form cycles, so the collector can skip them."""


class Message(Record, tag=True):
    """A record that is encoded with the name of its class, so that it can be part of a union."""


class ToStub(Message):
    """A message that the host may send."""


class ToHost(Message):
    """A message that a stub may send."""


class Span(Message):
    """A block of an arena, lent to the receiver until it releases it."""

    block_id: int
    arena: int
    offset: Size
    size: Size


class DeviceSpan(Message):
    """A block of the host's device memory, lent like a span."""

    block_id: int
    device: Size
    handle: bytes
    pooled: bool
    """Other blocks have this handle too, so it is worth keeping open."""
    offset: Size
    size: Size


class Returned(Message):
    """A block that the receiver itself shared under this id."""

    block_id: int


if TYPE_CHECKING:
    # In memory, a descriptor is replaced by the block that it stands for.
    Payload = Any
else:
    Payload = bytes | Span | DeviceSpan | Returned


class Tensor(Record):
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

    inputs: list[Tensor]
    outputs: list[str]
    parameters: str = NO_PARAMETERS
    id: str = ""
    correlation_id: int | str = 0
    flags: int = 0
    timeout: int = 0


class Result(Record):
    """One response."""

    outputs: list[Tensor]
    error: Failure | None = None
    parameters: str = NO_PARAMETERS


def weight_of(tensors: list[Tensor]) -> int:
    """Roughly the bytes that a message with these tensors takes up, once they are accepted."""
    weight = _OBJECTS_SIZE
    for tensor in tensors:
        weight += _OBJECTS_SIZE + len(tensor.data)
    return weight


def weight_of_result(result: Result) -> int:
    text = len(result.parameters) + (len(result.error.message) if result.error else 0)
    return text + weight_of(result.outputs)


class Release(ToStub, ToHost):
    """Either side has dropped a block that it borrowed."""

    block_id: int


# From the host.


class Measure(Record):
    """The caller's coverage run."""

    library: str
    """The folder that holds the `coverage` package."""
    directory: str
    config_file: str | None
    options: dict[str, Any]


class Start(ToStub):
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
    key: int
    cancel_slot: Size
    inference: Inference


class Execute(ToStub):
    jobs: list[Job]


class Answer(ToStub):
    """A response to a BLS call, or with no result its bare final flag."""

    call: int
    result: Result | None
    final: bool


class Outcome(ToStub):
    """The reply to any other question."""

    call: int
    value: bool | int | float | None = None
    error: str | None = None


class Reserved(ToStub):
    call: int
    buffers: list[DeviceSpan]
    error: str | None = None


class Probe(ToStub):
    """Run `is_ready`."""


class Forget(ToStub):
    """The owner of an arena is gone."""

    arena: int


class RefuseSend(ToStub):
    """The host cannot take the next send. Sends are not round trips, so it says so ahead."""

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
    pass


# From a stub.


class Started(ToHost):
    error: str | None = None
    config: str = ""
    has_is_ready: bool = False


class Sent(ToHost):
    key: int
    result: Result | None
    final: bool
    aside: bool = False
    """It comes from another thread than the one that runs `execute`."""


class Executed(ToHost):
    """`execute` is over. An error ends each request of the batch that is still open."""

    results: list[Result | None]
    error: str | None = None
    rescheduled: tuple[int, ...] = ()


class Raised(ToHost):
    """What is behind an error text that is about to be sent."""

    origin: Origin


class Death(Record):
    """An exception has ended a worker."""

    cause: str
    traceback: str


class Died(ToHost):
    """Sent at once, so that a deadline can be explained without the stub's help."""

    death: Death
    keys: list[int]
    """Of the open requests that the worker had."""


class Dropped(ToHost):
    """A sender was destroyed before its final flag."""

    key: int
    taken_at: Site | None = None
    death: Death | None = None


class Orphaned(ToHost):
    """A sender is still open, and since a worker died nothing that can run is able to reach it."""

    key: int
    death: Death


class Examined(ToHost):
    blocked: bool
    """Only a reply from the host can get `execute` going again."""
    may_answer: bool
    """A thread that is free to run can reach the sender of an awaited request."""
    stacks: str


class Audited(ToHost):
    pass


class Call(ToHost):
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
    """The device and size of each."""


class CancelCall(ToHost):
    call: int
    cancelled_call: int
    where: str


class Taken(ToHost):
    """The model has read this much more of a call's stream, as `weight_of` counts it."""

    call: int
    weight: int


class Probed(ToHost):
    """Why the instance is not ready, if it is not."""

    reason: str | None


class Log(ToHost):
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
    """The soft one."""
    command: list[str] | None
    """Starts a new interpreter, for a model that a fork would not serve faithfully."""


# What the fork server writes to a lifeline, between the stub's pid and its exit status.
STOPPED = b"stopped"
CONTINUED = b"continued"
