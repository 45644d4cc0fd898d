"""Runs that are split, spread over machines, or cut short."""

import json
import os
import re
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from pbconform.report.results_file import read_results
from pbconform.targets.interface import wait_until

PLAIN_TESTS = """
import pytest

@pytest.mark.parametrize("n", range(12))
def test_it(n): pass
"""


def test_shards_split_the_selected_tests_evenly(pytester):
    pytester.makepyfile(PLAIN_TESTS)

    def left(shard):
        recorder = pytester.inline_run("-k", "not 3", "--collect-only", f"--pb-shard={shard}")
        return [item.name for item in recorder.getcall("pytest_collection_finish").session.items]

    shards = [left(f"{k}/3") for k in (1, 2, 3)]
    assert [len(shard) for shard in shards] == [4, 4, 3]
    assert {name for shard in shards for name in shard} == {
        f"test_it[{n}]" for n in range(12) if n != 3
    }


@pytest.mark.parametrize("shard", ["0/2", "3/2", "2", "a/b"])
def test_a_wrong_shard_is_a_usage_error(pytester, shard):
    finished = pytester.runpytest_inprocess(f"--pb-shard={shard}")
    assert finished.ret == pytest.ExitCode.USAGE_ERROR
    assert "is not K/N" in finished.stderr.str()


@pytest.fixture
def socket_worker(tmp_path):
    """The address of a worker that has a folder of its own, and a target that we lack."""
    (tmp_path / "far_plugin.py").write_text("""
from pbconform.hooks import hookimpl
from pbconform.targets import TargetKind, open_target

@hookimpl
def pbconform_targets():
    return [TargetKind("far", "", lambda choice: open_target("reference"))]
""")
    command = [sys.executable, "-u", "-m", "execnet.script.socketserver", "127.0.0.1:0"]
    path = os.pathsep.join([str(tmp_path), *sys.path])
    environment = os.environ | {"PYTHONPATH": path, "PYTEST_PLUGINS": "far_plugin"}
    log = tmp_path / "log"
    with log.open("w") as output:
        server = subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=output)
    try:
        assert wait_until(lambda: ")" in log.read_text(), 60)
        yield "127.0.0.1:" + re.search(r"(\d+)\)", log.read_text())[1]
    finally:
        server.kill()
        server.wait()


def test_a_socket_worker_runs_a_shard_and_the_controller_reports(pytester, socket_worker):
    entry = {"case": "log/records/every-stage", "kind": "failed", "reason": "only known here"}
    pytester.makefile(".yaml", known=json.dumps({"format": 1, "known_failures": [entry]}))
    finished = pytester.run(
        *(sys.executable, "-m", "pbconform", "run", "-d", "--tx", f"socket={socket_worker}"),
        *("-k", "log/records/every-stage or log/records/levels", "--pb-shard", "1/2"),
        *("--pb-target", "far", "--pb-baseline", "known.yaml", "--pb-report", "out"),
        "--junitxml=junit.xml",
        timeout=240,
    )
    assert finished.ret == pytest.ExitCode.TESTS_FAILED
    results = read_results(pytester.path / "out/results.json")
    assert (results.target.baseline, results.run.shard) == ("known.yaml", (1, 2))
    first, *others = results.cases
    assert (first.outcome, first.reason) == ("unexpected-pass", "in the baseline: only known here")
    assert {other.outcome for other in others} == {"passed"}
    assert ", shard 1/2: failed" in (pytester.path / "out/summary.md").read_text()

    testcase = ElementTree.parse(pytester.path / "junit.xml").find(f".//*[@name='{first.id}']")
    assert [(p.get("name"), p.get("value")) for p in testcase.iter("property")] == [
        *(("requirement", name) for name in first.covers),
        ("outcome", "unexpected-pass"),
    ]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda ending: ending.name)
def test_finished_results_survive_an_interruption(pytester, ending):
    text = """
cases:
  - {id: first, steps: [ready: count]}
  - {id: endless, timeout: 600, steps: [wait: nothing]}
"""
    pytester.makefile(".cases.yaml", my=text)
    page = pytester.mkdir("out") / "report.html"
    page.write_text("an earlier run")
    path = page.with_name("results.json")
    command = [sys.executable, "-m", "pbconform", "run", "my.cases.yaml", "--pb-report=out"]
    # A shell's background job ignores SIGINT, and so would its children.
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as run:
        try:
            assert wait_until(lambda: path.exists() and "endless" in path.read_text(), 120)
            run.send_signal(ending)
            run.wait(120)
        finally:
            run.kill()
    results = read_results(path)
    assert [(case.id, case.outcome) for case in results.cases] == [("first", "passed")]
    assert (results.verdict, results.run.running) == ("incomplete", ["endless"])
    if ending == signal.SIGINT:
        assert "stopped early during endless" in page.read_text()
    else:
        assert not page.exists()


def test_a_case_that_takes_its_worker_along_is_an_error(run_cases, pytester):
    pytester.makeconftest("""
        import os

        def pytest_runtest_call(item):
            if item.name == "fatal":
                os._exit(1)
    """)
    text = (
        "cases: [{id: fatal, steps: [ready: count]}, {id: next, needs: [gpu], steps: [ready: m]}]"
    )
    _, results = run_cases(text, "-n", "1")
    assert {name: result["outcome"] for name, result in results.items()} == {
        "fatal": "error",
        "next": "unsupported",
    }
    assert "crashed while running" in results["fatal"]["problem"]


def test_a_worker_may_take_its_time_to_close(pytester, run_cases):
    pytester.makeconftest(
        """
        import pathlib, time

        def pytest_unconfigure(config):
            if hasattr(config, "workerinput"):
                time.sleep(1)
                pathlib.Path("closed").touch()
        """
    )
    run, _ = run_cases("cases: [{id: only, steps: [ready: count]}]", "-n", "1")
    assert run.ret == 0
    assert (pytester.path / "closed").exists()
