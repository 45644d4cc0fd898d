"""What the reference knows of where an error came from, which Triton's text does not say."""

from typing import Literal

from msgspec import Struct

Excuse = Literal["none", "path", "values", "sizes", "data"]
"""How a request's data might be to blame for an error.

With "none" it cannot be, and with "data" it may well be. With "path" it can only have led to the
mistake, which a model that takes some request has a way around. With "values" or "sizes" it is not
to blame if all requests fail alike, though they differ in those.
"""


class Flaw(Struct, frozen=True):
    """What looks like a mistake in a model's code or config."""

    summary: str
    excuse: Excuse
    unless_declared: tuple[str, frozenset[str]] | None = None
    """An output and the models called. One that declares it may give it for other data."""


class Origin(Struct, frozen=True):
    text: str
    """Of the error. It is empty for an exception that no client was told of."""
    traceback: str = ""
    flaw: Flaw | None = None
    callee_error: str = ""
    """The text of a BLS call's error, which this one stands for in other words."""
