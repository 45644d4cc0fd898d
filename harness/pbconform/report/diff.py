"""Compares what was observed in two runs, whatever a baseline or `since` excused.

A comparison passes only if it shows that nothing regressed. Finding no regression is not enough,
since an incomplete run, or a case that ran on one side only, could hide one.
"""

from collections.abc import Iterator
from typing import Literal

from pbconform.protocol.results import FAILURE_KINDS, CaseResult
from pbconform.report.merging import join
from pbconform.report.results_file import Results
from pbconform.report.table import CaseRow, Catalogue, Table, cells
from pbconform.report.text import gist, one_line

Change = Literal["regressed", "fixed", "changed", "vanished", "new"]

_HEADINGS: dict[Change, str] = {
    "regressed": "Regressions",
    "fixed": "Fixes",
    "changed": "Other changes",
    "vanished": "Cases that vanished",
    "new": "New cases that do not pass",
}


class Diff:
    def __init__(self, old: Results, new: Results, catalogue: Catalogue) -> None:
        self._old, self._new = join([old]), join([new])
        self._table = Table({"old": self._old, "new": self._new}, catalogue)
        self.rows: dict[Change, list[CaseRow]] = {change: [] for change in _HEADINGS}
        for row in self._table.rows:
            if change := _change(*row.cells):
                self.rows[change].append(row)

    @property
    def passes(self) -> bool:
        return not self.rows["regressed"] and not any(self._doubts())

    def _doubts(self) -> Iterator[str]:
        """The reasons why these two runs cannot rule out a regression."""
        for side, run in self._table.runs.items():
            if not run.is_whole:
                yield f"the {side} run is incomplete"
        if failed := self._new.run.failed_tests - self._old.run.failed_tests:
            yield f"{len(failed)} other test(s) failed in the new run alone"
        names: dict[str, list[str]] = {}
        for row in self._table.rows:
            if why := _why_not_compared(*row.cells):
                names.setdefault(why, []).append(row.name)
        for why, cases in names.items():
            yield f"{len(cases)} case(s), such as {one_line(cases[0], 200)}, {why}"

    def lines(self) -> Iterator[str]:
        yield f"{self._old.target.label} -> {self._new.target.label}"
        for change, heading in _HEADINGS.items():
            rows = self.rows[change]
            if change == "new":
                rows = [row for row in rows if cells([row], 1)[0].observed != "passed"]
            if rows:
                yield f"\n{heading} ({len(rows)})"
                yield from (line for row in rows for line in _case_lines(row))
        if requirements := list(self._requirement_lines()):
            yield f"\nRequirements that changed, with their cases that pass ({len(requirements)})"
            yield from requirements
        yield ""
        for side, run in self._table.runs.items():
            yield from (f"{side}: {one_line(remark, 300)}" for remark in run.remarks)
        yield from (f"Cannot rule out a regression: {doubt}." for doubt in self._doubts())
        same = len(self._table.rows) - sum(map(len, self.rows.values()))
        counts = [f"{len(rows)} {change}" for change, rows in self.rows.items()]
        yield ", ".join([*counts, f"{same} the same"])

    def _requirement_lines(self) -> Iterator[str]:
        for name, rows in self._table.requirements.items():
            shared = [row for row in rows if all(row.cells)]
            old, new = ([c.observed == "passed" for c in cells(shared, side)] for side in (0, 1))
            if old != new:
                score = f"{sum(old)}/{len(shared)} -> {sum(new)}/{len(shared)}"
                says = one_line(self._table.says(name), 100)
                yield f"  {one_line(name, 40):8}  {score:14}  {says}".rstrip()


def _change(old: CaseResult | None, new: CaseResult | None) -> Change | None:
    if old is None or new is None:
        return "new" if old is None else "vanished"
    if old.observed == new.observed:
        return None
    if "unsupported" in (old.observed, new.observed):
        return "changed"
    if old.observed == "passed":
        return "regressed"
    return "fixed" if new.observed == "passed" else "changed"


def _why_not_compared(old: CaseResult | None, new: CaseResult | None) -> str:
    before, after = (case.observed if case else "unsupported" for case in (old, new))
    if after == "unsupported" and before != "unsupported":
        return "ran in the old run and not in the new"
    # An error says nothing about the target, even if both runs have it.
    if after == "error" and before != "passed":
        return "ended in an error in the new run"
    if after in FAILURE_KINDS and before in ("unsupported", "error"):
        return "failed in the new run and had no result in the old"
    return ""


def _case_lines(row: CaseRow) -> Iterator[str]:
    old, new = (case.observed if case else "absent" for case in row.cells)
    covers = f" [{', '.join(row.covers)}]" if row.covers else ""
    yield f"  {one_line(row.name + covers, 400)}: {old} -> {new}"
    for side, case in zip(("old", "new"), row.cells, strict=True):
        if case and (what := gist(case)):
            yield f"      {side}: {what}"
