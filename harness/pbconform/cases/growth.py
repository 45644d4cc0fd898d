"""Decides from readings whether memory grows with the number of calls.

The readings are exact, but a correct server's memory still moves. It grows once when a pool gains a
member or a thread starts, and it rises and falls with garbage that waits for its collector, or with
clean-up that lags on a busy machine. All of that is bounded, so its share of each call shrinks as
the calls go on. A leak's share does not.

So calls are made in stages, each twice as long as the one before. A gauge is cleared by the first
stage in which it stays within the bound, and leaks only if it is beyond it in every stage. A
correct server usually needs one stage, and the time for the longer ones is spent only on a suspect.

A stage has four rounds with a reading after each, and two rates must both be within the bound:

- The second lowest round shows steady growth, even if a large block is freed once meanwhile.
- The whole stage shows a leak into a container that grows by doubling, and so stands still in most
  rounds. Each stage more than doubles the calls made so far, and so holds at least one such step.
"""

from collections.abc import Callable, Mapping
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

ROUNDS, STAGES = 4, 3

Reading = Mapping[str, int]
"""The bytes that each gauge shows, by its name."""


class Leak(NamedTuple):
    gauge: str
    bytes_per_call: float
    calls: int
    """The length of the last stage, from which the rate comes."""


def find_leaks(run: Callable[[int], Reading], calls: int, bound: float) -> list[Leak]:
    """`run` makes so many calls, and then reads. `calls` is the warm-up, and the first round."""
    readings = [run(calls)]
    suspects = list(readings[0])
    for stage in range(STAGES):
        length = calls << stage
        readings = [readings[-1], *(run(length) for _ in range(ROUNDS))]
        leaks: list[Leak] = []
        for gauge in suspects:
            # A process that has been replaced has taken its memory with it.
            if all(gauge in reading for reading in readings):
                steps = [(b[gauge] - a[gauge]) / length for a, b in pairwise(readings)]
                rates = median_low(steps), sum(steps) / ROUNDS
                if beyond := [rate for rate in rates if rate > bound]:
                    leaks.append(Leak(gauge, beyond[0], length * ROUNDS))
        if not (suspects := [leak.gauge for leak in leaks]):
            break
    return leaks
