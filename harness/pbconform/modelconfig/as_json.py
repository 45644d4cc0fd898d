"""A config message as the JSON that Triton shows to models and clients."""

from typing import Any

import numpy as np
from google.protobuf.message import Message


def config_to_json(message: Message) -> dict[str, Any]:
    """Protobuf's own JSON would quote 64-bit numbers, and reorder fields that are set."""
    shown: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        if field.has_presence and not message.HasField(field.name):
            continue
        value = getattr(message, field.name)
        if field.message_type and field.message_type.GetOptions().map_entry:
            item = field.message_type.fields_by_name["value"]
            shown[field.name] = {str(key): _show(item, value[key]) for key in sorted(value)}
        elif hasattr(value, "extend"):
            shown[field.name] = [_show(field, item) for item in value]
        else:
            shown[field.name] = _show(field, value)
    return shown


def _show(field: Any, value: Any) -> Any:
    if field.message_type:
        return config_to_json(value)
    if field.enum_type and value in field.enum_type.values_by_number:
        return field.enum_type.values_by_number[value].name
    if field.type in (field.TYPE_FLOAT, field.TYPE_DOUBLE):
        # The shortest digits that give the same float32, and no ".0".
        number = float(str(np.float32(value))) if field.type == field.TYPE_FLOAT else value
        return int(number) if number.is_integer() else number
    # The one 64-bit field that Triton forgets to turn back into a number.
    return str(value) if field.name == "device_id" else value
