"""Compare what happened in two runs. Exits with 1 unless they show that nothing regressed.

Baselines and `since` are ignored: a case regressed if it passed in OLD and did not in NEW.
"""

from pathlib import Path

from pbconform.cases.requirements import requirements
from pbconform.cli import new_parser, show
from pbconform.report.diff import Diff
from pbconform.report.results_file import ResultsError, locate, read_results


def main(arguments: list[str]) -> int:
    parser = new_parser("diff", __doc__)
    add = parser.add_argument
    for name in ("old", "new"):
        add(name, type=Path, metavar=name.upper(), help="results.json or its folder")
    options = parser.parse_args(arguments)
    try:
        old, new = read_results(locate(options.old)), read_results(locate(options.new))
    except ResultsError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    diff = Diff(old, new, requirements())
    show(diff.lines())
    return 0 if diff.passes else 1
