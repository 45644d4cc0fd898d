"""Repositories as their authors keep them: templates, GPU groups and ONNX files."""

import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from repositories import TARGETS, write_files

import pbconform

# It answers with what it was told when it was loaded.
WITNESS = """
import json
import numpy as np
import triton_python_backend_utils as pb_utils

class TritonPythonModel:
    def initialize(self, args):
        self.seen = np.array([json.dumps({**args, "file": __file__})], object)

    def execute(self, requests):
        return [pb_utils.InferenceResponse([pb_utils.Tensor("SEEN", self.seen)]) for _ in requests]
"""
TEMPLATE = """\
# Fill in ${everything}.
backend: "${backend}"
output { name: "SEEN" data_type: TYPE_STRING dims: [${size}] }
model_transaction_policy { decoupled: ${decoupled} }
instance_group [{ kind: KIND_GPU count: 2 gpus: [0, 3] }]
parameters { key: "path" value { string_value: "$$HOME/${path}" } }
parameters { key: "unset" value { string_value: "${unset}" } }
parameters { key: "EXECUTION_ENV_PATH" value { string_value: "/absent.tar.gz" } }
"""
VALUES = {"backend": "python", "size": 1, "decoupled": False}
NO_ENVIRONMENT = {"m": {"EXECUTION_ENV_PATH": None}}


@pytest.fixture
def repository(tmp_path):
    return write_files(tmp_path, {"m/config.pbtxt": TEMPLATE, "m/1/model.py": WITNESS})


def seen_by(server):
    seen = json.loads(server.infer("m")["SEEN"][0])
    return seen | {"model_config": json.loads(seen["model_config"])}


@pytest.mark.parametrize("target", TARGETS)
def test_a_template_with_a_gpu_group_loads_and_no_file_changes(repository, target):
    before = {path: path.is_file() and path.read_bytes() for path in repository.rglob("*")}
    path = 'C:\\new "é"\n'
    with pbconform.start(
        repository,
        target,
        placeholders={**VALUES, "path": "for others", "m": {"path": path}},
        parameters={"m": {"EXECUTION_ENV_PATH": None, "added": True}},
    ) as server:
        seen = seen_by(server)
    config = seen["model_config"]
    parameters = {key: value["string_value"] for key, value in config["parameters"].items()}
    assert parameters == {"path": f"$$HOME/{path}", "unset": "${unset}", "added": "true"}
    assert (seen["model_instance_kind"], config["instance_group"][0]["count"]) == ("CPU", 4)
    assert {path: path.is_file() and path.read_bytes() for path in repository.rglob("*")} == before


def test_the_reference_runs_the_users_own_file_and_follows_edits(repository):
    configs = {"m": "instance_group { count: 1 }"}
    with pbconform.start(
        repository, placeholders=VALUES, parameters=NO_ENVIRONMENT, configs=configs
    ) as server:
        seen = seen_by(server)
        assert seen["file"] == str(repository / "m/1/model.py")
        assert seen["model_repository"] == str(repository / "m")
        assert [group["count"] for group in seen["model_config"]["instance_group"]] == [1]
        (repository / "m/config.pbtxt").write_text(TEMPLATE.replace("unset", "renamed"))
        server.load("m")
        assert "renamed" in server.config("m")["parameters"]


def test_all_that_a_template_lacks_is_named_with_its_lines(repository):
    lacking = r"m/config\.pbtxt needs a value for \$\{size\} \(line 3\), \$\{decoupled\} \(line 4\)"
    with pytest.raises(pbconform.LoadError, match=lacking):
        pbconform.start(repository)


def test_a_value_that_does_not_parse_is_shown_at_the_users_line(repository):
    with pytest.raises(pbconform.LoadError, match=rf"{repository}/m/config\.pbtxt:3:.*big"):
        pbconform.start(repository, placeholders={**VALUES, "size": "big"})


def test_a_template_that_is_not_loaded_needs_no_values(repository):
    write_files(repository, {"other/config.pbtxt": "", "other/1/model.py": WITNESS})
    with pbconform.start(repository, load=["other"]) as server:
        assert server.is_ready("other")


@pytest.mark.parametrize(
    ("overrides", "problem"),
    [
        ({"placeholders": {"sise": 1}}, r"no config has \$\{sise\}; did you mean 'size'"),
        ({"placeholders": {"m": {"sise": 1}}}, r"nothing in 'm' has \$\{sise\}"),
        ({"parameters": {"n": {"key": 1}}}, "there is no model 'n'"),
        ({"parameters": {"m": "key"}}, "'m' needs a Mapping"),
        ({"configs": {"m": "max_batch: 1"}}, 'no field named "max_batch"'),
    ],
)
def test_an_override_that_would_change_nothing_is_refused(
    repository, overrides, problem, resources
):
    before = resources()
    with pytest.raises(ValueError, match=problem):
        pbconform.start(repository, **overrides)
    assert resources() == before


def test_a_misspelt_python_backend_is_not_stood_in_for(repository):
    with pytest.raises(pbconform.LoadError, match="pyhton"):
        pbconform.start(repository, placeholders={**VALUES, "backend": "pyhton"})


def graph(operator, kind=TensorProto.FLOAT, shape=("rows", 2)):
    node = helper.make_node(operator, ["X"], ["Y"])
    sides = [[helper.make_tensor_value_info(name, kind, shape)] for name in "XY"]
    opsets = [helper.make_opsetid("", 17)]
    model = helper.make_model(
        helper.make_graph([node], "g", *sides), opset_imports=opsets, ir_version=8
    )
    onnx.checker.check_model(model)
    return model.SerializeToString()


def onnx_config(dims="[2]", kind="FP32", output="Y"):
    return f"""
        platform: "onnxruntime_onnx" max_batch_size: 8 version_policy {{ all {{}} }}
        input {{ name: "X" data_type: TYPE_{kind} dims: {dims} }}
        output {{ name: "{output}" data_type: TYPE_{kind} dims: {dims} }}
        instance_group {{ kind: KIND_GPU }}
    """


@pytest.mark.parametrize("target", TARGETS)
def test_onnx_models_run_with_or_without_a_config(tmp_path, target):
    files = {
        "declared/config.pbtxt": onnx_config(),
        "declared/1/model.onnx": graph("Neg"),
        "declared/2/model.onnx/model.onnx": graph("Abs"),
        "bare/1/model.onnx": graph("Identity", TensorProto.STRING, ["rows"]),
        "unbuilt/config.pbtxt": onnx_config(),
    }
    with pbconform.start(write_files(tmp_path, files), target) as server:
        inputs = {"X": [[1, -2]]}
        assert server.infer("declared", inputs, version=1)["Y"].tolist() == [[-1, 2]]
        assert server.infer("declared", inputs)["Y"].tolist() == [[1, 2]]
        assert server.config("bare")["max_batch_size"] == 4
        assert server.infer("bare", {"X": [["é"]]})["Y"].tolist() == [["é".encode()]]
        with pytest.raises(pbconform.InferenceError, match=r"unbuilt/1/model\.onnx is missing"):
            server.infer("unbuilt", inputs)
        with server.fake("bare", {"Y": ["faked"]}):
            assert server.infer("bare", {"X": np.array([["a"]])})["Y"].item() == b"faked"
        assert server.infer("bare", {"X": [["a"]]})["Y"].item() == b"a"


@pytest.mark.parametrize(
    ("config", "content", "problem"),
    [
        (onnx_config(dims="[3]"), None, r"'X' is TYPE_FP32 \[-1,3\] in the config.*\[-1,2\]"),
        (onnx_config(kind="FP16"), None, "TYPE_FP16.* in the config, but TYPE_FP32"),
        (onnx_config(output="Z"), None, "no output 'Z'"),
        (onnx_config(), b"version https://git-lfs", r"cannot load .*model\.onnx"),
    ],
)
def test_an_onnx_model_that_triton_would_refuse_fails_its_load(tmp_path, config, content, problem):
    write_files(tmp_path, {"m/config.pbtxt": config, "m/1/model.onnx": content or graph("Neg")})
    with pytest.raises(pbconform.LoadError, match=problem):
        pbconform.start(tmp_path)
    with pbconform.start(tmp_path, fakes={"m": {}}) as server:
        assert server.is_ready("m")
