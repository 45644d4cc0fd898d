"""The bundled baseline: what it may excuse, and the page of defects that is made from it."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from pbconform.bundled import bundled
from pbconform.cases.loading import SUFFIX, for_device, load_cases
from pbconform.plugin.target import facts_of, is_as_it_was_run
from pbconform.protocol.release_table import RELEASES
from pbconform.protocol.releases import DEFECTS, Packages
from pbconform.protocol.results import Attempt, Mismatch
from pbconform.protocol.versions import NEWEST, parse_version
from pbconform.report.baseline import read_baseline
from pbconform.targets.interface import Target

BASELINE = read_baseline(bundled("reports/baselines/triton.yaml"))
ENTRIES = [entry for _, entry in BASELINE.entries]
CASES = [
    case
    for path in sorted(bundled("conformance").rglob(f"*{SUFFIX}"))
    for case in for_device(load_cases(path), "gpu")
]
BUILD = SimpleNamespace(
    server_version=parse_version("26.06"), backend_version=NEWEST, stub_packages=None
)
PAGE = Path(__file__).parents[2] / "docs/triton-defects.md"


def release(name):
    version = parse_version(name)
    return SimpleNamespace(server_version=version, backend_version=version, stub_packages=None)


def test_every_entry_has_releases_and_counts_on_one_of_them():
    assert [entry.case for entry in ENTRIES if not entry.has_range] == []
    targets, known = [release(row.tag) for row in RELEASES], {entry.case for entry in ENTRIES}
    counting = {
        id(BASELINE.entry_for((case.spec.id, case.labels), target))
        for case in CASES
        if case.spec.id in known
        for target in targets
    }
    assert [
        entry.case for entry in ENTRIES if id(entry) not in counting and not entry.any_case
    ] == []


@pytest.mark.parametrize(
    "attempt",
    [
        Attempt(observed="failed", mismatches=[Mismatch(1, "OUT of the reply", "[1]", "[2]")]),
        Attempt(observed="failed", problem="a script raised KeyError"),
        Attempt(observed="crashed", problem="the server ended with status -9"),
        Attempt(observed="timeout", problem="ModelReady got no answer within 30 s"),
    ],
    ids=["wrong-value", "script", "killed", "hang"],
)
def test_no_entry_excuses_just_any_failure(attempt):
    assert [entry.case for entry in ENTRIES if entry.excuses(attempt)] == []


@pytest.mark.parametrize(
    ("lead", "reason", "is_excused"),
    [
        ("Failed to set metric value: ", "\\\\xac", True),
        ("Failed to set metric value: ", "sets are not for counters", False),
        ("Could not set the metric: ", "\\\\xac", False),
    ],
)
def test_a_garbled_refusal_is_excused_but_not_other_words(lead, reason, is_excused):
    seen = f"\"{lead}Failed to process the request for model 'actor_0', message: {reason}\""
    tests = ['ends with "TRITONSERVER_METRIC_KIND_COUNTER does not support Set"']
    tests += ['starts with "Failed to set metric value: "'] * (not lead.startswith("Failed"))
    mismatches = [Mismatch(1, "noted attempts[1].message", test, seen) for test in tests]
    entry = BASELINE.entry_for(("met/refusals/counter", {}), BUILD)
    assert entry.excuses(Attempt(observed="failed", mismatches=mismatches)) == is_excused


@pytest.mark.parametrize(
    ("numpy", "is_known"), [("1.26.4", True), ("2.0.2", True), ("2.10.0", False)]
)
def test_an_entry_can_depend_on_the_stubs_numpy(numpy, is_known):
    target = release("26.06")
    target.stub_packages = Packages("3.12", numpy)
    assert bool(BASELINE.entry_for(("tens/dlpack-import/from-numpy", {}), target)) == is_known


def test_a_build_is_excused_nothing_that_upstream_has_mended():
    excused = {entry.defect for entry in ENTRIES if entry.applies_to(BUILD)}
    assert {name for name in excused if DEFECTS[name].mended} == {"ordering-ignored"}


@pytest.mark.parametrize(
    ("name", "device", "was_run"),
    [
        ("26.06", "cpu", True),
        ("26.05", "cpu", False),
        ("26.06", "gpu", False),
        ("27.01", "cpu", False),
    ],
)
def test_a_release_that_was_not_run_is_said_to_be_inferred(name, device, was_run):
    class Installed(Target):
        server_version = backend_version = parse_version(name)
        capabilities, baseline_name, start = frozenset(), "triton", None

    target = Installed()
    target.name, target.device = "triton", device
    assert is_as_it_was_run(target) == was_run
    notes = facts_of(target, BASELINE.path.name, is_given=False).record.notes
    assert [f"({name})" in note and "are inferred" in note for note in notes] == [True] * (
        not was_run
    )


def pbconform(*arguments):
    command = [sys.executable, "-m", "pbconform", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=240)


def test_the_page_of_defects_is_current():
    assert PAGE.read_text() == pbconform("releases", "--defects").stdout


def test_each_defect_has_a_command_that_selects_a_case_with_it():
    selections = dict(re.findall(r"### (\S+)\n.*? -k '(.*?)'", PAGE.read_text(), re.DOTALL))
    assert selections.keys() == DEFECTS.keys()
    for name, selection in selections.items():
        chosen = [case for case in CASES if all(w in case.id for w in selection.split(" and "))]
        entries = [
            BASELINE.entry_for((case.spec.id, case.labels), release(row.tag))
            for case in chosen
            for row in RELEASES
        ]
        ids = {case.spec.id for case in chosen}
        entries += [entry for entry in ENTRIES if entry.any_case and entry.case in ids]
        assert name in {entry.defect for entry in entries if entry}


@pytest.mark.triton
def test_a_defects_command_shows_it():
    selection = ["--pb-target=triton:24.10", "-k", "tens/dlpack-import/repeated-rows"]
    shown = pbconform("run", *selection, "--runxfail")
    assert shown.returncode == 1
    assert DEFECTS["dlpack-outer-stride-ignored"].what in shown.stdout
    assert "observed: a response with OUT" in shown.stdout


def test_the_releases_command_lists_rows_by_either_name():
    listed = pbconform("releases", "r25.09", "2.72").stdout
    assert re.findall(r"(?m)^\S.*?\)", listed) == ["2.61 (25.09)", "2.72 (26.08)"]
    assert "breaks ordering-ignored (server)" in listed
    assert "mends ordering-ignored" in listed
    assert pbconform("releases", "3.0").returncode == 2
