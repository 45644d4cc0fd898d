"""How a test waits for responses: those to one request, and those within one sequence."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pbconform.protocol.client import Reply, Response
from pbconform.protocol.errors import DeadlineError, InferenceError, TargetError
from pbconform.protocol.findings import FindingError
from pbconform.targets.interface import Call
from pbconform.targets.watch import Watch

__tracebackhide__ = True


@dataclass(eq=False, repr=False)
class Stream(Iterator[Response]):
    """The responses to one request. An error is raised in its place, and iteration can go on."""

    _call: Call
    _watch: Watch
    _model: str
    _timeout: float
    _with_advice: Callable[[BaseException, str], BaseException]
    _ended: bool = False

    def __next__(self) -> Response:
        reply = self._next_reply()
        if reply is None:
            raise StopIteration
        if isinstance(reply, InferenceError):
            raise self._with_advice(reply, self._model)
        return reply

    def remaining(self) -> list[Response | InferenceError]:
        """Read to the end, and return any errors in their places among the responses."""
        return list(iter(self._next_reply, None))

    def cancel(self) -> None:
        """Cancel the request. The stream gives what has arrived already, then raises CANCELLED."""
        self._call.cancel()

    def abandon(self) -> None:
        """Cancel the request of a test that has ended. It is no finding if that has no effect."""
        self._watch.abandon(self._call)

    def _next_reply(self) -> Reply:
        if self._ended:
            return None
        try:
            reply = self._watch.next(self._call, self._timeout, self._model)
        except (DeadlineError, TargetError, FindingError) as error:
            raise error.with_traceback(None) from None
        self._ended = reply is None
        return reply


@dataclass(eq=False, repr=False)
class ModelSequence:
    """The requests of one sequence. The first starts it, and one with `end=True` ends it."""

    id: int | str
    _model: str
    _infer: Callable[..., Response]
    _stream: Callable[..., Stream]
    _started: bool = False
    _ended: bool = False

    def infer(
        self, inputs: Mapping[str, Any] = {}, *, end: bool = False, **options: Any
    ) -> Response:
        return self._infer(self._model, inputs, **self._with_flags(options, end))

    def stream(
        self, inputs: Mapping[str, Any] = {}, *, end: bool = False, **options: Any
    ) -> Stream:
        return self._stream(self._model, inputs, **self._with_flags(options, end))

    def _with_flags(self, options: dict[str, Any], end: bool) -> dict[str, Any]:
        if self._ended:
            raise ValueError(f"sequence {self.id!r} of '{self._model}' has ended")
        flags = {"sequence_id": self.id, "sequence_start": not self._started, "sequence_end": end}
        self._started, self._ended = True, end
        return {**options, "parameters": {**options.get("parameters", {}), **flags}}
