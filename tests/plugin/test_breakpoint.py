"""`breakpoint()` in a model, under a real pytest on a pseudo-terminal."""

import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time

import pytest
from model_sources import write_class

OUTER = """
    def execute(self, requests):
        secret = number(requests[0]) * 6
        breakpoint()
        reply = call("inner", secret).exec()
        return [reply]
"""
INNER = """
    def execute(self, requests):
        import pdb; pdb.set_trace()
        return [answer(number(requests[0]) + 1)]
"""
# Its sequence would idle out at a prompt, as the request would time out.
TEST = """
def test(pb_server):
    flags = {"sequence_id": 1}
    pb_server.infer("counter", parameters={**flags, "sequence_start": True})
    assert pb_server.infer("outer", {"X": [7]}, timeout=2)["Y"].tolist() == [101]
    pb_server.infer("counter", parameters={**flags, "sequence_end": True})
"""


class Terminal:
    def __init__(self, directory):
        self.near, self.far = pty.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "pytest", "--color=no"],
            stdin=self.far,
            stdout=self.far,
            stderr=self.far,
            cwd=directory,
            env={**os.environ, "TERM": "dumb"},
            preexec_fn=self._take_control,
        )
        self._unread = ""

    def _take_control(self):
        # A shell's background job ignores SIGINT, and so would its children.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        os.setsid()
        os.close(os.open(os.ttyname(self.far), os.O_RDWR))

    def read_until(self, text):
        deadline = time.monotonic() + 60
        while text not in self._unread:
            ready, _, _ = select.select([self.near], [], [], max(0, deadline - time.monotonic()))
            assert ready, f"no {text!r} in {self._unread!r}"
            self._unread += os.read(self.near, 4096).decode()
        seen, _, self._unread = self._unread.partition(text)
        return seen

    def enter(self, command, until="(Pdb) "):
        os.write(self.near, command.encode() + b"\n")
        return self.read_until(until)


@pytest.fixture
def terminal(pytester):
    models = pytester.path / "models"
    write_class(models, "outer", OUTER)
    write_class(models, "inner", INNER)
    idle = "sequence_batching { max_sequence_idle_microseconds: 2000000 }"
    write_class(models, "counter", "def execute(self, requests): return [answer(1)]", idle)
    pytester.makeini("[pytest]\npb_repository = models")
    pytester.makepyfile(TEST)
    terminal = Terminal(pytester.path)
    yield terminal
    terminal.process.kill()
    terminal.process.wait()
    os.close(terminal.near)
    os.close(terminal.far)


def test_the_prompt_works_and_its_time_is_free(terminal):
    assert "outer/1/model.py" in terminal.read_until("(Pdb) ")
    assert "42" in terminal.enter("print(secret)")
    # Longer than both of the test's limits.
    time.sleep(2.5)
    terminal.enter("secret = 100")
    if sys.version_info >= (3, 13):
        # It has stopped at the breakpoint's own line, and not at the next.
        terminal.enter("next")
    assert "inner/1/model.py" in terminal.enter("next")
    assert "100" in terminal.enter("p number(requests[0])")
    assert "-> return [reply]" in terminal.enter("continue")
    terminal.enter("continue", until="1 passed")
    assert terminal.process.wait(60) == pytest.ExitCode.OK


def test_ctrl_c_at_the_prompt_leaves_a_usable_terminal(terminal):
    terminal.read_until("(Pdb) ")
    os.write(terminal.near, b"\x03")
    terminal.read_until("KeyboardInterrupt")
    assert terminal.process.wait(60) == pytest.ExitCode.INTERRUPTED
    assert termios.tcgetattr(terminal.far)[3] & termios.ECHO
