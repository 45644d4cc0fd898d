"""Looks for programs on which two targets disagree, and shrinks each into a case.

One target is under test, and the other is the oracle. They disagree if a step observes different
things on them, or if either crashes or hangs. Disagreements are sorted into kinds by where they
first differ, and only the first of each kind is shrunk, since one bug shows in many programs.

A campaign is a series of Hypothesis searches. Each draws programs until one shows a new kind, and
then shrinks it for a limited time. Only the programs drawn before that count towards the total.
The smallest disagreement that the search met is kept, with the oracle's answers as what it expects.

Hypothesis needs a test that gives the same answer each time, but real servers have races. So the
outcome for each program is remembered, and Hypothesis gets that if it asks again. A disagreement is
tried a second time when it is first found. If it does not come back, it is reported as such, and is
not shrunk.
"""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count, zip_longest
from pathlib import Path
from random import Random
from typing import Any

import hypothesis
from hypothesis.errors import NoSuchExample

from pbconform.cases.loading import SUFFIX, load_cases
from pbconform.cases.names import zoo_models_of
from pbconform.cases.operators import show
from pbconform.fuzz.case_text import case_text
from pbconform.fuzz.features import shared_features
from pbconform.fuzz.player import Player, Transcript
from pbconform.fuzz.programs import programs
from pbconform.fuzz.values import Node

# Hypothesis remembers every example of a search, and slows down as they add up.
_SETTINGS = hypothesis.settings(
    max_examples=500,
    database=None,
    deadline=None,
    phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
    suppress_health_check=list(hypothesis.HealthCheck),
    verbosity=hypothesis.Verbosity.quiet,
)

# A program takes about 20 ms, so only a hang comes near this.
_PROGRAM_SECONDS = 5

_UNSTEADY = "once in two tries, "


class _Enough(BaseException):
    """Ends a search. Hypothesis would take an Exception for a failure, and shrink it."""


@dataclass
class Disagreement:
    summary: str
    """The first difference between the targets, in one line."""
    case: Node
    """The program with the oracle's answers or, if the oracle gave none, the target's."""
    log: str

    @property
    def kind(self) -> str:
        """The summary without its values and indices, which is mostly the same for one cause."""
        return re.sub(r"\.\d+(?=\.|$)", ".N", self.summary.partition(": ")[0])

    def save(self, folder: Path) -> Path:
        path: Path = folder / (self.case["id"].replace("/", "-") + SUFFIX)
        path.write_text(case_text({"id": self.case["id"], "title": self.summary, **self.case}))
        if self.log:
            path.with_suffix(".log").write_text(self.log, encoding="utf-8")
        return path


class Campaign:
    def __init__(self, target: Player, oracle: Player, scratch: Path, shrink_seconds: float):
        self.programs_run = 0
        self.kinds: Counter[str] = Counter()
        """How many programs showed each kind of disagreement."""
        self._players = target, oracle
        self._strategy = programs(shared_features(target.target, oracle.target))
        self._file = scratch / "program.cases.yaml"
        self._shrink_seconds = shrink_seconds
        self._compared: dict[bytes, Disagreement | None] = {}

    def run(self, total: int, seed: int, progress: Callable[[], None]) -> Iterator[Disagreement]:
        """The smallest disagreement of each kind that `total` distinct programs show."""
        for search in count():
            if self.programs_run >= total:
                return
            if found := self._search(total, Random(f"{seed}/{search}"), progress):
                smallest = min(found, key=lambda each: len(repr(each.case)))
                # Shrinking may have led to another kind, which need not be looked for again.
                self.kinds.setdefault(smallest.kind, 0)
                yield smallest

    def _search(
        self, total: int, random: Random, progress: Callable[[], None]
    ) -> list[Disagreement]:
        """Returns the first disagreement of a new kind, and those met while shrinking it."""
        known = set(self.kinds)
        met: list[Disagreement] = []
        deadline = 0.0

        def shows_new_kind(program: Node) -> bool:
            nonlocal deadline
            enough = time.monotonic() >= deadline if met else self.programs_run >= total
            if enough:
                raise _Enough
            if (key := _key(program)) not in self._compared:
                self._compared[key] = self._compare(program) if met else self._count(program)
                if not met:
                    progress()
            found = self._compared[key]
            if found is None or found.kind in known:
                return False
            if not met and not found.summary.startswith(_UNSTEADY):
                deadline = time.monotonic() + self._shrink_seconds
            met.append(found)
            return True

        with suppress(NoSuchExample, _Enough):
            hypothesis.find(self._strategy, shows_new_kind, settings=_SETTINGS, random=random)
        return met

    def _count(self, program: Node) -> Disagreement | None:
        self.programs_run += 1
        if found := self._compare(program):
            if self._compare(program) is None:
                found.summary = _UNSTEADY + found.summary
            self.kinds[found.kind] += 1
        return found

    def _compare(self, program: Node) -> Disagreement | None:
        program = {"id": f"fuzz/{_key(program).hex()[:8]}", "timeout": _PROGRAM_SECONDS, **program}
        self._file.write_text(case_text(program))
        (case,) = load_cases(self._file)
        seen, wanted = transcripts = [player.play(case) for player in self._players]
        names = [player.target.name for player in self._players]
        problems = [transcript.problem for transcript in transcripts if transcript.problem]
        differences = (
            f"they differ at {place}: {show(theirs)} on {names[1]}, {show(ours)} on {names[0]}"
            for step, *both in zip(program["steps"], seen.expected, wanted.expected, strict=False)
            for place, ours, theirs in _differences(next(iter(step)), *both)
        )
        summary = "; ".join(problems) or next(differences, None)
        if summary is None:
            return None
        filled = _filled(program, seen if wanted.problem else wanted)
        if problems:
            # A case that crashes or hangs its server must not share that server with other cases.
            models = sorted(zoo_models_of(case.spec, case.steps))
            steps = [*filled.pop("steps"), {"kill": "server"}]
            filled |= {"server": {"load": models, "own_process": True}, "steps": steps}
        return Disagreement(summary, filled, seen.log + wanted.log)


def _key(program: Node) -> bytes:
    return hashlib.sha256(repr(program).encode()).digest()


def _differences(place: str, ours: Any, theirs: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for key in ours:
            yield from _differences(f"{place}.{key}", ours[key], theirs[key])
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from _differences(f"{place}.{index}", *pair)
    # Values are compared by their repr, so that NaN equals itself and 1 differs from True.
    elif repr(ours) != repr(theirs):
        yield place, ours, theirs


def _filled(program: Node, transcript: Transcript) -> Node:
    """The program as a case that expects what one target did."""
    steps = [
        step if expected is None else {**step, "expect": expected}
        for step, expected in zip_longest(program["steps"], transcript.expected)
    ]
    for step in steps:
        # If the stream ended before its first reply, `then: more` would leave nothing to check.
        if step.get("expect") == []:
            step.pop("then", None)
    return {**program, "steps": steps}
