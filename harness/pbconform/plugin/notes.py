"""Tells the user, at the end of a run, what pytest's own summary would not.

Everything here is learnt from test reports, since under xdist the controller sees nothing else.
This module is loaded in every project.
"""

import re
from pathlib import Path
from typing import Any

import pytest

from pbconform.text.control_characters import escape_controls

_NEARLY_A_CASE_FILE = re.compile(r"\.cases\.ya?ml$", re.IGNORECASE)
_SAID = pytest.StashKey[set[str]]()


def say_once(terminalreporter: Any, note: str) -> None:
    """The recorder and the tests may have the same thing to say about the target."""
    said = terminalreporter.config.stash.setdefault(_SAID, set())
    if note and note not in said:
        said.add(note)
        terminalreporter.line(note, yellow=True)


class ClosingNotes:
    def __init__(self) -> None:
        self._notes: list[str] = []
        self._batched: dict[str, bool] = {}
        """Whether any test gave a batch to each model that has a dynamic batcher."""
        self._has_unsupported = self._has_run = False

    def pytest_collect_file(self, file_path: Path) -> None:
        name = file_path.name
        if _NEARLY_A_CASE_FILE.search(name) and not name.endswith(".cases.yaml"):
            note = f"pbconform: {name} was not collected, since it does not end in .cases.yaml"
            self._notes.append(note)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if note := getattr(report, "pb_note", ""):
            self._notes.append(note)
        for model, batched in getattr(report, "pb_batched", {}).items():
            self._batched[model] = batched or self._batched.get(model, False)
        if report.when == "call" and (not report.skipped or hasattr(report, "wasxfail")):
            self._has_run = True
        elif hasattr(report, "pb_result"):
            self._has_unsupported = True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # To pytest an unsupported case is a skip, and a run of nothing but skips passes.
        if self._has_unsupported and not self._has_run and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._has_unsupported and not self._has_run:
            terminalreporter.line("pbconform: no case ran, as the target supports none", red=True)
        for note in self._notes:
            say_once(terminalreporter, note)
        if alone := sorted(model for model, batched in self._batched.items() if not batched):
            terminalreporter.line(
                f"pbconform: {escape_controls(', '.join(alone))} can get batches, but was only "
                "ever tested with one request per execute. pb_server.batch() sends several.",
                yellow=True,
            )
