"""Files that a config names by absolute path, which a case cannot know. The texts are 2.70's."""

import sys
from pathlib import Path

import pytest
from tritonclient.grpc.model_config_pb2 import ModelConfig

import pbconform
from pbconform.modelconfig import refuse_batching_library
from pbconform.protocol.errors import StatusError

LIBRARY = Path(sys.executable).read_bytes()[:4096]
UNIMPLEMENTED = "Unsupported: the reference does not implement a custom batching strategy"


def naming(path):
    return f'parameters {{ key: "TRITON_BATCH_STRATEGY_PATH" value {{ string_value: "{path}" }} }}'


def refusal(repository):
    with pytest.raises(pbconform.LoadError) as caught:
        pbconform.start(repository).close()
    return str(caught.value)


@pytest.mark.parametrize(
    ("content", "text"),
    [
        (None, "Not found: Batching library path not found: {}"),
        (b"x" * 63, "Not found: unable to load shared library: {}: file too short"),
        (b"x" * 100, "Not found: unable to load shared library: {}: invalid ELF header"),
        (LIBRARY, UNIMPLEMENTED + ": {}"),
    ],
    ids=["absent", "short", "text", "library"],
)
def test_a_named_batching_library_fails_the_load(write_model, tmp_path, content, text):
    path = tmp_path / "models/m/own.so"
    repository = write_model("m", "pass", naming(path))
    if content is not None:
        path.write_bytes(content)
    assert text.format(path) in refusal(repository)


def test_an_empty_path_does_not_mean_no_library(write_model):
    assert "child path must be non-empty" in refusal(write_model("m", "pass", naming("")))


def test_a_batching_library_beside_the_backend_is_not_ignored(tmp_path):
    path = tmp_path / "backends/python/batchstrategy.so"
    path.parent.mkdir(parents=True)
    path.write_bytes(LIBRARY)
    with pytest.raises(StatusError, match=f"custom batching strategy: {path}"):
        refuse_batching_library(ModelConfig(backend="llm"), tmp_path, 1, str(tmp_path / "backends"))


def test_an_absolute_label_name_is_looked_for_in_the_models_folder(write_model, tmp_path):
    (labels := tmp_path / "labels.txt").touch()
    output = f'output {{ name: "Z" data_type: TYPE_FP32 dims: 1 label_filename: "{labels}" }}'
    repository = write_model("m", "pass", output)
    assert f"failed to open text file for read {repository}/m{labels}" in refusal(repository)
