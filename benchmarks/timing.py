"""Times rows on two contenders in turns, and prints them as a table."""

import re
import statistics
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

from pbconform.bench.timing import show_ratio, summary, take_turns
from pbconform.protocol.errors import CrashError

ROUNDS = 3
# A row that ends its server this often is broken, and not unlucky.
MOST_CRASHES = 3


class Row(NamedTuple):
    label: str
    measure: Callable[[Any, int], Iterable[float]]
    """Takes a contender's subject and a number of samples, and gives each sample in seconds."""
    samples: int
    """Per round."""
    goal: float = 0
    warms_up: bool = True
    """Each round begins with a sample that is not kept, such as one that grows shared memory."""


class Contender(ExitStack):
    """Something to time, started when it is first needed and again after it has crashed."""

    def __init__(self, start, has_crashed=lambda subject: False):
        super().__init__()
        self.crashes = 0
        self._start = start
        self._has_crashed = has_crashed
        self._subject = None

    def sample(self, row):
        for _ in range(MOST_CRASHES):
            try:
                if self._subject is None:
                    self._subject = self.enter_context(self._start())
                return list(row.measure(self._subject, row.samples + row.warms_up))[row.warms_up :]
            except CrashError:
                pass
            except Exception:
                if self._subject is None or not self._has_crashed(self._subject):
                    raise
            self.crashes += 1
            self._subject = None
            self.close()
        raise RuntimeError(f"'{row.label}' ended its server {MOST_CRASHES} times in a row")


class Table:
    """`shortfalls` has the rows that missed their goal, with the ratio of each."""

    def __init__(self, against, pattern=""):
        self.against = against
        self.pattern = pattern
        self.shortfalls = {}

    def wanted(self, rows):
        return [row for row in rows if re.search(self.pattern, row.label, re.IGNORECASE)]

    def begin(self, title, *columns):
        columns = columns or ("Operation", self.against, "reference", "Ratio", "Goal")
        print(f"\n## {title}\n")
        print_row(*columns)
        print_row(*["---"] * len(columns))

    def compare(self, rows, triton, reference, rounds=ROUNDS):
        for row in self.wanted(rows):
            crashes = triton.crashes
            theirs, ours = sample_in_turns(row, (triton, reference), rounds)
            assert not reference.crashes, "only Triton is excused a crash"
            self.add(row, theirs, ours, triton.crashes - crashes)

    def add(self, row, theirs, ours, crashes=0):
        ratio = statistics.median(theirs) / statistics.median(ours)
        label = row.label + f" (repeated after {crashes} crash of Triton)" * bool(crashes)
        goal = f"{row.goal:g}x" if row.goal else ""
        print_row(label, summary(theirs), summary(ours), show_ratio(ratio), goal)
        if ratio < row.goal:
            self.shortfalls[row.label] = f"{show_ratio(ratio)} of {goal}"


def sample_in_turns(row, contenders, rounds=ROUNDS, before_turn=lambda: None):
    """Each contender's samples of a row."""

    def turn(contender):
        before_turn()
        return contender.sample(row)

    return take_turns([partial(turn, contender) for contender in contenders], rounds)


def timed(work, check=lambda result: None, units=1):
    """A row's `measure`, which gives the time for each of the units of `work`."""

    def measure(subject, samples):
        for _ in range(samples):
            start = perf_counter()
            result = work(subject)
            yield (perf_counter() - start) / units
            check(result)

    return measure


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)
