"""Times what surrounds the cases, on the reference alone: pytest's start, collection, reports."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from functools import cache
from pathlib import Path

from timing import Contender, Row, print_row, sample_in_turns, timed

from pbconform.bench.timing import show_ratio, show_seconds, summary

SIZES = (1_000, 10_000)
PLUGIN_GOAL = 0.030

CASE = """\
  - id: adds/number-{n}
    title: Both inputs are added element by element
    covers: [TENS-01]
    steps:
      - infer: add_sub
        inputs: {{INPUT0: [{n}, 2, 3, 4], INPUT1: [0, 1, 1, 1]}}
        expect:
          outputs: {{OUTPUT0: [{n}, 3, 4, {last}]}}
"""


class Project:
    """A folder of cases, of which every tenth fails and has its entry in a baseline."""

    def __init__(self, home, size):
        self.size, self.folder = size, home / str(size)
        # With bytecode, as an installed package has.
        self._environment = {**os.environ, "PYTHONPYCACHEPREFIX": str(home / "bytecode")}
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)
        written = [CASE.format(n=n, last=5 if n % 10 else 0) for n in range(size)]
        repeated = CASE.replace("number-{n}", f"all\n    matrix: {{{{n: {list(range(size))}}}}}")
        entries = [
            {"case": f"adds/number-{n}", "kind": "failed", "reason": "Meant to."}
            for n in range(0, size, 10)
        ]
        files = {
            "pytest.ini": "",
            # A project of its own, since pytest looks at every file beside a test.
            "unrelated/pytest.ini": "",
            "unrelated/test_sum.py": "def test_sum():\n    assert 1 + 1 == 2\n",
            "one.cases.yaml": "cases:\n" + "".join(written),
            "matrix.cases.yaml": "cases:\n" + repeated.format(n="$n", last=5),
            "known.yaml": json.dumps({"format": 1, "known_failures": entries}),
        }
        for start in range(0, size, 10):
            files[f"many/{start}.cases.yaml"] = "cases:\n" + "".join(written[start : start + 10])
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def run(self, command, prints):
        command = [sys.executable, "-m", *command.split()]
        output = subprocess.check_output(command, cwd=self.folder, env=self._environment, text=True)
        assert prints.format(all=self.size, known=self.size // 10) in output, output[-2000:]


@cache
def with_results(project):
    project.run(f"{RUN} --pb-report=results", "{known} known-failure")
    return project


def command(label, line, prints, prepare=lambda project: project, samples=1, warms_up=True):
    measure = timed(lambda project: project.run(line, prints))
    return Row(label, lambda project, n: measure(prepare(project), n), samples, warms_up=warms_up)


COLLECT, COLLECTED = "pytest --collect-only -q", "{all} tests collected"
RUN = "pytest -q one.cases.yaml --pb-baseline=known.yaml"
GROWING = [
    command("Collect one file", f"{COLLECT} one.cases.yaml", COLLECTED),
    command("Collect files of ten cases", f"{COLLECT} many", COLLECTED),
    command("Collect one matrix", f"{COLLECT} matrix.cases.yaml", COLLECTED),
    command("Run, with a baseline", RUN, "{known} known-failure", warms_up=False),
    command("Run, with `--pb-report`", f"{RUN} --pb-report=new", "report.html", warms_up=False),
    command("`pbconform report`", "pbconform report results -o again", ": passed", with_results),
    command("`pbconform diff`", "pbconform diff results results", "{all} the same", with_results),
]
OWN_MATRIX = command("Collect the bundled matrix", f"{COLLECT} --pb-matrix", "tests collected")
UNRELATED = [
    command(f"An unrelated test, {label}", f"pytest unrelated {flag}", "1 passed", samples=1)
    for label, flag in (("with the plugin", ""), ("without it", "-pno:pbconform"))
]
PLUGIN_TURNS = 15


def tooling(table):
    with tempfile.TemporaryDirectory() as home:
        projects = [Project(Path(home), size) for size in SIZES]
        small, large = (Contender(lambda each=each: nullcontext(each)) for each in projects)
        table.begin("Tooling", "Command", *(f"{size:,} cases" for size in SIZES), "Growth")
        for row in table.wanted(GROWING):
            few, many = sample_in_turns(row, (small, large))
            growth = statistics.median(many) / statistics.median(few)
            print_row(row.label, summary(few), summary(many), show_ratio(growth))
        table.begin("Fixed costs", "Command", "Time")
        for row in table.wanted([OWN_MATRIX]):
            print_row(row.label, summary(*sample_in_turns(row, [small])))
        if table.wanted(UNRELATED):
            plugin_cost(table, small)


def plugin_cost(table, project):
    turns = [[project.sample(row)[0] for row in UNRELATED] for _ in range(PLUGIN_TURNS)]
    for row, seconds in zip(UNRELATED, zip(*turns, strict=True), strict=True):
        print_row(row.label, summary(seconds))
    added = statistics.median(loaded - bare for loaded, bare in turns)
    print_row(
        f"What the plugin adds (goal: under {show_seconds(PLUGIN_GOAL)})", f"{added * 1e3:.0f} ms"
    )
    if added >= PLUGIN_GOAL:
        table.shortfalls["What the plugin adds"] = show_seconds(added)
