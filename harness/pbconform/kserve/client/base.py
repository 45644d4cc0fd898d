"""What the gRPC and HTTP clients have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import prod
from typing import Any

from pbconform.protocol import tensors
from pbconform.protocol.client import Input, Reply, Request, Response
from pbconform.protocol.dtypes import Array, DType
from pbconform.protocol.errors import CorruptionError, CrashError, InferenceError
from pbconform.protocol.probes import IndexEntry

QUERY_SECONDS = 60.0


class Client(ABC):
    """A connection to a server.

    A method raises StatusError if the server refuses, DeadlineError if it does not answer in time,
    and CrashError if it has gone away.
    """

    @abstractmethod
    def infer(self, request: Request, timeout: float) -> Response: ...

    @abstractmethod
    def submit(
        self, request: Request, deliver: Callable[[Reply | CrashError], None]
    ) -> Callable[[], object]:
        """Starts a call whose replies go to `deliver`, and returns the function that cancels it."""

    @abstractmethod
    def load(self, model: str, timeout: float) -> None: ...

    @abstractmethod
    def unload(self, model: str, timeout: float) -> None: ...

    @abstractmethod
    def is_live(self) -> bool: ...

    @abstractmethod
    def is_ready(self, model: str, version: int | None) -> bool: ...

    @abstractmethod
    def is_server_ready(self) -> bool: ...

    @abstractmethod
    def config(self, model: str, version: int | None) -> dict[str, Any]: ...

    @abstractmethod
    def statistics(self, model: str, version: int | None) -> dict[str, Any]: ...

    @abstractmethod
    def index(self) -> list[IndexEntry]: ...

    @abstractmethod
    def register(self, kind: str, name: str, fields: Mapping[str, Any]) -> None:
        """Registers a `system` or `cuda` region. The fields are named as in gRPC's request."""

    @abstractmethod
    def unregister(self, kind: str, name: str) -> None: ...

    def close(self) -> None:  # noqa: B027
        pass


def wire_bytes(given: Input) -> bytes:
    data = given.data
    return data if isinstance(data, bytes) else tensors.to_bytes(given.dtype, data)


@contextmanager
def decoding() -> Iterator[None]:
    """Reports a malformed response as the server's error, so that the reading thread survives."""
    try:
        yield
    except (KeyError, ValueError) as error:
        text = f"the server sent a malformed response: {error!r}"
        raise InferenceError("INTERNAL", text) from None


def read_output(
    request: Request, name: str, dtype: DType, shape: Sequence[int], data: bytes | memoryview
) -> Array:
    """Builds an output from the response's data, or from the region that it was written to."""
    if place := request.output_places.get(name):
        data = place.region.read(place.offset, place.size)
        if dtype == "BYTES":
            data = data[: _end_of_strings(data, prod(shape))]
    try:
        return tensors.to_array(dtype, tuple(shape), data)
    except (TypeError, CorruptionError) as error:
        raise InferenceError(
            "INTERNAL",
            f"the server sent {len(data)} bytes for output '{name}', which do not fit "
            f"{dtype} {list(shape)}: {error}",
        ) from None


def _end_of_strings(data: bytes, count: int) -> int:
    end = 0
    for _ in range(count):
        end += 4 + int.from_bytes(data[end : end + 4], "little")
    return end
