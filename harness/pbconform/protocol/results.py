"""The record of a case's run, from which every report is made."""

from typing import Literal, NamedTuple, get_args

from msgspec import Struct

FailureKind = Literal["failed", "timeout", "crashed"]
Observed = Literal["passed", FailureKind, "error", "unsupported"]
Outcome = Literal["passed", FailureKind, "error", "unexpected-pass", "known-failure", "unsupported"]

FAILURE_KINDS: tuple[FailureKind, ...] = get_args(FailureKind)
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


class Mismatch(Struct):
    line: int
    what: str
    expected: str
    observed: str


MEMORY_REPORT = "a report of a memory error"
"""The `what` of a mismatch that quotes a `MemoryReport`, whose summary is its first line."""


class MemoryReport(NamedTuple):
    """What a sanitizer, or Python's debug allocator, has said of the server or a stub."""

    summary: str
    text: str
    kind: Literal["fatal", "leak", "race"]
    """A fatal report has ended its process."""

    def as_mismatch(self, line: int) -> Mismatch:
        return Mismatch(line, MEMORY_REPORT, "none", f"{self.summary}\n{self.text}")


class Event(Struct):
    """An entry of a case's timeline."""

    seconds: float
    """The time since the case began. A reply is timed when the case reads it."""
    kind: Literal["step", "sent", "received", "omitted"]
    text: str
    line: int = 0


class Excerpt(Struct):
    """Lines of a case file."""

    line: int
    text: str


class Attempt(Struct, omit_defaults=True, kw_only=True):
    """What happened, before any baseline or `since` is applied."""

    observed: Observed
    seconds: float = 0.0
    problem: str = ""
    problem_line: int = 0
    mismatches: list[Mismatch] = []
    log: str = ""
    timeline: list[Event] = []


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
    labels: dict[str, str] = {}
    """The variant's label on each axis."""
    outside_versions: bool = False
    """Whether the case's `since` or `until` excludes the target."""
    source: list[Excerpt] = []
    command: str = ""
    """A command that runs this case again."""
