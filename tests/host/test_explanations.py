"""Eight situations from Triton's public issue tracker, and what an author is told of each."""

import numpy as np
import pytest
from model_sources import DECOUPLED, line_of, write_class, write_ensemble
from repositories import write_files

import pbconform
from pbconform.targets.interface import wait_until

ONE_FOR_ALL = """
    def execute(self, requests):
        rows = requests[0].inputs()[0].as_numpy()
        return [pb_utils.InferenceResponse([pb_utils.Tensor("Y", rows * 2)])]
"""
BATCHING = "max_batch_size: 4 dynamic_batching {}"


def test_one_response_for_a_whole_batch(tmp_path, pb_target):
    write_class(tmp_path, "double", ONE_FOR_ALL, BATCHING)
    with pbconform.start(tmp_path, pb_target) as server:
        assert server.infer("double", {"X": [[1], [2]]})["Y"].tolist() == [[2], [4]]
        assert server.findings() == []
        with pytest.raises(pbconform.InferenceError, match="Number of InferenceResponse objects"):
            server.batch("double", [{"X": [[1]]}, {"X": [[2]]}])
        (finding,) = server.findings()
    assert finding.kind == "response-count"
    assert "got 2 requests and returned 1 response. Triton does not stack" in str(finding)
    assert "def execute" in finding.where


def test_a_batching_model_that_never_got_a_batch_is_pointed_out(pytester):
    write_class(pytester.path / "models", "double", ONE_FOR_ALL, BATCHING)
    pytester.makeini("[pytest]\npb_repository = models")
    pytester.makepyfile("def test(pb_server): pb_server.infer('double', {'X': [[1]]})")
    run = pytester.runpytest_subprocess()
    run.assert_outcomes(passed=1)
    run.stdout.fnmatch_lines(["*double*only ever tested with one request*"])


def test_a_model_that_calls_itself(tmp_path, pb_target):
    body = """
        def execute(self, requests):
            depth = number(requests[0])
            return [call("factorial", depth - 1).exec() if depth else answer(1)]
    """
    with pbconform.start(write_class(tmp_path, "factorial", body), pb_target) as server:
        assert server.infer("factorial", {"X": [0]})["Y"].tolist() == [1]
        with pytest.raises(pbconform.FindingError) as raised:
            server.infer("factorial", {"X": [3]}, timeout=600)
        # As on Triton, nothing has ended the deadlock.
        assert server.is_ready("factorial")
        with pytest.raises(pbconform.DeadlineError, match=r"Earlier: \[bls-cycle\]"):
            server.infer("factorial", {"X": [0]}, timeout=0.05)
    (finding,) = raised.value.findings
    assert str(finding).startswith(
        "Deadlock: the only instance of 'factorial' waits in exec() for a request queued on "
        "'factorial'."
    )
    line = line_of(tmp_path, "factorial", ".exec()")
    assert f'model.py", line {line}, in execute\n    return [call("factorial"' in finding.where


def test_a_streaming_thread_that_raises(tmp_path, pb_target):
    body = """
        def initialize(self, args):
            self.clients = []

        def execute(self, requests):
            self.clients.append(requests[0].get_response_sender())
            spawn(self.spell, len(self.clients) - 1, number(requests[0]))

        def spell(self, client, length):
            for index in range(length):
                self.clients[client].send(answer([10, 20][index]))
            self.clients[client].send(flags=FINAL)
    """
    with pbconform.start(write_class(tmp_path, "speller", body, DECOUPLED), pb_target) as server:
        assert len(list(server.stream("speller", {"X": [2]}))) == 2
        stream = server.stream("speller", {"X": [3]}, timeout=600)
        assert [next(stream)["Y"][0], next(stream)["Y"][0]] == [10, 20]
        # A later execute could still end the request, so only a deadline ends a wait for it.
        assert wait_until(lambda: "IndexError" in server.session.stacks(), 60)
        with pytest.raises(pbconform.DeadlineError) as raised:
            server.unload("speller", timeout=0.1)
        server.close(force=True)
    line = line_of(tmp_path, "speller", "[10, 20]")
    assert "Request 2 to 'speller' got 2 responses and no final flag." in str(raised.value)
    assert f"a thread died of IndexError at model.py line {line}:" in str(raised.value)
    assert "answer([10, 20][index])" in str(raised.value)
    assert str(raised.value).endswith("IndexError: list index out of range")


@pytest.mark.parametrize(("model", "seen"), [("step", True), ("pipeline", False)])
def test_a_cancellation_that_stops_at_the_ensemble(tmp_path, pb_target, model, seen):
    body = f"""
        def execute(self, requests):
            pb_utils.Logger.log_info("at work")
            while not os.path.exists({str(tmp_path / "go")!r}):
                time.sleep(0.005)
            pb_utils.Logger.log_info(f"cancelled={{requests[0].is_cancelled()}}")
            return [answer(1)]
    """
    write_class(tmp_path, "step", body)
    with pbconform.start(write_ensemble(tmp_path, "pipeline", "step"), pb_target) as server:
        stream = server.stream(model, {"X": [1]})
        server.wait_for_log("at work")
        stream.cancel()
        (tmp_path / "go").touch()
        server.wait_for_log("cancelled=")
        assert f"cancelled={seen}" in server.logs()
        told = [str(finding) for finding in server.findings()]
    lost = (
        "The request to 'pipeline' was cancelled while its step 'step' was under way. "
        "Triton does not tell such a step: its is_cancelled() stays False."
    )
    assert told == ([] if seen else [lost])


@pytest.mark.parametrize(
    ("numpy", "release", "fails"),
    [("2.1.0", "2.51", True), ("2.1.0", "2.52", False), ("1.26.4", "2.51", False)],
)
def test_numpy_2_on_a_release_that_cannot_use_it(pytester, monkeypatch, numpy, release, fails):
    # The suite runs under either NumPy, so the stubs' one is made to claim a version.
    claim = f"import numpy; numpy.__version__ = {numpy!r}"
    write_files(pytester.path, {"site/sitecustomize.py": claim})
    monkeypatch.setenv("PYTHONPATH", str(pytester.path / "site"), prepend=":")
    write_class(pytester.path / "models", "m", "def execute(self, requests): return [answer(1)]")
    pytester.makeini(f"[pytest]\npb_repository = models\npb_triton_version = {release}")
    pytester.makepyfile("def test(pb_server): open('ran', 'w').close()")
    run = pytester.runpytest_inprocess()
    run.assert_outcomes(**{"errors" if fails else "passed": 1})
    assert (pytester.path / "ran").exists() != fails
    if fails:
        run.stdout.fnmatch_lines(
            ["*Triton 2.51 (24.10) and the environment of 'm' has NumPy 2.1.0*Pin numpy<2*"]
        )


def test_an_output_that_is_not_what_the_config_says(tmp_path, pb_target):
    body = """
        def execute(self, requests):
            values = requests[0].inputs()[0].as_numpy()
            mean = pb_utils.Tensor("MEAN", np.sort(values).astype(np.int64))
            low = pb_utils.Tensor("LOW", values[:1].astype(np.uint8))
            return [pb_utils.InferenceResponse([mean, low])]
    """
    config = """output [
        { name: "MEAN" data_type: TYPE_FP32 dims: [1] },
        { name: "LOW" data_type: TYPE_UINT8 dims: [1] }
    ]"""
    with pbconform.start(write_class(tmp_path, "stats", body, config), pb_target) as server:
        response = server.infer("stats", {"X": [260, 5, 9]})
        (finding,) = server.findings()
    assert (response["MEAN"].dtype, response["MEAN"].tolist()) == (np.int64, [5, 9, 260])
    # NumPy wrapped this value before the backend saw it.
    assert response["LOW"].tolist() == [4]
    assert (
        str(finding) == "Output MEAN of 'stats' is INT64 [3], but config.pbtxt declares FP32 [1]."
    )
    assert f'model.py", line {line_of(tmp_path, "stats", "np.sort")}, in execute' in finding.where


KEEPS_ODD_ONES = """
    def initialize(self, args):
        self.samples = []

    def execute(self, requests):
        if number(requests[0]) % 2:
            self.samples += requests[0].inputs()
        return [answer(0)]
"""
FOUR_MIB = np.ones(1 << 20, np.int32)


def test_tensors_that_pin_shared_memory(tmp_path, pb_target):
    with pbconform.start(write_class(tmp_path, "sampler", KEEPS_ODD_ONES), pb_target) as server:
        for _ in range(6):
            server.infer("sampler", {"X": FOUR_MIB * 2})
        assert server.findings() == []
        (grown,) = server.regions()
        for _ in range(6):
            server.infer("sampler", {"X": FOUR_MIB})
        server.infer("sampler", {"X": [0]})
        (finding,) = server.findings()
        (leaked,) = server.regions()
    assert grown.used < 1 << 20 < grown.size == 6 << 20
    assert 24 << 20 < leaked.used < leaked.size == 26 << 20
    assert str(finding).startswith(
        "'sampler' still holds 6 input tensors (24 MiB) after their requests ended, in "
        "self.samples. Each pins shared memory: the region has grown to 26 MiB"
    )


def test_a_cap_on_shared_memory_makes_a_leak_fail(tmp_path, pb_target):
    write_class(tmp_path, "sampler", KEEPS_ODD_ONES)
    with pbconform.start(tmp_path, pb_target, shm_limit=8 << 20) as server:
        for value in (2, 2, 2, 1):
            server.infer("sampler", {"X": FOUR_MIB * value})
        with pytest.raises(pbconform.InferenceError, match="increase the shared memory pool"):
            server.infer("sampler", {"X": FOUR_MIB})


def test_a_stub_that_exits_during_a_request(tmp_path, pb_target):
    body = """
        def execute(self, requests):
            status = number(requests[0])
            return [os._exit(status) if status else answer(0)]
    """
    with pbconform.start(write_class(tmp_path, "fragile", body), pb_target) as server:
        server.infer("fragile", {"X": [0]})
        for status in (7, 0):
            with pytest.raises(pbconform.InferenceError, match="'fragile_0' is not healthy"):
                server.infer("fragile", {"X": [status]})
        (finding,) = server.findings()
    assert str(finding) == (
        "The stub of 'fragile' exited with status 7 in execute, while serving request 2. Triton "
        "2.47 (24.06) and later never restart 'fragile_0', and before 2.64 (25.12) the model's "
        "readiness stays true."
    )
