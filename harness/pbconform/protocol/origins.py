"""What the reference knows of where an error came from, which Triton's text does not say."""

from typing import Literal

from msgspec import Struct

Excuse = Literal["none", "values", "sizes", "data"]
"""How a request's data might be to blame for an error.

With "none" it cannot be, and with "data" it may well be. With "values" or "sizes" it is not to
blame if requests that differ in those fail alike.
"""


class Flaw(Struct, frozen=True):
    """What looks like a mistake in a model's code or config."""

    summary: str
    excuse: Excuse


class Origin(Struct, frozen=True):
    text: str
    """Of the error. It is empty for an exception that no client was told of."""
    traceback: str = ""
    flaw: Flaw | None = None
    callee_error: str = ""
    """The text of a BLS call's error, which this one stands for in other words."""
