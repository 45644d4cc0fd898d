"""Takes samples in turns, and puts times into words. Our own benchmarks use this too."""

import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

import psutil

from pbconform.system.linux import allowed_cores, move_thread


def take_turns(measures: Sequence[Callable[[], Iterable[float]]], turns: int) -> list[list[float]]:
    """Call each measure so many times, and return the samples of each.

    They take turns, so that a noisy moment on the machine falls on all of them. Every second turn
    goes in the opposite order, so that none of them gains from its place or from a steady drift.
    """
    samples: list[list[float]] = [[] for _ in measures]
    order = list(zip(measures, samples, strict=True))
    for _ in range(turns):
        for measure, own in order:
            own.extend(measure())
        order.reverse()
    return samples


@contextmanager
def on_one_core(number: int) -> Iterator[None]:
    """Keep this process and all its descendants on one of its cores, which `number` picks.

    Waking a process takes several times as long on one core as on another, and the kernel can
    leave a server and its stub in a good or a bad place for seconds. On a single core there is no
    such luck, and a call's time is the work and the waits of all who take part in it.
    """
    allowed = allowed_cores()
    _move_to([allowed[number % len(allowed)]])
    try:
        yield
    finally:
        _move_to(allowed)


def _move_to(cores: list[int]) -> None:
    we = psutil.Process()
    for process in (we, *we.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            for thread in process.threads():
                with suppress(ProcessLookupError):
                    move_thread(thread.id, cores)


def summary(seconds: Sequence[float]) -> str:
    """The median, and half of the interquartile range as a share of it."""
    if len(seconds) < 2:
        return show_seconds(seconds[0])
    low, median, high = statistics.quantiles(seconds, method="inclusive")
    return f"{show_seconds(median)} ±{(high - low) / 2 / median:.0%}"


def show_seconds(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"


def show_ratio(ratio: float, two_decimals_below: float = 1.5) -> str:
    if ratio < 0.1:
        return f"{ratio:.2g}x"
    return f"{ratio:.{0 if ratio >= 10 else 2 if ratio < two_decimals_below else 1}f}x"
