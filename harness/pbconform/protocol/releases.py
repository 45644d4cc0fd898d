"""Answers questions about releases from their table: which one has a feature or a defect."""

from typing import NamedTuple, Protocol

from pbconform.protocol.release_table import RELEASES, Part
from pbconform.protocol.versions import (
    NEWEST,
    NEWEST_LISTED,
    OLDEST_LISTED,
    Version,
    parse_version,
    row_of,
    show_release,
    version_before,
)


class Versioned(Protocol):
    """A server, with a backend that may be another release's."""

    @property
    def server_version(self) -> Version: ...

    @property
    def backend_version(self) -> Version: ...


def version_of(part: Part, target: Versioned) -> Version:
    return target.backend_version if part == "backend" else target.server_version


class Trait(NamedTuple):
    """A feature or a defect, with the releases that have it."""

    part: Part
    what: str
    otherwise: str
    first: Version
    mended: Version | None = None
    """The first release without it again."""

    def is_in(self, version: Version) -> bool:
        return self.first <= version and (self.mended is None or version < self.mended)

    def is_on(self, target: Versioned) -> bool:
        return self.is_in(version_of(self.part, target))

    @property
    def releases(self) -> str:
        """As in `2.61 (25.09) to 2.71 (26.07)`."""
        first = show_release(self.first)
        if self.mended is None:
            return f"{first} and later"
        last = version_before(self.mended)
        return first if last == self.first else f"{first} to {show_release(last)}"


_MENDED = {name: parse_version(row.version) for row in RELEASES for name in row.mends}

FEATURES = {
    name: Trait(*change, parse_version(row.version))
    for row in RELEASES
    for name, change in row.adds.items()
}
DEFECTS = {
    name: Trait(*change, parse_version(row.version), _MENDED.get(name))
    for row in RELEASES
    for name, change in row.breaks.items()
}


def has_been_run(version: Version, device: str) -> bool:
    """Whether the matrix has run on it. What the table says of any other release is inferred."""
    row = row_of(version)
    return row is not None and device in row.run_on


def unlike_its_container(version: Version, who: str, python: str, numpy: str) -> str:
    """A sentence, unless the release's stock container has this Python and this major NumPy."""
    row = row_of(min(version, NEWEST_LISTED))
    if row is None or version == NEWEST or version < OLDEST_LISTED:
        return ""
    differences = [(f"Python {python}", f"Python {row.python}")] * (python != row.python)
    if numpy.partition(".")[0] != str(row.numpy):
        differences.append((f"NumPy {numpy}", f"NumPy {row.numpy}"))
    if not differences:
        return ""
    here, there = (" and ".join(side) for side in zip(*differences, strict=True))
    return (
        f"{who} run with {here}, but the container of Triton {show_release(version)} has {there}."
    )
