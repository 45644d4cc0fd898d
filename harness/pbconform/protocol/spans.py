"""`since` and `until`, with which a case or a baseline's entry names a range of releases."""

from collections.abc import Iterator
from typing import get_args

from msgspec import Struct

from pbconform.protocol.release_table import Component
from pbconform.protocol.releases import FEATURES, Versioned, version_of
from pbconform.protocol.versions import Version, parse_version, show_release, version_before
from pbconform.text.yaml_files import nearest


class Versions(Struct, forbid_unknown_fields=True, omit_defaults=True):
    backend: str | None = None
    server: str | None = None


Bound = str | list[str] | Versions | None
"""A feature, a release, several of those, or a release for each part.

`since` a feature includes the releases that have it, and `until` a feature those that lack it.
"""


def check_bound(bound: Bound) -> None:
    """Raise ValueError unless each of its names is a feature or a release."""
    list(_limits(bound))


def why_outside(since: Bound, until: Bound, target: Versioned) -> str | None:
    """Why the target is outside the range, or None if it is within it."""
    for part, first, _ in _limits(since):
        if (has := version_of(part, target)) < first:
            return f"needs {part} {show_release(first)}; the target's is {show_release(has)}"
    for part, limit, is_feature in _limits(until):
        has = version_of(part, target)
        # A release that is named includes its patch releases.
        if (has >= limit) if is_feature else (has[:2] > limit[:2]):
            last = show_release(version_before(limit) if is_feature else limit)
            return f"holds up to {part} {last}; the target's is {show_release(has)}"
    return None


def _limits(bound: Bound) -> Iterator[tuple[Component, Version, bool]]:
    if isinstance(bound, Versions):
        for part in get_args(Component):
            if (release := getattr(bound, part)) is not None:
                yield part, parse_version(release), False
        return
    for name in [bound] if isinstance(bound, str) else bound or ():
        if feature := FEATURES.get(name):
            yield feature.part, feature.first, True
        elif "." in name:
            yield from _limits(Versions(name, name))
        else:
            raise ValueError(f"unknown feature '{name}'; {nearest(name, FEATURES)}")
