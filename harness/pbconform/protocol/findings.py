"""What the reference records where Triton would do harm without saying why."""

import textwrap
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from pbconform.protocol.origins import Origin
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
