"""Triton's two names for a release: a version such as 2.51, and a container tag such as 24.10."""

import re
import time

from pbconform.protocol.release_table import RELEASES, ReleaseRow

Version = tuple[int, int, int]

NEWEST: Version = (9999, 0, 0)

_VERSION = re.compile(r"2\.\d+(\.\d+)?", re.ASCII)
_TAG = re.compile(r"[rR]?(\d\d\.(?:0[1-9]|1[0-2]))(-py3)?", re.ASCII)


def _numbers(text: str) -> Version:
    major, minor, patch = map(int, [*text.split("."), "0"][:3])
    return major, minor, patch


def _months(tag: str) -> int:
    return 12 * int(tag[:2]) + int(tag[3:]) - 1


_ROWS = {_numbers(release.version): release for release in RELEASES}
_BY_TAG = {release.tag: version for version, release in _ROWS.items()}
NEWEST_LISTED = max(_ROWS)
# After the table's end, each month is taken to bring one minor version.
_MONTHS_AHEAD_OF_MINOR = _months(RELEASES[-1].tag) - NEWEST_LISTED[1]


def parse_version(text: str) -> Version:
    """Read a version or a tag. A tag may also be written like upstream's branches: r24.10."""
    # Nothing is known of later releases, but one that is years away is a typing mistake.
    end_of_next_year = 12 * (time.gmtime().tm_year + 1 - 2000) + 11
    last_minor = end_of_next_year - _MONTHS_AHEAD_OF_MINOR
    version = _numbers(text) if _VERSION.fullmatch(text) else None
    if found := _TAG.fullmatch(text):
        if (tag := found[1]) < RELEASES[0].tag:
            raise ValueError(f"{text!r} is older than {RELEASES[0].tag}, the first known container")
        version = _BY_TAG.get(tag) or (2, _months(tag) - _MONTHS_AHEAD_OF_MINOR, 0)
    if version and version[1] <= max(last_minor, NEWEST_LISTED[1]):
        return version
    raise ValueError(
        f"{text!r} is neither a Triton version, such as 2.51, nor a container tag, such as 24.10"
    )


def row_of(version: Version) -> ReleaseRow | None:
    """A version's row. A patch release without one gets the row of the release it patches."""
    return _ROWS.get(version) or _ROWS.get((*version[:2], 0))


def tag_of(version: Version) -> str:
    """The container's tag, or nothing for a version that no container is known to have."""
    if row := row_of(version):
        return row.tag
    if version == NEWEST or version < NEWEST_LISTED:
        return ""
    year, month = divmod(version[1] + _MONTHS_AHEAD_OF_MINOR, 12)
    return f"{year}.{month + 1:02}"


def version_before(version: Version) -> Version:
    """The latest version in the table that is older than this one."""
    return max(listed for listed in _ROWS if listed < version)


def show_version(version: Version) -> str:
    return "newest" if version == NEWEST else ".".join(map(str, version)).removesuffix(".0")


def show_release(version: Version) -> str:
    """Both names, as in `2.51 (24.10)`."""
    tag = tag_of(version)
    return f"{show_version(version)} ({tag})" if tag else show_version(version)
