"""Recognizes the models of backends other than Python's, and says what could run them here.

Such a model runs on the target if that has its backend. Failing that, an ONNX model can run in this
process. Any other needs a stand-in from the user.
"""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path

from pbconform.api.overrides import UnfilledError
from pbconform.modelconfig import ModelConfig, infer_backend
from pbconform.protocol.errors import StatusError
from pbconform.system.folders import CONFIG_FILE


@dataclass(frozen=True)
class ForeignModel:
    backend: str
    config: ModelConfig
    files: dict[int, Path]
    """The model's file in each version that is served."""

    def runs_on(self, backends: frozenset[str], has_gpu: bool) -> bool:
        """Return whether a target that has these backends can run it itself."""
        lacks_gpu = "tensorrt" in self.backend and not has_gpu
        return self.backend in backends and not (lacks_gpu or self._missing_file())

    def obstacle(self) -> str:
        """Say why it cannot run in this process, as the end of a sentence, or "" if it can."""
        if self.backend != "onnxruntime":
            return "which cannot run here"
        if missing := self._missing_file():
            return f"and {missing} is missing"
        if not find_spec("onnxruntime"):
            return "which runs here only with pbconform[onnx] installed"
        if self.config.sequence_batching.state or self.config.batch_input:
            return "and needs implicit state or batch inputs, which it cannot be given here"
        return ""

    def _missing_file(self) -> Path | None:
        return next((file for file in self.files.values() if not file.exists()), None)


def foreign_model(folder: Path, config: ModelConfig, versions: list[int]) -> ForeignModel | None:
    """Return None for a Python model, an ensemble, or a model whose backend cannot be told."""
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
    if not backend or get_close_matches(backend.lower(), ["python"], cutoff=0.8):
        return None
    files = {v: folder / str(v) / inferred.default_model_filename for v in versions}
    return ForeignModel(backend, config, files)
