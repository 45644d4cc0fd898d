"""Writes a baseline only if the run that it is made from would pass with it."""

from collections.abc import Container, Iterable, Sequence
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from pbconform.protocol.releases import Installed
from pbconform.protocol.results import CaseResult
from pbconform.report.baseline import Baseline, Variant
from pbconform.report.baseline_text import write_revision
from pbconform.report.baseline_update import name_without_labels, revise
from pbconform.report.verdict import judge

_LISTED = 5


class NoBaselineFits(Exception):
    """The run shows something that is no known failure, whatever a baseline says."""


def update_baseline(
    baseline: Baseline,
    results: Sequence[CaseResult],
    variants: Iterable[Variant],
    shared_ids: Container[str],
    target: Installed,
) -> list[str]:
    """Returns a line for each change. `shared_ids` are those that several files have."""

    def name_in(baseline: Baseline, result: CaseResult) -> str:
        case_id = name_without_labels(result)
        return baseline.name_of(case_id, Path(result.file), case_id in shared_ids)

    named = [replace(result, id=name_in(baseline, result)) for result in results]
    revision = revise((entry for _, entry in baseline.entries), named, variants, target)
    revised = Baseline(baseline.path, list(enumerate(chain(*revision.successors, revision.added))))
    obstacles = []
    for result in results:
        entry = revised.entry_for((name_in(revised, result), result.labels), target)
        if judge(result, "outside" if result.outside_versions else None, entry).fails_run:
            obstacles.append(f"{result.id} {_why_inexcusable(result)}")
    if obstacles:
        if len(obstacles) > _LISTED:
            obstacles[_LISTED:] = [f"and {len(obstacles) - _LISTED} more"]
        raise NoBaselineFits(
            f"no baseline would let this run pass: {'; '.join(obstacles)}. "
            "Mend or deselect those cases."
        )
    return write_revision(baseline, revision)


def _why_inexcusable(result: CaseResult) -> str:
    if result.observed == "error":
        return "is an error"
    if result.outside_versions and result.observed == "passed":
        return "passed although its 'since' or 'until' excludes the target"
    return "ran more than once, with different results"
