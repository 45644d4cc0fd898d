"""Writes what a target did as a case file.

An expectation leaves out whatever may differ between two right answers, such as the frames of a
traceback. The YAML is written so that `yaml_files` reads back exactly the same values.
"""

import re
from typing import Any

import numpy as np
import yaml

from pbconform.cases.operators import OPERATORS
from pbconform.fuzz.values import Node
from pbconform.protocol.client import Response
from pbconform.protocol.dtypes import Array, client_name
from pbconform.protocol.errors import StatusError

# A message is compared only up to its frames, which hold each target's own paths, or up to
# pybind11's list of signatures, which the reference does not imitate.
_FRAMES = "\n\nAt:\n"
_END_OF_COMPARED = re.compile(f"(?={_FRAMES})|(?<=incompatible function arguments)")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML quotes by the rules of YAML 1.1, which would let `1e3` come back as a number.
    plain = re.fullmatch(r"(?!(?i:null|true|false)$)[A-Za-z][\w ./-]*", text, re.ASCII)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if plain else '"')


_Dumper.add_representer(str, _represent_text)


def case_text(case: Node) -> str:
    document = {"kind": "conformance", "cases": [case]}
    return yaml.dump(document, Dumper=_Dumper, default_flow_style=None, sort_keys=False, width=100)


def expected_reply(reply: Response | StatusError) -> Node:
    if isinstance(reply, StatusError):
        code = {"code": reply.code} if reply.code else {}
        return {"error": {**code, "message": expected_value(reply.message)}}
    return {
        "outputs": {name: _expected_tensor(reply[name]) for name in sorted(reply)},
        "output_names": sorted(reply),
        "parameters": expected_value(reply.parameters),
        "id": reply.id,
    }


def expected_value(value: Any) -> Any:
    if isinstance(value, str) and (end := _END_OF_COMPARED.search(value)):
        return {"starts_with": value[: end.start()] or _FRAMES}
    if isinstance(value, list):
        return [expected_value(item) for item in value]
    if isinstance(value, dict):
        members = {key: expected_value(value[key]) for key in sorted(value)}
        return {"is": members} if members and members.keys() <= OPERATORS else members
    return value


def _expected_tensor(array: Array) -> Node:
    spec: Node = {"dtype": client_name(array.dtype), "shape": list(array.shape)}
    flat = array.ravel()
    if array.dtype == object:
        return {**spec, "data": [_expected_bytes(element) for element in flat]}
    if flat.size <= 32:
        return {**spec, "data": flat.tolist()}
    if np.array_equal(flat, np.resize(np.arange(101, dtype=flat.dtype), flat.size)):
        return {**spec, "ramp": flat.size}
    return {**spec, "raw": flat.tobytes().hex()}


def _expected_bytes(element: bytes) -> str | Node:
    return element.decode() if re.fullmatch(rb"[ -~]*", element) else {"hex": element.hex()}
