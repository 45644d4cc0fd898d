"""The known failures of a target, or of a range of releases."""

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
from pbconform.report.symptoms import looks_like, symptoms_of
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
    """Its id, or `FILE::ID` with the file relative to the baseline."""
    kind: FailureKind | Annotated[list[FailureKind], Meta(min_length=1)]
    reason: _Text | None = None
    where: dict[str, str | list[str]] = {}
    """Only the variants with these labels."""
    intermittent: bool = False
    """The target itself races, so a pass is no surprise."""
    looks_like: _Text | Annotated[list[_Text], Meta(min_length=1)] | None = None
    """Patterns for its symptoms. Without any, as in format 1, every failure of its kind fits."""
    defect: str | None = None
    """One from the table of releases, which gives the entry its releases and its reason."""
    since: Bound = None
    until: Bound = None
    not_on: list[str] = []
    """The releases within its range whose server does not fail so."""
    numpy_below: Annotated[str, Meta(pattern=r"^\d+\.\d+$")] | None = None
    """The first NumPy with which stubs no longer fail so."""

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
        # Only the twin on a device has a label for that axis.
        case, labels = variant[0], {"device": "cpu", **variant[1]}
        # The matrix's axis `batching` was once `company`, and stored files on either side say so.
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
    """In 2, every entry must have `looks_like`."""
    known_failures: list[Entry]


@dataclass(frozen=True)
class Baseline:
    path: Path
    entries: list[tuple[int, Entry]]
    """Each with its line."""

    def prefix_for(self, file: Path) -> str:
        """What goes before an id, to name the case of this file and of no other."""
        return f"{os.path.relpath(file.resolve(), self.path.resolve().parent)}::"

    def name_of(self, case_id: str, file: Path, has_namesake: bool) -> str:
        """An id alone means nothing if a case of another file has it too."""
        full = self.prefix_for(file) + case_id
        return full if has_namesake or full in self._by_case else case_id

    def entry_for(self, variant: Variant, target: Installed) -> Entry | None:
        """The first that fits is the one that counts."""
        for _, entry in self._by_case.get(variant[0], ()):
            if entry.covers(variant) and entry.applies_to(target):
                return entry
        return None

    def stale(self, variants: Iterable[Variant]) -> list[Mistake]:
        """A complaint for each entry that matches no case. Reads no further than it must."""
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
    check_keys(check_bound, entry, written, line, "since", "until")
    check_keys(lambda releases: list(map(parse_version, releases)), entry, written, line, "not_on")
