"""`pb_server`, and case files about a user's models, in projects of their own."""

import os
import shutil
from pathlib import Path

import pytest
from repositories import TARGETS, write_files

COUNTER = "self.n = getattr(self, 'n', 0) + 1; return [answer(self.n)]"
MISMATCH = "return [pb_utils.InferenceResponse([pb_utils.Tensor('Y', np.zeros(1))])]"


@pytest.fixture
def project(pytester, write_model):
    def run(tests, *arguments, ini=""):
        pytester.makeini(f"[pytest]\npb_repository = {write_model('counter', COUNTER)}\n{ini}")
        if tests:
            pytester.makepyfile(tests)
        return pytester.runpytest_subprocess(*arguments, timeout=240)

    return run


@pytest.mark.parametrize("target", TARGETS)
def test_the_example_project_passes(pytester, target):
    shutil.copytree(Path(__file__).parents[2] / "examples", pytester.path, dirs_exist_ok=True)
    pytester.runpytest_subprocess(f"--pb-target={target}", timeout=240).assert_outcomes(passed=10)


def test_a_wider_scope_keeps_the_models_state_but_not_a_tests_stand_ins_or_a_dead_stub(
    project, write_model
):
    write_model("quitter", "os._exit(3)")
    finished = project("""
        import pytest, pbconform

        def count(server):
            return server.infer("counter")["Y"].item()

        def test_own(pb_server):
            assert count(pb_server) == 1

        @pytest.mark.pb_repository(scope="class")
        class TestShared:
            def test_first(self, pb_server):
                assert count(pb_server) == 1
                pb_server.fake("quitter", {"Y": [0]})

            @pytest.mark.pb_allow("stub-died")
            def test_second(self, pb_server):
                assert count(pb_server) == 2
                with pytest.raises(pbconform.InferenceError, match="not healthy"):
                    pb_server.infer("quitter")

            def test_third(self, pb_server):
                assert count(pb_server) == 1

        @pytest.mark.pb_repository(scope="class")
        class TestAnother:
            def test_first(self, pb_server):
                assert count(pb_server) == 1
    """)
    finished.assert_outcomes(passed=5)


def test_a_finding_fails_just_the_test_that_causes_it_unless_allowed(project, write_model):
    write_model("wrong", MISMATCH)
    tests = """
        import pytest

        @pytest.mark.pb_allow("output-mismatch")
        def test_allowed(pb_server):
            pb_server.infer("wrong")

        @pytest.mark.pb_allow("bls-cycle")
        def test_refused(pb_server):
            pb_server.infer("wrong")

        def test_innocent(pb_server):
            pb_server.infer("counter")

        def test_failing_anyway(pb_server):
            assert pb_server.infer("wrong")["Y"] == 1

        @pytest.mark.pb_allow("mismatch")
        def test_misspelt(pb_server):
            pass
    """
    finished = project(tests, ini="pb_scope = session")
    finished.assert_outcomes(passed=2, failed=2, errors=1)
    finished.stdout.fnmatch_lines(
        [
            "*'mismatch' is not a kind of finding*",
            "*_ test_refused _*",
            "E*FindingError: ?output-mismatch?*",
            "*_ test_failing_anyway _*",
            "*Captured findings call*",
            "?output-mismatch?*",
        ]
    )


def test_a_death_in_finalize_is_an_error_of_the_test(project, write_model):
    write_model("m", "type(self).finalize = lambda _: os.abort(); return [answer(1)]")
    finished = project("def test_it(pb_server): pb_server.infer('m')")
    finished.assert_outcomes(passed=1, errors=1)
    finished.stdout.fnmatch_lines(["E*stub-died*"])


@pytest.mark.parametrize("target", TARGETS)
def test_models_see_the_users_packages_and_their_output_is_under_the_failing_test(
    project, write_model, target, tmp_path, monkeypatch
):
    body = """
        import mine, yaml
        print("printed", mine.WORD)
        pb_utils.Logger.log_info("logged")
        return [answer(1)]
    """
    write_model("m", body)
    packages = write_files(tmp_path / "packages", {"mine.py": "WORD = 'by mine'"})
    monkeypatch.setenv("PYTHONPATH", str(packages), prepend=os.pathsep)
    finished = project(
        "def test_it(pb_server): assert not pb_server.infer('m')", "--pb-target", target
    )
    finished.assert_outcomes(failed=1)
    finished.stdout.fnmatch_lines(["*Captured * call*", "printed by mine"])
    finished.stdout.fnmatch_lines(["*Captured server log call*", "*] *logged*"])


def test_markers_and_case_files_build_on_the_ini_files_overrides(project, write_model, pytester):
    config = 'parameters { key: "p" value { string_value: "${tens}${ones}" } }'
    repository = write_model("m", "return [answer(1)]", config)
    pytester.makefile(
        ".cases.yaml",
        my=f"""
        repository: {repository}
        placeholders: {{tens: 7}}
        cases:
          - id: merged
            steps:
              - config: m
                expect:
                  has: {{parameters: {{p: {{string_value: "72"}}, q: {{string_value: a=b}}}}}}
        """,
    )
    tests = """
        import pytest

        pytestmark = pytest.mark.pb_repository(placeholders={"tens": 3})

        def parameters(server):
            return {k: v["string_value"] for k, v in server.config("m")["parameters"].items()}

        def test_module(pb_server):
            assert parameters(pb_server) == {"p": "32", "q": "a=b"}

        @pytest.mark.pb_repository(placeholders={"m": {"ones": 4}}, parameters={"m": {"r": 1}})
        def test_function(pb_server):
            assert parameters(pb_server) == {"p": "34", "q": "a=b", "r": "1"}
    """
    ini = "pb_placeholders =\n  tens=1\n  m/ones = 2\npb_parameters = m/q=a=b"
    project(tests, ini=ini).assert_outcomes(passed=3)


def test_cases_fail_on_findings_and_wrong_calls_and_lose_their_stand_ins(run_cases, write_model):
    write_model("wrong", MISMATCH)
    write_model("broken", "syntax error")
    write_model("silent", "pass", "model_transaction_policy { decoupled: true }")
    _, cases = run_cases(f"""
        repository: {write_model("counter", COUNTER)}
        fakes: {{broken: {{outputs: {{Y: {{data: [5], dtype: INT32}}}}}}}}
        cases:
          - id: finding
            steps: [{{infer: wrong}}]
          - id: allowed
            allow: [output-mismatch]
            steps: [{{infer: wrong}}]
          - id: hang
            timeout: 600
            steps: [{{stream: silent, expect: [{{}}]}}]
          - id: wrong-calls
            steps:
              - {{infer: broken, inputs: {{X: [1]}}, expect: {{outputs: {{Y: [5]}}}}}}
              - {{calls: broken, expect: [{{X: [2]}}, {{}}]}}
          - id: faked
            steps:
              - {{fake: silent, responses: [{{Y: [1]}}], error: {{message: late}}}}
              - {{stream: silent, expect: [{{outputs: {{Y: [1]}}}}, {{error: {{contains: late}}}}]}}
              - {{fake: counter, outputs: {{Y: [9]}}}}
              - {{infer: counter, expect: {{outputs: {{Y: [9]}}}}}}
          - id: restored
            steps:
              - {{infer: counter, expect: {{outputs: {{Y: [1]}}}}}}
              - {{calls: broken, expect: []}}
    """)
    failed = {name: str(case) for name, case in cases.items() if case["outcome"] != "passed"}
    assert (len(cases), sorted(failed)) == (6, ["finding", "hang", "wrong-calls"])
    assert "[output-mismatch]" in failed["finding"]
    assert "[sender-dropped]" in failed["hang"]
    assert "the number of calls" in failed["wrong-calls"]
    assert "X of call 1" in failed["wrong-calls"]
