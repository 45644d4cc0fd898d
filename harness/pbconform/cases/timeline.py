"""What a case did, sent and received, kept in case it fails.

Most cases pass, so an entry is only a few values until a report needs its text. It never holds an
array, which may be large or may pin shared memory that the case is about to count.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from itertools import count
from typing import Any

from pbconform.cases.operators import show
from pbconform.protocol.client import Reply, Request, Response
from pbconform.protocol.dtypes import Array
from pbconform.protocol.results import Event
from pbconform.targets.interface import Call, Session

_EVENTS = 200
_ELEMENTS = 8
_CHARACTERS = 200

_Preview = tuple[str, tuple[int, ...], list[Any], bool]
"""A tensor's name, shape and first elements, and whether it has more."""


class Timeline:
    def __init__(self) -> None:
        self._start = time.monotonic()
        self._entries: deque[tuple[int, float, Any, int, Callable[..., str], Any]]
        self._entries = deque(maxlen=_EVENTS)
        self._numbers = count()
        self._requests = count(1)
        self._ended = False
        self.unfinished: dict[int, Call] = {}
        """The calls whose end has not been read, by their number."""

    def watch(self, session: Session) -> Session:
        """A copy of the session, whose `submit` records requests and their replies."""
        watched = copy(session)
        watched.submit = partial(self._submit, session.submit)
        return watched

    def follow(self, call: Call) -> Call:
        """Record the replies of a call that was not started through `submit`."""
        return _WatchedCall(call, next(self._requests), self)

    def add(self, kind: str, word: Callable[..., str], *values: Any, line: int = 0) -> None:
        if not self._ended:
            self._entries.append((next(self._numbers), time.monotonic(), kind, line, word, values))

    def step(self, line: int, verb: str, subject: Any) -> None:
        self.add("step", _word_step, verb, subject, line=line)

    def observed(self, verb: str, value: Any) -> None:
        self.add("received", _word_observed, verb, value)

    def end(self) -> None:
        """Stop recording, since what follows is the runner's tidying and no part of the case."""
        self._ended = True

    def events(self) -> list[Event]:
        entries = list(self._entries)
        events = [
            Event(round(moment - self._start, 6), kind, word(*values), line)
            for _, moment, kind, line, word, values in entries
        ]
        if entries and (dropped := entries[0][0]):
            events.insert(0, Event(0.0, "omitted", f"{dropped} earlier entries"))
        return events

    def _submit(self, submit: Callable[[Request], Call], request: Request) -> Call:
        number = next(self._requests)
        inputs = _previews((tensor.name, tensor.data) for tensor in request.inputs)
        what = f"#{number} {'stream' if request.streaming else 'request'} to {request.model}"
        self.add("sent", _word_tensors, what, inputs, request.parameters)
        return _WatchedCall(submit(request), number, self)


class _WatchedCall(Call):
    def __init__(self, call: Call, number: int, timeline: Timeline) -> None:
        self._watched = call
        self._number = number
        self._timeline = timeline
        timeline.unfinished[number] = self

    def is_lost(self) -> bool:
        return self._watched.is_lost()

    def next(self, timeout: float) -> Reply:
        reply = self._watched.next(timeout)
        if reply is None:
            self._timeline.unfinished.pop(self._number, None)
        if isinstance(reply, Response):
            what, outputs = f"#{self._number} response", _previews(reply.outputs.items())
            self._timeline.add("received", _word_tensors, what, outputs, reply.parameters)
        else:
            ending = "end" if reply is None else f"error: {reply}"
            self._timeline.add("received", _cut, f"#{self._number} {ending}", 5 * _CHARACTERS)
        return reply

    def cancel(self) -> None:
        self._timeline.add("sent", str, f"#{self._number} cancel")
        self._watched.cancel()


def _previews(tensors: Iterable[tuple[str, Array | bytes]]) -> list[_Preview]:
    previews: list[_Preview] = []
    for name, data in tensors:
        if isinstance(data, bytes):
            previews.append((name, (len(data),), [data[: _CHARACTERS + 1]], False))
            continue
        first = data.flat[:_ELEMENTS].tolist()
        if data.dtype.kind in "OSU":
            first = [
                item[: _CHARACTERS + 1] if isinstance(item, str | bytes) else item for item in first
            ]
        previews.append((name, data.shape, first, data.size > _ELEMENTS))
    return previews


def _word_tensors(what: str, tensors: list[_Preview], parameters: Any) -> str:
    # A script is mostly the address of its board, and its actions stand in the YAML.
    parts = [
        "a script"
        if name == "SCRIPT"
        else f"{name} {list(shape)} = {', '.join([*map(_word_element, first), *['...'] * more])}"
        for name, shape, first, more in tensors
    ]
    if parameters:
        parts.append(f"parameters {_cut(show(dict(parameters)))}")
    return f"{what}: {'; '.join(parts)}" if parts else what


def _word_element(element: Any) -> str:
    return _cut(repr(element))


def _word_step(verb: str, subject: Any) -> str:
    return f"{verb}: {_cut(subject if isinstance(subject, str) else show(subject))}"


def _word_observed(verb: str, value: Any) -> str:
    return f"{verb} gave {_cut(show(value))}"


def _cut(text: str, limit: int = _CHARACTERS) -> str:
    return text if len(text) <= limit else f"{text[:limit]}..."
