"""What a failing test shows: tracebacks, output, stacks, and where a stub crashed."""

import contextlib

import pytest
from model_sources import DECOUPLED, write_class, write_ensemble
from repositories import write_files

import pbconform

CHAINED = """
    def look_up(self):
        try:
            return {}["vocabulary"]
        except KeyError as error:
            raise ValueError("not configured") from error
"""
RAISES = CHAINED + "    def execute(self, requests): self.look_up()"


def assert_shows_the_chain(error):
    text = str(error)
    assert text.index('return {}["vocabulary"]') < text.index("the direct cause")
    assert text.index("the direct cause") < text.index("raise ValueError(")
    assert "pbconform/stub" not in text
    # What a client of Triton would get is left as it is.
    assert "vocabulary" not in error.message


@pytest.mark.parametrize("model", ["m", "relay", "pipeline", "tidy"])
def test_an_error_has_its_whole_traceback(tmp_path, pb_target, model):
    tidy = """
    def execute(self, requests):
        try:
            self.look_up()
        except ValueError as error:
            return [pb_utils.InferenceResponse(error=pb_utils.TritonError(str(error)))]
    """
    write_class(tmp_path, "m", RAISES)
    write_class(tmp_path, "tidy", CHAINED + tidy)
    write_class(tmp_path, "relay", "def execute(self, requests): return [call('m', 1).exec()]")
    with (
        pbconform.start(write_ensemble(tmp_path, "pipeline", "m"), pb_target) as server,
        pytest.raises(pbconform.InferenceError) as raised,
    ):
        server.infer(model, {"X": [1]})
    assert_shows_the_chain(raised.value)


def test_a_failed_load_has_its_whole_traceback(tmp_path, pb_target):
    write_class(tmp_path, "m", CHAINED + "    def initialize(self, args): self.look_up()")
    with pytest.raises(pbconform.LoadError) as raised:
        pbconform.start(tmp_path, pb_target)
    assert_shows_the_chain(raised.value)


@pytest.mark.parametrize(
    ("body", "advised"),
    [
        ("def execute(self, requests: list[pb_utils.InferenceRequest]): pass", True),
        ("from triton_python_backend_utils import Tensor", True),
        ("pb_utils.Tensors", False),
    ],
)
def test_a_name_that_is_used_too_early_is_explained(tmp_path, pb_target, body, advised):
    with pytest.raises(pbconform.LoadError) as raised:
        pbconform.start(write_class(tmp_path, "m", body), pb_target)
    assert ("only after it has imported the model" in str(raised.value)) == advised


def test_output_and_log_appear_under_the_failing_test_alone(pytester, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    body = """
        def execute(self, requests):
            import logging
            print("printed", number(requests[0]), end="")
            logging.warning("warned %d", number(requests[0]))
            pb_utils.Logger.log_info(f"logged {number(requests[0])}")
            return [answer(1)]
    """
    write_class(pytester.path / "models", "m", body)
    pytester.makeini("[pytest]\npb_repository = models\npb_scope = session")
    pytester.makepyfile("""
        def test_passes(pb_server): pb_server.infer("m", {"X": [1]})
        def test_fails(pb_server): assert not pb_server.infer("m", {"X": [2]})
        def test_last(pb_server): pb_server.infer("m", {"X": [3]})
    """)
    run = pytester.runpytest_subprocess()
    run.stdout.fnmatch_lines(["*_ test_fails _*", '*"logged 2"', "printed 2", "*warned 2"])
    run.stdout.no_re_match_line(".*(printed|warned|logged) [13]")


@pytest.mark.parametrize(
    ("body", "config", "expected"),
    [
        (
            "def execute(self, requests): spawn(lambda: time.sleep(99)).join()",
            "",
            ["execute of 'm_0' has not returned", "Thread main", ".join()", "time.sleep(99)"],
        ),
        (
            "async def execute(self, requests): await asyncio.sleep(99)",
            DECOUPLED,
            ["Request 1 to 'm' got no response", "Coroutine", "await asyncio.sleep(99)"],
        ),
        (
            "def execute(self, requests): self.kept = requests",
            DECOUPLED,
            ["No thread or coroutine is running model code."],
        ),
        # Compiled code that keeps the interpreter lock, and takes no notice of signals.
        ("def execute(self, requests): sum(itertools.repeat(0))", "", ["sum(itertools.repeat(0))"]),
    ],
)
def test_a_timeout_shows_what_the_stub_is_doing(tmp_path, pb_target, body, config, expected):
    write_class(tmp_path, "idle", RAISES)
    begins = "\n    pb_utils.Logger.log_info('begun'); import itertools\n    "
    write_class(tmp_path, "m", body.replace(": ", f":{begins}", 1), config)
    with (
        pytest.raises(pbconform.DeadlineError) as raised,
        pbconform.start(tmp_path, pb_target) as server,
    ):
        stream = server.stream("m", timeout=0.1)
        server.wait_for_log("begun")
        next(stream)
    for text in expected:
        assert text in str(raised.value)
    assert "idle" not in str(raised.value)


def test_a_load_that_times_out_shows_where(tmp_path, pb_target):
    body = "def initialize(self, args): pb_utils.Logger.log_info('begun'); time.sleep(99)"
    with (
        pytest.raises(pbconform.DeadlineError, match=r"(?s)in initialize.*time.sleep\(99\)"),
        pbconform.start(write_class(tmp_path, "m", body), pb_target, load=[]) as server,
    ):
        with pytest.raises(pbconform.DeadlineError):
            server.load("m", timeout=0.01)
        server.wait_for_log("begun")
        server.load("m", timeout=0.01)


SEGFAULT = "import ctypes; ctypes.string_at(0)"
WORKS = "\ndef execute(self, requests): return [answer(1)]"


@pytest.mark.parametrize(
    ("body", "phase"),
    [
        (SEGFAULT, "while it imported the model"),
        (f"def initialize(self, args): {SEGFAULT}", "in initialize"),
        (f"def execute(self, requests): {SEGFAULT}", "in execute, while serving request 1"),
        (f"def finalize(self): {SEGFAULT}{WORKS}", "in finalize"),
    ],
)
def test_a_crash_has_its_signal_phase_and_line(tmp_path, pb_target, body, phase):
    with (
        pbconform.start(write_class(tmp_path, "m", body), pb_target, load=[]) as server,
        contextlib.suppress(pbconform.LoadError, pbconform.InferenceError),
    ):
        server.load("m")
        server.infer("m")
    finding = server.findings()[0]
    assert f"signal 11 (SIGSEGV: Segmentation fault) {phase}" in str(finding)
    assert SEGFAULT in finding.where


def test_a_death_under_an_open_stream_ends_the_wait(tmp_path, pb_target):
    body = """
        def execute(self, requests):
            self.kept = [*getattr(self, "kept", []), *requests]
            if len(self.kept) == 2:
                os.abort()
    """
    with pbconform.start(write_class(tmp_path, "m", body, DECOUPLED), pb_target) as server:
        first, second = server.stream("m"), server.stream("m")
        with pytest.raises(pbconform.FindingError, match="SIGABRT"):
            next(first)
        with pytest.raises(pbconform.InferenceError, match="not healthy"):
            next(second)


def test_a_unit_test_can_import_a_model_and_call_it(pytester):
    write_class(
        pytester.path / "models", "m", "def execute(self, rs): return [answer(number(rs[0]))]"
    )
    write_files(pytester.path, {"conftest.py": "import model"})
    pytester.makeini("[pytest]\npythonpath = models/m/1")
    pytester.makepyfile("""
        import model, pytest
        import triton_python_backend_utils as pb_utils

        def test_execute():
            (response,) = model.TritonPythonModel().execute([model.call("m", 7)])
            assert pb_utils.get_output_tensor_by_name(response, "Y").as_numpy() == [7]
            pb_utils.Logger.log_info("works")

        @pytest.mark.parametrize("use", [
            pb_utils.get_model_dir,
            lambda: pb_utils.MetricFamily("n", "d", pb_utils.MetricFamily.GAUGE),
            lambda: model.call("m", 1).exec(),
        ])
        def test_what_needs_a_server(use):
            with pytest.raises(pb_utils.TritonModelException, match="needs a server"):
                use()
    """)
    pytester.runpytest_subprocess().assert_outcomes(passed=4)
