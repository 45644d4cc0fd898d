"""Comparisons of made-up targets, whose paths only say how long they took."""

import os
import re
import signal
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest

from pbconform.bench import outcome
from pbconform.bench.comparison import Comparison
from pbconform.bench.timing import on_one_core, take_turns
from pbconform.cli import main
from pbconform.paths import PATHS, CallPath, WrongAnswerError
from pbconform.protocol.errors import CrashError, DeadlineError, LoadError, TargetError
from pbconform.targets import open_target


class Made:
    """A target on which a call of a path takes what `seconds` gives for the path's name."""

    name = "made"

    def __init__(self, seconds=lambda name: 1e-3, capabilities=("process-control", "streaming")):
        self.seconds, self.capabilities = seconds, capabilities
        self.started = self.closed = 0

    def load(self, model, timeout):
        pass

    def close(self):
        self.closed += 1

    def start(self, options):
        self.started += 1
        parts = {"stubs": list, "logs": lambda: "last words", "exit_status": lambda: None}
        return SimpleNamespace(seconds=self.seconds, load=self.load, close=self.close, **parts)


def made_path(name, *needs):
    return CallPath(name, "", ("m",), lambda session, n, _: n * session.seconds(name), needs)


def compare(old, new, paths=None):
    paths = paths or [made_path("first"), made_path("second", "streaming")]
    timings = Comparison(old, new, 1.25, pins=False).run(paths)
    text = re.sub(" +", " ", "\n".join(outcome.lines(timings, 1.25)))
    return text, outcome.exit_status(timings)


def test_only_the_slower_path_gets_more_rounds_and_fails_the_run():
    new = Made(lambda name: 2e-3 if name == "second" else 1e-3)
    text, status = compare(Made(), new)
    assert "first 1 ms 1 ms 1.00x 1.00x to 1.00x 4 ok" in text
    assert "second 1 ms 2 ms 2.00x 2.00x to 2.00x 12 SLOWER" in text
    assert text.endswith("Slower by more than 25%: second\nWithin 25%: 1 of 2")
    assert (status, new.started, new.closed) == (1, 12, 12)


def test_a_faster_build_passes():
    assert compare(Made(lambda name: 5e-3), Made())[1] == 0


@pytest.mark.parametrize(
    "machine", [lambda n: 1.3**n * 1e-9, lambda n: 2e-3 if n % 2 else 1e-3], ids=["drift", "order"]
)
def test_what_the_machine_does_to_both_sides_cancels_out(machine):
    ticks = count()
    old, new = (Made(lambda name: machine(next(ticks))) for _ in range(2))
    text, status = compare(old, new)
    assert (text.count("1.00x to 1.00x 4 ok"), status) == (2, 0)


@pytest.mark.parametrize(
    ("error", "side", "word", "wanted"),
    [
        (WrongAnswerError, "new", "WRONG ANSWER", 1),
        (CrashError, "new", "CRASH", 1),
        (DeadlineError, "new", "TIMEOUT", 1),
        (CrashError, "old", "CRASH", 2),
    ],
)
def test_a_failure_is_never_a_time(error, side, word, wanted):
    def seconds(name):
        if name == "first" and broken.started == 2:
            raise error("it broke")
        return 1e-3

    broken = Made(seconds)
    text, status = compare(**{"old": Made(), "new": Made(), side: broken})
    assert f"\nfirst {word} on the {side} side\nsecond 1 ms 1 ms 1.00x" in text
    assert "it broke" in text
    assert ("last words" in text) == (error is not WrongAnswerError)
    assert (status, broken.closed) == (wanted, broken.started)


def test_a_build_that_loads_nothing_fails_every_path_once():
    def load(model, timeout):
        raise LoadError("INTERNAL", "undefined symbol")

    old, new = Made(), Made()
    new.load = load
    text, status = compare(old, new)
    assert "first, second: failed start on the new side" in text
    assert (text.count("undefined symbol"), status, old.closed, new.closed) == (1, 1, 1, 1)


def test_a_path_that_one_side_lacks_is_not_compared():
    old = Made(capabilities=["process-control"])
    text, status = compare(old, Made())
    assert "second not compared: old: made lacks streaming" in text
    assert status == 0
    assert compare(old, Made(), [made_path("only", "streaming")])[1] == 2


def test_a_server_that_cannot_be_started_anew_is_refused():
    with pytest.raises(TargetError, match="already runs"):
        compare(Made(capabilities=[]), Made())


def test_a_dead_stub_is_a_crash_and_no_wrong_answer():
    def kill_first(session, calls, timeout):
        os.kill(session.stubs()[0].pid, signal.SIGKILL)
        return PATHS["plain"].drive(session, calls, timeout)

    target = open_target("reference")
    text, _ = compare(target, target, [replace(PATHS["plain"], drive=kill_first)])
    target.close()
    assert "plain CRASH on the old side" in text


def test_turns_change_their_order():
    ticks = count()
    assert take_turns([lambda: [next(ticks)]] * 2, 4) == [[0, 3, 4, 7], [1, 2, 5, 6]]


def test_the_cores_are_given_back():
    before = os.sched_getaffinity(0)
    with on_one_core(0):
        assert os.sched_getaffinity(0) == {min(before)}
    assert os.sched_getaffinity(0) == before


def test_the_command_prints_a_row_for_each_path(capsys):
    """No time can reach this threshold."""
    targets = ["--target=reference", "--against=reference:http", "--threshold=1e9"]
    assert main(["bench", "plain", *targets, "send", "load"]) == 0
    text = re.sub(" +", " ", capsys.readouterr().out)
    assert text.startswith("old: reference:http\nnew: reference\n")
    rows = re.findall(r"^(\w+)(?: [\d.]+ .?s){2} [\d.]+x [\d.]+x to [\d.]+x 4 ok$", text, re.M)
    assert rows == ["plain", "load"]
    assert "send not compared: old: reference:http lacks streaming" in text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "nothing to compare"),
        ("--against=reference sned", "there is no path 'sned'"),
        ("--against=reference --threshold=nan", "not a percentage"),
        ("--against=reference --threshold=0", "not a percentage"),
        ("--against=nowhere", "unknown target"),
        ("--against-dir=old", "needs a Triton target"),
    ],
)
def test_bad_input(capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        main(["bench", "--target=reference", *arguments.split()])
    assert message in capsys.readouterr().err
