import os
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from pbconform import InferenceError, Server
from pbconform.protocol.options import ServerOptions
from pbconform.targets import open_target

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def module(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return import_module


def test_a_row_is_repeated_after_a_crash_and_says_so(module, capsys):
    timing, servers = module("timing"), module("servers")
    pids = []

    def measure(server, samples):
        pids.append(server.session.pid)
        if len(pids) == 1:
            os.kill(pids[0], signal.SIGKILL)
        return [float(server.infer("echo", {"DATA": [3]})["DATA"][0])] * samples

    def start():
        options = ServerOptions(
            repositories=(str(servers.REPOSITORY),), load_at_start=("echo",), own_process=True
        )
        return Server(open_target("reference").start(options))

    with (
        timing.Contender(start, servers.has_crashed) as victim,
        servers.contender("reference", ["echo"]) as other,
    ):
        timing.Table("victim").compare([timing.Row("Row", measure, 1)], victim, other, rounds=1)
    assert len(set(pids)) == 3
    assert capsys.readouterr().out == (
        "| Row (repeated after 1 crash of Triton) | 3 s | 3 s | 1.00x |  |\n"
    )


def test_an_error_of_a_live_server_is_no_crash(module):
    timing, servers = module("timing"), module("servers")
    row = timing.Row("Row", lambda server, _: server.infer("absent"), 1)
    with servers.contender("reference", ["echo"]) as live, pytest.raises(InferenceError):
        live.sample(row)


def test_a_missed_goal_fails_the_command():
    """The reference cannot be a hundred times as fast as itself."""
    command = [sys.executable, BENCHMARKS / "run.py", "goals", "--against=reference"]
    done = subprocess.run([*command, "-k", "is_cancelled"], capture_output=True, timeout=120)
    assert done.returncode == 1
    assert b"- `is_cancelled()`: " in done.stderr
    assert b"of 100x" in done.stderr
