"""Notes for the end of a run, each said once. This loads in every project."""

from typing import Any

import pytest

_SAID = pytest.StashKey[set[str]]()


def say_once(terminalreporter: Any, note: str) -> None:
    said = terminalreporter.config.stash.setdefault(_SAID, set())
    if note and note not in said:
        said.add(note)
        terminalreporter.line(note, yellow=True)


class ReportedNotes:
    """Says the notes that tests put into their reports, which xdist carries to the controller."""

    def __init__(self) -> None:
        self._notes: dict[str, None] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._notes[getattr(report, "pb_note", "")] = None

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for note in self._notes:
            say_once(terminalreporter, note)
