"""The terminal and the coverage run of the user's process, which its stubs share.

The pytest plugin imports this in every project, so it needs only the standard library.
"""

import os
import sys
from typing import Any

terminal = [0, 1, 2]
"""The user's input, output and error streams. A test runner that captures them puts copies here."""

has_started_a_server = False
"""Once this is true, a test runner's reports may hold text that a model wrote."""

first_directory = os.getcwd()
"""Relative paths in the settings of a coverage run start from this folder."""


def coverage_run() -> Any:
    """Return the `coverage.Coverage` that is measuring this process, if any."""
    coverage = sys.modules.get("coverage")
    return coverage and coverage.Coverage.current()
