"""Requests and responses as a client of any target sees them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol

from pbconform.protocol.dtypes import Array, DType
from pbconform.protocol.errors import InferenceError
from pbconform.protocol.parameters import Value


class SharedBytes(Protocol):
    """Memory that a client and a server both reach, under the name that it is registered by."""

    kind: ClassVar[str]
    name: str
    size: int

    def read(self, offset: int, size: int) -> bytes: ...

    def as_input(self, offset: int, size: int) -> Any: ...

    def write(self, offset: int, data: Any) -> None: ...


@dataclass(frozen=True, slots=True)
class Place:
    """A range of a client's shared memory, which holds an input or is to receive an output."""

    region: SharedBytes
    offset: int
    size: int

    def parameters(self) -> dict[str, Value]:
        return {
            "shared_memory_region": self.region.name,
            "shared_memory_offset": self.offset,
            "shared_memory_byte_size": self.size,
        }


@dataclass(slots=True)
class Input:
    name: str
    dtype: DType
    shape: tuple[int, ...]
    data: Array | bytes
    """Data that is given as bytes is sent as it is, whether or not it fits the shape."""
    place: Place | None = None
    """The data is already there. Only a target that supports client regions looks at this."""


@dataclass(slots=True)
class Request:
    model: str
    inputs: list[Input]
    outputs: list[str] = field(default_factory=list)
    parameters: Mapping[str, Value] = field(default_factory=dict)
    id: str = ""
    version: int | None = None
    streaming: bool = False
    stop_on_error: bool = False
    """End a stream at its first error, which then has a code, as `triton_grpc_error` does."""
    output_places: Mapping[str, Place] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    verbatim: Mapping[str, Value] = field(default_factory=dict)
    """Parameters that a front passes to the model unexamined, such as forwarded headers."""


@dataclass(slots=True, eq=False)
class Response(Mapping[str, Array]):
    """One successful response: a mapping from output names to arrays."""

    outputs: dict[str, Array]
    parameters: dict[str, Value]
    model: str
    version: int
    id: str

    def __getitem__(self, name: str) -> Array:
        try:
            return self.outputs[name]
        except KeyError:
            raise KeyError(f"no output {name!r}; the response has {list(self)}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self.outputs)

    def __len__(self) -> int:
        return len(self.outputs)


Reply = Response | InferenceError | None
"""A call yields these one after another. None means that it has ended."""

CANCELLED_TEXT = "Locally cancelled by application!"
