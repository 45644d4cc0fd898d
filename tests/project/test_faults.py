"""Short runs of the fault rounds and the soak. Only the full runs judge time."""

import subprocess
import sys
from pathlib import Path

import pytest

import pbconform
from pbconform.system.threads import side_by_side

RELIABILITY = Path(__file__).parents[2] / "reliability"


def run(script, *arguments):
    command = [sys.executable, RELIABILITY / script, *arguments]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.mark.parametrize(
    ("each", "kinds"),
    [
        (5, "kill-stub exhaust-descriptors exhaust-shared-memory"),
        (1, "stop-stub kill-fork-server stop-fork-server fill-regions"),
        (1, "kill-child-host stop-child-host kill-serve kill-caller ctrl-c"),
        (1, "stop-worker kill-controller"),
        pytest.param(1, "ctrl-c-on-triton kill-caller-on-triton", marks=pytest.mark.triton),
    ],
)
def test_callers_are_told_and_nothing_remains(each, kinds):
    table = run("faults.py", f"--each={each}", "--limit=60", *kinds.split())
    for kind in kinds.split():
        assert f"| {kind} | {each} | 0 |" in table


def test_mixed_requests_are_neither_lost_repeated_nor_reordered():
    assert "None lost" in run("soak.py", "--requests=5000")


def test_every_stream_of_a_dead_stub_is_told(write_model):
    body = """
        self.senders = [*getattr(self, "senders", []), request.get_response_sender()]
        if len(self.senders) == 3:
            os._exit(3)
    """
    models = write_model("mortal", body, "model_transaction_policy { decoupled: true }")
    with pbconform.start(models) as server:
        # The third dies in execute, and so gets Triton's own error.
        for stream in [server.stream("mortal") for _ in range(3)][:2]:
            with pytest.raises(pbconform.FindingError, match="exited with status 3"):
                next(stream)


def test_a_failure_does_not_stop_the_loads_that_wait_their_turn():
    begun = []

    def load(number):
        begun.append(number)
        return 1 / number

    with pytest.raises(ZeroDivisionError):
        side_by_side(load, range(20), at_once=1)
    assert begun == list(range(20))
