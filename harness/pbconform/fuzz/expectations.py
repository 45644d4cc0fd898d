"""Writes what a target did as what a case expects, less what may differ between right answers."""

import re
from typing import Any

import numpy as np

from pbconform.cases.operators import OPERATORS
from pbconform.fuzz.values import Node
from pbconform.protocol.client import Response
from pbconform.protocol.dtypes import Array, client_name
from pbconform.protocol.errors import StatusError

# Frames hold each target's paths, and pybind11's signatures are not imitated.
_FRAMES = "\n\nAt:\n"
_OWN_WORDS = re.compile(f"(?={_FRAMES})|(?<=incompatible function arguments)")


def of_reply(reply: Response | StatusError) -> Node:
    if isinstance(reply, StatusError):
        code = {"code": reply.code} if reply.code else {}
        return {"error": {**code, "message": of_value(reply.message)}}
    return {
        "outputs": {name: _of_tensor(reply[name]) for name in sorted(reply)},
        "output_names": sorted(reply),
        "parameters": of_value(reply.parameters),
        "id": reply.id,
    }


def of_value(value: Any) -> Any:
    if isinstance(value, str) and (end := _OWN_WORDS.search(value)):
        return {"starts_with": value[: end.start()] or _FRAMES}
    if isinstance(value, list):
        return [of_value(item) for item in value]
    if isinstance(value, dict):
        members = {key: of_value(value[key]) for key in sorted(value)}
        return {"is": members} if members and members.keys() <= OPERATORS else members
    return value


def _of_tensor(array: Array) -> Node:
    spec: Node = {"dtype": client_name(array.dtype), "shape": list(array.shape)}
    flat = array.ravel()
    if array.dtype == object:
        return {**spec, "data": [_of_bytes(element) for element in flat]}
    if flat.size <= 32:
        return {**spec, "data": flat.tolist()}
    if np.array_equal(flat, np.resize(np.arange(101, dtype=flat.dtype), flat.size)):
        return {**spec, "ramp": flat.size}
    return {**spec, "raw": flat.tobytes().hex()}


def _of_bytes(element: bytes) -> str | Node:
    return element.decode() if re.fullmatch(rb"[ -~]*", element) else {"hex": element.hex()}
