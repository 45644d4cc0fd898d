"""A short seeded run of `reliability/parsers.py`, in a process that a crash can end."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "reliability/parsers.py"


@pytest.mark.parametrize("parser", ["ring", "arena", "messages", "bytes", "http"])
def test_good_input_survives_and_corrupt_input_is_refused_or_contained(parser):
    command = [sys.executable, SCRIPT, parser, "--count", "2000"]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (run.returncode, run.stderr) == (0, "")
    assert re.search(r"2000 inputs .*: \d+ contained, \d+ exact, \d+ refused", run.stdout)
