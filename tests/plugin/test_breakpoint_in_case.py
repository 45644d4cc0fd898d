"""`breakpoint()` in a model that a YAML case calls."""

import os

import pytest
from model_sources import write_class
from test_breakpoint import Terminal

MODEL = """
    def execute(self, requests):
        breakpoint()
        return [answer(1)]
"""
CASES = """
repository: models
cases:
  - id: stops
    timeout: 600
    steps:
      - {infer: stops, takes: {at_most: 600}}
      - {infer: other, expect: {outputs: {Y: [2]}}}
"""
# So that the test can stay at the prompt for an hour without waiting.
MOVABLE_TIME = """
import os, time
real = time.monotonic
time.monotonic = lambda: real() + 3600 * os.path.exists("an-hour-later")
"""


def test_time_at_the_prompt_counts_towards_neither_timeout_nor_takes(pytester):
    write_class(pytester.path / "models", "stops", MODEL)
    write_class(pytester.path / "models", "other", "def execute(self, _): return [answer(2)]")
    pytester.makefile(".cases.yaml", my=CASES)
    pytester.makeconftest(MOVABLE_TIME)
    terminal = Terminal(pytester.path)
    try:
        terminal.read_until("(Pdb) ")
        (pytester.path / "an-hour-later").touch()
        terminal.enter("continue", until="pbconform on reference")
        assert terminal.process.wait(60) == pytest.ExitCode.OK
    finally:
        terminal.process.kill()
        terminal.process.wait()
        os.close(terminal.near)
        os.close(terminal.far)
