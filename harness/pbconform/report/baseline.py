"""A baseline: the file of known failures for a target, or for a range of releases.

An entry should excuse the one failure that someone has looked at, and nothing else. So it is narrow
in three ways. `case` and `where` say which variants it covers. `defect`, `since`, `until`, `not_on`
and `numpy_below` say which targets it applies to. `kind` and `looks_like` say how the case fails,
and a failure of another kind, or with a symptom that no pattern matches, is not excused. If several
entries cover a variant on a target, only the first counts.

A variant is one combination of the labels on a case's axes. A case that can also run on a GPU has
extra variants with a `device` label. Its other variants have no such label, and count as
`device: cpu`. So an entry that does not mention the device covers both.

A sanitizer reports a defect in whichever case meets it first. So an entry with `any_case` excuses
the reports that it names wherever they come, and nothing else. Its `case` is one that shows them.

An entry names its case by the id, or as `FILE::ID` if several files have that id. An entry that
matches no case is stale and fails the run, so that the file cannot quietly drift from the cases.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from pbconform.protocol.releases import DEFECTS, FEATURES, Installed
from pbconform.protocol.results import Attempt, FailureKind
from pbconform.protocol.spans import Bound, check_bound, why_outside
from pbconform.protocol.versions import parse_version
from pbconform.report.symptoms import looks_like, names_a_report, symptoms_of
from pbconform.text.yaml_files import (
    Mistake,
    check_keys,
    convert,
    line_of,
    mistakes_in,
    nearest,
    read_yaml,
)

Variant = tuple[str, Mapping[str, str]]
"""A case's name in a baseline, and its label on each axis."""

_Text = Annotated[str, Meta(pattern=r"\S")]


class Entry(Struct, forbid_unknown_fields=True):
    case: str
    """The case's id, or `FILE::ID` with the file relative to the baseline."""
    kind: FailureKind | Annotated[list[FailureKind], Meta(min_length=1)]
    reason: _Text | None = None
    where: dict[str, str | list[str]] = {}
    """Limits the entry to the variants with these labels."""
    intermittent: bool = False
    """Says that the failure comes from a race in the target, so that the case may also pass."""
    looks_like: _Text | Annotated[list[_Text], Meta(min_length=1)] | None = None
    """Patterns for the symptoms. Format 1 has none, and then every failure of the kind fits."""
    defect: str | None = None
    """A defect in the table of releases, which gives the entry its releases and its reason."""
    since: Bound = None
    until: Bound = None
    not_on: list[str] = []
    """The server releases within the entry's range on which the case does not fail this way."""
    numpy_below: Annotated[str, Meta(pattern=r"^\d+\.\d+$")] | None = None
    """The first version of the stubs' NumPy with which the case no longer fails this way."""
    any_case: bool = False
    """Says that the entry is about reports of memory errors, in whichever case they come."""

    @property
    def kinds(self) -> list[FailureKind]:
        return [self.kind] if isinstance(self.kind, str) else self.kind

    @property
    def patterns(self) -> list[str]:
        return [self.looks_like] if isinstance(self.looks_like, str) else self.looks_like or []

    @property
    def why(self) -> str:
        cause = self.defect and DEFECTS[self.defect].what
        if isinstance(self.until, str) and self.until in FEATURES and not cause:
            cause = f"The release lacks {FEATURES[self.until].what}."
        return " ".join(filter(None, [cause, self.reason]))

    @property
    def has_range(self) -> bool:
        return bool(self.defect or self.since or self.until or self.not_on)

    def applies_to(self, target: Installed) -> bool:
        packages = self.numpy_below and target.stub_packages
        if packages and _numbers(packages.numpy) >= _numbers(self.numpy_below or ""):
            return False
        return (
            (self.defect is None or DEFECTS[self.defect].is_on(target))
            and why_outside(self.since, self.until, target) is None
            and target.server_version not in map(parse_version, self.not_on)
        )

    def covers(self, variant: Variant) -> bool:
        case, labels = variant[0], {"device": "cpu", **variant[1]}
        # Stored baselines and case files may call the `batching` axis by its old name, `company`.
        if batching := labels.get("batching", labels.get("company")):
            labels = {"batching": batching, "company": batching, **labels}
        return case == self.case and all(
            labels.get(axis) in ([wanted] if isinstance(wanted, str) else wanted)
            for axis, wanted in self.where.items()
        )

    def unknown_symptoms(self, attempt: Attempt) -> list[str]:
        return [
            symptom
            for symptom in symptoms_of(attempt)
            if not any(looks_like(symptom, pattern) for pattern in self.patterns or ["*"])
        ]

    def excuses(self, attempt: Attempt) -> bool:
        return attempt.observed in self.kinds and not self.unknown_symptoms(attempt)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


class BaselineFile(Struct, forbid_unknown_fields=True):
    format: Literal[1, 2]
    """In format 2, every entry must have `looks_like`."""
    known_failures: list[Entry]


@dataclass(frozen=True)
class Baseline:
    path: Path
    entries: list[tuple[int, Entry]]
    """Each entry comes with its line in the file."""

    def prefix_for(self, file: Path) -> str:
        """The `FILE::` that limits an id to the case in this file."""
        return f"{os.path.relpath(file.resolve(), self.path.resolve().parent)}::"

    def name_of(self, case_id: str, file: Path, is_shared: bool) -> str:
        """`FILE::ID` if another file shares the id or an entry is written so, and else the id."""
        full = self.prefix_for(file) + case_id
        return full if is_shared or full in self._by_case else case_id

    def entry_for(self, variant: Variant, target: Installed) -> Entry | None:
        for _, entry in self._by_case.get(variant[0], ()):
            if entry.covers(variant) and entry.applies_to(target) and not entry.any_case:
                return entry
        return None

    def entry_for_report(self, summary: str, target: Installed) -> Entry | None:
        for _, entry in self.entries:
            is_named = entry.any_case and any(looks_like(summary, p) for p in entry.patterns)
            if is_named and entry.applies_to(target):
                return entry
        return None

    def entry_for_crash(self, attempt: Attempt, target: Installed) -> Entry | None:
        """The `any_case` entry for the report that has ended a process in this attempt."""
        is_crash = attempt.observed == "crashed" and names_a_report(attempt.problem)
        return self.entry_for_report(attempt.problem, target) if is_crash else None

    def stale(self, variants: Iterable[Variant]) -> list[Mistake]:
        """A complaint for each entry that matches no variant. It stops reading once all match."""
        unmatched = dict(self._by_case)
        for variant in variants if unmatched else ():
            if left := [p for p in unmatched.pop(variant[0], ()) if not p[1].covers(variant)]:
                unmatched[variant[0]] = left
            if not unmatched:
                break
        return [
            Mistake(line, f"the entry for '{entry.case}' matches no case; remove it", self.path)
            for line, entry in sorted(chain(*unmatched.values()), key=lambda pair: pair[0])
        ]

    @cached_property
    def _by_case(self) -> dict[str, list[tuple[int, Entry]]]:
        grouped: dict[str, list[tuple[int, Entry]]] = {}
        for line, entry in self.entries:
            grouped.setdefault(entry.case, []).append((line, entry))
        return grouped


def read_baseline(path: Path) -> Baseline:
    with mistakes_in(path):
        document = read_yaml(path)
        file = convert(document, BaselineFile, 1, "baseline")
        written = document["known_failures"]
        entries = [(line_of(written, n, 1), entry) for n, entry in enumerate(file.known_failures)]
        for (line, entry), keys in zip(entries, written, strict=True):
            _check(entry, file.format, keys, line)
    return Baseline(path, entries)


def _check(entry: Entry, format: int, written: object, line: int) -> None:
    if entry.defect is not None and entry.defect not in DEFECTS:
        text = f"unknown defect '{entry.defect}'; {nearest(entry.defect, DEFECTS)}"
        raise Mistake(line_of(written, "defect", line), text)
    if not entry.why:
        raise Mistake(line, "an entry needs a 'reason', a 'defect', or a feature in 'until'")
    if format > 1 and not entry.patterns:
        raise Mistake(line, "an entry needs 'looks_like', which --pb-update-baseline writes")
    if entry.any_case and not all(map(names_a_report, entry.patterns or [""])):
        text = "with 'any_case', each pattern must begin with a tool, as in 'LeakSanitizer: '"
        raise Mistake(line_of(written, "looks_like", line), text)
    check_keys(check_bound, entry, written, line, "since", "until")
    check_keys(lambda releases: list(map(parse_version, releases)), entry, written, line, "not_on")
