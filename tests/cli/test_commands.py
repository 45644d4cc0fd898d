"""What every subcommand has in common."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pbconform.api.starting import read_placeholders

RESULTS = str(Path(__file__).parents[1] / "samples/results-format-1.json")


@pytest.mark.parametrize(
    ("words", "status"),
    [
        (["targets", "reference"], 128 + signal.SIGPIPE),
        (["check", "--help"], 128 + signal.SIGPIPE),
        # The sample has a case that ended in an error.
        (["diff", RESULTS, RESULTS], 1),
    ],
    ids=["targets", "help", "a verdict stays"],
)
def test_a_reader_that_has_left_causes_no_traceback(words, status, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        command = [sys.executable, "-m", "pbconform", *words]
        finished = subprocess.run(command, stdout=pipe, stderr=subprocess.PIPE, timeout=120)
    assert (finished.returncode, finished.stderr) == (status, b"")


@pytest.mark.parametrize("lines", [["llm=a", "llm/size=1"], ["llm/size=1", "llm=a"]])
def test_a_name_cannot_be_both_a_placeholder_and_a_model(lines):
    with pytest.raises(ValueError, match="'llm' is given both"):
        read_placeholders(lines)
