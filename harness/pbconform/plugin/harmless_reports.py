"""Takes a model's control characters out of pytest's reports, so that no terminal obeys them.

The terminal output, its summaries and the JUnit file are all made from those reports. This module
is loaded in every project, but changes nothing until the process has started a server.
"""

import re
from collections.abc import Generator
from typing import Any

import pytest

from pbconform.system import caller
from pbconform.text.control_characters import escape_controls

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


# This wrapper must be the outermost, since some of the others write the text of a failure.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    report = yield
    if caller.has_started_a_server:
        _escape_report(item.config, report)
    return report


def _escape_report(config: pytest.Config, report: pytest.TestReport) -> None:
    in_colour = getattr(config.pluginmanager.get_plugin("terminalreporter"), "hasmarkup", False)

    def escaped(value: Any) -> Any:
        if isinstance(value, str):
            # pytest colours comparisons and captured logs. Its colours cannot be told from a
            # model's, so both are removed, rather than escaped into clutter.
            return escape_controls(_COLOUR.sub("", value) if in_colour else value)
        if isinstance(value, dict):
            return {key: escaped(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(escaped, value))
        return tuple(map(escaped, value)) if isinstance(value, tuple) else value

    report.sections = escaped(report.sections)
    if hasattr(report, "wasxfail"):
        report.wasxfail = escaped(report.wasxfail)
    if report.longrepr is not None:
        # A traceback is a tree of pytest's private objects, and these hooks make it plain data.
        data = config.hook.pytest_report_to_serializable(config=config, report=report)
        if (harmless := escaped(data["longrepr"])) != data["longrepr"]:
            data["longrepr"] = harmless
            copy = config.hook.pytest_report_from_serializable(config=config, data=data)
            report.longrepr = copy.longrepr
