"""Holds `schema.pyi`, which we write ourselves, to the protobuf descriptors."""

import ast
from pathlib import Path

import pytest

from pbconform.modelconfig import schema

SCALARS = {"FLOAT": "float", "DOUBLE": "float", "BOOL": "bool", "STRING": "str"}


def declared_in(body, owner):
    for node in body:
        if isinstance(node, ast.AnnAssign):
            name = f"{owner.__qualname__ if owner is not schema else 'schema'}.{node.target.id}"
            yield pytest.param(owner, node.target.id, ast.unparse(node.annotation), id=name)
        elif isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
            inherited = [line for base in node.bases for line in BASES[base.id].body]
            yield from declared_in([*inherited, *node.body], getattr(owner, node.name))


STATEMENTS = ast.parse(Path(f"{schema.__file__}i").read_text()).body
BASES = {node.name: node for node in STATEMENTS if isinstance(node, ast.ClassDef)}
DECLARED = list(declared_in(STATEMENTS, schema))


def item_spellings(field):
    """A message may be named from its parent, from the module, or as just a message."""
    if kind := field.message_type:
        return [kind.name, kind.full_name.removeprefix("inference."), "message.Message"]
    named = [name for key, name in SCALARS.items() if field.type == getattr(field, f"TYPE_{key}")]
    assert field.type != field.TYPE_BYTES
    return named or ["int"]


def spellings(owner, field):
    if field.message_type and field.message_type.GetOptions().map_entry:
        key, value = field.message_type.fields
        container = "MessageMap" if value.message_type else "ScalarMap"
        return [f"{container}[{item_spellings(key)[0]}, {item}]" for item in item_spellings(value)]
    if hasattr(getattr(owner(), field.name), "extend"):
        container = "_Messages" if field.message_type else "_Scalars"
        return [f"{container}[{item}]" for item in item_spellings(field)]
    return item_spellings(field)


@pytest.mark.parametrize(("owner", "name", "annotation"), DECLARED)
def test_a_declared_name_exists_with_that_type(owner, name, annotation):
    if name.islower():
        assert annotation in spellings(owner, owner.DESCRIPTOR.fields_by_name[name])
    else:
        assert annotation == type(getattr(owner, name)).__name__


def test_the_declarations_were_found():
    assert {"ModelOutput.dims", "schema.DataType"} <= {each.id for each in DECLARED}
