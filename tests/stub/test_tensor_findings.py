"""What the reference says about tensors where Triton crashes or stays silent."""

import pytest

import pbconform

# NumPy's capsule without its destructor, as other frameworks would make it.
FOREIGN = """
import ctypes
def foreign(array):
    capsule = array.__dlpack__()
    ctypes.pythonapi.PyCapsule_SetDestructor(ctypes.py_object(capsule), None)
    return capsule
# NumPy 1 makes no versioned capsule, so this one only has the name.
def versioned(array, name=b"dltensor_versioned"):
    capsule = foreign(array)
    ctypes.pythonapi.PyCapsule_SetName(ctypes.py_object(capsule), name)
    return capsule
numbers = np.arange(4, dtype=np.int32)
"""


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("numbers", "NumPy array"),
        ("numbers.__dlpack__()", "NumPy array"),
        ("foreign(numbers[::-1])", "reads past"),
        ("used", "named b'used_dlpack'"),
        ("versioned(numbers)", "versioned capsule of DLPack 1.0"),
    ],
)
def test_a_fatal_import_fails_the_request_despite_an_except_clause(write_model, source, text):
    body = f"""{FOREIGN}
pb_utils.Tensor.from_dlpack("Y", used := foreign(numbers))
try:
    pb_utils.Tensor.from_dlpack("Y", {source})
except Exception:
    pass
return [answer(1)]
"""
    with pbconform.start(write_model("m", body)) as server:
        with pytest.raises(pbconform.InferenceError, match=text):
            server.infer("m")
        (finding,) = server.findings()
    assert finding.kind == "crashes-triton"
    assert "model.py" in finding.where


def test_ignored_strides_are_recorded(write_model):
    body = f"""{FOREIGN}
return [pb_utils.InferenceResponse([pb_utils.Tensor.from_dlpack("Y", foreign(numbers[::2]))])]
"""
    with pbconform.start(write_model("m", body)) as server:
        assert server.infer("m")["Y"].tolist() == [0, 1]
        assert [finding.kind for finding in server.findings()] == ["strides-ignored"]


def test_an_unused_capsule_can_be_dropped_while_an_exception_is_pending(write_model):
    body = 'print(pb_utils.Tensor("Y", np.zeros(1)).to_dlpack(), 1 / 0)'
    with (
        pbconform.start(write_model("m", body)) as server,
        pytest.raises(pbconform.InferenceError, match="ZeroDivisionError"),
    ):
        server.infer("m")


@pytest.mark.parametrize(
    ("array", "text"),
    [("np.zeros(3)", "is FP64 [3]"), ("np.zeros((1, 3), np.int32)", "is INT32 [1,3]")],
)
def test_an_output_that_breaks_its_config_is_recorded_once(write_model, array, text):
    body = f'return [pb_utils.InferenceResponse([pb_utils.Tensor("Y", {array})])]'
    with pbconform.start(write_model("m", body)) as server:
        server.infer("m")
        server.infer("m")
        (finding,) = server.findings()
    assert finding.kind == "output-mismatch"
    assert str(finding) == f"Output Y of 'm' {text}, but config.pbtxt declares INT32 [-1]."


def test_an_output_with_an_undeclared_name_is_recorded_with_its_line(write_model):
    body = 'return [pb_utils.InferenceResponse([pb_utils.Tensor("y", np.zeros(1, np.int32))])]'
    with pbconform.start(write_model("m", body)) as server:
        assert dict(server.infer("m")) == {}
        (finding,) = server.findings()
    assert finding.kind == "output-mismatch"
    assert str(finding).startswith("Output y of 'm' is not in config.pbtxt, which declares Y.")
    assert body in finding.where


def test_a_callees_spare_output_may_be_left_to_be_pruned(write_model):
    both = '[pb_utils.Tensor(name, np.zeros(1, np.int32)) for name in ("Y", "Z")]'
    declared = 'output [{ name: "Z" data_type: TYPE_INT32 dims: [1] }]'
    write_model("callee", f"return [pb_utils.InferenceResponse({both})]", declared)
    call = 'pb_utils.InferenceRequest(model_name="callee", inputs=[], requested_output_names=[])'
    with pbconform.start(write_model("m", f"return [{call}.exec()]")) as server:
        assert list(server.infer("m")) == list(server.infer("callee", outputs=["Y"])) == ["Y"]
        assert server.findings() == []


def test_a_required_input_that_is_replaced_by_an_optional_one_is_recorded(write_model):
    config = 'input [{ name: "NEEDED" data_type: TYPE_INT32 dims: [1] }]'
    with pbconform.start(write_model("m", "return [answer(1)]", config)) as server:
        server.infer("m", {"NEEDED": [1]})
        assert server.findings() == []
        server.infer("m", {"X": [1]})
        (finding,) = server.findings()
    assert finding.kind == "input-missing"
    assert "['NEEDED']" in str(finding)
