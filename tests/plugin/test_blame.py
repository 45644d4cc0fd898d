"""What goes wrong late on a shared server is traced to its case, by replays on fresh servers."""

import json

import pytest

from pbconform.cases.blame import _together
from pbconform.cases.replay import MAX_REPLAYS, Search
from pbconform.protocol.results import Attempt, MemoryReport
from pbconform.report.symptoms import reports_in
from pbconform.report.verdict import judge


def search(count, is_enough, seconds=60):
    replays = []

    def replay(cases):
        replays.append(cases)
        return {"leak"} if is_enough(set(cases)) else set()

    return Search(range(count), str, replay, seconds).cause_of("leak"), replays


@pytest.mark.parametrize("culprit", [0, 1, 499, 998, 999])
def test_one_case_among_many_is_found_at_a_bounded_cost(culprit):
    cause, replays = search(1000, lambda cases: culprit in cases)
    assert (list(cause.positions), cause.explanation) == ([culprit], "")
    assert [culprit] in replays
    assert len(replays) <= 20
    assert sum(map(len, replays)) <= 2010


def test_cases_that_are_needed_together_are_named_together():
    cause, _ = search(40, lambda cases: {3, 31} <= cases)
    assert cause.explanation == "No case causes it alone. These do, one after another: 3, 31."


def test_what_does_not_happen_again_is_blamed_on_no_case():
    cause, replays = search(40, lambda cases: False)
    assert not cause.positions
    assert "did not happen again" in cause.explanation
    assert len(replays) == 3


def test_the_search_gives_up_at_its_limits():
    cause, replays = search(10**5, lambda cases: 10**5 - 1 in cases)
    assert len(replays) == MAX_REPLAYS
    assert "reached their limit" in cause.explanation
    assert search(8, lambda cases: True, seconds=0)[1] == []


def test_an_expected_wrong_answer_does_not_excuse_the_hang_that_it_causes():
    hang = Attempt(observed="timeout", problem="m did not unload within 2 s")
    assert judge(_together(Attempt(observed="failed"), hang, 1), "too old", None).fails_run


def test_a_later_crash_does_not_drop_a_cases_own_report():
    race = MemoryReport("ThreadSanitizer: data race in Send", "", "race")
    own = Attempt(observed="failed", mismatches=[race.as_mismatch(1)])
    assert reports_in(_together(own, Attempt(observed="crashed"), 1)) == [race.summary]


MODEL = """
import os, time
import triton_python_backend_utils as pb_utils

class TritonPythonModel:
    seen = set()

    def execute(self, requests):
        self.seen.update(request.request_id() for request in requests)
        return [pb_utils.InferenceResponse([]) for _ in requests]

    def finalize(self):
        if {spoilers} <= self.seen and not os.path.exists({once!r}):
            {once!r} and open({once!r}, "w").close()
            time.sleep(60)
"""
CONFTEST = """
import pbconform.cases.runner as runner
from msgspec.structs import replace
from pbconform.targets.reference.target import ReferenceTarget

start = ReferenceTarget.start
ReferenceTarget.start = lambda self, options: start(self, replace(options, exit_timeout=1))
"""


def run(pytester, spoilers, *options, once="", last=""):
    folder = pytester.path / "models/m/1"
    folder.mkdir(parents=True)
    (folder / "model.py").write_text(MODEL.format(spoilers=spoilers, once=once))
    (folder.parent / "config.pbtxt").write_text(
        'backend: "python"\ninput {name: "IN" data_type: TYPE_INT32 dims: 1}\n'
        'output {name: "OUT" data_type: TYPE_INT32 dims: 1}\n'
    )
    cases = "".join(
        f"  - id: {name}\n    title: t\n    steps:\n"
        f"      - {{infer: m, request_id: {name}, inputs: {{IN: [1]}}}}\n"
        for name in "abc"
    )
    text = f"kind: conformance\nrepository: models\ncases:\n{cases}{last}"
    (pytester.path / "x.cases.yaml").write_text(text)
    pytester.makeconftest(CONFTEST)
    ran = pytester.runpytest_subprocess("--pb-report=out", *options)
    results = json.loads((pytester.path / "out/results.json").read_text())["cases"]
    assert ran.ret == 1
    return ran, {case["id"]: case for case in results if case["fails_run"]}, len(results)


@pytest.mark.parametrize("options", [(), ("-n1",)], ids=["alone", "xdist"])
def test_an_unclean_stop_fails_its_cause_and_not_the_last_case(pytester, options):
    ran, failed, count = run(pytester, {"a"}, *options)
    assert (list(failed), count) == (["a"], 3)
    assert failed["a"]["mismatches"][0]["what"] == "the server's stop"
    ran.stdout.fnmatch_lines(["*a: failed", "To repeat it: pytest x.cases.yaml::a"])


def test_an_unclean_stop_that_does_not_recur_still_fails_the_run(pytester):
    _, failed, _ = run(pytester, {"a"}, once=str(pytester.path / "once"))
    assert failed["c"]["outcome"] == "error"
    assert "no case is blamed: a, b, c" in failed["c"]["problem"]


def test_a_model_that_does_not_unload_fails_the_case_that_spoilt_it(pytester):
    last = "  - {id: d, title: t, timeout: 2, steps: [{unload: m}]}\n"
    _, failed, _ = run(pytester, {"a"}, last=last)
    assert list(failed) == ["a"]
    assert "did not unload within" in failed["a"]["problem"]
