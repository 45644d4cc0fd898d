"""Runs cases, and gives what goes wrong late on a shared server to the case that caused it.

Three things show only some time after their cause: a server that does not stop cleanly, a leak that
a sanitizer reports as a process exits, and a model that does not unload. The runner hands these
back as `Trouble`, and this module has `replay.py` look for the cause among that server's cases.

A case that is found to be the cause fails, although it may have passed a while ago. If none is
found, the run must still fail. So the case that was running is an error, which no baseline excuses,
and its text says that it is not to blame.
"""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from pbconform.cases.loading import Case
from pbconform.cases.replay import Search
from pbconform.cases.runner import Runner, Trouble
from pbconform.protocol.results import MEMORY_REPORT, Attempt
from pbconform.targets.interface import Target

# A process gives no more time than this to replays, so that a build that leaks in every case still
# gets its verdict. The whole matrix takes about as long on a real Triton.
_REPLAY_SECONDS = 600.0


class BlamingRunner:
    def __init__(self, target: Target, is_known: Callable[[str], bool]) -> None:
        self._new_runner = partial(Runner, target, is_known)
        self._runner = self._new_runner()
        self._seconds_left = _REPLAY_SECONDS
        self.close = self._runner.close

    def run(
        self,
        case: Case,
        following: Case | None,
        races: bool,
        is_excused: Callable[[Attempt], bool],
    ) -> tuple[Attempt, list[tuple[Case, Attempt]]]:
        """Return this case's attempt, and new attempts for the earlier cases that are to blame."""
        attempt, troubles = self._runner.run_apart(case, following, races)
        blamed: dict[int, tuple[Case, Attempt]] = {id(case): (case, attempt)}
        unexplained = []
        for trouble in troubles:
            if trouble.victim and (not trouble.history or is_excused(attempt)):
                continue
            start = time.monotonic()
            unexplained += self._trace(trouble, blamed)
            self._seconds_left -= time.monotonic() - start
        own = blamed.pop(id(case))[1]
        for other in unexplained:
            problem = "\n\n".join(filter(None, [other.problem, own.problem]))
            mismatches = other.mismatches + own.mismatches
            own = replace(other, observed="error", problem=problem, mismatches=mismatches)
        return replace(own, seconds=attempt.seconds), list(blamed.values())

    def _trace(self, trouble: Trouble, blamed: dict[int, tuple[Case, Attempt]]) -> list[Attempt]:
        """Note the causes of the trouble in `blamed`, and return what has no single cause."""
        victim, attempts = trouble.victim, {id(case): attempt for case, attempt in trouble.history}
        cases = [case for case, _ in trouble.history]
        tail = [victim] if victim else []

        def replay(chosen: list[Case]) -> set[str]:
            return self._replay(chosen + tail)[1]

        if victim:
            # Usually a model that does not unload is the case's own doing.
            alone, signs = self._replay(tail) if self._seconds_left > 0 else (None, set())
            if alone is None or trouble.signs.keys() <= signs:
                return []
            blamed[id(victim)] = victim, alone
        search, unexplained = Search(cases, lambda c: c.id, replay, self._seconds_left), []
        for sign, shown in trouble.signs.items():
            positions, explanation = ([0], "") if cases[1:] == tail == [] else search.cause_of(sign)
            if explanation:
                text = (
                    f"This showed after the case, on a server that others had used. {explanation}"
                )
                if victim:
                    text = f"The case does not fail this way on a fresh server. {explanation}"
                problem = "\n\n".join(filter(None, [text, shown.problem]))
                unexplained.append(replace(shown, problem=problem))
                continue
            culprit = cases[positions[0]]
            if victim:
                problem = f"{shown.problem} in {victim.id}, after this case on the same server"
                shown = replace(shown, problem=problem, problem_line=culprit.line, timeline=[])
            earlier = blamed.get(id(culprit), (culprit, attempts[id(culprit)]))[1]
            blamed[id(culprit)] = culprit, _together(earlier, shown, culprit.line)
        return unexplained

    def _replay(self, cases: list[Case]) -> tuple[Attempt, set[str]]:
        """Run the cases on a fresh server. Return the last attempt, and all signs of trouble."""
        signs: set[str] = set()
        with closing(self._new_runner()) as runner:
            for case, following in zip(cases, [*cases[1:], None], strict=True):
                attempt, troubles = runner.run_apart(case, following)
                signs.update(*(trouble.signs for trouble in troubles))
        return attempt, signs


def _together(own: Attempt, late: Attempt, line: int) -> Attempt:
    """A case's own attempt, with what showed later added to it."""
    added = [replace(wrong, line=line) for wrong in late.mismatches if wrong not in own.mismatches]
    # What excuses a wrong answer must not excuse a later crash or hang with it.
    is_worse = late.observed == "crashed" and own.observed != "error"
    is_worse |= late.observed == "timeout" and own.observed == "failed"
    if is_worse or own.observed in ("passed", "unsupported"):
        reports = [wrong for wrong in own.mismatches if wrong.what == MEMORY_REPORT]
        return replace(late, mismatches=added + reports, problem_line=line, seconds=own.seconds)
    problem = "\n".join(filter(None, [own.problem, late.problem]))
    return replace(own, problem=problem, mismatches=own.mismatches + added)
