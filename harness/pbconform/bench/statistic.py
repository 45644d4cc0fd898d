"""Decides from the ratios of a path's rounds whether it is slower. It reads no clock.

A *round* is one life of two servers, and gives one ratio for each path. Samples from one life are
not independent: a process can be slow from start to end, through where its memory lies for
example. However many of them there are, they count as one observation.

The test is Wilcoxon's signed-rank test on the logarithms of those ratios. It assumes only that
equal builds are as likely to give a ratio as its inverse, which holds because both sides are
treated alike. So it is exact for timings with two modes or with outliers, which mislead a t-test.
The estimate (Hodges and Lehmann's) and its bounds are order statistics of the same pairwise means
that the test counts.

A path is `slower` if its estimate passes the threshold and its bound for the noise passes 1. Each
such test is a chance of a false alarm, so it is made only after certain rounds, and all the tests
of all the paths share one small chance between them. That takes twelve rounds at the least. But a
path leaves the rounds as soon as it is clearly within the threshold, so only a suspect costs that
many.
"""

import math
import statistics
from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement
from typing import Literal, NamedTuple

Conclusion = Literal["ok", "slower", "unclear"]

# Equal builds are called slower in no more than this share of runs, however noisy they are.
_FALSE_ALARM = 0.01
# This is the chance that the true ratio lies beyond one end of the range that is shown. It is the
# least that four rounds can give, and their range is then from the lowest ratio to the highest.
_BEYOND_RANGE = 1 / 16
# From this round on, a path that is only noisy, and does not look slower, gets no more rounds.
_USUAL_ROUNDS = 6
# A suspect is tested after these rounds. Twelve are the fewest that can pass in a run of all paths,
# and only if each of them is slower. The later tests allow for rounds that point the other way.
_TESTED_AFTER = (12, 18, 24)


class Estimate(NamedTuple):
    ratio: float
    low: float
    high: float


def estimate(ratios: Sequence[float], beyond: float = _BEYOND_RANGE) -> Estimate:
    """The true ratio, and bounds that it passes with a chance of at most `beyond` each."""
    pairs = combinations_with_replacement(ratios, 2)
    means = sorted(math.sqrt(first * second) for first, second in pairs)
    rank = _critical_rank(len(ratios), beyond)
    low, high = (means[rank - 1], means[-rank]) if rank else (0, math.inf)
    return Estimate(statistics.median(means), low, high)


def conclude(ratios: Sequence[float], limit: float, paths: int) -> Conclusion | None:
    """Judge one of so many paths against the highest allowed ratio. None asks for another round."""
    found = estimate(ratios)
    if found.high <= limit:
        return "ok"
    if found.ratio <= limit:
        return "unclear" if len(ratios) >= _USUAL_ROUNDS else None
    chance = _FALSE_ALARM / paths / len(_TESTED_AFTER)
    if len(ratios) in _TESTED_AFTER and estimate(ratios, chance).low > 1:
        return "slower"
    return "unclear" if len(ratios) >= _TESTED_AFTER[-1] else None


@cache
def _critical_rank(rounds: int, chance: float) -> int:
    """How many of the lowest sums of ranks have, all together, no more than this chance."""
    # `ways[total]` counts the subsets of the ranks 1 to `rounds` that add up to `total`.
    ways = [1] + [0] * (rounds * (rounds + 1) // 2)
    for rank in range(1, rounds + 1):
        for total in reversed(range(rank, len(ways))):
            ways[total] += ways[total - rank]
    return next(end for end in range(len(ways)) if sum(ways[: end + 1]) > chance * 2**rounds)
