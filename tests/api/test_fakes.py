"""Stand-ins, on the reference and on real Triton."""

import itertools
import threading

import numpy as np
import pytest
from repositories import TARGETS, write_files

import pbconform

ENGINE = """
platform: "tensorrt_plan"
max_batch_size: 4
input [
  { name: "X" data_type: TYPE_INT32 dims: [2] },
  { name: "NOTE" data_type: TYPE_STRING dims: [1] reshape { shape: [] } optional: true }
]
output [
  { name: "Y" data_type: TYPE_INT32 dims: [2] label_filename: "absent.txt" },
  { name: "TEXT" data_type: TYPE_STRING dims: [1] }
]
instance_group [{ kind: KIND_GPU gpus: [0] profile: ["0"] }]
dynamic_batching { max_queue_delay_microseconds: 600000000 }
"""
PLAIN = """
input { name: "X" data_type: TYPE_INT32 dims: [-1] }
output { name: "Y" data_type: TYPE_INT32 dims: [-1] }
"""
DECOUPLED = "model_transaction_policy { decoupled: true }"
WRAPPER = """
platform: "ensemble"
max_batch_size: 4
input { name: "A" data_type: TYPE_INT32 dims: [2] }
output { name: "B" data_type: TYPE_INT32 dims: [2] }
ensemble_scheduling { step {
  model_name: "%s" model_version: -1
  input_map { key: "X" value: "A" } output_map { key: "Y" value: "B" }
} }
"""
# Its config is completed by the model, which a stand-in does not run.
RELAY = """
import triton_python_backend_utils as pb_utils

class TritonPythonModel:
    @staticmethod
    def auto_complete_config(config):
        config.add_input({"name": "X", "data_type": "TYPE_INT32", "dims": [-1]})
        config.add_output({"name": "Y", "data_type": "TYPE_INT32", "dims": [-1]})
        return config

    def execute(self, requests):
        call = pb_utils.InferenceRequest(
            model_name="elsewhere", inputs=requests[0].inputs(), requested_output_names=["Y"]
        )
        response = call.exec()
        if response.has_error():
            return [pb_utils.InferenceResponse([], response.error())]
        return [pb_utils.InferenceResponse(response.output_tensors())]
"""
REPOSITORY = {
    "engine/config.pbtxt": ENGINE,
    "wrapper/config.pbtxt": WRAPPER % "engine",
    "wrapper/1/.keep": "",
    "tokens/config.pbtxt": f'backend: "tensorrtllm" {PLAIN} {DECOUPLED}',
    "relay/1/model.py": RELAY,
    "silent/1/model.plan": "",
    "over_silent/config.pbtxt": WRAPPER % "silent",
    "over_silent/1/.keep": "",
}


@pytest.fixture(scope="module", params=TARGETS)
def server(request, tmp_path_factory):
    repository = write_files(tmp_path_factory.mktemp("models"), REPOSITORY)
    files = sorted(repository.rglob("*"))
    with pbconform.start(repository, request.param) as server:
        yield server
    assert sorted(repository.rglob("*")) == files


def test_a_model_of_another_backend_says_how_to_stand_in_for_it(server):
    advice = r"""'engine' is for the tensorrt backend.*server\.fake\("engine", function\)"""
    with pytest.raises(pbconform.InferenceError, match=advice):
        server.infer("engine", {"X": [[1, 2]]})
    with pytest.raises(pbconform.InferenceError, match=advice):
        server.infer("wrapper", {"A": [[1, 2]]})


def test_a_function_answers_behind_an_ensemble_and_its_calls_are_recorded(server):
    with server.fake("engine", lambda inputs: {"Y": inputs["X"] * 2}) as engine:
        response = server.infer("wrapper", {"A": [[1, 2]]}, parameters={"k": 3}, request_id="r")
    assert response["B"].tolist() == [[2, 4]]
    (call,) = engine.calls
    assert (call["X"].tolist(), call.parameters, call.id) == ([[1, 2]], {"k": 3}, "r")
    with pytest.raises(pbconform.InferenceError, match="cannot run here"):
        server.infer("engine", {"X": [[1, 2]]})


def test_strings_and_reshapes_are_as_the_real_backend_has_them(server):
    with server.fake("engine", {"TEXT": [["é"], [b"\xff\0"]]}) as engine:
        response = server.infer("engine", {"X": [[1, 2], [3, 4]], "NOTE": [["a"], [b"\0"]]})
    assert engine.calls[0]["NOTE"].tolist() == [b"a", b"\0"]
    assert response["TEXT"].tolist() == [["é".encode()], [b"\xff\0"]]


def test_the_config_still_refuses_wrong_inputs(server):
    with server.fake("engine", {}) as engine, pytest.raises(pbconform.InferenceError) as raised:
        server.infer("engine", {"X": [[1, 2, 3]]})
    assert "unexpected shape for input 'X'" in raised.value.message
    assert not engine.calls


def fail_an_assertion(inputs):
    assert inputs["X"].size == 0, "too much"


@pytest.mark.parametrize(
    ("behaviour", "problem"),
    [
        ({"Y": np.zeros((1, 2))}, r"'Y' is FP64 \[1,2\], not INT32 \[-1,2\]"),
        ({"Y": [1, 2]}, r"'Y' is INT32 \[2\], not INT32 \[-1,2\]"),
        ({"y": [[1, 2]]}, "did you mean 'Y'"),
        (lambda inputs: inputs["X"], "ndarray, not a mapping"),
        (lambda inputs: None, "NoneType, not a mapping"),
        ([{}, {}], "not decoupled"),
        (fail_an_assertion, "AssertionError: too much"),
        (lambda inputs: pytest.fail("never"), "Failed: never"),
    ],
)
def test_a_stand_in_that_is_wrong_fails_the_request_and_is_a_finding(server, behaviour, problem):
    with server.fake("engine", behaviour), pytest.raises(pbconform.InferenceError, match=problem):
        server.infer("engine", {"X": [[1, 2]]})
    with pytest.raises(pbconform.FindingError, match=f"stand-in-failed.*{problem}"):
        server.check()


@pytest.mark.parametrize(
    ("error", "code"),
    [
        (RuntimeError("busy"), "INTERNAL"),
        (pbconform.InferenceError("NOT_FOUND", "busy"), "NOT_FOUND"),
    ],
)
def test_a_stand_in_may_fail_on_purpose(server, error, code):
    with server.fake("engine", error), pytest.raises(pbconform.InferenceError) as raised:
        server.infer("engine", {"X": [[1, 2]]})
    assert (raised.value.code, raised.value.message[-4:]) == (code, "busy")
    server.check()


def test_a_generator_streams_and_can_fail_midway(server):
    def tokens(inputs):
        yield from ({"Y": [token]} for token in inputs["X"])
        raise RuntimeError("out of memory")

    with server.fake("tokens", tokens):
        *items, error = server.stream("tokens", {"X": [5, 6]}).remaining()
    assert [item["Y"].item() for item in items] == [5, 6]
    assert "out of memory" in error.message


def test_an_endless_stream_holds_up_no_other_and_ends_when_cancelled(server):
    closed = threading.Event()

    def tokens(inputs):
        try:
            yield from ({"Y": [n]} for n in range(inputs["X"].item()) or itertools.count())
        finally:
            closed.set()

    with server.fake("tokens", tokens) as fake:
        endless = server.stream("tokens", {"X": [0]})
        next(endless)
        assert len(list(server.stream("tokens", {"X": [3]}))) == 3
        closed.clear()
        endless.cancel()
        assert [call.wait().cancelled for call in fake.calls] == [True, False]
        assert closed.is_set()


def test_a_model_that_is_not_in_the_repository_is_given_a_config(server):
    with pytest.raises(ValueError, match=r"no model 'elsewhere'.*needs a config"):
        server.fake("elsewhere", {})
    with server.fake("elsewhere", lambda inputs: {"Y": -inputs["X"]}, config=PLAIN):
        assert server.infer("relay", {"X": [1, 2]})["Y"].tolist() == [-1, -2]
    assert not server.is_ready("elsewhere")


def test_a_python_model_is_replaced_and_comes_back(server):
    with server.fake("relay", {"Y": [7]}):
        assert server.infer("relay", {"X": [1]})["Y"].tolist() == [7]
    with pytest.raises(pbconform.InferenceError, match="elsewhere"):
        server.infer("relay", {"X": [1]})


def test_an_ensemble_is_replaced_and_stand_ins_nest(server):
    inputs = {"A": [[1, 2]]}
    with server.fake("engine", {"Y": [[0, 0]]}):
        with server.fake("wrapper", {"B": [[1, 1]]}):
            with server.fake("wrapper", {"B": [[2, 2]]}):
                assert server.infer("wrapper", inputs)["B"].max() == 2
            assert server.infer("wrapper", inputs)["B"].max() == 1
        assert server.infer("wrapper", inputs)["B"].max() == 0


def test_an_ensemble_waits_for_a_step_that_declares_nothing(server):
    with pytest.raises(pbconform.InferenceError, match=r'fake\("silent", function, config='):
        server.infer("over_silent", {"A": [[1, 2]]})
    with pytest.raises(pbconform.LoadError, match="needs inputs and outputs"):
        server.fake("silent", {})
    with server.fake("silent", {"Y": [[3, 4]]}, config=f"max_batch_size: 4 {PLAIN}"):
        assert server.infer("over_silent", {"A": [[1, 2]]})["B"].tolist() == [[3, 4]]


def test_a_model_that_cannot_be_imported_is_replaced_from_the_start(tmp_path, resources):
    files = {"llm/config.pbtxt": PLAIN, "llm/3/model.py": "import tensorrt_llm"}
    before = resources()
    with pytest.raises(pbconform.LoadError, match="can be replaced from the start"):
        pbconform.start(write_files(tmp_path, files))
    with pbconform.start(tmp_path, fakes={"llm": {"Y": [1]}}, triton_version="2.39") as server:
        assert server.infer("llm", {"X": np.arange(10**6, dtype="i4")}).version == 3
        assert server.fakes["llm"].calls[0]["X"][-1] == 10**6 - 1
        assert server.findings() == []
    assert resources() == before
