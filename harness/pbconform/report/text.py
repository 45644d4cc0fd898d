"""Results as they are shown in a terminal."""

from collections import Counter
from collections.abc import Iterable
from textwrap import indent
from typing import get_args

from pbconform.protocol.results import CaseResult, Outcome

_LOG_LINES = 40


def explain(result: CaseResult, command: str) -> str:
    place = f"{result.file}:{result.problem_line or result.line}"
    parts = [f"{place}: {result.id}: {result.outcome}\n{result.title}".strip()]
    parts += filter(None, [result.reason, result.problem.rstrip()])
    parts += [
        f"{result.file}:{wrong.line}: {wrong.what}\n"
        f"  expected: {_hang(wrong.expected)}\n  observed: {_hang(wrong.observed)}"
        for wrong in result.mismatches
    ]
    if lines := result.log.splitlines():
        cut = f", last {_LOG_LINES} of {len(lines)} lines" if len(lines) > _LOG_LINES else ""
        parts.append(f"The target's log{cut}:\n" + indent("\n".join(lines[-_LOG_LINES:]), "  "))
    return "\n\n".join([*parts, f"To repeat it: {command}"])


def count_outcomes(results: Iterable[CaseResult]) -> str:
    counts = Counter(result.outcome for result in results)
    return ", ".join(
        f"{counts[outcome]} {outcome}" for outcome in get_args(Outcome) if counts[outcome]
    )


def _hang(text: str) -> str:
    return indent(text.rstrip(), " " * 12).lstrip(" ")
