"""Runs the functions of stand-ins in the test's own process.

To the server under test, a stand-in is an ordinary Python model, `stand_in_model`. Each instance of
it connects to a Unix socket in the overlay, and gets a thread here. So a user's function can use
the test's variables and packages, and the same mechanism works on every target.

The two sides take strict turns. The instance first says which model and version it is. Then it
sends a request, and we send one reply: the outputs, a failure, and whether the reply is the last.
After a reply that is not the last, the instance says whether the request has been cancelled, and
only then do we ask the function for more. A generator therefore never runs ahead of its stream.

A function's outputs are checked against the model's config, because a test must not pass on outputs
that the real model could never give. Whatever a function raises becomes an error response. The
model that called it may swallow that error, so a failed assertion or a breach of the config is also
recorded as a finding, which fails the test.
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

from pbconform.api.fakes import FakeCall, StandInFunction
from pbconform.api.stand_in_model import PickleSocket, pack, socket_address, unpack
from pbconform.api.values import as_tensor
from pbconform.modelconfig import ModelConfig, config_to_json
from pbconform.modelconfig.declarations import Declared, declarations, fits, show_dims
from pbconform.protocol.errors import CODES, StatusError
from pbconform.protocol.findings import Finding
from pbconform.text.yaml_files import nearest

_Reply = tuple[dict[str, Any] | None, tuple[str, str] | None, bool]
# An idle thread ends well within this time. One that is stuck in a user's function is left behind.
_JOIN_SECONDS = 1.0


class _StandIn(NamedTuple):
    function: StandInFunction
    outputs: dict[str, Declared]
    streams: bool
    config: dict[str, Any]


class _WrongOutput(Exception):
    """The function gave what the real model could not."""


class StandInServer:
    def __init__(self, folder: Path, record: Callable[[Finding], None]) -> None:
        self._record = record
        self._stand_ins: dict[str, _StandIn] = {}
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._listener = socket.socket(socket.AF_UNIX)
        with socket_address(str(folder)) as address:
            self._listener.bind(address)
        self._listener.listen(socket.SOMAXCONN)
        self._acceptor = threading.Thread(target=self._accept, name="pbconform-fakes", daemon=True)
        self._acceptor.start()

    def answer_for(self, config: ModelConfig, function: StandInFunction) -> None:
        outputs = declarations(config.output, config.max_batch_size > 0)
        streams = config.model_transaction_policy.decoupled
        self._stand_ins[config.name] = _StandIn(function, outputs, streams, config_to_json(config))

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
        peer = PickleSocket(connection)
        with suppress(EOFError, OSError), connection, peer.file:
            model, version = peer.receive()
            while True:
                request = peer.receive()
                inputs = {name: unpack(*packed) for name, packed in request.pop("inputs").items()}
                config = self._stand_ins[model].config
                call = FakeCall(inputs, version=version, config=config, **request)
                try:
                    peer.send(self._last_reply(model, call, peer))
                finally:
                    call.ended.set()
        del self._connections[connection]

    def _last_reply(self, model: str, call: FakeCall, peer: PickleSocket) -> _Reply:
        """Send every reply but the last, and return that one.

        The function's generator is closed first, so its `finally` has run when the request ends.
        """
        with closing(self._replies(model, call)) as replies:
            while not (reply := next(replies))[2]:
                peer.send(reply)
                if peer.receive():
                    call.cancelled = True
                    return None, ("CANCELLED", "the request was cancelled"), True
            return reply

    def _replies(self, model: str, call: FakeCall) -> Generator[_Reply, None, None]:
        stand_in, answer = self._stand_ins[model], None
        try:
            answer = stand_in.function(call)
            if isinstance(answer, Mapping | np.ndarray) or not isinstance(answer, Iterable):
                yield _checked(answer, stand_in.outputs), None, True
            elif not stand_in.streams:
                raise _WrongOutput("it is not decoupled, so return one mapping of outputs")
            else:
                last = len(answer) - 1 if isinstance(answer, list) else None
                for index, outputs in enumerate(answer):
                    yield _checked(outputs, stand_in.outputs), None, index == last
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
        if isinstance(error, _WrongOutput):
            text = f"The stand-in for '{model}' breaks its config: {error}."
        else:
            text = f"The stand-in for '{model}' raised {type(error).__name__}: {error}"
        # What pytest.fail raises is not an Exception.
        if isinstance(error, _WrongOutput | AssertionError) or not isinstance(error, Exception):
            self._record(Finding("stand-in-failed", model, text, stack))
        return "INTERNAL", text


def _checked(outputs: object, declared: dict[str, Declared]) -> dict[str, Any]:
    if not isinstance(outputs, Mapping):
        raise _WrongOutput(f"it gave {type(outputs).__name__}, not a mapping of outputs by name")
    packed = {}
    for name, value in outputs.items():
        if (wanted := declared.get(name)) is None:
            raise _WrongOutput(f"there is no output '{name}'; {nearest(name, declared)}")
        try:
            dtype, array = as_tensor(value, wanted.dtype)
        except ValueError as error:
            raise _WrongOutput(f"output '{name}': {error}") from None
        if dtype != wanted.dtype or not fits(array.shape, wanted.inner):
            raise _WrongOutput(
                f"output '{name}' is {dtype} {show_dims(array.shape)}, "
                f"not {wanted.dtype} {show_dims(wanted.inner)}"
            )
        if dtype == "BF16":
            raise _WrongOutput(f"output '{name}' is BF16, which no Python model can give")
        packed[name] = pack(array)
    return packed
