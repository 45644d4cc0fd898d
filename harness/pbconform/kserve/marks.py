"""Lets a test's client ask the reference what has become of one of its calls.

An in-process client can see that the host has lost its request, or has acted on a cancellation.
No protocol can tell that to a network client, yet its tests should get the same findings.

So the client gives each call a unique name, its *mark*, in a header. The front forwards that header
like any other, and takes it out of the parameters before the model can see it. `Fronts.fate_of`
then looks the request up by its mark.
"""

from typing import Literal

from pbconform.protocol.client import Request

MARK_HEADER = "pbconform-call"

Fate = Literal["absent", "open", "lost"]
"""A call is absent before it arrives and once it is over. A lost one will get no final flag."""


def with_marks(pattern: str) -> str:
    """Widens a pattern of headers to forward, so that it matches the mark's header too."""
    return "|".join(filter(None, (pattern, f"^{MARK_HEADER}$")))


def take_mark(request: Request) -> str:
    """Removes the mark from a request and returns it. It is empty if there was none."""
    others = dict(request.verbatim)
    mark = others.pop(MARK_HEADER, "")
    request.verbatim = others
    return str(mark)
