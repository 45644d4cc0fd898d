"""Answers questions about releases from their table: which one has a feature or a defect."""

from typing import NamedTuple, Protocol

from pbconform.protocol.findings import FindingKind
from pbconform.protocol.release_table import RELEASES, Component
from pbconform.protocol.versions import (
    NEWEST,
    NEWEST_LISTED,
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


def version_of(part: Component, target: Versioned) -> Version:
    return target.backend_version if part == "backend" else target.server_version


class Trait(NamedTuple):
    """A feature or a defect, with the releases that have it."""

    part: Component
    what: str
    otherwise: str
    breaks: str
    first: Version
    mended: Version | None = None
    """The first release without it again."""

    def is_in(self, version: Version) -> bool:
        return self.first <= version and (self.mended is None or version < self.mended)

    def is_on(self, target: Versioned) -> bool:
        return self.is_in(version_of(self.part, target))

    def release_of(self, target: Versioned) -> str:
        """The release of the target's server or backend, whichever this trait belongs to."""
        return show_release(version_of(self.part, target))

    @property
    def releases(self) -> str:
        """The releases that have it, in words such as `2.61 (25.09) to 2.71 (26.07)`."""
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


def tritons_with(defect: str) -> str:
    """The releases with a defect, in words such as `Triton 2.51 (24.10) and later`."""
    return f"Triton {DEFECTS[defect].releases}"


def finding_for(name: str, model: str, version: Version) -> tuple[FindingKind, str] | None:
    """What to tell a model that depends on this feature, or on what this defect breaks."""
    release = f"Triton {show_release(version)}"
    if defect := DEFECTS.get(name):
        text = (
            f"'{model}' uses {defect.breaks}, which is broken in {release}: {defect.what} "
            f"The defect is in {defect.releases}."
        )
        return ("broken-in-release", text) if defect.is_in(version) else None
    feature = FEATURES[name]
    text = (
        f"'{model}' uses {feature.what}, which {release} lacks: it {feature.otherwise}. "
        f"Triton {show_release(feature.first)} has it."
    )
    return None if feature.is_in(version) else ("api-missing", text)


def has_been_run(version: Version, device: str) -> bool:
    """Whether the matrix has run on this release. What the table says of others is inferred."""
    row = row_of(version)
    return row is not None and device in row.run_on


class Packages(NamedTuple):
    """The versions that models run with."""

    python: str
    numpy: str

    def __str__(self) -> str:
        return f"Python {self.python}, NumPy {self.numpy}"

    def unlike_container(self, version: Version) -> str:
        """A warning if that release's stock container has another Python, or major NumPy."""
        row = row_of(min(version, NEWEST_LISTED))
        if row is None or version == NEWEST:
            return ""
        pairs = []
        if self.python != row.python:
            pairs.append((f"Python {self.python}", f"Python {row.python}"))
        if self.numpy.partition(".")[0] != str(row.numpy):
            pairs.append((f"NumPy {self.numpy}", f"NumPy {row.numpy}"))
        if not pairs:
            return ""
        here, there = (" and ".join(side) for side in zip(*pairs, strict=True))
        container = f"the stock container of Triton {show_release(version)}"
        return f"Models run with {here} here, but {container} has {there}."


class Installed(Versioned, Protocol):
    @property
    def stub_packages(self) -> Packages | None: ...
