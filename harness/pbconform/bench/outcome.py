"""Turns a finished comparison into a table, a closing line and an exit status."""

import statistics
import textwrap
from collections.abc import Iterator, Sequence

from pbconform.bench.comparison import PathTiming
from pbconform.bench.statistic import estimate
from pbconform.bench.timing import show_ratio, show_seconds

_COLUMNS = "{:<13}{:>9}{:>9}{:>8}  {:<16}{:>6}  {}"


def exit_status(timings: Sequence[PathTiming]) -> int:
    """1 if the new side is slower or fails, and 2 if the comparison could not be made."""
    failed = {timing.failure.side for timing in timings if timing.failure}
    if "new" in failed or any(timing.conclusion == "slower" for timing in timings):
        return 1
    return 2 if failed or all(timing.lacking for timing in timings) else 0


def lines(timings: Sequence[PathTiming], limit: float) -> Iterator[str]:
    yield _COLUMNS.format("path", "old", "new", "ratio", "range", "rounds", "").rstrip()
    yield from map(_row, timings)
    # A failed start is the failure of all the paths in its round, and is told once.
    for failure in {id(t.failure): t.failure for t in timings if t.failure}.values():
        names = ", ".join(timing.path.name for timing in timings if timing.failure is failure)
        yield f"\n{names}: {failure.kind} on the {failure.side} side"
        yield textwrap.indent(failure.text, "  ")
    yield ""
    threshold = f"{(limit - 1) * 100:g}%"
    groups = {
        f"Slower by more than {threshold}": [t for t in timings if t.conclusion == "slower"],
        "Failed": [t for t in timings if t.failure],
        "Too noisy to tell": [t for t in timings if t.conclusion == "unclear"],
        "Not compared": [t for t in timings if t.lacking],
    }
    for title, members in groups.items():
        if members:
            yield f"{title}: {', '.join(timing.path.name for timing in members)}"
    within = sum(timing.conclusion == "ok" for timing in timings)
    yield f"Within {threshold}: {within} of {len(timings)}"


def _row(timing: PathTiming) -> str:
    name = timing.path.name
    if timing.lacking:
        return f"{name:<13}not compared: {timing.lacking}"
    if timing.failure:
        return f"{name:<13}{timing.failure.kind.upper()} on the {timing.failure.side} side"
    old, new = (show_seconds(statistics.median(timing.seconds[side])) for side in ("old", "new"))
    ratio, low, high = (show_ratio(figure, 10) for figure in estimate(timing.ratios))
    word = "SLOWER" if timing.conclusion == "slower" else timing.conclusion
    return _COLUMNS.format(name, old, new, ratio, f"{low} to {high}", len(timing.ratios), word)
