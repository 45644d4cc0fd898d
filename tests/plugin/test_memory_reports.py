"""A report of a memory error fails its case, and only an entry that names it excuses it."""

import json
from contextlib import closing

import pytest

from pbconform.cases.blame import BlamingRunner
from pbconform.cases.loading import load_cases
from pbconform.cases.scene import Unsupported
from pbconform.cases.steps.memory import Growth
from pbconform.protocol.results import Attempt, MemoryReport
from pbconform.report.baseline import Entry, read_baseline
from pbconform.report.symptoms import symptoms_of
from pbconform.report.verdict import judge
from pbconform.targets import open_target
from pbconform.targets.parts import ProcessPart
from pbconform.text.yaml_files import Mistake

LEAK = MemoryReport("LeakSanitizer: direct leak in Send", "Direct leak of 8 byte(s)", "leak")
LEAKED = Attempt(observed="failed", mismatches=[LEAK.as_mismatch(1)])


@pytest.mark.parametrize(
    ("pattern", "is_excused"),
    [
        (None, False),
        ("*", False),
        ("*leak*", False),
        ("LeakSanitizer: direct leak in Load", False),
        ("LeakSanitizer: * in Send", True),
    ],
)
def test_only_a_pattern_that_names_a_report_excuses_it(pattern, is_excused):
    entry = Entry("a", "failed", "known", looks_like=pattern)
    assert judge(LEAKED, None, entry).fails_run != is_excused


def test_neither_a_cases_releases_nor_its_level_excuse_a_report():
    assert judge(LEAKED, "too old", None).fails_run
    assert judge(LEAKED, None, None, is_advisory=True).fails_run


@pytest.mark.parametrize("reports", [[[LEAK], []], [[], [LEAK]]], ids=["during", "at-exit"])
def test_a_report_fails_a_case_that_turns_out_to_be_unsupported(tmp_path, monkeypatch, reports):
    """Every case of the COST family ends so on a build with a sanitizer."""

    def give_up(step, scene):
        raise Unsupported("needs to count memory")

    left = iter(reports)
    monkeypatch.setattr(Growth, "run", give_up)
    monkeypatch.setattr(Growth, "models", lambda step: [])
    monkeypatch.setattr(ProcessPart, "new_reports", lambda _: next(left))
    (tmp_path / "x.cases.yaml").write_text("cases: [{id: x, server: {}, steps: [growth: plain]}]")
    (case,) = load_cases(tmp_path / "x.cases.yaml")
    with (
        closing(open_target("reference")) as target,
        closing(BlamingRunner(target, lambda summary: False)) as runner,
    ):
        attempt, _ = runner.run(case, None, False, lambda attempt: False)
    assert (attempt.observed, symptoms_of(attempt)) == ("failed", [LEAK.summary])


def baseline(pattern, more=""):
    entry = f'{{case: b, kind: crashed, reason: known, looks_like: "{pattern}"{more}}}'
    return f"format: 2\nknown_failures:\n  - {entry}\n"


def test_an_entry_for_any_case_must_name_a_tool(tmp_path):
    (tmp_path / "known.yaml").write_text(baseline("*", ", any_case: true"))
    with pytest.raises(Mistake, match="must begin with a tool"):
        read_baseline(tmp_path / "known.yaml")


# A function of a CDLL is called without the GIL.
MODEL = """
import ctypes
import triton_python_backend_utils as pb_utils

class TritonPythonModel:
    def execute(self, requests):
        if requests[0].request_id() == "a":
            ctypes.CDLL(None).PyMem_Malloc(2000)
        return [pb_utils.InferenceResponse([]) for _ in requests]
"""


def test_the_debug_allocator_fails_the_case_that_lacks_the_gil(pytester):
    folder = pytester.path / "models/m/1"
    folder.mkdir(parents=True)
    (folder / "model.py").write_text(MODEL)
    (folder.parent / "config.pbtxt").write_text(
        'backend: "python"\ninput {name: "IN" data_type: TYPE_INT32 dims: 1}\n'
        'output {name: "OUT" data_type: TYPE_INT32 dims: 1}\n'
    )
    cases = "".join(
        f"  - {{id: {n}, title: t, steps: [{{infer: m, request_id: {n}, inputs: {{IN: [1]}}}}]}}\n"
        for n in "ab"
    )
    pytester.makefile(".cases.yaml", x=f"kind: conformance\nrepository: models\ncases:\n{cases}")

    def outcomes(*options):
        ran = pytester.runpytest_subprocess("--pb-debug-allocator", "--pb-report=out", *options)
        results = json.loads((pytester.path / "out/results.json").read_text())
        return ran, [case["outcome"] for case in results["cases"]]

    ran, seen = outcomes()
    assert seen == ["crashed", "passed"]
    ran.stdout.fnmatch_lines(
        [
            "*Fatal Python error: _PyMem_DebugMalloc: *without holding the GIL",
            '*model.py", line 8 in execute',
            "To repeat it: *--pb-debug-allocator",
        ]
    )
    known = baseline("Python's debug allocator: *the GIL", ", any_case: true")
    (pytester.path / "known.yaml").write_text(known)
    assert outcomes("--pb-baseline=known.yaml")[1] == ["known-failure", "passed"]


@pytest.mark.triton
def test_a_stub_that_would_ignore_the_debug_allocator_is_refused(pytester):
    ran = pytester.runpytest_subprocess("--pb-target=triton:2.51", "--pb-debug-allocator")
    ran.stderr.fnmatch_lines(["*isolated mode*"])
