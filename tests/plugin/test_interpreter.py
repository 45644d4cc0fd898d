"""Only pbconform's own commands change the interpreter that they run in."""

import json
import subprocess
import sys

import pytest

STATE = """
import gc, sys

def state():
    return {
        "finders": [getattr(each, "__name__", type(each).__name__) for each in sys.meta_path],
        "collector": [gc.isenabled(), gc.get_threshold(), len(gc.callbacks)],
        "unraisable": getattr(sys.unraisablehook, "func", sys.unraisablehook).__module__,
    }
"""
CONFTEST = """
import json, pathlib, pytest

states = []

def pytest_itemcollected():
    states.append(state())

@pytest.hookimpl(trylast=True)
def pytest_runtest_call():
    states.append(state())
    pathlib.Path("states.json").write_text(json.dumps(states))
"""
CASES = "cases: [{id: only, steps: [ready: count]}]"


def test_a_project_s_pytest_only_gains_a_last_finder_for_pb_utils(pytester):
    pytester.makeconftest(STATE + CONFTEST)
    pytester.makepyfile("def test_plain(): pass\ndef test_server(pb_server): pass")
    pytester.makefile(".cases.yaml", my=CASES)

    def states(*options, passed):
        pytester.runpytest_subprocess(*options, timeout=120).assert_outcomes(passed=passed)
        return json.loads((pytester.path / "states.json").read_text())

    *_, without = states("-pno:pbconform", "-k", "plain", passed=1)
    without["finders"].append("_UtilsImporter")
    assert states(passed=3) == [without] * 6


def test_start_changes_nothing(write_model):
    program = f"""{STATE}
before = state()
import pbconform
with pbconform.start(sys.argv[1]) as server:
    server.infer("plain", {{"X": [1]}})
    assert state() == before, state()
"""
    models = write_model("plain", "return [answer(1)]")
    subprocess.run([sys.executable, "-c", program, models], check=True, timeout=120)


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_run_repeats_a_ctrl_c_that_fell_in_a_destructor(pytester, workers):
    pytester.makepyfile(
        unlucky="""
        import signal, time

        class Unlucky:
            def __del__(self):
                signal.raise_signal(signal.SIGINT)

        def pytest_runtest_call():
            signal.signal(signal.SIGINT, signal.default_int_handler)
            Unlucky()
            time.sleep(60)
        """
    )
    pytester.makefile(".cases.yaml", my=CASES)
    command = [sys.executable, "-m", "pbconform", "run", "my.cases.yaml", "-punlucky", workers]
    assert pytester.run(*command, timeout=120).ret == pytest.ExitCode.INTERRUPTED


def test_a_debugger_gets_the_streams_past_the_capture(pytester):
    pytester.makepyfile("""
        import os
        from pbconform.system import caller

        def test(capfd):
            keys, screen, _ = caller.terminal
            os.write(screen, b"read " + os.read(keys, 5) + b"\\n")
            os.write(1, b"still captured\\n")
            assert capfd.readouterr().out == "still captured\\n"
    """)
    run = pytester.run(sys.executable, "-m", "pytest", stdin=b"typed", timeout=120)
    run.assert_outcomes(passed=1)
    assert "read typed" in run.stdout.str()
