"""Parses, completes and validates a model's `config.pbtxt` as Triton does.

A config is a `ModelConfig`, the protobuf message that Triton itself uses. Triton checks one at
three moments, and a client can tell them apart, because a config that fails the first check never
reaches the repository's index. So the checks here are in three groups too:

1. When the repository is polled, `read_config` parses the file and fills in its defaults.
2. When a version begins to load, `place_groups` decides where its instances run, and `complete`
   takes in what the model's `auto_complete_config` added.
3. After that the config is final, and `validate_tensors`, `check_labels` and (for an ensemble)
   `validate_connections` check what could not be known before.

Each check raises `StatusError` with Triton's own code and text. Within a group they run in
Triton's order, so that a config with two mistakes fails with the same one on both.

The names below are the package's interface, together with the module `declarations`, which
holds what a request needs to know about a declared tensor.
"""

from pbconform.modelconfig.as_json import config_to_json
from pbconform.modelconfig.completion import complete, infer_backend, place_groups, read_config
from pbconform.modelconfig.ensembles import validate_connections
from pbconform.modelconfig.named_files import check_labels, label_path, refuse_batching_library
from pbconform.modelconfig.parsing import fill_placeholders, parse_config_text
from pbconform.modelconfig.scheduling import control_inputs
from pbconform.modelconfig.schema import (
    DataType,
    ModelConfig,
    ModelDynamicBatching,
    ModelEnsembling,
    ModelInput,
    ModelInstanceGroup,
    ModelOutput,
    ModelQueuePolicy,
    ModelWarmup,
)
from pbconform.modelconfig.support import refuse_unimplemented, release_findings
from pbconform.modelconfig.validation import instance_kind, validate_tensors

__all__ = [
    "DataType",
    "ModelConfig",
    "ModelDynamicBatching",
    "ModelEnsembling",
    "ModelInput",
    "ModelInstanceGroup",
    "ModelOutput",
    "ModelQueuePolicy",
    "ModelWarmup",
    "check_labels",
    "complete",
    "config_to_json",
    "control_inputs",
    "fill_placeholders",
    "infer_backend",
    "instance_kind",
    "label_path",
    "parse_config_text",
    "place_groups",
    "read_config",
    "refuse_batching_library",
    "refuse_unimplemented",
    "release_findings",
    "validate_connections",
    "validate_tensors",
]
