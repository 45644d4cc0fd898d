"""Parameters as Triton's server reads and writes them."""

import json
import math
import re
from collections.abc import Mapping
from decimal import Decimal

from pbconform.protocol.messages import NO_PARAMETERS

Value = bool | int | float | str

SCHEDULING = ("sequence_id", "sequence_start", "sequence_end", "priority", "timeout")
"""The server uses these parameters itself, and does not pass them on to the model."""
EMPTY_FINAL = "triton_enable_empty_final_response"
IS_FINAL = "triton_final_response"


class Unsigned(int):
    """The value of a `uint64_param`, which only a priority may be."""


INT64 = range(-(2**63), 2**63)
_LONE_HIGH_SURROGATE = re.compile("[\ud800-\udbff]")
_LONE_LOW_SURROGATE = re.compile("[\udc00-\udfff]")


def compact(parameters: Mapping[str, Value]) -> str:
    """Return the JSON text that a model reads from a request, or from a BLS response."""
    if not parameters:
        return NO_PARAMETERS
    members = (f"{_literal(key)}:{_literal(value)}" for key, value in parameters.items())
    return "{" + ",".join(members) + "}"


def read(text: str) -> tuple[dict[str, Value], str | None]:
    """Return the parameters that Triton takes from a model's JSON, and the error that stops it."""
    taken: dict[str, Value] = {}
    if text == NO_PARAMETERS:
        return taken, None
    given = json.loads(text)
    if _LONE_HIGH_SURROGATE.search(json.dumps(given, ensure_ascii=False)):
        return taken, "The surrogate pair in string is invalid"
    for key, value in given.items():
        if "\0" in key:
            return taken, "Unexpected missing key on parameters"
        if isinstance(value, int) and value not in INT64:
            return taken, "Unsupported value type on parameters"
        if _LONE_LOW_SURROGATE.search(f"{key}{value}"):
            # Triton passes such a string on, and whoever reads the response then fails.
            return taken, "A lone low surrogate is not valid UTF-8"
        taken[as_c_string(key)] = as_c_string(value) if isinstance(value, str) else value
    return taken, None


def as_c_string(text: str) -> str:
    return text.partition("\0")[0].encode(errors="replace").decode()


def _literal(value: Value) -> str:
    if isinstance(value, str):
        return json.dumps(as_c_string(value), ensure_ascii=False)
    if isinstance(value, float) and math.isfinite(value) and "e" in (text := repr(value)):
        # RapidJSON writes plain decimals over a wider range than Python, and bare exponents.
        digits, exponent = text.split("e")
        if not -7 < int(exponent) < 21:
            return f"{digits}e{int(exponent)}"
        plain = format(Decimal(text), "f")
        return plain if "." in plain else plain + ".0"
    return json.dumps(value)
