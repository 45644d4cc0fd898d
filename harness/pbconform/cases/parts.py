"""Checks a step's parts against the YAML that they were made from, which still has its nulls."""

from functools import cache
from typing import Any

import msgspec

from pbconform.cases.scripts import Part
from pbconform.cases.tensors import TensorSpec
from pbconform.text.yaml_files import Map, Mistake, Seq, line_of


def check_parts(part: Any, written: Any) -> None:
    """Raises Mistake for a null that would count as a key left out, and lets each part look too."""
    # What may be anything is kept as it was written, and has no parts.
    if part is written:
        return
    if isinstance(part, msgspec.Struct) and isinstance(written, Map):
        fields = _fields(type(part))
        for key, value in written.items():
            if value is None and fields[key].default is None:
                text = f"'{key}' is null; give it a value, or leave it out"
                raise Mistake(line_of(written, key, 0), text)
            # A script has no expectations, and there a null is Python's None.
            if isinstance(value, (Map, Seq)) and key != "script":
                check_parts(getattr(part, fields[key].name), value)
        if isinstance(part, (Part, TensorSpec)):
            part.check_written(written)
    elif isinstance(part, (dict, list)):
        for key in part if isinstance(part, dict) else range(len(part)):
            check_parts(part[key], written[key])


@cache
def _fields(kind: type[msgspec.Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}
