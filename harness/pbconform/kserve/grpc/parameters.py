"""Converts gRPC's maps of typed parameters to and from dicts, for the front and the client."""

from collections.abc import Mapping
from typing import Any

from pbconform.protocol.parameters import INT64, Unsigned, Value

_FIELDS = {bool: "bool_param", int: "int64_param", float: "double_param"}


def read_parameters(given: Any) -> dict[str, Any]:
    """A parameter that has none of its fields set is read as None."""
    values = {}
    for key, parameter in given.items():
        field = parameter.WhichOneof("parameter_choice")
        value = field and getattr(parameter, field)
        values[key] = Unsigned(value) if field == "uint64_param" else value
    return values


def write_parameters(into: Any, values: Mapping[str, Value]) -> None:
    for key, value in values.items():
        field = _FIELDS.get(type(value), "string_param")
        if field == "int64_param" and value not in INT64:
            field = "uint64_param"
        setattr(into[key], field, value)
