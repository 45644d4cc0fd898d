"""A function that stands in for a model, and the calls that it has had.

The docs call this a *stand-in*. A test makes one with `server.fake`, and holds it as a `Fake`.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from pbconform.protocol.dtypes import Array
from pbconform.protocol.errors import DeadlineError
from pbconform.protocol.parameters import Value


@dataclass(eq=False)
class FakeCall(Mapping[str, Array]):
    """One request to a stand-in: a mapping from input names to arrays."""

    inputs: dict[str, Array]
    parameters: dict[str, Value]
    id: str
    sequence_id: int | str
    version: int
    config: dict[str, Any] = field(repr=False)
    """The stand-in's config, which has the inputs and outputs of the model."""
    cancelled: bool = False
    """Whether the caller cancelled the request before its stream had ended."""
    ended: threading.Event = field(default_factory=threading.Event, repr=False)

    def __getitem__(self, name: str) -> Array:
        try:
            return self.inputs[name]
        except KeyError:
            raise KeyError(f"no input {name!r}; the request has {list(self)}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self.inputs)

    def __len__(self) -> int:
        return len(self.inputs)

    def wait(self, timeout: float = 30.0) -> "FakeCall":
        """Wait until the stand-in has given its last response, or has seen a cancellation."""
        if not self.ended.wait(timeout):
            raise DeadlineError(f"the stand-in's call did not end within {timeout:g} s")
        return self


Outputs = Mapping[str, Any]
Answer = Outputs | Iterable[Outputs]
StandInFunction = Callable[[FakeCall], Answer]
Behaviour = StandInFunction | Outputs | list[Outputs] | Exception
"""A stand-in is given as a function, or as what that function would always return or raise."""


class Fake:
    """What `server.fake` returns. As a context manager, it is restored at the block's end."""

    def __init__(
        self, model: str, behaviour: Behaviour, config: str, undo: Callable[["Fake"], None]
    ) -> None:
        if not (callable(behaviour) or isinstance(behaviour, Mapping | list | Exception)):
            raise TypeError(
                f"a stand-in for '{model}' is a function, a mapping of outputs, a list of those or "
                f"an exception, not {behaviour!r}"
            )
        self.model = model
        self.calls: list[FakeCall] = []
        self.config = config
        self._behaviour = behaviour
        self._undo = undo

    def __call__(self, call: FakeCall) -> Answer:
        self.calls.append(call)
        if isinstance(self._behaviour, Exception):
            raise self._behaviour.with_traceback(None)
        return self._behaviour(call) if callable(self._behaviour) else self._behaviour

    def __enter__(self) -> "Fake":
        return self

    def __exit__(self, *_: object) -> None:
        self.restore()

    def restore(self) -> None:
        """Bring back the model, or the stand-in that it had before."""
        self._undo(self)
