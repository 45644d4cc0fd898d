"""What the reference can say about a model's troubles, and Triton does not.

A finding records that a model did something which would do harm on Triton, such as leaving a
request unanswered. An origin ties an error's text to the code that caused it, and may name a flaw
in that code. `pbconform check` uses origins to decide whether the model or its input is to blame.
"""

import textwrap
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from pbconform.text.control_characters import escape_controls

FindingKind = Literal[
    "api-missing",
    "bls-cycle",
    "broken-in-release",
    "cancel-ignored",
    "crashes-triton",
    "error-lost",
    "finalize-failed",
    "hangs-triton",
    "input-missing",
    "leaks-on-triton",
    "numpy-unsupported",
    "output-mismatch",
    "parameters-lost",
    "response-count",
    "sender-dropped",
    "stand-in-failed",
    "step-pruned",
    "strides-ignored",
    "stub-died",
    "tensors-held",
    "worker-died",
]


class Finding(Struct, frozen=True):
    kind: FindingKind
    model: str
    message: str
    where: str = ""
    """The line or stack of model code, when one is known."""
    hangs: bool = False
    """Whether some request will never be answered because of it."""

    def __str__(self) -> str:
        return self.message

    def describe(self) -> str:
        return f"[{self.kind}] {self.message}\n{textwrap.indent(self.where, '  ')}".rstrip()


class FindingError(Exception):
    """A model did something that would hurt on Triton."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = list(findings)
        super().__init__(self.findings)

    def __str__(self) -> str:
        return escape_controls("\n\n".join(finding.describe() for finding in self.findings))


Excuse = Literal["none", "path", "values", "sizes", "data"]
"""How far a request's data, and not the model, might be to blame for an error.

- "none": the data cannot be to blame.
- "path": the data can only have led the code to the mistake. If the model answers some other
  request, it has a way around that mistake.
- "values" or "sizes": the data is not to blame if requests that differ in those all fail alike.
- "data": the data may well be to blame.
"""


class Flaw(Struct, frozen=True):
    """What looks like a mistake in a model's code or config."""

    summary: str
    excuse: Excuse
    unless_declared: tuple[str, frozenset[str]] | None = None
    """The name of a missing output, and the models that were called.

    If one of those models declares that output, it may give it for other data.
    """


class Origin(Struct, frozen=True):
    """Where an error came from, which Triton's text for it does not say."""

    text: str
    """The error's text. It is empty for an exception that no client was told of."""
    traceback: str = ""
    flaw: Flaw | None = None
    callee_error: str = ""
    """If the model reported a failed BLS call in its own words, this is that call's error."""


class Diagnosis(Struct, frozen=True):
    """What the reference knows of its models' troubles, without asking their stubs."""

    findings: list[tuple[Finding, int]]
    """Each finding comes with the number of times that it has come up."""
    origins: list[tuple[str, Origin]]
    """The origins of the latest errors, each with the name of its model."""
    origin_count: int
    """The number of origins so far, including those that are no longer in the list."""
    stuck: bool
    """Whether a stub still has a request that it will never end."""
