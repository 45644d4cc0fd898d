"""Lets a test's client ask the reference about one of its calls, which no protocol can.

The client names the call in a header. That is forwarded like any other, and is taken out of the
parameters before the model can see it.
"""

from typing import Literal

from pbconform.protocol.client import Request

MARK_HEADER = "pbconform-call"

Fate = Literal["absent", "open", "lost"]
"""A call is absent before it arrives and once it is over. A lost one will get no final flag."""


def with_marks(pattern: str) -> str:
    """A pattern for headers to forward, which also matches the mark."""
    return "|".join(filter(None, (pattern, f"^{MARK_HEADER}$")))


def take_mark(request: Request) -> str:
    """Empty if it has none."""
    others = dict(request.verbatim)
    mark = others.pop(MARK_HEADER, "")
    request.verbatim = others
    return str(mark)
