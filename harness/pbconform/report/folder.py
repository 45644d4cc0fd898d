"""Writes the files of a report folder: `results.json`, `report.html` and `summary.md`."""

import os
from collections.abc import Mapping
from pathlib import Path

import msgspec

from pbconform.protocol.results import CaseResult
from pbconform.report.page import render_page
from pbconform.report.results_file import NAME, Results, in_order
from pbconform.report.summary import render_summary
from pbconform.report.table import Catalogue, Table

PAGE = "report.html"
SUMMARY = "summary.md"


def write_reports(folder: Path, runs: Mapping[str, Results], catalogue: Catalogue) -> None:
    table = Table(runs, catalogue)
    _write_whole(folder / PAGE, render_page(table).encode())
    _write_whole(folder / SUMMARY, render_summary(table).encode())


def write_results(folder: Path, results: Results) -> None:
    ordered = msgspec.structs.replace(results, cases=in_order(results.cases))
    _write_whole(folder / NAME, msgspec.json.format(msgspec.json.encode(ordered)) + b"\n")


def _write_whole(path: Path, data: bytes) -> None:
    """A reader finds the old file or the new one, never a part."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(data)
    partial.replace(path)


class Journal:
    """A `results.json` that is valid after every case, so that even `kill -9` loses no result.

    The list of cases comes first in the file, and the text that closes the document follows it. One
    write puts the next case where that text was, with the new closing text behind it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        # If this run is killed, the reports of an earlier one must not be taken for its own.
        for name in (PAGE, SUMMARY):
            (folder / name).unlink(missing_ok=True)
        opening = b'{"format": 1, "cases": ['
        self._file = os.open(folder / NAME, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
        self._size = self._end_of_cases = os.write(self._file, opening)
        self._start_of_cases = self._end_of_cases
        self._separator = b"\n"

    def update(self, results: Results, *cases: CaseResult | None) -> None:
        added = b""
        if any(cases):
            added = self._separator + b",\n".join(map(msgspec.json.encode, cases))
            self._separator = b",\n"
        closing = msgspec.json.encode({"target": results.target, "run": results.run})
        # If the old closing text was longer, spaces overwrite the rest of it.
        data = (added + b"\n], " + closing[1:]).ljust(self._size - self._end_of_cases)
        self._size = self._end_of_cases + os.pwrite(self._file, data, self._end_of_cases)
        self._end_of_cases += len(added)

    def rewrite(self, results: Results) -> None:
        """Write every case again, since an earlier one has changed."""
        self._end_of_cases, self._separator = self._start_of_cases, b"\n"
        self.update(results, *results.cases)

    def close(self) -> None:
        os.close(self._file)
