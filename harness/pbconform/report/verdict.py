"""Decides what an attempt at a case means for the run.

An attempt says what was observed. A verdict compares that with what was expected, and depends on
nothing but its arguments. Two things can make a failure expected. A case's own `since` or `until`
may exclude the target, which excuses a wrong answer but never a crash or a hang. Or the baseline
may have an entry for the case, which excuses only a failure of the entry's kind and symptoms.

Expectations hold in both directions: a case that was expected to fail and passes also fails the
run, since otherwise its excuse would stay and hide the next regression. A pass is accepted only if
the entry is intermittent, or if the baseline was made from some other build than this one.

Only an entry that names it excuses a report of a memory error.

Nothing excuses an `error`, which means that the case could not be judged. An unsupported case
never fails the run.
"""

from typing import NamedTuple

from pbconform.protocol.results import FAILURE_KINDS, Attempt, Outcome
from pbconform.report.baseline import Entry
from pbconform.report.symptoms import reports_in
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
    """`outside_versions` says why the case's `since` or `until` excludes the target, if it does.

    `is_advisory` says that the case checks only a `should` and that the target has no baseline, so
    a failure is shown but does not fail the run. `may_be_fixed` says that the baseline was not made
    from this very target, so a pass is good news rather than a stale entry.
    """
    observed = attempt.observed
    if observed in ("unsupported", "error"):
        return Verdict(observed, fails_run=observed == "error")
    if observed == "passed":
        if entry is not None and entry.intermittent:
            return Verdict("passed", False)
        if outside_versions:
            return Verdict("unexpected-pass", True, f"expected to fail: {outside_versions}")
        if entry is not None and not may_be_fixed:
            return Verdict("unexpected-pass", True, f"in the baseline: {entry.why}")
        return Verdict("passed", False, entry.why if entry else "")
    if reports_in(attempt):
        return _against(entry, attempt) if entry else Verdict(observed, True)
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
