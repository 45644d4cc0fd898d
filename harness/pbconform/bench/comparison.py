"""Runs the rounds of a comparison, until every path has a conclusion or has failed.

Each round starts a fresh server for each side, with the models of the paths that are still open.
A path's calls are then made in short bursts, on the two servers in turns. A burst is compared only
with the other side's burst beside it, and the round's ratio is the median of those quotients. So a
change in the machine's load cancels out unless it is as brief as a burst, and then it is outvoted.
The side that goes first changes with each round.

A path that fails on either side is finished, and has no time. Its servers may have been harmed, so
the round ends there, and the other paths go on with new ones.
"""

import statistics
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Literal

from pbconform.bench.statistic import Conclusion, conclude
from pbconform.bench.timing import on_one_core, take_turns
from pbconform.paths import PATHS, REPOSITORY, WAIT_SECONDS, CallPath, WrongAnswerError
from pbconform.protocol.errors import CrashError, DeadlineError, LoadError, TargetError
from pbconform.protocol.options import ServerOptions
from pbconform.system.threads import side_by_side
from pbconform.targets.interface import Session, Target, wait_until

SideName = Literal["old", "new"]
FailureKind = Literal["wrong answer", "crash", "timeout", "failed start"]

# A burst spans a few of the kernel's time slices, so that each gets its share of a busy core.
_BURST_SECONDS = 0.012
_TURNS = 8
# The first calls of a path import code and grow shared memory. As many more give its pace.
_WARM_UP_CALLS = 4
# A connection breaks a moment before its process can be seen to have ended.
_ENDING_SECONDS = 0.5
# This many lines hold the stack that Triton prints when it crashes.
_LOG_LINES = 30

_LOAD = PATHS["load"]


@dataclass
class SideError(Exception):
    side: SideName
    kind: FailureKind
    text: str


@dataclass
class PathTiming:
    """All that a comparison has found out about one path."""

    path: CallPath
    lacking: str = ""
    """Why it is not compared."""
    failure: SideError | None = None
    conclusion: Conclusion | None = None
    seconds: dict[SideName, list[float]] = field(default_factory=lambda: {"old": [], "new": []})
    """The time of a call in each round."""
    ratios: list[float] = field(default_factory=list)
    """New over old, in each round."""

    @property
    def is_open(self) -> bool:
        return not (self.lacking or self.failure or self.conclusion)


class _Side:
    """One side's server in one round. Whatever goes wrong with it is raised as a SideError."""

    def __init__(self, name: SideName, target: Target) -> None:
        self.name, self._target = name, target
        self._session: Session | None = None
        self._stubs = 0

    def start(self, options: ServerOptions, models: Sequence[str]) -> None:
        with self._explaining("failed start"):
            self._session = session = self._target.start(options)
            side_by_side(lambda model: session.load(model, WAIT_SECONDS), models)
            self._stubs = len(session.stubs())

    def time(self, path: CallPath, calls: int) -> list[float]:
        """Make a burst of calls, and return its one sample: the seconds for a call."""
        assert self._session is not None
        if path is _LOAD:
            # This path ends a stub on purpose.
            self._stubs = 0
        with self._explaining("wrong answer"):
            return [path.run(self._session, calls) / calls]

    def close(self) -> None:
        if self._session:
            self._session.close()

    @contextmanager
    def _explaining(self, kind: FailureKind) -> Iterator[None]:
        try:
            yield
        except (WrongAnswerError, LoadError, DeadlineError, TargetError) as error:
            text = str(error).strip()
            if isinstance(error, CrashError) or self._has_lost_a_process():
                kind = "crash"
            elif isinstance(error, DeadlineError):
                kind = "timeout"
            if self._session and kind != "wrong answer":
                lines = self._session.logs().splitlines()[-_LOG_LINES:]
                text = "\n".join([text, "The end of its log:", *lines]) if lines else text
            raise SideError(self.name, kind, text) from None

    def _has_lost_a_process(self) -> bool:
        session = self._session
        return session is not None and wait_until(
            lambda: session.exit_status() is not None or len(session.stubs()) < self._stubs,
            _ENDING_SECONDS,
        )


@dataclass
class Comparison:
    old: Target
    new: Target
    limit: float
    """The highest ratio that is no slowdown."""
    pins: bool = True
    """Whether calls are timed on one core."""
    on_round: Callable[[list[PathTiming]], object] = lambda timings: None
    """Called before each round, with the paths that are in it."""

    def run(self, paths: Sequence[CallPath]) -> list[PathTiming]:
        for target in (self.old, self.new):
            if "process-control" not in target.capabilities:
                raise TargetError(
                    f"{target.name} already runs, and a comparison needs a new server in each round"
                )
        timings = [PathTiming(path, self._lacking(path)) for path in paths]
        compared = sum(timing.is_open for timing in timings)
        # Only loading needs auto-complete, which would make every other server twice as slow to
        # start. So that path has rounds of its own.
        for loads in (False, True):
            group = [timing for timing in timings if (timing.path is _LOAD) == loads]
            for number in count():
                if not (group := [timing for timing in group if timing.is_open]):
                    break
                self.on_round(group)
                self._round(number, group, loads)
                for timing in group:
                    if timing.ratios and not timing.failure:
                        timing.conclusion = conclude(timing.ratios, self.limit, compared)
        return timings

    def _lacking(self, path: CallPath) -> str:
        old, new = path.lacking(self.old), path.lacking(self.new)
        reasons = (f"{side}: {why}" for side, why in (("old", old), ("new", new)) if why)
        return old if old == new else "; ".join(reasons)

    def _round(self, number: int, group: list[PathTiming], loads: bool) -> None:
        sides = [_Side("old", self.old), _Side("new", self.new)][:: -1 if number % 2 else 1]
        options = ServerOptions(
            repositories=(str(REPOSITORY),), auto_complete=loads, capture_output=True
        )
        models = sorted({model for timing in group for model in timing.path.models})
        affected = group
        with ExitStack() as stack:
            for side in sides:
                stack.enter_context(closing(side))
            try:
                side_by_side(lambda side: side.start(options, models), sides)
                # The core changes every second round, so that each has both orders.
                with on_one_core(number // 2) if self.pins else nullcontext():
                    for timing in group:
                        affected = [timing]
                        (_time_loads if loads else _time_calls)(timing, sides)
            except SideError as failure:
                for timing in affected:
                    timing.failure = failure


def _time_calls(timing: PathTiming, sides: list[_Side]) -> None:
    # Both sides make as many calls, so that what a burst costs besides them is the same for both.
    path = timing.path
    calls = max(_WARM_UP_CALLS, path.fewest_calls)
    warm_up = take_turns([partial(side.time, path, calls) for side in sides], 2)
    slower = max(min(samples) for samples in warm_up)
    _record(timing, sides, max(round(_BURST_SECONDS / slower), path.fewest_calls), _TURNS)


def _time_loads(timing: PathTiming, sides: list[_Side]) -> None:
    # A load on Triton takes a second or more, and the server's start was its warm-up.
    _record(timing, sides, 1, 1)


def _record(timing: PathTiming, sides: list[_Side], calls: int, turns: int) -> None:
    samples = take_turns([partial(side.time, timing.path, calls) for side in sides], turns)
    of = {side.name: own for side, own in zip(sides, samples, strict=True)}
    for name, own in of.items():
        timing.seconds[name].append(statistics.median(own))
    quotients = [new / old for old, new in zip(of["old"], of["new"], strict=True)]
    # Of the two middle quotients the geometric mean is taken, which favours neither side.
    middle = statistics.median_low(quotients), statistics.median_high(quotients)
    timing.ratios.append(statistics.geometric_mean(middle))
