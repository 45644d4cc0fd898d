"""What the reference records where Triton would do harm without saying why."""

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
    """Some request will never be answered because of it."""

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


class Diagnosis(Struct, frozen=True):
    """What the reference knows of its models' troubles, without asking their stubs."""

    findings: list[tuple[Finding, int]]
    """Each with the number of times that it has come up."""
    origins: list[tuple[str, Origin]]
    """Those of the latest errors, each with its model."""
    origin_count: int
    """How many there have been in all."""
    stuck: bool
    """A stub still has a request that it will never end."""
