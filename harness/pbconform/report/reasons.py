"""Says in one line why a case did not simply pass, and counts the cases that share each reason.

A failure's reason is its first symptom with the pids, paths and times taken out, as in a baseline's
pattern, so that one bug which breaks a hundred cases is one reason and not a hundred.
"""

import hashlib
from collections import Counter
from collections.abc import Iterable
from typing import Literal, NamedTuple

from pbconform.protocol.results import CaseResult
from pbconform.report.symptoms import pattern_for, reports_in, symptoms_of
from pbconform.report.text import one_line

Effect = Literal["fails", "excused", "passes", "skipped"]
"""What a case does to the run."""

_LENGTH = 400


class Reason(NamedTuple):
    effect: Effect
    text: str

    @property
    def key(self) -> str:
        """A short name for an address, which is the same in every report that has this reason."""
        return hashlib.sha256(f"{self.effect} {self.text}".encode()).hexdigest()[:10]


def effect_of(case: CaseResult) -> Effect:
    if case.fails_run:
        return "fails"
    if case.outcome == "unsupported":
        return "skipped"
    return "passes" if case.outcome == "passed" else "excused"


def reason_of(case: CaseResult) -> Reason | None:
    effect = effect_of(case)
    if effect == "passes":
        # Only a pass that the baseline did not expect has a reason.
        return Reason(effect, one_line(f"Fixed: {case.reason}", _LENGTH)) if case.reason else None
    if effect == "skipped":
        text = case.problem
    elif effect == "excused" or case.observed == "passed":
        text = case.reason
    else:
        text = _symptom(case)
    return Reason(effect, one_line(text or case.reason or case.outcome, _LENGTH))


def count_reasons(cases: Iterable[CaseResult]) -> list[tuple[Reason, int]]:
    """The reasons, with the commonest first."""
    return Counter(filter(None, map(reason_of, cases))).most_common()


def _symptom(case: CaseResult) -> str:
    # A memory error is the likely cause of whatever else went wrong.
    if reports := reports_in(case):
        return pattern_for(reports[0])
    if not case.mismatches:
        symptom = symptoms_of(case)[0]
        return symptom and pattern_for(symptom)
    first = case.mismatches[0]
    # Cases that expect different things and meet the same error have one cause.
    if first.observed.startswith("the error "):
        return pattern_for(one_line(f"observed {first.observed}", _LENGTH))
    sides = f"expected {one_line(first.expected, 120)}, observed {one_line(first.observed, 200)}"
    return pattern_for(f"{one_line(first.what, 120)}: {sides}")
