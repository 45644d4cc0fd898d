"""Renders `report.html`, a single file that needs no network.

The verdicts and families are plain HTML. Cases travel as data, which the page's script turns into
text nodes a screenful at a time, so that a long report opens at once and no text becomes markup.
Whatever needs judgement, such as a case's reason or whether two targets differ, is decided here,
and the script only filters and draws.
"""

import base64
import hashlib
import re
from importlib.resources import files
from typing import Any

import msgspec

from pbconform.protocol.results import MEMORY_REPORT, CaseResult
from pbconform.report.logs import cause_in
from pbconform.report.reasons import count_reasons, effect_of, reason_of
from pbconform.report.table import CaseRow, Table, status
from pbconform.report.text import gist

_SCRIPTS = ("elements.js", "evidence.js", "address.js", "list.js", "page.js")
_LOG_CHARACTERS = 20_000
# A row has room for about 100 characters, and what was observed matters more.
_EXPECTED_ON_A_ROW = 40
_WHEEL_DATA = re.compile(r".*/pbconform/data/(?=conformance/)")


def render_page(table: Table) -> str:
    # This import is slow, and a run without a report does not need it.
    import jinja2

    jinja = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    script = "\n".join(map(_asset, _SCRIPTS))
    runs = table.runs.values()
    return jinja.from_string(_asset("page.html")).render(
        runs=table.runs,
        counts=table.counts,
        outcomes=table.outcomes,
        effects={status(case): effect_of(case) for run in runs for case in run.cases},
        failing_reasons=[count_reasons(run.failing) for run in runs],
        differing=sum(bool(row.differing) for row in table.rows),
        partial=sum(not all(row.cells) for row in table.rows),
        families={family: table.counts_in(family) for family in table.families},
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=_data(table),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")


def _data(table: Table) -> str:
    cases = (case for run in table.runs.values() for case in run.cases)
    data = {
        "targets": list(table.runs),
        "requirements": [
            {"id": name, "says": table.says(name), "should": table.is_advisory(name)}
            for name in table.requirements
        ],
        "reasons": [{"id": reason.key, **reason._asdict()} for reason, _ in count_reasons(cases)],
        "rows": list(map(_row, table.rows)),
    }
    # Without a "<", no text in the data can end the HTML element that holds it.
    return msgspec.json.encode(data).replace(b"<", rb"\u003c").decode()


def _row(row: CaseRow) -> dict[str, Any]:
    return {
        "id": row.name,
        "title": row.title,
        "covers": row.covers,
        "families": sorted(row.families),
        "differing": row.differing,
        "cells": [case and _cell(case) for case in row.cells],
    }


def _cell(case: CaseResult) -> dict[str, Any]:
    reason = reason_of(case)
    file, command = case.file, case.command
    # A wheel's own folder means nothing on the reader's machine. Older commands have it too.
    if installed := _WHEEL_DATA.match(file):
        file = file.removeprefix(installed[0])
        if command.startswith("pbconform run "):
            command = command.replace(installed[0], "", 1)
    quoted = [wrong.observed for wrong in case.mismatches if wrong.what == MEMORY_REPORT]
    cell = msgspec.to_builtins(case) | {
        # A report of a memory error is too long and wide for a table's cell.
        "mismatches": [wrong for wrong in case.mismatches if wrong.what != MEMORY_REPORT],
        "memory_reports": quoted,
        "outcome": status(case),
        "effect": effect_of(case),
        "reason_id": reason and reason.key,
        "gist": case.fails_run and not quoted and gist(case, _EXPECTED_ON_A_ROW),
        "file": file,
        "command": command,
        "log": case.log and _log(case.log),
    }
    # The row has these once, for all of its cells.
    shared = ("id", "title", "covers", "labels")
    return {key: value for key, value in cell.items() if value and key not in shared}


def _log(log: str) -> tuple[str, str, str]:
    """The text before the line that says why a process died, that line, and the text after it."""
    lines = log.splitlines(keepends=True)
    if (cause := cause_in(lines)) is None:
        return _last(log, _LOG_CHARACTERS), "", ""
    after = "".join(lines[cause + 1 :])
    if len(after) > _LOG_CHARACTERS:
        after = f"{after[:_LOG_CHARACTERS]}\n(results.json has the later lines)"
    return _last("".join(lines[:cause]), _LOG_CHARACTERS), lines[cause], after


def _last(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"(results.json has the earlier lines)\n{text[-limit:]}"
