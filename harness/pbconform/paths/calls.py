"""The client's side of each path. The models' side is in `fixtures/paths`.

A path's function takes a session, a number of calls and the timeout of each wait. It returns the
seconds that the calls took, without the time spent on checking their answers.
"""

from collections.abc import Callable
from time import perf_counter

import numpy as np

from pbconform.protocol.client import Input, Request, Response
from pbconform.targets.interface import Session, wait_until

Drive = Callable[[Session, int, float], float]

SMALL = np.arange(16, dtype=np.uint8)
_RECORD = "timed record"
# The model has waited for its records. This is only for a server that writes them out later.
_LOG_SECONDS = 2.0
# A server queues what its client has not read yet. Streams of this length keep that queue too
# small to look like a leak, and still make the request's own cost a small share.
_SENDS_PER_REQUEST = 100


class WrongAnswerError(Exception):
    """A path's call was refused, or gave something else than it must."""


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise WrongAnswerError(problem)


def _number(name: str, value: int) -> Input:
    return Input(name, "INT32", (1,), np.array([value], np.int32))


def _small(model: str) -> Request:
    return Request(model, [Input("DATA", "UINT8", SMALL.shape, SMALL)])


def _output(response: Response, name: str) -> list[float]:
    _require(name in response, f"the response lacks {name}")
    return list(response[name].ravel().tolist())


def in_model(
    session: Session,
    operation: str,
    size: int,
    samples: int,
    timeout: float,
    model: str = "timer",
    callee: str = "echo",
) -> list[float]:
    """Have a model time one of its operations, and return each sample's seconds for one unit."""
    name = Input("OPERATION", "BYTES", (1,), np.array([operation.encode()], object))
    inputs = [name, _number("SIZE", size), _number("SAMPLES", samples)]
    log_start = session.log_size()
    response = session.infer(Request(model, inputs, parameters={"callee": callee}), timeout)
    seconds = _output(response, "SECONDS")
    _require(len(seconds) == samples, f"{len(seconds)} times came back for {samples} samples")
    if operation == "log" and session.process:
        wanted = size * samples
        wait_until(lambda: session.logs(log_start).count(_RECORD) >= wanted, _LOG_SECONDS)
        found = session.logs(log_start).count(_RECORD)
        _require(found == wanted, f"the log has {found} of {wanted} records")
    return seconds


def each(operation: str, size: int = 1, units: int = 1, model: str = "timer") -> Drive:
    """A path on which a call is one sample of a model's operation, made of so many units."""
    return lambda session, count, timeout: (
        units * sum(in_model(session, operation, size, count, timeout, model))
    )


def together(operation: str) -> Drive:
    """A path whose calls are so short that a model times all of them as one sample."""
    return lambda session, count, timeout: (
        count * in_model(session, operation, count, 1, timeout)[0]
    )


def plain(session: Session, count: int, timeout: float) -> float:
    seconds = 0.0
    for _ in range(count):
        request, start = _small("echo"), perf_counter()
        response = session.infer(request, timeout)
        seconds += perf_counter() - start
        _require(_output(response, "DATA") == SMALL.tolist(), "the echo differs")
    return seconds


def send(session: Session, count: int, timeout: float) -> float:
    seconds = 0.0
    for done in range(0, count, _SENDS_PER_REQUEST):
        length = min(count - done, _SENDS_PER_REQUEST)
        responses, start = [], perf_counter()
        call = session.submit(Request("items", [_number("COUNT", length)], streaming=True))
        while (reply := call.next(timeout)) is not None:
            if not isinstance(reply, Response):
                raise reply
            responses.append(reply)
        seconds += perf_counter() - start
        items = [item for response in responses for item in _output(response, "ITEM")]
        _require(items == list(range(length)), "responses were lost, changed or reordered")
    return seconds


def readiness(session: Session, count: int, timeout: float) -> float:
    def checks() -> float:
        return _output(session.infer(_small("ready"), timeout), "CHECKS")[0]

    before, start = checks(), perf_counter()
    answers = [session.is_ready("ready") for _ in range(count)]
    seconds = perf_counter() - start
    _require(all(answers), "a model that is ready was reported as not ready")
    asked = checks() - before
    _require(asked >= count, f"is_ready() was called {asked} times for {count} checks")
    return seconds


def load(session: Session, count: int, timeout: float) -> float:
    seconds = 0.0
    for _ in range(count):
        start = perf_counter()
        session.unload("echo", timeout)
        session.load("echo", timeout)
        seconds += perf_counter() - start
        plain(session, 1, timeout)
    return seconds
