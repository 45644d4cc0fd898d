"""The `model.py` of every stand-in. It passes each request to `stand_in_server` for an answer.

This file is copied, and runs in any stub: under Python 3.9 and NumPy 1.x, without pbconform. Only
built-in types are pickled, since NumPy's own pickles differ between its versions. The socket lies
in a folder that only its owner can enter.
"""

# pbconform: may be forked

from __future__ import annotations

import json
import os
import pickle
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np

FOLDER_PARAMETER = "pbconform_folder"


def pack(array: Any) -> tuple[str, tuple[int, ...], Any]:
    if array.dtype.kind not in "OSU":
        # A writable buffer arrives as a bytearray, which neither side has to copy again.
        flat = np.require(np.asarray(array), requirements=["C", "W"]).reshape(-1).view(np.uint8)
        return array.dtype.str, array.shape, pickle.PickleBuffer(flat.data)
    items = array.ravel().tolist()
    return "O", array.shape, [bytes(i) if isinstance(i, bytes) else str(i).encode() for i in items]


def unpack(dtype: str, shape: tuple[int, ...], data: Any) -> Any:
    flat = np.array(data, object) if dtype == "O" else np.frombuffer(data, dtype)
    return flat.reshape(shape)


@contextmanager
def socket_address(folder: str) -> Iterator[str]:
    """Name the socket through a descriptor, because an address has room for only 107 bytes."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/.socket"
    finally:
        os.close(descriptor)


class PickleSocket:
    """One end of the connection between a stand-in's instance and the test's process."""

    def __init__(self, connection: socket.socket) -> None:
        # A large buffer is quicker, because each refill of it wakes the other side.
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 22)
        self.file = connection.makefile("rwb")

    def send(self, message: Any) -> None:
        pickle.dump(message, self.file, 5)
        self.file.flush()

    def receive(self) -> Any:
        return pickle.load(self.file)


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        config = json.loads(args["model_config"])
        self._utils = import_module("triton_python_backend_utils")
        self._streams = self._utils.using_decoupled_model_transaction_policy(config)
        folder = config["parameters"][FOLDER_PARAMETER]["string_value"]
        with socket.socket(socket.AF_UNIX) as connection, socket_address(folder) as at:
            connection.connect(at)
            self._server = PickleSocket(connection)
        self._server.send((args["model_name"], int(args["model_version"])))

    def execute(self, requests: list[Any]) -> list[Any] | None:
        if not self._streams:
            return [self._ask(self._describe(request))[0] for request in requests]
        # This cannot move to a thread: Triton passes a BLS cancellation on only during `execute`.
        for request in requests:
            sender = request.get_response_sender()
            response, final = self._ask(self._describe(request))
            while not final:
                sender.send(response)
                response, final = self._ask(request.is_cancelled())
            sender.send(response, flags=self._utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)
        return None

    def _describe(self, request: Any) -> dict[str, Any]:
        return {
            "inputs": {tensor.name(): pack(tensor.as_numpy()) for tensor in request.inputs()},
            "parameters": json.loads(request.parameters() or "{}"),
            "id": request.request_id(),
            "sequence_id": request.correlation_id(),
        }

    def _ask(self, question: object) -> tuple[Any, bool]:
        utils = self._utils
        self._server.send(question)
        outputs, failure, final = self._server.receive()
        if failure is not None:
            error = utils.TritonError(failure[1], getattr(utils.TritonError, failure[0]))
            return utils.InferenceResponse([], error), final
        if outputs is None:
            return None, final
        tensors = [utils.Tensor(name, unpack(*packed)) for name, packed in outputs.items()]
        return utils.InferenceResponse(tensors), final
