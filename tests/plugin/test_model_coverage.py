"""A real `pytest --cov` run counts the lines of models, with no settings of its own."""

import json

import pytest
from model_sources import DECOUPLED, line_of, write_class

BODY = """
    def initialize(self, args):
        self.ready = "in initialize"

    def stream(self, sender):
        sender.send(answer(1), FINAL)  # in a thread

    def execute(self, requests):
        sender, way = requests[0].get_response_sender(), number(requests[0])
        if way == 1:
            spawn(self.stream, sender)
        elif way == 2:
            sender.send(answer(2), FINAL)  # from YAML
        elif way == 3:
            os._exit(1)  # before an exit
        elif way == 4:
            call("m", 1).exec(decoupled=True)  # before a deadlock
        else:
            raise ValueError("never run")

    def finalize(self):
        self.ready = "in finalize"
"""
TESTS = """
import pytest, pbconform

def test_thread(monkeypatch, tmp_path, request):
    monkeypatch.chdir(tmp_path)
    list(request.getfixturevalue("pb_server").stream("m", {"X": [1]}))

@pytest.mark.pb_allow("stub-died")
def test_exit(pb_server):
    pb_server.stream("m", {"X": [3]}).remaining()

def test_killed(pb_server):
    with pytest.raises(pbconform.FindingError):
        next(pb_server.stream("m", {"X": [4]}))
"""
CASES = """
repository: models
cases: [{id: yaml, steps: [{stream: m, inputs: {X: [2]}, expect: [{outputs: {Y: [2]}}]}]}]
"""
RUN = ("in initialize", "in a thread", "from YAML", "an exit", "a deadlock", "in finalize")


@pytest.mark.parametrize("options", [["--cov"], ["--cov=models", "--cov-branch", "-n2"]])
def test_lines_run_in_stubs_are_counted(pytester, options):
    models = write_class(pytester.path / "models", "m", BODY, DECOUPLED)
    pytester.makeini("[pytest]\npb_repository = models")
    pytester.makepyfile(TESTS)
    pytester.makefile(".cases.yaml", my=CASES)
    run = pytester.runpytest_subprocess(*options, "--cov-report=json", timeout=240)
    run.assert_outcomes(passed=4, warnings=0)
    assert "CoverageWarning" not in run.stderr.str()
    report = json.loads((pytester.path / "coverage.json").read_text())["files"]
    measured = report["models/m/1/model.py"]
    assert {line_of(models, "m", text) for text in RUN} <= set(measured["executed_lines"])
    assert measured["missing_lines"] == [line_of(models, "m", "never run")]
    assert [path.name for path in pytester.path.glob(".coverage*")] == [".coverage"]
