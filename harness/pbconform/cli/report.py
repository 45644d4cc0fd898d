"""Write report.html and summary.md from results, with targets side by side and shards merged.

If the files are all of one run, the merged results.json is written too.
"""

from pathlib import Path

from pbconform.cases.requirements import requirements
from pbconform.cli import new_parser, show
from pbconform.report.folder import PAGE, write_reports, write_results
from pbconform.report.merging import merge
from pbconform.report.results_file import NAME, ResultsError, locate, read_results
from pbconform.report.text import count_outcomes, one_line


def main(arguments: list[str]) -> int:
    parser = new_parser("report", __doc__)
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="RESULTS", help="results.json or its folder")
    add("-o", "--output", required=True, type=Path, metavar="DIR", help="the folder to write to")
    add("--check", action="store_true", help="exit with 1 unless every run passed and is whole")
    options = parser.parse_args(arguments)
    paths = {path.resolve(): path for path in map(locate, options.files)}
    folder = options.output
    try:
        runs = merge({path: read_results(path) for path in paths.values()})
        folder.mkdir(parents=True, exist_ok=True)
        write_reports(folder, runs, requirements())
        # An input is never overwritten.
        if len(runs) == 1 and (folder / NAME).resolve() not in paths:
            write_results(folder, *runs.values())
    except (ResultsError, OSError) as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    for label, run in runs.items():
        verdict = f"{label}: {run.verdict} ({count_outcomes(run.cases) or 'no cases'})"
        lines = [f"{run.headline}.", *run.remarks]
        show([verdict, *(f"  {one_line(line, 300)}" for line in lines)])
    show([str(folder / PAGE)])
    return int(options.check and any(run.verdict != "passed" for run in runs.values()))
