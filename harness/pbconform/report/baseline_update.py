"""Works out what a baseline must say after a run, for `--pb-update-baseline`.

An update changes only what the run has shown to be wrong. A failure that no entry covers gets a new
entry. An entry whose case failed in another way is given that kind and those symptoms, and keeps
its reason. An entry whose case passed is narrowed to the variants that did not, or is removed,
unless it is intermittent. An entry that matches no case is removed.

A run says nothing about the variants that it left out, so they stay excused as they were. Nor does
it say anything about other releases, so an entry with a range of releases is split: this release
gets the revised entry, and the others keep the old one with this release in `not_on`.

There is one exception, because most machines have no GPU. If an entry does not mention the device,
and its case passed on the CPU, then the entry is not kept merely for GPU variants that did not run.
Otherwise no run without a GPU could ever remove it.

Last, every result is judged again under the revised baseline. The file is written only if the run
would then pass, so that an update never leaves a baseline that fails the very same run.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import chain, product
from pathlib import Path

from msgspec.structs import replace

from pbconform.protocol.releases import Installed
from pbconform.protocol.results import FAILURE_KINDS, CaseResult, FailureKind
from pbconform.protocol.spans import Versions
from pbconform.protocol.versions import NEWEST, show_version
from pbconform.report.baseline import Baseline, Entry, Variant
from pbconform.report.baseline_text import Revision, write_revision
from pbconform.report.symptoms import looks_like, pattern_for, reports_in, symptoms_of
from pbconform.report.verdict import judge

_LISTED = 5

_Labels = tuple[tuple[str, str], ...]
_Where = dict[str, str | list[str]]


class NoBaselineFits(Exception):
    """The run has a result that no baseline could excuse."""


def update_baseline(
    baseline: Baseline,
    results: Sequence[CaseResult],
    variants: Iterable[Variant],
    shared_ids: Container[str],
    target: Installed,
) -> list[str]:
    """Returns a line for each change. `shared_ids` are the case ids that several files have."""

    def name_in(baseline: Baseline, result: CaseResult) -> str:
        case_id = _name_without_labels(result)
        return baseline.name_of(case_id, Path(result.file), case_id in shared_ids)

    named = [replace(result, id=name_in(baseline, result)) for result in results]
    named = [result for result in named if not baseline.entry_for_crash(result, target)]
    revision = revise((entry for _, entry in baseline.entries), named, variants, target)
    revised = Baseline(baseline.path, list(enumerate(chain(*revision.successors, revision.added))))
    obstacles = []
    for result in results:
        entry = revised.entry_for((name_in(revised, result), result.labels), target)
        entry = revised.entry_for_crash(result, target) or entry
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


def revise(
    entries: Iterable[Entry],
    results: Iterable[CaseResult],
    variants: Iterable[Variant],
    target: Installed,
) -> Revision:
    """`variants` has every variant of the cases concerned, whether or not it ran.

    If the entries for a case must name its file, the id of its result is given as `FILE::ID`.
    """
    cases: defaultdict[str, _Case] = defaultdict(_Case)
    for name, labels in variants:
        cases[name].results[tuple(labels.items())] = None
    full_names: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for result in results:
        name = _name_without_labels(result)
        full_names[name.rpartition("::")[2]][name] = None
        # `since` already says that a case outside its versions gives a wrong answer.
        shown = ("timeout", "crashed") if result.outside_versions else ("passed", *FAILURE_KINDS)
        shown += ("failed",) * bool(reports_in(result))
        # If a variant ran twice, its failure is the result that counts.
        known, key = cases[name].results, tuple(result.labels.items())
        if not ((earlier := known.get(key)) and earlier.observed in FAILURE_KINDS):
            known[key] = result if result.observed in shown else None
    entries = list(entries)
    # If an entry has a bare id that several files share, each file that ran gets its own copy.
    successors = [
        [
            successor
            for name in full_names.get(entry.case, [entry.case])
            for successor in _revise(replace(entry, case=name), cases[name], target)
        ]
        for entry in entries
    ]
    added = [new for name in sorted(cases) for new in cases[name].new(name)]
    if any(entry.has_range for entry in entries):
        added = [_only_on(target, entry) for entry in added]
    return Revision(successors, added)


def _name_without_labels(result: CaseResult) -> str:
    return result.id.removesuffix(f"[{'-'.join(result.labels.values())}]")


def _revise(entry: Entry, case: "_Case", target: Installed) -> list[Entry]:
    if not case.covered_by(entry):
        return []
    if entry.any_case or not entry.applies_to(target):
        return [entry]
    successors = case.successors(entry)
    if successors == [entry] or not entry.has_range or target.server_version == NEWEST:
        return successors
    # The run says nothing about the entry's other releases, so they keep the old entry.
    here = [_only_on(target, successor) for successor in successors]
    if entry == _only_on(target, entry):
        return here
    return [*here, replace(entry, not_on=[*entry.not_on, show_version(target.server_version)])]


def _only_on(target: Installed, entry: Entry) -> Entry:
    if target.server_version == NEWEST:
        return entry
    release = Versions(server=show_version(target.server_version))
    # The entry may have had its reason from a feature in `until`, which is about to be replaced.
    reason = entry.reason if entry.defect else entry.why
    return replace(entry, since=release, until=release, not_on=[], reason=reason)


class _Case:
    """What the run showed of one case's variants, and which of them have an entry so far."""

    def __init__(self) -> None:
        self.results: dict[_Labels, CaseResult | None] = {}
        """The result of each variant, or None if the run says nothing about that variant."""
        self._claimed: set[_Labels] = set()

    def covered_by(self, entry: Entry) -> list[_Labels]:
        return [key for key in self.results if entry.covers((entry.case, dict(key)))]

    def successors(self, entry: Entry) -> list[Entry]:
        # The first entry that covers a variant is the one that counts.
        own = {key: self.results[key] for key in self.covered_by(entry) if key not in self._claimed}
        # A GPU variant that did not run has no say in what becomes of the entry, unless the entry
        # names the device. It is taken to behave as the same variant did on the CPU.
        if unnamed := self._optional_axes() - entry.where.keys():
            own = {key: seen for key, seen in own.items() if seen or unnamed.isdisjoint(dict(key))}
        left = {
            key: seen
            for key, seen in own.items()
            if seen is None or seen.observed != "passed" or entry.intermittent
        }
        if own and not left:
            return []
        self._claimed.update(left)
        entry = _fitted(entry, list(left.values()))
        if len(left) == len(own):
            return [entry]
        return [replace(entry, where=where) for where in self._select(list(left))]

    def new(self, name: str) -> Iterable[Entry]:
        for kind in FAILURE_KINDS:
            failures = {
                key: result
                for key, result in self.results.items()
                if result and result.observed == kind and key not in self._claimed
            }
            for where in self._select(list(failures)):
                entry = Entry(name, kind, "Not explained yet.", where)
                covered = [each for each in failures.values() if entry.covers((name, each.labels))]
                yield _describing(entry, [], [], covered)

    def _optional_axes(self) -> set[str]:
        """The axes for which only some variants have a label. `device` is one."""
        axes = [{axis for axis, _ in key} for key in self.results] or [set()]
        return set.union(*axes) - set.intersection(*axes)

    def _select(self, chosen: list[_Labels]) -> Iterable[_Where]:
        """A few `where` clauses that together cover these variants and no others."""
        axes: defaultdict[str, dict[str, None]] = defaultdict(dict)
        for axis, label in chain(*self.results) if chosen else ():
            axes[axis][label] = None
        left, optional = dict.fromkeys(chosen), self._optional_axes()
        others = {key for key, seen in self.results.items() if seen and key not in left}
        while left:
            # Start from one variant, and add labels on each axis in turn for as long as every
            # combination of them is a variant that still needs to be covered.
            box = {axis: [label] for axis, label in next(iter(left))}
            for axis in box:
                box[axis] = [
                    label
                    for label in axes[axis]
                    if all(key in left for key in _variants_in({**box, axis: [label]}))
                ]
            where: _Where = {
                axis: labels[0] if len(labels) == 1 else labels
                for axis, labels in box.items()
                if len(labels) < len(axes[axis]) or axis in optional
            }
            # A clause that does not name the device also covers the GPU variants, and one of those
            # may have behaved differently.
            if not others.isdisjoint(self._matching(where)):
                where.setdefault("device", "cpu")
            for key in self._matching(where):
                left.pop(key, None)
            yield where

    def _matching(self, where: _Where) -> list[_Labels]:
        return self.covered_by(Entry("", "failed", "", where))


def _fitted(entry: Entry, seen: list[CaseResult | None]) -> Entry:
    """The entry, changed so that it excuses these results and says how they look."""
    failures = [result for result in seen if result and result.observed != "passed"]
    excused = [result for result in failures if entry.excuses(result)]
    if len(excused) == len(failures) and (entry.patterns or not failures):
        return entry
    # The old kinds and patterns stay as long as some variant may still fail in the old way.
    may_recur = entry.intermittent or None in seen or bool(excused)
    fitted = _describing(entry, entry.kinds * may_recur, entry.patterns * may_recur, failures)
    # An entry without patterns excused any symptom. It must go on doing so if one of its variants
    # did not run, since that variant's symptoms are still unknown.
    return replace(fitted, looks_like=None) if None in seen and not entry.patterns else fitted


def _describing(
    entry: Entry, kinds: list[FailureKind], patterns: list[str], failures: list[CaseResult]
) -> Entry:
    """The entry with these kinds and patterns, and with any others that the failures need."""
    observed = {failure.observed for failure in failures}
    kinds = kinds + [kind for kind in FAILURE_KINDS if kind in observed and kind not in kinds]
    patterns = list(patterns)
    for symptom in chain(*map(symptoms_of, failures)):
        if not any(looks_like(symptom, pattern) for pattern in patterns):
            patterns.append(pattern_for(symptom))
    return replace(
        entry,
        kind=kinds[0] if len(kinds) == 1 else kinds,
        looks_like=patterns[0] if len(patterns) == 1 else patterns,
    )


def _variants_in(box: Mapping[str, list[str]]) -> Iterable[_Labels]:
    return (tuple(zip(box, labels, strict=True)) for labels in product(*box.values()))
