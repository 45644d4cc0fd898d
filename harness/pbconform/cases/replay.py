"""Finds which of a server's cases caused something that showed only later, by running them again.

The search halves the cases, and runs each half on a fresh server, until one case is left. That
costs about twice what the cases took, and two starts for each halving. If neither half is enough,
the cases are run together. If that is not enough either, the trouble comes from a race or from the
machine, and no case is blamed. Otherwise the search finds the shortest stretch that is enough.

A case is blamed only if it has shown the same sign of trouble alone, on a fresh server.
"""

import time
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")

# Halving the 1,000 or so cases that one server can have takes at most 21 replays.
MAX_REPLAYS = 24
_LISTED = 8


class Cause(NamedTuple):
    positions: Sequence[int]
    """The cases that are known to be enough, by their place in the server's history."""
    explanation: str = ""
    """Empty if there is exactly one, and otherwise why no single case is named."""


class _OutOfBudget(Exception):
    pass


class Search(Generic[T]):
    """`replay` runs cases on a fresh server, and returns the signs of trouble that it saw."""

    def __init__(
        self,
        cases: Sequence[T],
        name: Callable[[T], str],
        replay: Callable[[list[T]], Collection[str]],
        seconds: float,
    ) -> None:
        self._cases, self._name, self._replay = cases, name, replay
        self._deadline = time.monotonic() + seconds
        self._seen: dict[tuple[int, ...], Collection[str]] = {}

    def cause_of(self, sign: str) -> Cause:
        """Searches for several signs share their replays, and the limit on those."""
        suspects: Sequence[int] = range(len(self._cases))
        try:
            while len(suspects) > 1:
                halves = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
                if (half := next((h for h in halves if self._shows(h, sign)), None)) is None:
                    break
                suspects = half
            if not self._shows(suspects, sign):
                text = f"It did not happen again when the {len(suspects)} cases were replayed"
                return Cause([], f"{text}, so no case is blamed: {self._list(suspects)}.")
            if len(suspects) == 1:
                return Cause(suspects)
            suspects = self._shortest(suspects, sign)
        except _OutOfBudget:
            text = "The replays reached their limit before they had found its cause among"
            return Cause([], f"{text} {self._list(suspects)}.")
        if len(suspects) == 1:
            return Cause(suspects)
        text = "No case causes it alone. These do, one after another"
        return Cause(suspects, f"{text}: {self._list(suspects)}.")

    def _shortest(self, enough: Sequence[int], sign: str) -> Sequence[int]:
        cuts = range(1, len(enough))
        enough = enough[: 1 + bisect_left(cuts, True, key=lambda n: self._shows(enough[:n], sign))]
        cuts = range(1, len(enough))
        enough = enough[bisect_left(cuts, True, key=lambda n: not self._shows(enough[n:], sign)) :]
        ends = [enough[0], enough[-1]]
        return ends if len(enough) > 2 and self._shows(ends, sign) else enough

    def _shows(self, positions: Sequence[int], sign: str) -> bool:
        if (key := tuple(positions)) not in self._seen:
            if len(self._seen) >= MAX_REPLAYS or time.monotonic() >= self._deadline:
                raise _OutOfBudget
            self._seen[key] = self._replay([self._cases[position] for position in positions])
        return sign in self._seen[key]

    def _list(self, positions: Sequence[int]) -> str:
        names = [self._name(self._cases[position]) for position in positions]
        if len(names) > _LISTED:
            return f"the {len(names)} cases from {names[0]} to {names[-1]}"
        return ", ".join(names)
