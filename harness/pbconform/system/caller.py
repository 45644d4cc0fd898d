"""What stubs borrow from the process that starts them: its terminal, and its coverage run.

The pytest plugin imports this in every project, so it needs only the standard library.
"""

import os
import sys
from typing import Any

terminal = [0, 1, 2]
"""The user's input, output and error streams. A test runner that captures them puts copies here."""

has_started_a_server = False
"""From then on, whatever a test runner reports may hold a model's words."""

first_directory = os.getcwd()
"""What relative paths in the settings of a coverage run mean."""


def coverage_run() -> Any:
    """The `coverage.Coverage` that is measuring this process, if any."""
    coverage = sys.modules.get("coverage")
    return coverage and coverage.Coverage.current()
