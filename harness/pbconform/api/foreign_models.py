"""Recognizes the models of backends other than Python's, and runs those of `onnxruntime`.

Such a model runs on the target if that has its backend. Failing that, an ONNX model can run in this
process, as the function of a stand-in. Any other needs a stand-in from the user.

`OnnxModel` completes and checks a config by the rules of Triton's ONNX backend, so that a config
which that backend would refuse does not load here either.
"""

from contextlib import suppress
from copy import deepcopy
from difflib import get_close_matches
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from pbconform.api.fakes import FakeCall
from pbconform.api.overrides import UnfilledError
from pbconform.modelconfig import DataType, ModelConfig, infer_backend
from pbconform.modelconfig.declarations import data_type_name, fits, own_dims, show_dims
from pbconform.protocol.dtypes import Array
from pbconform.protocol.errors import InferenceError, StatusError
from pbconform.system.folders import CONFIG_FILE

# This is Triton's default-max-batch-size.
_DEFAULT_BATCH = 4
_TYPE_NAMES = {"float": "FP32", "float16": "FP16", "double": "FP64", "bfloat16": "BF16"}


def foreign_backend(folder: Path, config: ModelConfig) -> tuple[str, str]:
    """Return a model's backend, and the name of the file that each of its versions needs.

    The backend is empty for a Python model, an ensemble, or a model whose backend cannot be told.
    """
    inferred = deepcopy(config)
    inferred.name = folder.name
    with suppress(StatusError):
        infer_backend(inferred, folder)
    backend = inferred.backend
    # The newest Triton no longer recognizes TensorFlow models, but repositories still have them.
    if "tensorflow" in config.platform or any(folder.glob("*/model.savedmodel")):
        backend = backend or "tensorflow"
    if "${" in backend:
        raise UnfilledError("INVALID_ARG", f"{folder / CONFIG_FILE} needs a value for {backend}")
    # A misspelt "python" is left to fail, as it would on Triton.
    is_python = get_close_matches(backend.lower(), ["python"], cutoff=0.8)
    return "" if is_python else backend, inferred.default_model_filename


def obstacle(backend: str, config: ModelConfig, missing: list[Path]) -> str:
    """Say why a model cannot run in this process, as the end of a sentence, or "" if it can."""
    if backend != "onnxruntime":
        return "which cannot run here"
    if missing:
        return f"and {missing[0]} is missing"
    if not find_spec("onnxruntime"):
        return "which runs here only with pbconform[onnx] installed"
    if config.sequence_batching.state or config.batch_input:
        return "and needs implicit state or batch inputs, which it cannot be given here"
    return ""


class OnnxModel:
    """The function of a stand-in that runs the real graph.

    Making one completes the config from the graph, and raises StatusError if the two disagree.
    """

    def __init__(self, config: ModelConfig, files: dict[int, Path]) -> None:
        self._sessions = {version: _open(file) for version, file in files.items()}
        if not (config.input and config.output):
            _complete(config, self._sessions[max(files)])
        for session in self._sessions.values():
            _compare(config, session)
        self._outputs = {entry.name: own_dims(entry) for entry in config.output}

    def __call__(self, call: FakeCall) -> dict[str, Array]:
        try:
            feed = {name: _decoded(array) for name, array in call.items()}
            arrays = self._sessions[call.version].run(list(self._outputs), feed)
        except Exception as error:
            raise InferenceError("INTERNAL", f"onnxruntime execute failure: {error}") from None
        return {
            name: array if array.ndim else array.reshape(dims)
            for (name, dims), array in zip(self._outputs.items(), arrays, strict=True)
        }


def _open(file: Path) -> Any:
    # A model with external weights is a folder.
    file = file / "model.onnx" if file.is_dir() else file
    try:
        return _session(str(file), file.stat().st_mtime_ns)
    except Exception as error:
        raise StatusError("INTERNAL", f"onnxruntime cannot load {file}: {error}") from None


@lru_cache(maxsize=8)
def _session(path: str, _modified: int) -> Any:
    # A session holds no state, so the servers of successive tests share it.
    return import_module("onnxruntime").InferenceSession(path, providers=["CPUExecutionProvider"])


def _complete(config: ModelConfig, session: Any) -> None:
    inputs, outputs = session.get_inputs(), session.get_outputs()
    if all(_dims(node)[:1] == (-1,) for node in (*inputs, *outputs)):
        config.max_batch_size = config.max_batch_size or _DEFAULT_BATCH
    for entries, nodes in ((config.input, inputs), (config.output, outputs)):
        for node in () if entries else nodes:
            dims = _dims(node)[bool(config.max_batch_size) :]
            entry = entries.add(name=node.name, data_type=_data_type(node), dims=dims or [1])
            if config.max_batch_size and not dims:
                entry.reshape.SetInParent()


def _compare(config: ModelConfig, session: Any) -> None:
    declared = {entry.name for entry in config.input}
    controls = {entry.name for entry in config.sequence_batching.control_input}
    for node in session.get_inputs():
        if node.name not in declared | controls:
            raise _disagreement(f"the graph has an input '{node.name}', which the config lacks")
    batch = (-1,) if config.max_batch_size else ()
    inputs = (*session.get_inputs(), *session.get_overridable_initializers())
    for side, nodes in (("input", inputs), ("output", session.get_outputs())):
        by_name = {node.name: node for node in nodes}
        for entry in getattr(config, side):
            if (node := by_name.get(entry.name)) is None:
                raise _disagreement(f"the graph has no {side} '{entry.name}', only {[*by_name]}")
            dims, actual = (*batch, *own_dims(entry)), _dims(node)
            if entry.data_type != _data_type(node) or not _agree(dims, actual, side == "output"):
                raise _disagreement(
                    f"{side} '{entry.name}' is {data_type_name(entry)} {show_dims(dims)} in the "
                    f"config, but {DataType.Name(_data_type(node))} {show_dims(actual)} in the file"
                )


def _agree(declared: tuple[int, ...], actual: tuple[int, ...], is_output: bool) -> bool:
    """A config may fix a variable dimension of an input, but not of an output."""
    if is_output:
        return declared == actual or (not actual and set(declared) == {1})
    return fits(declared, actual)


def _dims(node: Any) -> tuple[int, ...]:
    return tuple(size if isinstance(size, int) else -1 for size in node.shape)


def _data_type(node: Any) -> int:
    element = node.type.removeprefix("tensor(").removesuffix(")")
    try:
        return DataType.Value(f"TYPE_{_TYPE_NAMES.get(element, element.upper())}")
    except ValueError:
        raise _disagreement(f"'{node.name}' is a {node.type}, which Triton lacks") from None


def _decoded(array: Array) -> Array:
    """Decode a BYTES tensor, because onnxruntime would take the repr() of each `bytes`."""
    if array.dtype != object:
        return array
    return np.array([item.decode() for item in array.flat], object).reshape(array.shape)


def _disagreement(text: str) -> StatusError:
    return StatusError("INVALID_ARG", f"the config does not fit its ONNX model: {text}")
