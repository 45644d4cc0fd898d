"""Load each model of a repository and try it out, with no tests written."""

import argparse
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

from pbconform.api import start
from pbconform.api.starting import read_parameters, read_placeholders
from pbconform.check.run import Check, ModelReport
from pbconform.check.samples import SampleFile
from pbconform.cli import new_parser, show
from pbconform.protocol.errors import TargetError
from pbconform.system.folders import CONFIG_FILE, model_folders
from pbconform.targets import open_target
from pbconform.text.control_characters import escape_controls
from pbconform.text.yaml_files import Mistake, nearest

_COLOURS = {"ok": "green", "failed": "bold red", "warning": "yellow", "not exercised": "yellow"}


def main(arguments: list[str]) -> int:
    parser = _parser()
    given = parser.parse_intermixed_args(arguments)
    try:
        reports, note = _check(given)
    except (Mistake, TargetError, ValueError) as error:
        print(escape_controls(f"{parser.prog}: {error}"), file=sys.stderr)
        return 2
    show(_lines(reports, given.target), is_styled=True)
    show([note] if note else [])
    return int(any(report.outcome == "failed" for report in reports))


def _parser() -> argparse.ArgumentParser:
    parser = new_parser("check", __doc__)
    parser.epilog = "The exit status is 1 if a model fails, and 2 if the check could not be made."
    add = parser.add_argument
    add("repository", type=Path, help="a model repository, or one model's folder")
    add("models", nargs="*", metavar="model", help="try only these")
    add("--samples", type=Path, metavar="FILE", help="requests to send, by model, as YAML or JSON")
    for flag, metavar, text in (
        ("--placeholder", "[MODEL/]NAME=VALUE", "fill a ${NAME} in the configs"),
        ("--parameter", "MODEL/KEY=VALUE", "set a config parameter"),
        ("--fake", "MODEL", "stand in for a model with made-up outputs"),
        ("--allow", "KIND", "a kind of finding that is no failure"),
    ):
        add(flag, action="append", default=[], metavar=metavar, help=f"{text}; may be repeated")
    add("--target", "--pb-target", default="reference", help="such as triton:2.51")
    add(
        "--triton-version", metavar="RELEASE", help="the one that the models are for: 2.51 or 24.10"
    )
    add("--device", choices=("cpu", "gpu"), default="cpu")
    add(
        "--timeout",
        type=float,
        default=30.0,
        metavar="SECONDS",
        help="for each response, 30 by default; a load may take ten times as long",
    )
    return parser


def _check(given: argparse.Namespace) -> tuple[list[ModelReport], str]:
    repository, chosen = given.repository.resolve(), given.models
    if not repository.is_dir():
        raise ValueError(f"{given.repository} is not a folder")
    if (repository / CONFIG_FILE).is_file() or any(repository.glob("[0-9]*/model.*")):
        repository, chosen = repository.parent, [repository.name]
    models = [folder.name for folder in model_folders([repository])]
    if not models:
        raise ValueError(f"{given.repository} holds no model")
    for name in (*chosen, *given.fake):
        if name not in models:
            raise ValueError(f"there is no model '{name}'; {nearest(name, models)}")
    if not 0 < given.timeout <= 86400:
        raise ValueError("--timeout must be more than 0 seconds, and at most a day")
    samples = SampleFile(given.samples, models) if given.samples else None
    with closing(open_target(given.target, device=given.device)) as target:
        open_server = partial(
            start,
            repository,
            target,
            load=[],
            placeholders=read_placeholders(given.placeholder),
            parameters=read_parameters(given.parameter),
            allow=given.allow,
            triton_version=given.triton_version,
            timeout=given.timeout,
            capture_output=True,
        )
        check = Check(open_server, repository, models, chosen, given.fake, samples, given.allow)
        return check.run(), target.unlike_container(given.triton_version)


def _lines(reports: list[ModelReport], target: str) -> Iterator[str]:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    # Everything is wrapped in Text, so that nothing a model says is taken for markup.
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 200)
    for report in reports:
        table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
        table.add_column(min_width=15, no_wrap=True)
        table.add_column(min_width=13, no_wrap=True)
        table.add_column(overflow="fold")
        for row in report.rows:
            outcome = Text(row.outcome, _COLOURS.get(row.outcome, ""))
            table.add_row(row.check, outcome, Text(escape_controls(row.summary)))
        with console.capture() as drawn:
            console.print(Text(escape_controls(report.model), "bold"))
            console.print(table)
            for details in filter(None, (escape_controls(row.details) for row in report.rows)):
                console.print(Text(f"\n{textwrap.indent(details, '    ')}"), soft_wrap=True)
        yield from (line.rstrip() for line in drawn.get().splitlines())
        yield ""
    counts = Counter(report.outcome for report in reports)
    yield f"{len(reports)} model(s): " + ", ".join(f"{n} {word}" for word, n in counts.items())
    if not target.startswith("reference"):
        yield f"{target} cannot see inside models, so only the reference makes findings."
