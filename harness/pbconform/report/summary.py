"""Renders `summary.md`, which has the outcomes of one run, or compares the targets of several."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pbconform.protocol.results import CaseResult
from pbconform.report.table import CaseRow, Table, cells
from pbconform.report.text import count_outcomes, gist, one_line

# GitHub refuses a job summary of more than 1 MiB.
_LISTED = 50
# This finds Markdown's own marks, and what GitHub would make a link, mention, emoji or formula.
_SPECIAL = re.compile(
    r"[\\`*\[\]<>|~&$@#] | (?<![^\W_])_ | _(?![^\W_]) | :(?=//|[a-z+-][\w+-]*:) | (?<=www)\.",
    re.VERBOSE,
)


def render_summary(table: Table) -> str:
    parts = _one_run(table) if len(table.runs) == 1 else _several_runs(table)
    return "\n\n".join(filter(None, [*parts, *_failures(table)])) + "\n"


def _one_run(table: Table) -> Iterator[str]:
    ((label, run),) = table.runs.items()
    shard = ", shard {}/{}".format(*run.run.shard) if run.run.shard else ""
    yield f"# pbconform on {_text(label)}{shard}: {run.verdict}"
    yield f"**{run.headline}.**" + f" {count_outcomes(run.cases)}." * bool(run.cases)
    yield _bullets(_text(line, 600) for line in [*run.remarks, *run.notes])
    counts = {_text(family): table.counts_in(family)[0] for family in table.families}
    rows = [[name, *(of.get(key, "") for key in table.outcomes)] for name, of in counts.items()]
    yield _grid(["Family", *table.outcomes], rows)


def _several_runs(table: Table) -> Iterator[str]:
    labels, runs = [_text(label) for label in table.runs], list(table.runs.values())
    stubs = [_text(run.target.stubs) for run in runs]
    yield "# Compatibility"
    yield "Written by `pbconform report` from a run on each target."
    yield _grid(
        ["", *labels],
        [
            ["Verdict", *(run.verdict for run in runs)],
            ["Cases that fail the run", *(len(run.failing) for run in runs)],
            *([["Stubs", *stubs]] if any(stubs) else []),
            ["Date", *(_text(run.run.started[:10]) or "unknown" for run in runs)],
            *([key, *(of.get(key, "") for of in table.counts)] for key in table.outcomes),
        ],
    )
    yield _bullets(
        f"{label}: {_text(remark, 600)}"
        for label, run in zip(labels, runs, strict=True)
        for remark in [*run.remarks, *run.notes]
    )
    yield "## Families"
    yield (
        "Cases that passed, of those that ran, whatever a baseline or `since` excuses. "
        "A dash means that the target ran none."
    )
    scores = [[_text(name), *_scores(rows)] for name, rows in table.families.items()]
    yield _grid(["Family", *labels], scores)
    unmet = {name: rows for name, rows in table.requirements.items() if not _met(rows)}
    yield "## Requirements"
    yield (
        f"Of {len(table.requirements)} requirements, {len(table.requirements) - len(unmet)} hold "
        "on every target that ran their cases." + " These do not:" * bool(unmet)
    )
    scores = [[_requirement(table, name), *_scores(rows)] for name, rows in unmet.items()]
    yield _grid(["Requirement", *labels], scores)


def _failures(table: Table) -> Iterator[str]:
    for label, run in table.runs.items():
        if failing := run.failing:
            yield f"## What fails the run on {_text(label)}"
            yield _bullets(map(_failure, failing))


def _failure(case: CaseResult) -> str:
    covers = f" ({', '.join(case.covers)})" if case.covers else ""
    what = f"{case.outcome}{covers}: {gist(case) or case.reason}"
    return f"**{_text(case.id)}** {_text(what, 500)}"


def _requirement(table: Table, name: str) -> str:
    level = " (should)" if table.is_advisory(name) else ""
    return f"**{_text(name)}**{level} {_text(table.says(name), 110)}".rstrip()


def _scores(rows: list[CaseRow]) -> Iterator[str]:
    for column in range(len(rows[0].cells)):
        ran = [case.observed for case in cells(rows, column) if case.observed != "unsupported"]
        score = f"{ran.count('passed')}/{len(ran)}"
        yield "-" if not ran else score if set(ran) == {"passed"} else f"**{score}**"


def _met(rows: list[CaseRow]) -> bool:
    return all(c.observed in ("passed", "unsupported") for row in rows for c in row.cells if c)


def _grid(heads: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    lines = [heads, ["---", *["---:"] * (len(heads) - 1)], *rows] if rows else []
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def _bullets(items: Iterable[str]) -> str:
    listed = list(items)
    if len(listed) > _LISTED:
        listed[_LISTED:] = [f"and {len(listed) - _LISTED} more, which report.html lists"]
    return "\n".join(f"- {item}" for item in listed)


def _text(text: str, limit: int = 300) -> str:
    return _SPECIAL.sub(lambda found: f"\\{found[0]}", one_line(text, limit))
