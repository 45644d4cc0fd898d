"""The statistic on made-up readings, and the `growth` step on models that leak."""

import shutil
from contextlib import closing

import pytest

from pbconform.cases.growth import find_leaks
from pbconform.cases.loading import load_cases
from pbconform.cases.runner import Runner
from pbconform.paths import REPOSITORY
from pbconform.report.symptoms import looks_like, pattern_for, symptoms_of
from pbconform.system import heap
from pbconform.targets import open_target
from pbconform.text.yaml_files import Mistake


def judge(level):
    """The leaks of a gauge that shows `level(calls so far)`, and the calls that were made."""
    made = []

    def run(calls):
        made.append(calls)
        return {"heap": level(sum(made))}

    return find_leaks(run, 100, 24), sum(made)


def capacity(items):
    return 1 << (items - 1).bit_length()


def test_a_flat_gauge_takes_one_stage():
    assert judge(lambda calls: 5000) == ([], 500)


@pytest.mark.parametrize(
    "level",
    [
        pytest.param(lambda calls: 10**6 * (calls > 250), id="one step"),
        pytest.param(lambda calls: 10**6 * ((calls > 250) + (calls > 900)), id="two steps"),
        pytest.param(lambda calls: 500 * min(calls, 1000), id="a cache that fills"),
        pytest.param(lambda calls: 100 * (calls % 700), id="garbage that is collected"),
        pytest.param(lambda calls: 32768 * (calls // 100 % 3 == 1), id="a flickering mapping"),
        pytest.param(lambda calls: 24 * calls, id="at the bound"),
    ],
)
def test_bounded_growth_is_no_leak(level):
    assert judge(level)[0] == []


@pytest.mark.parametrize(
    "level",
    [
        pytest.param(lambda calls: 200 * calls, id="steady"),
        pytest.param(lambda calls: 200 * calls - 10**7 * (calls > 250), id="after a large free"),
        pytest.param(lambda calls: 200 * calls + 10**7 * (calls > 2000), id="with a late step"),
    ],
)
def test_a_leak_is_found_with_its_rate(level):
    assert judge(level)[0] == [("heap", 200, 1600)]


@pytest.mark.parametrize("before", [0, 12, 50, 100])
def test_a_container_that_doubles_is_a_leak(before):
    (leak,) = judge(lambda calls: 200 * capacity(before + calls))[0]
    assert 100 <= leak.bytes_per_call <= 400


CASE = """\
kind: conformance
repository: models
cases:
  - id: x
    server: {{load: [echo], exact_heap: {exact}}}
    steps: [{{growth: {path}}}]
"""


def attempt_with(tmp_path, statement, exact="true", path="plain"):
    """Run the step on an `echo` whose `execute` begins with this statement."""
    shutil.copytree(REPOSITORY / "echo", tmp_path / "models/echo")
    source = tmp_path / "models/echo/1/model.py"
    text = source.read_text().replace("requests):\n", f"requests):\n        {statement}\n", 1)
    source.write_text(f"{text}\nimport ctypes\nlibc, kept = ctypes.CDLL(None), []\n")
    (tmp_path / "x.cases.yaml").write_text(CASE.format(exact=exact, path=path))
    (case,) = load_cases(tmp_path / "x.cases.yaml")
    with closing(open_target("reference")) as target, closing(Runner(target)) as runner:
        return runner.run(case, None)


def test_a_leak_names_its_path_process_and_rate(tmp_path):
    attempt = attempt_with(tmp_path, "libc.malloc(200)")
    (symptom,) = symptoms_of(attempt)
    lead = "growth of the heap of the stub of echo on the path plain: "
    assert looks_like(symptom, f"{lead}expected at most 24 bytes a call, observed 2?? bytes a*")
    assert pattern_for(symptom) == f"{lead}*"
    assert any("shared memory" in event.text for event in attempt.timeline)


def test_shared_memory_is_a_gauge(tmp_path):
    attempt = attempt_with(tmp_path, "kept.append(requests)")
    assert "growth of shared memory on the path plain" in [m.what for m in attempt.mismatches]


def test_another_allocator_is_unsupported_and_never_a_pass(tmp_path, monkeypatch):
    listing = b"7f00-7f10 r-xp 00000000 08:01 7   /usr/lib/libasan.so.8.0.0\n"
    monkeypatch.setattr(heap, "memory_map", lambda pid: listing)
    attempt = attempt_with(tmp_path, "pass")
    assert attempt.observed == "unsupported"
    assert "libasan has replaced glibc's malloc" in attempt.problem


def test_the_step_refuses_a_server_whose_heap_cannot_be_counted(tmp_path):
    attempt = attempt_with(tmp_path, "pass", exact="false")
    assert (attempt.observed, "'exact_heap: true'" in attempt.problem) == ("error", True)


def test_a_misspelt_path_is_a_mistake(tmp_path):
    with pytest.raises(Mistake, match=r"there is no path 'plian'.*plain"):
        attempt_with(tmp_path, "pass", path="plian")
