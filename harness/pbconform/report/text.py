"""Formats results for a terminal."""

from collections.abc import Iterable
from textwrap import indent

from pbconform.protocol.results import CaseResult
from pbconform.report.logs import cause_in
from pbconform.report.table import tally

_LOG_LINES = 40
_LINES_BEFORE_CAUSE = 5
_EVENTS = 12
_MARKS = {"step": " ", "sent": ">", "received": "<", "omitted": " "}


def explain(result: CaseResult) -> str:
    place = f"{result.file}:{result.problem_line or result.line}"
    parts = [f"{place}: {result.id}: {result.outcome}\n{result.title}".strip()]
    parts += filter(None, [result.reason, result.problem.rstrip()])
    parts += [
        f"{result.file}:{wrong.line}: {wrong.what}\n"
        f"  expected: {_aligned(wrong.expected)}\n  observed: {_aligned(wrong.observed)}"
        for wrong in result.mismatches
    ]
    events = [
        f"{event.seconds * 1000:9.1f} ms {_MARKS[event.kind]} {one_line(event.text, 160)}"
        for event in result.timeline
    ]
    if events:
        parts.append(_ending("The timeline", events, _EVENTS))
    if lines := result.log.splitlines():
        parts.append(_log(lines, cause_in(lines)))
    return "\n\n".join([*parts, f"To repeat it: {result.command}"])


def gist(result: CaseResult, expected_limit: int = 120) -> str:
    """What went wrong, in one line."""
    if not result.mismatches:
        return one_line(result.problem, 300)
    first = result.mismatches[0]
    expected, observed = one_line(first.expected, expected_limit), one_line(first.observed, 160)
    return f"{one_line(first.what, 120)}: expected {expected}, observed {observed}"


def count_outcomes(results: Iterable[CaseResult]) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in tally(results).items())


def one_line(text: str, limit: int) -> str:
    """Shortens the text to one line, and escapes the control characters in it."""
    line = " ".join(text[: 4 * limit].split())
    if not line.isprintable():
        line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
    return line if len(line) <= limit else f"{line[: limit - 3].rstrip()}..."


def _log(lines: list[str], cause: int | None) -> str:
    """The end of the log, unless a long stack trace would push a crash's cause out of it."""
    if cause is None or (start := max(cause - _LINES_BEFORE_CAUSE, 0)) >= len(lines) - _LOG_LINES:
        return _ending("The target's log", lines, _LOG_LINES)
    title = f"The target's log, lines {start + 1} to {start + _LOG_LINES} of {len(lines)}"
    return _ending(title, lines[start : start + _LOG_LINES], _LOG_LINES)


def _ending(title: str, lines: list[str], limit: int) -> str:
    cut = f", last {limit} of {len(lines)} lines" if len(lines) > limit else ""
    return f"{title}{cut}:\n" + indent("\n".join(lines[-limit:]), "  ")


def _aligned(text: str) -> str:
    return indent(text.rstrip(), " " * 12).lstrip(" ")
