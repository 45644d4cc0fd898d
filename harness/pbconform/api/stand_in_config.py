"""Turns any model's config into that of a Python model which takes and gives the same tensors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from google.protobuf import json_format, text_format

from pbconform.api.stand_in_model import FOLDER_PARAMETER
from pbconform.modelconfig import ModelConfig, ModelInstanceGroup
from pbconform.modelconfig.declarations import tensors_of
from pbconform.modelconfig.tensors import validate_declarations

_INTERFACE = ("max_batch_size", "input", "output")
# An instance serves one stream at a time, where a real engine interleaves many.
_CONCURRENT_STREAMS = 4


def make_stand_in(name: str, config: ModelConfig, streams: bool, home: Path) -> ModelConfig:
    """It has no dynamic batcher, for whose delay a call would only wait. Raises StatusError."""
    stand_in = ModelConfig(
        name=name, backend="python", **{key: getattr(config, key) for key in _INTERFACE}
    )
    stand_in.version_policy.all.SetInParent()
    stand_in.model_transaction_policy.decoupled = streams
    stand_in.parameters[FOLDER_PARAMETER].string_value = str(home)
    count = sum(max(group.count, 1) for group in config.instance_group)
    count = max(count, _CONCURRENT_STREAMS if streams else 1)
    stand_in.instance_group.add(kind=ModelInstanceGroup.KIND_CPU, count=count)
    if config.HasField("sequence_batching"):
        stand_in.sequence_batching.CopyFrom(config.sequence_batching)
        for field in ("state", "iterative_sequence"):
            stand_in.sequence_batching.ClearField(field)
    for entry in tensors_of(stand_in):
        entry.is_shape_tensor = entry.is_non_linear_format_io = False
    for output in stand_in.output:
        output.label_filename = ""
    validate_declarations(stand_in)
    return stand_in


def served_versions(folder: Path, config: ModelConfig) -> list[int]:
    """Git keeps no folder for an engine that is built elsewhere, so none is insisted on."""
    policy = config.version_policy
    if policy.specific.versions:
        return sorted(policy.specific.versions)
    present = sorted(int(child.name) for child in folder.glob("*") if child.name.isdecimal()) or [1]
    return present if policy.HasField("all") else present[-(policy.latest.num_versions or 1) :]


def interface_text(loaded: Mapping[str, Any]) -> str:
    """What auto-complete may have added to a loaded model's config, as config text."""
    fields = {
        key: loaded[key] for key in (*_INTERFACE, "model_transaction_policy") if key in loaded
    }
    return str(text_format.MessageToString(json_format.ParseDict(fields, ModelConfig())))
