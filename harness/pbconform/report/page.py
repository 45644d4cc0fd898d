"""Renders `report.html`, a single file that needs no network.

The verdicts and families are plain HTML. Cases travel as data, which the page's script turns into
text nodes a screenful at a time, so that a long report opens at once and no text becomes markup.
"""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import msgspec

from pbconform.protocol.results import CaseResult
from pbconform.report.table import Table

_LOG_CHARACTERS = 20_000


def render_page(table: Table) -> str:
    # This import is slow, and a run without a report does not need it.
    import jinja2

    template, style, script = (
        files(__package__).joinpath("assets", f"page.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    jinja = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    return jinja.from_string(template).render(
        runs=table.runs,
        counts=table.counts,
        outcomes=table.outcomes,
        families={family: table.counts_in(family) for family in table.families},
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        data=_data(table),
    )


def _data(table: Table) -> str:
    data = {
        "targets": list(table.runs),
        "requirements": [
            {"id": name, "says": table.says(name), "should": table.is_advisory(name)}
            for name in table.requirements
        ],
        "rows": [
            [row.name, row.title, row.covers, sorted(row.families), list(map(_cell, row.cells))]
            for row in table.rows
        ],
    }
    # Without a "<", no text in the data can end the HTML element that holds it.
    return msgspec.json.encode(data).replace(b"<", rb"\u003c").decode()


def _cell(case: CaseResult | None) -> Any:
    if case is None:
        return None
    log = case.log
    if len(log) > _LOG_CHARACTERS:
        log = f"(results.json has the earlier lines)\n{log[-_LOG_CHARACTERS:]}"
    return msgspec.structs.replace(case, id="", title="", covers=[], labels={}, log=log)
