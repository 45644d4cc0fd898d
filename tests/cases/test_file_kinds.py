"""A case file is about a user's models or about the backend, and only its `kind` says which."""

import json
import shutil
from contextlib import closing

import pytest
from model_sources import write_class

from pbconform.bundled import bundled
from pbconform.cases.loading import load_cases
from pbconform.cases.runner import Runner
from pbconform.fuzz.case_text import case_text
from pbconform.targets import open_target
from pbconform.text.yaml_files import Mistake, read_yaml

WRONG_DTYPE = """
    def execute(self, requests):
        return [pb_utils.InferenceResponse([pb_utils.Tensor("Y", np.float32([1]))])]
"""
CRASHES_AT_THE_END = """
    def execute(self, requests):
        return [answer(1)]
    def finalize(self):
        os.abort()
"""


@pytest.fixture(scope="module")
def target():
    with closing(open_target("reference")) as opened:
        yield opened


@pytest.fixture
def run(target, tmp_path):
    def run(model, keys="", head=""):
        write_class(tmp_path / "models", "m", model)
        path = tmp_path / "my.cases.yaml"
        path.write_text(
            f"{head}\nrepository: models\ncases: [{{id: x, steps: [infer: m], {keys}}}]"
        )
        (case,) = load_cases(path)
        with closing(Runner(target)) as runner:
            return runner.run(case, following=None)

    return run


KEYS = [
    "covers: [REQ-01]",
    "server: {load: [m], at_start: true}",
    "server: {load: [m], explicit_control: false}",
]


@pytest.mark.parametrize("keys", KEYS)
def test_no_key_of_a_case_turns_findings_off(run, keys):
    attempt = run(WRONG_DTYPE, keys)
    assert attempt.observed == "failed"
    assert "output-mismatch" in attempt.mismatches[0].observed
    assert run(WRONG_DTYPE, f"{keys}, allow: [output-mismatch]").observed == "passed"


def test_a_finding_at_the_servers_stop_counts(run):
    attempt = run(CRASHES_AT_THE_END)
    assert attempt.observed == "error"
    assert "stub-died" in attempt.mismatches[0].observed


def test_a_conformance_file_has_no_findings(run):
    assert run(WRONG_DTYPE, head="kind: conformance").observed == "passed"
    with pytest.raises(Mistake, match="are for 'kind: models'"):
        run(WRONG_DTYPE, "allow: [output-mismatch]", head="kind: conformance")


def test_the_projects_repository_comes_before_the_zoo_but_not_for_the_matrix(pytester):
    model = shutil.copytree(bundled("model_zoo/add_sub"), pytester.path / "models/add_sub")
    (model / "1/model.py").write_text(
        "class TritonPythonModel:\n    def execute(self, requests): raise ValueError('its own')"
    )
    pytester.makeini("[pytest]\npb_repository = models")
    adds = "{infer: add_sub, inputs: {INPUT0: [1, 2, 3, 4], INPUT1: [1, 1, 1, 1]}}"
    # All that it covers is a `should`, which excuses a backend and no model.
    requirements = read_yaml(bundled("conformance/requirements.yaml"))
    advisory = next(entry["id"] for entry in requirements if entry.get("level") == "should")
    pytester.makefile(
        ".cases.yaml",
        mine=f"cases: [{{id: mine, covers: [{advisory}], steps: [{adds}]}}]",
        scripted="cases: [{id: scripted, steps: [{infer: actor, script: [reply: {}]}]}]",
        fuzzed=case_text(
            {"id": "fuzzed", "steps": [{"infer": "actor", "script": [{"reply": {}}]}]}
        ),
    )
    shutil.copy(bundled("conformance/req/routing.cases.yaml"), pytester.path)
    selection = "mine or scripted or fuzzed or unknown-version"
    pytester.runpytest_subprocess("--pb-report=report", "-k", selection, timeout=240)
    report = json.loads((pytester.path / "report/results.json").read_text())
    cases = {case["id"]: case for case in report["cases"]}
    assert {name: case["outcome"] for name, case in cases.items()} == {
        "mine": "failed",
        "scripted": "error",
        "fuzzed": "passed",
        "req/routing/unknown-version": "passed",
    }
    assert "its own" in cases["mine"]["mismatches"][0]["observed"]
    assert "'kind: conformance'" in cases["scripted"]["problem"]


def test_every_file_of_the_matrix_says_its_kind():
    """One that did not would test the models of whichever project it was run from."""
    files = sorted(bundled("conformance").rglob("*.cases.yaml"))
    assert files
    assert [file for file in files if read_yaml(file).get("kind") != "conformance"] == []


@pytest.mark.parametrize(
    ("head", "covers", "outcome"),
    [("", "[REQ-01]", "passed"), ("", "[]", "error"), ("kind: conformance", "[REQ-01]", "error")],
)
@pytest.mark.parametrize(
    "step", ["{ready: nobody, expect: false}", "{infer: actor, script: [reply: {}], as: filler}"]
)
def test_only_a_backend_case_of_format_1_may_leave_loose_ends(
    target, tmp_path, head, covers, step, outcome
):
    path = tmp_path / "stored.cases.yaml"
    path.write_text(f"{head}\ncases:\n  - {{id: x, covers: {covers}, steps: [{step}]}}")
    (case,) = load_cases(path)
    with closing(Runner(target)) as runner:
        assert runner.run(case, None).observed == outcome
