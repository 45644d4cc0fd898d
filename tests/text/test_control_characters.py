"""Control characters from a model reach no terminal."""

import os
import pty
import select
import subprocess
import sys
import tty
from contextlib import suppress

import pytest
from made_results import case, saved
from repositories import TARGETS

import pbconform
from pbconform.cli import main

# A window's title, a bell, a carriage return, a C1 control and a change of direction.
HOSTILE = "<\x1b]0;title\x07\rover\x9b2J\u202e>"
SHOWN = r"<\x1b]0;title\x07\rover\x9b2J\u202e>"
OBEYED = ("\x1b]", "\x07", "\r", "\x9b", "\u202e")
TALKER = f"""
    text = {HOSTILE!a}
    os.write(1, f"printed {{text}}\\n".encode())
    os.write(2, f"warned {{text}}\\n".encode())
    pb_utils.Logger.log_error(text)
    return [pb_utils.InferenceResponse(error=pb_utils.TritonError(text))]
"""
TESTS = """
def test_uncaught(pb_server):
    pb_server.infer("m")

def test_compared(pb_server):
    try:
        pb_server.infer("m")
    except Exception as error:
        assert error.message == "another"
"""


def obeyed_in(text):
    return [control for control in OBEYED if control in text]


@pytest.fixture
def on_terminal():
    """Runs a command on a terminal. Gives all that the terminal received."""

    def run(*arguments):
        near, far = pty.openpty()
        # Otherwise the terminal itself adds a carriage return to each line.
        tty.setraw(far)
        command, shown = [sys.executable, "-m", *arguments], b""
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "200", "PYTHONUTF8": "1"}
        process = subprocess.Popen(command, stdin=far, stdout=far, stderr=far, env=environment)
        os.close(far)
        try:
            # Reading fails once the last process has closed the terminal.
            with suppress(OSError):
                while select.select([near], [], [], 120)[0]:
                    shown += os.read(near, 1 << 16)
        finally:
            process.kill()
            process.wait()
            os.close(near)
        return shown.decode()

    return run


def test_check(write_model, capsys):
    write_model("found", f"raise SystemError({HOSTILE!a})")
    write_model(f"named{HOSTILE.partition(chr(7))[2]}", "return [answer(1)]")
    main(["check", str(write_model("m", TALKER))])
    printed = capsys.readouterr().out
    assert obeyed_in(printed) == []
    assert r"<\x1b]0;title\x07" in printed


@pytest.mark.parametrize("capture", ["fd", "no"])
def test_pytest(pytester, write_model, on_terminal, capture):
    repository = write_model("m", TALKER)
    pytester.makeini(f"[pytest]\npb_repository = {repository}\njunit_logging = all")
    pytester.makepyfile(TESTS)
    steps = "[{infer: m, expect: {outputs: {Y: [1]}}}]"
    pytester.makefile(
        ".cases.yaml", my=f"repository: {repository}\ncases: [{{id: c, steps: {steps}}}]"
    )
    options = [f"--capture={capture}", "-rA", "--junitxml=junit.xml", "--pb-report=."]
    # Without -q, pytest redraws its own first line with a carriage return.
    shown = on_terminal("pytest", "-q", *options)
    assert "3 failed" in shown
    assert obeyed_in(shown) == []
    assert f"warned {SHOWN}" in shown
    assert f"InferenceError: [INTERNAL] {SHOWN}" in shown
    for file in ("junit.xml", "summary.md"):
        assert obeyed_in((pytester.path / file).read_bytes().decode()) == []


def test_serve(write_model, on_terminal):
    warm_up = """model_warmup {
        name: "w" batch_size: 1
        inputs { key: "X" value { data_type: TYPE_INT32 dims: [1] zero_data: true } }
    }"""
    repository = write_model("m", TALKER, warm_up)
    # The warm-up fails, and the server ends as soon as it has said so.
    shown = on_terminal("pbconform", "serve", f"--model-repository={repository}")
    assert obeyed_in(shown) == []
    assert f"printed {SHOWN}\nwarned {SHOWN}\n" in shown
    assert shown.endswith("failed to load all models\n")


def test_diff_and_report(tmp_path, capsys):
    old = saved(tmp_path / "old", case(HOSTILE), target=HOSTILE)
    new = saved(tmp_path / "new", case(HOSTILE, "failed", problem=HOSTILE), target=HOSTILE)
    main(["diff", old, new])
    main(["report", new, "-o", str(tmp_path)])
    printed = capsys.readouterr().out
    assert obeyed_in(printed) == []
    assert f"{SHOWN}: failed" in printed


@pytest.mark.parametrize("target", TARGETS)
def test_an_errors_message_stays_exact(write_model, target):
    with (
        pbconform.start(write_model("m", TALKER), target) as server,
        pytest.raises(pbconform.InferenceError) as raised,
    ):
        server.infer("m")
    assert raised.value.message == HOSTILE
    assert str(raised.value) == f"[INTERNAL] {SHOWN}"
