"""Decides what an attempt means for the run."""

from typing import NamedTuple

from pbconform.protocol.results import FAILURE_KINDS, Attempt, Outcome
from pbconform.report.baseline import Entry
from pbconform.report.text import one_line


class Verdict(NamedTuple):
    outcome: Outcome
    fails_run: bool
    reason: str = ""


def judge(
    attempt: Attempt,
    outside_versions: str | None,
    entry: Entry | None,
    *,
    is_advisory: bool = False,
    may_be_fixed: bool = False,
) -> Verdict:
    """`is_advisory` is for a `should` on a target that has no baseline.

    `may_be_fixed` is for a baseline that was not made from this very target, so that a pass is
    good news rather than a stale entry.
    """
    observed = attempt.observed
    if observed in ("unsupported", "error"):
        return Verdict(observed, fails_run=observed == "error")
    if observed == "passed":
        if entry is not None and entry.intermittent:
            return Verdict("passed", False)
        if outside_versions:
            return Verdict("unexpected-pass", True, f"expected to fail: {outside_versions}")
        if entry is not None and may_be_fixed:
            return Verdict("passed", False, entry.why)
        if entry is not None:
            return Verdict("unexpected-pass", True, f"in the baseline: {entry.why}")
        return Verdict("passed", False)
    if outside_versions and observed == "failed":
        return Verdict("known-failure", False, outside_versions)
    if entry is not None:
        return _against(entry, attempt)
    if is_advisory:
        return Verdict(observed, False, "only a 'should', and the target has no baseline")
    if outside_versions:
        return Verdict(observed, True, f"{outside_versions}. That excuses only a wrong answer.")
    return Verdict(observed, True)


def _against(entry: Entry, attempt: Attempt) -> Verdict:
    if attempt.observed not in entry.kinds:
        reason = f"the baseline expects {' or '.join(entry.kinds)} instead"
    elif unknown := entry.unknown_symptoms(attempt):
        known = "".join(f"\n  {pattern}" for pattern in entry.patterns)
        reason = f"the baseline excuses only{known}\nand not\n  {one_line(unknown[0], 600)}"
    else:
        return Verdict("known-failure", False, entry.why)
    return Verdict(attempt.observed, True, reason)


def judge_for_update(
    attempt: Attempt, outside_versions: str | None, entry: Entry | None
) -> Verdict:
    """The verdict under the baseline that this run is about to write."""
    if attempt.observed in FAILURE_KINDS:
        reason = entry.why if entry else outside_versions or "new in the baseline"
        return Verdict("known-failure", False, reason)
    return judge(attempt, outside_versions, entry if outside_versions else None)
