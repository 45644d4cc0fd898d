"""The `model.py` of every stand-in. It has the process that started the server answer for it.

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
        # It arrives as a bytearray if it is writable, with no copy on either side.
        flat = np.require(np.asarray(array), requirements=["C", "W"]).reshape(-1).view(np.uint8)
        return array.dtype.str, array.shape, pickle.PickleBuffer(flat.data)
    items = array.ravel().tolist()
    return "O", array.shape, [bytes(i) if isinstance(i, bytes) else str(i).encode() for i in items]


def unpack(dtype: str, shape: tuple[int, ...], data: Any) -> Any:
    flat = np.array(data, object) if dtype == "O" else np.frombuffer(data, dtype)
    return flat.reshape(shape)


@contextmanager
def socket_address(folder: str) -> Iterator[str]:
    """By way of a descriptor, because an address has room for only 107 bytes."""
    descriptor = os.open(folder, os.O_PATH)
    try:
        yield f"/proc/self/fd/{descriptor}/.socket"
    finally:
        os.close(descriptor)


class Line:
    """One end of a connection."""

    def __init__(self, connection: socket.socket) -> None:
        # As large as the system allows, since each refill of the buffer wakes the other side.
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
            self._line = Line(connection)
        self._line.send((args["model_name"], int(args["model_version"])))

    def execute(self, requests: list[Any]) -> list[Any] | None:
        if not self._streams:
            return [self._ask(self._describe(request))[0] for request in requests]
        # Not on a thread: Triton passes a BLS cancellation on only while `execute` runs.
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
        self._line.send(question)
        outputs, failure, final = self._line.receive()
        if failure is not None:
            error = utils.TritonError(failure[1], getattr(utils.TritonError, failure[0]))
            return utils.InferenceResponse([], error), final
        if outputs is None:
            return None, final
        tensors = [utils.Tensor(name, unpack(*packed)) for name, packed in outputs.items()]
        return utils.InferenceResponse(tensors), final
