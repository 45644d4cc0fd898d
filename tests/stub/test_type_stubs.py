"""The type information for `triton_python_backend_utils`, as a wheel installs it."""

import ast
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import pbconform
from pbconform.bundled import bundled

ROOT = Path(__file__).parents[2]
STUBS = "triton_python_backend_utils-stubs/__init__.pyi"

MODEL = """\
from __future__ import annotations

import numpy as np
import triton_python_backend_utils as pb_utils


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        self.family = pb_utils.MetricFamily("n", "calls", pb_utils.MetricFamily.HISTOGRAM)
        self.metric = self.family.Metric(labels={"model": "m"}, buckets=[0.1, 1])

    async def execute(self, requests: list[pb_utils.InferenceRequest]) -> None:
        x = pb_utils.get_input_tensor_by_name(requests[0], "X").as_numpy()
        y = pb_utils.Tensor("Y", x.astype(pb_utils.triton_string_to_numpy("TYPE_FP32")))
        inner = pb_utils.InferenceRequest(model_name="m", inputs=[y], requested_output_names=[])
        sender = requests[0].get_response_sender()
        for response in await inner.async_exec(decoupled=True):
            if response.has_error():
                pb_utils.Logger.log(response.error().message(), pb_utils.Logger.ERROR)
            sender.send(response)
        self.metric.observe(len(inner.exec().output_tensors()))
        sender.send(flags=pb_utils.TRITONSERVER_RESPONSE_COMPLETE_FINAL)

        pb_utils.Tensor("Y", [1, 2])  # wrong
        pb_utils.Tensor(name="Y", array=np.zeros(1))  # wrong
        pb_utils.InferenceRequest(model_name="m", inputs=[y])  # wrong
        pb_utils.InferenceResponse([y], error="failed")  # wrong
        pb_utils.InferenceResponse([y], parameters={"score": 0.5})  # wrong
        pb_utils.get_input_tensor_by_name(requests[0], "X").numpy()  # wrong
        inner.exec(decoupled=True).output_tensors()  # wrong
        requests[0].parameters()["key"]  # wrong
"""
WRONG = {number for number, line in enumerate(MODEL.splitlines(), 1) if line.endswith("# wrong")}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A model, and an environment that has NumPy and what the wheel holds."""
    folder = tmp_path_factory.mktemp("project")
    run(folder, sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT)
    run(folder, sys.executable, "-m", "venv", "--without-pip", "env")
    (packages,) = folder.glob("env/lib/*/site-packages")
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(packages)
    (packages / "numpy").symlink_to(Path(np.__file__).parent)
    (folder / "model.py").write_text(MODEL)
    return folder


def run(folder, *command, cwd=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["PYRIGHT_PYTHON_IGNORE_WARNINGS"] = "1"
    return subprocess.run(
        command, cwd=cwd or folder, env=environment, capture_output=True, text=True, timeout=240
    )


def test_mypy_finds_the_mistakes_and_no_others(project):
    options = ("--strict", "--output=json", "--python-executable=env/bin/python")
    told = run(project, sys.executable, "-m", "mypy", *options, "model.py").stdout
    assert {json.loads(line)["line"] for line in told.splitlines()} == WRONG, told


def test_pyright_finds_the_mistakes_and_no_others(project):
    options = ("--outputjson", "--pythonpath", "env/bin/python")
    told = run(project, sys.executable, "-m", "pyright", *options, "model.py").stdout
    errors = [
        each for each in json.loads(told)["generalDiagnostics"] if each["severity"] == "error"
    ]
    assert {error["range"]["start"]["line"] + 1 for error in errors} == WRONG, told


def test_the_wheel_cannot_shadow_tritons_own_module(project):
    imported = run(project, "env/bin/python", "-c", "import pbconform, triton_python_backend_utils")
    assert "No module named 'triton_python_backend_utils'" in imported.stderr


def declared(body, path, found):
    """Names and parameters, as the `surface` model lists those of the running modules."""
    for node in body:
        if isinstance(node, ast.ClassDef) and not node.name.startswith(("_", "ErrorCode")):
            # These have names only in the compiled module.
            member = f"{'compiled' if node.decorator_list else path}.{node.name}"
            found[member] = None
            declared(node.body, member, found)
        elif isinstance(node, ast.FunctionDef):
            unnamed = ["_" for each in node.args.posonlyargs if each.arg != "self"]
            named = [each.arg for each in node.args.args + node.args.kwonlyargs]
            found[f"{path}.{node.name}"] = unnamed + [name for name in named if name != "self"]
        elif isinstance(node, ast.AnnAssign):
            found[f"{path}.{node.target.id}"] = None
        elif isinstance(node, ast.Assign) and node.targets[0].id[0] != "_":
            found[f"{path}.{node.targets[0].id}"] = None
        elif isinstance(node, ast.Import):
            found |= {f"{path}.{each.asname}": None for each in node.names if each.asname}
    return found


def test_it_has_the_names_and_parameters_that_a_model_sees():
    """`test_pb_utils_surface` holds those to real Triton's."""
    with pbconform.start(bundled("fixtures/models"), load=["surface"]) as server:
        surface = json.loads(server.infer("surface")["SURFACE"][0])["serving"]
    real = {
        path: [each.partition("=")[0] for each in text[1:-1].split(", ") if each]
        if text[0] == "("
        else None
        for path, text in surface.items()
    }
    # Triton's is a method whose `self` is the name, which is why it can be called on the class.
    real["pb_utils.Tensor.from_dlpack"].append("_")
    stubs = declared(ast.parse((ROOT / "harness" / STUBS).read_text()).body, "pb_utils", {})
    owners = {".".join(path.split(".")[:2]) for path in stubs}
    assert stubs == {
        path: parameters
        for path, parameters in real.items()
        if path.startswith("pb_utils.") or ".".join(path.split(".")[:2]) in owners
    }
