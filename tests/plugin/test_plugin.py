import json
import shlex
import subprocess
import sys

import pytest

PASSES = """
  - id: passes
    covers: [SEND-01]
    steps:
      - {stream: count, inputs: {N: [1]}, expect: [outputs: {OUT: [0]}]}
"""
FAILS = """
  - id: fails
    title: Wrong on purpose
    steps:
      - infer: actor
        script:
          - {call: pb_utils.Logger.log_info, args: [from the failing case]}
          - reply: {outputs: {OUT: [1], EXTRA: [2]}}
        expect:
          outputs:
            OUT: [7]
            EXTRA: [8]
"""


def outcomes(results):
    return {name: result["outcome"] for name, result in results.items()}


def test_a_failure_shows_its_place_values_log_and_command(run_cases, pytester):
    earlier = FAILS.replace("fails", "earlier").replace("failing", "earlier")
    finished, _ = run_cases("cases:" + earlier + FAILS)
    report = finished.stdout.str().partition("_ fails _")[2].partition("= pbconform on")[0]
    pytest.LineMatcher(report.splitlines()).fnmatch_lines(
        [
            "my.cases.yaml:23: fails: failed",
            "Wrong on purpose",
            "my.cases.yaml:23: OUT of the reply",
            "  expected: INT32 ?1?: ?7?",
            "  observed: INT32 ?1?: ?1?",
            "my.cases.yaml:24: EXTRA of the reply",
            "*from the failing case*",
        ]
    )
    assert "from the earlier case" not in report
    assert "Traceback" not in report
    assert "harness" not in report
    command = shlex.split(report.partition("To repeat it: ")[2].splitlines()[0])
    pytester.runpytest_subprocess(*command[1:]).assert_outcomes(failed=1)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_results_json_has_every_outcome(run_cases, pytester, workers):
    more = """
  - {id: unsupported, needs: [gpu], steps: [ready: actor]}
  - {id: mistaken, steps: [cancel: nothing]}
  - {id: old, until: {server: "2.70"}, steps: [server_ready: false]}
  - {id: still-true, until: {server: "2.70"}, steps: [ready: actor]}
  - {id: long, soak: true, steps: [ready: actor]}
"""
    finished, results = run_cases("cases:" + PASSES + FAILS + more, "-n", workers)
    finished.assert_outcomes(passed=1, failed=3, skipped=1, xfailed=1)
    assert outcomes(results) == {
        "passes": "passed",
        "fails": "failed",
        "unsupported": "unsupported",
        "mistaken": "error",
        "old": "known-failure",
        "still-true": "unexpected-pass",
    }
    assert results["passes"]["covers"] == ["SEND-01"]
    document = json.loads((pytester.path / "report/results.json").read_text())
    assert (document["format"], document["target"]["name"]) == (1, "reference")


@pytest.mark.parametrize(
    "target", ["reference", pytest.param("triton:2.51", marks=pytest.mark.triton)]
)
def test_a_hang_a_crash_or_a_leak_fails_one_case_and_the_run_goes_on(run_cases, target):
    text = """
load: [board, actor, count]
cases:
  - id: hangs
    timeout: 1
    steps:
      - {infer: actor, script: [{call: tools.sleep, args: [600]}]}
  - id: crashes
    server: {load: [], own_process: true}
    models: {assassin: {from: kills_its_server}}
    steps:
      - load: assassin
      - infer: assassin
  - id: leaks
    steps:
      - infer: actor
        inputs: {DATA: {ramp: 100}}
        script: [{value: {ref: inputs.DATA}, keep: held}, reply: {}]
  - id: stub-dies
    steps:
      - {infer: actor, script: [{call: tools.exit_at_once, args: [3]}]}
  - id: uses-the-actor
    steps:
      - {infer: actor, script: [reply: {}]}
"""
    _, results = run_cases(text + PASSES, "--pb-target", target)
    assert outcomes(results) == {
        "hangs": "timeout",
        "crashes": "crashed",
        "leaks": "failed",
        "stub-dies": "failed",
        "uses-the-actor": "passed",
        "passes": "passed",
    }
    assert results["leaks"]["mismatches"][0]["what"] == "shared memory after the case"


def test_a_process_left_by_a_case_fails_it_unless_the_case_keeps_it(run_cases, write_model):
    body = "import subprocess; subprocess.Popen(['sleep', '600']); return [answer(1)]"
    text = f"""
repository: {write_model("m", body)}
cases:
  - {{id: leaks, steps: [infer: m]}}
  - {{id: keeps, keeps: [processes], steps: [infer: m]}}
"""
    _, results = run_cases(text)
    assert outcomes(results) == {"leaks": "failed", "keeps": "passed"}
    assert results["leaks"]["mismatches"][0]["what"] == "processes after the case"


def test_a_server_must_stop_cleanly(run_cases):
    text = """
cases:
  - id: c
    server: {load: [board, actor], exit_timeout: 1}
    steps:
      - {infer: actor, script: [{value: {ref: sender}, keep: held}, signal: kept], as: open}
      - wait: kept
"""
    assert outcomes(run_cases(text)[1]) == {"c": "error"}


def test_a_scripts_own_exception_fails_the_case_at_once(run_cases):
    text = "cases: [{id: c, steps: [{infer: actor, style: thread, script: [call: nothing]}]}]"
    assert outcomes(run_cases(text)[1]) == {"c": "failed"}


def test_a_scripts_exception_is_named_even_if_its_reply_comes_first(run_cases):
    text = "cases: [{id: c, steps: [{infer: actor, script: [call: nothing]}]}]"
    assert run_cases(text)[1]["c"]["problem"].startswith("a script raised ")


def test_since_excuses_a_wrong_answer_but_no_hang(run_cases):
    text = """
cases:
  - {id: wrong, until: bls-cancel, steps: [server_ready: false]}
  - {id: hangs, until: "24.10", timeout: 0.5, steps: [{infer: actor, script: [wait: never]}]}
"""
    assert outcomes(run_cases(text)[1]) == {"wrong": "known-failure", "hangs": "timeout"}


@pytest.mark.parametrize(
    ("entries", "options", "status"),
    [
        (["fails"], [], 0),
        (["fails", "passes"], [], 1),
        (["fails", "vanished"], [], 1),
        (["fails", "vanished"], ["-n", "2"], 1),
        (["fails"], ["-k", "passes"], 0),
    ],
    ids=["known", "unexpected-pass", "stale", "stale-under-xdist", "deselected-is-not-stale"],
)
def test_a_baseline_is_strict(run_cases, pytester, entries, options, status):
    listed = [{"case": name, "kind": "failed", "reason": "why"} for name in entries]
    pytester.makefile(".yaml", known=json.dumps({"format": 1, "known_failures": listed}))
    finished, _ = run_cases("cases:" + PASSES + FAILS, "--pb-baseline=known.yaml", *options)
    assert finished.ret == status
    assert ("'vanished' matches no case" in finished.stdout.str()) == ("vanished" in entries)


def test_a_mistake_in_a_file_is_one_message(run_cases):
    finished, _ = run_cases("cases:" + PASSES.replace("inputs", "input"))
    finished.stdout.fnmatch_lines(["my.cases.yaml:5: unknown key 'input'; did you mean 'inputs'?"])
    assert "Traceback" not in finished.stdout.str()
    assert finished.ret == pytest.ExitCode.INTERRUPTED


def test_families_are_markers(run_cases):
    _, results = run_cases("cases:" + PASSES + FAILS, "-m", "send or blsc", "--strict-markers")
    assert list(results) == ["passes"]


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--pb-target=tritn"], "unknown target 'tritn'"),
        (["--pb-backend-dir=."], "needs a Triton target"),
        (["--pb-target=triton:2.51", "--pb-backend-dir=."], "lacks libtriton_python.so"),
        (["--pb-baseline=absent.yaml"], "absent.yaml:1: cannot be read"),
    ],
)
def test_a_wrong_option_is_a_usage_error(run_cases, options, problem):
    finished, _ = run_cases("cases:" + PASSES, *options)
    assert finished.ret == pytest.ExitCode.USAGE_ERROR
    assert problem in finished.stderr.str()


def test_pb_server_serves_the_configured_or_marked_repository(pytester, write_model):
    repository = write_model("m", "self.n = getattr(self, 'n', 0) + 1; return [answer(self.n)]")
    pytester.makeini(f"[pytest]\npb_repository = {repository}")
    pytester.makepyfile(f"""
        import pytest

        @pytest.mark.parametrize("again", range(2))
        def test_state_starts_fresh(pb_server, again):
            assert pb_server.infer("m")["Y"].tolist() == [1]

        @pytest.mark.pb_repository({str(repository)!r}, load=[])
        def test_marker(pb_server):
            assert not pb_server.is_ready("m")
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=3)


def test_other_yaml_files_are_left_alone(pytester):
    pytester.makefile(".yaml", cases="not: [valid")
    assert pytester.runpytest_subprocess().ret == pytest.ExitCode.NO_TESTS_COLLECTED


def test_pbconform_run_finds_the_matrix_from_any_folder(tmp_path):
    (tmp_path / "conftest.py").write_text("raise SystemExit('not ours')")
    command = [sys.executable, "-m", "pbconform", "run", "-m", "blsc", "--pb-report", "out"]
    assert subprocess.run(command, cwd=tmp_path, timeout=240).returncode == 0
    cases = json.loads((tmp_path / "out/results.json").read_text())["cases"]
    assert {(case["id"][:5], case["outcome"]) for case in cases} == {("blsc/", "passed")}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["conftest.py", "out"]
