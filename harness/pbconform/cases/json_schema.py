"""The JSON Schema of case files, made from the same types that check them."""

from typing import Any

import msgspec

from pbconform.cases.requirements import requirements
from pbconform.cases.schema import Axis, CaseSpec, FileSpec
from pbconform.cases.steps import step_kinds

Schema = dict[str, Any]

_PLACEHOLDER = r"\$[a-z_{]"
# These types are also used outside steps, where a null is allowed.
_WITH_NULLS = ("FileSpec", "CaseSpec", "ServerSpec", "FakeSpec", "ErrorSpec", "ModelSpec")


def _named(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def schema_of(kind: Any, *others: Any) -> tuple[Schema, list[Schema]]:
    """A type's schema in draft 7, which editors know best, and references to other types in it."""
    (root, *references), definitions = msgspec.json.schema_components(
        [kind, *others], ref_template=_named("{name}")["$ref"]
    )
    dialect = "http://json-schema.org/draft-07/schema#"
    return {"$schema": dialect, "allOf": [root], "definitions": definitions}, references


def case_file_schema() -> Schema:
    kinds = step_kinds()
    schema, (case, axes, *steps) = schema_of(FileSpec, CaseSpec, dict[str, Axis], *kinds.values())
    definitions = schema["definitions"]

    def properties(reference: Schema) -> Schema:
        found: Schema = definitions[reference["$ref"].rpartition("/")[2]]["properties"]
        return found

    # These are `Any` in the types, since they are checked after the axes have been filled in.
    file = properties(schema["allOf"][0])
    file["cases"]["items"] = case
    axis_or_name = {"anyOf": [axes, {"type": "string"}]}
    properties(case)["matrix"] = {"anyOf": [axis_or_name, {"type": "array", "items": axis_or_name}]}
    properties(case)["covers"]["items"] = {
        "enum": list(requirements()),
        "enumDescriptions": [requirement.says for requirement in requirements().values()],
    }
    for holder in map(properties, [case, *steps]):
        if "steps" in holder:
            holder["steps"]["items"] = _named("step")
        if "parallel" in holder:
            holder["parallel"]["items"] = {"type": "array", "items": _named("step")}

    for name, definition in definitions.items():
        if name not in _WITH_NULLS:
            _refuse_nulls(definition)
        if definition.get("properties") is not file:
            _allow_placeholders(definition)
    definitions["placeholder"] = {"type": "string", "pattern": _PLACEHOLDER}
    # The verb itself may come from an axis.
    unknown_verb = {"type": "object", "not": {"propertyNames": {"not": _named("placeholder")}}}
    definitions["step"] = {"anyOf": [*steps, unknown_verb]}
    return schema


def _refuse_nulls(schema: Schema) -> None:
    """Forbid null for keys whose default is null, since a step must leave such a key out."""
    for inner in schema.get("properties", {}).values():
        if inner.get("default", ...) is None:
            del inner["default"]
            inner["not"] = {"type": "null"}


def _allow_placeholders(schema: Schema) -> None:
    """Allow `$axis` in place of any value or key of a case."""
    if properties := schema.get("properties"):
        schema["properties"] = {key: _or_placeholder(inner) for key, inner in properties.items()}
        schema["patternProperties"] = {_PLACEHOLDER: {}}
    for key in ("items", "additionalProperties", "propertyNames"):
        if isinstance(schema.get(key), dict):
            schema[key] = _or_placeholder(schema[key])
    for member in schema.get("anyOf", ()):
        _allow_placeholders(member)


def _or_placeholder(schema: Schema) -> Schema:
    notes: Schema = {key: schema.pop(key) for key in ("default", "description") if key in schema}
    if schema in ({}, {"type": "string"}):
        return schema | notes
    _allow_placeholders(schema)
    return {"anyOf": [schema, _named("placeholder")], **notes}
