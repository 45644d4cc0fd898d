"""The record of a case's run, from which every report is made."""

from typing import Literal

from msgspec import Struct

FailureKind = Literal["failed", "timeout", "crashed"]
Observed = Literal["passed", "unsupported", "error", FailureKind]
Outcome = Literal[Observed, "known-failure", "unexpected-pass"]


class Mismatch(Struct):
    line: int
    what: str
    expected: str
    observed: str


class Attempt(Struct, omit_defaults=True, kw_only=True):
    """What happened, before any baseline or `since` is applied."""

    observed: Observed
    seconds: float = 0.0
    problem: str = ""
    problem_line: int = 0
    mismatches: list[Mismatch] = []
    log: str = ""


class CaseResult(Attempt, kw_only=True):
    id: str
    title: str
    covers: list[str]
    file: str
    line: int
    outcome: Outcome
    fails_run: bool
    reason: str = ""
    """Why the outcome is not simply what was observed."""
