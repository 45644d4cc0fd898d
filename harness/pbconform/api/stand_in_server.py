"""Answers for stand-in models in this process, with a thread for each of their instances.

A stand-in asks and we answer, in turns. Its question is a new request or, within a stream, whether
that has been cancelled. Our answer is the outputs, a failure, and whether it is the last.
"""

import inspect
import socket
import threading
import traceback
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pbconform.api.fakes import Answer, FakeCall
from pbconform.api.stand_in_model import Line, pack, socket_address, unpack
from pbconform.api.values import as_tensor
from pbconform.modelconfig import ModelConfig, config_to_json
from pbconform.modelconfig.declarations import Declared, declarations, fits, show_dims
from pbconform.protocol.errors import CODES, StatusError
from pbconform.protocol.findings import Finding
from pbconform.text.yaml_files import nearest

_Reply = tuple[dict[str, Any] | None, tuple[str, str] | None, bool]
# For idle threads to end. One that is stuck in a user's function is left behind.
_JOIN_SECONDS = 1.0


class _Route(NamedTuple):
    function: Callable[[FakeCall], Answer]
    outputs: dict[str, Declared]
    streams: bool
    config: dict[str, Any]


class _BrokenContract(Exception):
    """The function gave what the real model could not."""


class Switchboard:
    def __init__(self, folder: Path, record: Callable[[Finding], None]) -> None:
        self._record = record
        self._routes: dict[str, _Route] = {}
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._listener = socket.socket(socket.AF_UNIX)
        with socket_address(str(folder)) as address:
            self._listener.bind(address)
        self._listener.listen(socket.SOMAXCONN)
        self._acceptor = threading.Thread(target=self._accept, name="pbconform-fakes", daemon=True)
        self._acceptor.start()

    def connect(self, config: ModelConfig, function: Callable[[FakeCall], Answer]) -> None:
        outputs = declarations(config.output, config.max_batch_size > 0)
        streams = config.model_transaction_policy.decoupled
        self._routes[config.name] = _Route(function, outputs, streams, config_to_json(config))

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        for connection, thread in self._connections.copy().items():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            thread.join(_JOIN_SECONDS)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection = self._listener.accept()[0]
                thread = threading.Thread(target=self._serve, args=(connection,), daemon=True)
                self._connections[connection] = thread
                thread.start()

    def _serve(self, connection: socket.socket) -> None:
        line = Line(connection)
        with suppress(EOFError, OSError), connection, line.file:
            model, version = line.receive()
            while True:
                request = line.receive()
                inputs = {name: unpack(*packed) for name, packed in request.pop("inputs").items()}
                call = FakeCall(
                    inputs, version=version, config=self._routes[model].config, **request
                )
                try:
                    line.send(self._last_reply(model, call, line))
                finally:
                    call.ended.set()
        del self._connections[connection]

    def _last_reply(self, model: str, call: FakeCall, line: Line) -> _Reply:
        """Sends the replies before the last."""
        with closing(self._replies(model, call)) as replies:
            while not (reply := next(replies))[2]:
                line.send(reply)
                if line.receive():
                    call.cancelled = True
                    return None, ("CANCELLED", "the request was cancelled"), True
            return reply

    def _replies(self, model: str, call: FakeCall) -> Generator[_Reply, None, None]:
        route, answer = self._routes[model], None
        try:
            answer = route.function(call)
            if isinstance(answer, Mapping | np.ndarray) or not isinstance(answer, Iterable):
                yield _checked(answer, route.outputs), None, True
            elif not route.streams:
                raise _BrokenContract("it is not decoupled, so return one mapping of outputs")
            else:
                last = len(answer) - 1 if isinstance(answer, list) else None
                for index, outputs in enumerate(answer):
                    yield _checked(outputs, route.outputs), None, index == last
                yield None, None, True
        except GeneratorExit:
            if inspect.isgenerator(answer):
                answer.close()
            raise
        except BaseException as error:
            failure = self._failure(model, error)
        yield None, failure, True

    def _failure(self, model: str, error: BaseException) -> tuple[str, str]:
        if isinstance(error, StatusError):
            return error.code if error.code in CODES else "INTERNAL", error.message
        frames = traceback.extract_tb(error.__traceback__)
        users = [frame for frame in frames if Path(frame.filename).parent != Path(__file__).parent]
        stack = "".join(traceback.format_list(users))
        if isinstance(error, _BrokenContract):
            text = f"The stand-in for '{model}' breaks its config: {error}."
        else:
            text = f"The stand-in for '{model}' raised {type(error).__name__}: {error}"
        # The model that called may well swallow the error, and pytest.fail is no Exception.
        if isinstance(error, _BrokenContract | AssertionError) or not isinstance(error, Exception):
            self._record(Finding("stand-in-failed", model, text, stack))
        return "INTERNAL", text


def _checked(outputs: object, declared: dict[str, Declared]) -> dict[str, Any]:
    if not isinstance(outputs, Mapping):
        raise _BrokenContract(f"it gave {type(outputs).__name__}, not a mapping of outputs by name")
    packed = {}
    for name, value in outputs.items():
        if (wanted := declared.get(name)) is None:
            raise _BrokenContract(f"there is no output '{name}'; {nearest(name, declared)}")
        try:
            dtype, array = as_tensor(value, wanted.dtype)
        except ValueError as error:
            raise _BrokenContract(f"output '{name}': {error}") from None
        if dtype != wanted.dtype or not fits(array.shape, wanted.inner):
            raise _BrokenContract(
                f"output '{name}' is {dtype} {show_dims(array.shape)}, "
                f"not {wanted.dtype} {show_dims(wanted.inner)}"
            )
        if dtype == "BF16":
            raise _BrokenContract(f"output '{name}' is BF16, which no Python model can give")
        packed[name] = pack(array)
    return packed
