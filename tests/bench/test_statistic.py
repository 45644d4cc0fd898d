"""The statistic is fed made-up rounds, so nothing here depends on a real time."""

import math
from random import Random

import pytest

from pbconform.bench.statistic import conclude, estimate


def play(next_ratio, limit=1.25):
    ratios = [next_ratio()]
    while not (conclusion := conclude(ratios, limit, 12)):
        ratios.append(next_ratio())
    return conclusion, len(ratios)


def test_bounds_are_those_of_the_signed_rank_table():
    # For ten pairs, the table's critical sum at 2.5% on one side is 8, which gives the ninth mean.
    logs = [2.0**n / 1000 for n in range(10)]
    means = sorted((a + b) / 2 for i, a in enumerate(logs) for b in logs[i:])
    found = estimate([math.exp(each) for each in logs], 0.025)
    assert [math.log(each) for each in found] == pytest.approx([means[27], means[8], means[-9]])


@pytest.mark.parametrize(
    ("ratio", "limit", "wanted"),
    [
        (1, 1.25, ("ok", 4)),
        (0.1, 1.25, ("ok", 4)),
        (1.2, 1.25, ("ok", 4)),
        (1.2, 1.1, ("slower", 12)),
        (30, 1.25, ("slower", 12)),
    ],
)
def test_steady_ratios(ratio, limit, wanted):
    assert play(lambda: ratio, limit) == wanted


def test_a_few_slow_lives_in_a_row_are_no_slowdown():
    ratios = iter([3, 3, 3, *[1.01, 0.99] * 20])
    assert play(ratios.__next__)[0] != "slower"


def test_one_wild_round_does_not_hide_a_slowdown():
    ratios = iter([0.1, *[1.5] * 40])
    assert play(ratios.__next__)[0] == "slower"


def test_a_suspect_that_stays_within_the_noise_is_unclear():
    ratios = iter([4, 0.5] * 20)
    assert play(ratios.__next__) == ("unclear", 24)


NOISES = {
    "busy machine": lambda random: random.lognormvariate(0, 0.25),
    "slow for life": lambda random: random.choice([1, 3]) * random.lognormvariate(0, 0.02),
    "outliers": lambda random: random.paretovariate(2),
}


@pytest.mark.parametrize("noise", NOISES.values(), ids=NOISES)
def test_equal_builds_rarely_raise_an_alarm(noise):
    """Of 100 runs with twelve paths each."""
    random = Random(0)
    played = [play(lambda: noise(random) / noise(random))[0] for _ in range(1200)]
    assert played.count("slower") <= 1


def test_half_as_slow_again_is_found_on_a_busy_machine():
    random = Random(0)
    played = [play(lambda: 1.5 * random.lognormvariate(0, 0.2))[0] for _ in range(200)]
    assert played.count("slower") >= 194
