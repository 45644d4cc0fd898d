"""List Triton's releases with what each added, broke and mended."""

import textwrap
from collections.abc import Iterator

from pbconform.bundled import bundled
from pbconform.cli import new_parser, show
from pbconform.protocol.release_table import RELEASES, ReleaseRow
from pbconform.protocol.versions import parse_version, row_of, show_release
from pbconform.report.baseline import read_baseline
from pbconform.report.defects import render_defects


def main(arguments: list[str]) -> int:
    parser = new_parser("releases", __doc__)
    parser.add_argument("names", nargs="*", metavar="RELEASE", help="only these: 2.51 or 24.10")
    parser.add_argument("--defects", action="store_true", help="print the page of known defects")
    options = parser.parse_args(arguments)
    if options.defects and options.names:
        parser.error("--defects covers every release, so it takes none")
    if options.defects:
        show([render_defects(read_baseline(bundled("reports/baselines/triton.yaml")))])
        return 0
    try:
        rows = [_row(name) for name in options.names] or RELEASES
    except ValueError as error:
        parser.error(str(error))
    show(line for row in rows for line in _lines(row))
    return 0


def _row(name: str) -> ReleaseRow:
    if row := row_of(version := parse_version(name)):
        return row
    ends = f"{RELEASES[0].tag} to {RELEASES[-1].tag}"
    raise ValueError(f"Triton {show_release(version)} is outside the table, which has {ends}")


def _lines(row: ReleaseRow) -> Iterator[str]:
    evidence = f"run on {' and '.join(map(str.upper, row.run_on))}" if row.run_on else "inferred"
    yield f"{row.version} ({row.tag}): Python {row.python}, NumPy {row.numpy}; {evidence}"
    for verb, changes in (("adds", row.adds), ("breaks", row.breaks)):
        for name, change in changes.items():
            text = f"{verb} {name} ({change.part}): {change.what}"
            yield textwrap.fill(text, 100, initial_indent="  ", subsequent_indent="      ")
    yield from (f"  mends {name}" for name in row.mends)
