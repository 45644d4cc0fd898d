"""Puts runs side by side, with a row for each case, grouped by family and by requirement."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pbconform.protocol.results import FAILURE_KINDS, OUTCOMES, CaseResult
from pbconform.report.results_file import Results

if TYPE_CHECKING:
    from pbconform.cases.requirements import Requirement

Catalogue = Mapping[str, "Requirement"]

NO_FAMILY = "other"
_EXCUSED = "{} (excused)"
STATUSES = [*OUTCOMES, *map(_EXCUSED.format, FAILURE_KINDS)]


@dataclass(slots=True)
class CaseRow:
    name: str
    """The case's id, after its file if another file has that id too."""
    title: str
    covers: list[str]
    cells: list[CaseResult | None]
    """The result in each run, or None if that run lacks the case."""

    @property
    def families(self) -> set[str]:
        return {name.partition("-")[0] for name in self.covers} or {NO_FAMILY}

    @property
    def differing(self) -> list[int]:
        """The runs that ran the case, if they did not all observe the same thing."""
        ran = {
            column: cell.observed
            for column, cell in enumerate(self.cells)
            if cell and cell.observed != "unsupported"
        }
        return list(ran) if len(set(ran.values())) > 1 else []


class Table:
    def __init__(self, runs: Mapping[str, Results], catalogue: Catalogue) -> None:
        self.runs = runs
        self.rows = _rows(list(runs.values()))
        self._catalogue = catalogue
        families: defaultdict[str, list[CaseRow]] = defaultdict(list)
        requirements: defaultdict[str, list[CaseRow]] = defaultdict(list)
        for row in self.rows:
            for family in row.families:
                families[family].append(row)
            for name in row.covers:
                requirements[name].append(row)
        self.families = dict(sorted(families.items()))
        self.requirements = dict(sorted(requirements.items()))
        self.counts = [tally(run.cases) for run in runs.values()]
        self.outcomes = [each for each in STATUSES if any(each in of for of in self.counts)]
        """The outcomes that occur in any of the runs."""

    def counts_in(self, family: str) -> list[dict[str, int]]:
        """How often each outcome occurs in this family, for each run."""
        return [tally(cells(self.families[family], column)) for column in range(len(self.runs))]

    def says(self, requirement: str) -> str:
        """The text of the requirement, which is empty if this pbconform's catalogue lacks it."""
        return self._catalogue[requirement].says if requirement in self._catalogue else ""

    def is_advisory(self, requirement: str) -> bool:
        return requirement in self._catalogue and self._catalogue[requirement].level == "should"


def cells(rows: Iterable[CaseRow], column: int) -> list[CaseResult]:
    return [cell for row in rows if (cell := row.cells[column])]


def status(case: CaseResult) -> str:
    """The outcome as reports count it, which sets apart a failure that does not fail the run."""
    is_excused = case.outcome in FAILURE_KINDS and not case.fails_run
    return _EXCUSED.format(case.outcome) if is_excused else case.outcome


def tally(cases: Iterable[CaseResult]) -> dict[str, int]:
    """The outcomes that occur, in their usual order."""
    counts = Counter(map(status, cases))
    return {outcome: counts[outcome] for outcome in STATUSES if counts[outcome]}


def _rows(runs: list[Results]) -> list[CaseRow]:
    # A row is named with its file only if its id is ambiguous, since the path of a file differs
    # between a checkout and a wheel.
    uses = Counter((column, case.id) for column, run in enumerate(runs) for case in run.cases)
    ambiguous = {name for (_, name), count in uses.items() if count > 1}
    rows: dict[str, CaseRow] = {}
    for column, run in enumerate(runs):
        for case in run.cases:
            name = f"{case.file}::{case.id}" if case.id in ambiguous else case.id
            row = rows.setdefault(name, CaseRow(name, "", [], [None] * len(runs)))
            row.title = case.title or row.title
            row.covers += [covered for covered in case.covers if covered not in row.covers]
            # If a case ran twice, its failure is the result to show.
            if not ((earlier := row.cells[column]) and earlier.fails_run):
                row.cells[column] = case
    return [rows[name] for name in sorted(rows)]
