"""Reads a model's config and fills in what its author left out, as Triton's core does."""

import json
import re
from pathlib import Path

from google.protobuf import json_format

from pbconform.modelconfig.named_files import check_entries, unreadable
from pbconform.modelconfig.parsing import parse_config_text
from pbconform.modelconfig.scheduling import normalize_scheduling
from pbconform.modelconfig.schema import ModelConfig
from pbconform.modelconfig.support import refuse_unimplemented
from pbconform.modelconfig.validation import (
    invalid,
    validate,
    validate_declarations,
    validate_groups,
)
from pbconform.protocol.errors import StatusError

# Each row has a file, a backend and a platform that imply each other. Triton tries them in order.
_KNOWN_BACKENDS = (
    ("model.plan", "tensorrt", "tensorrt_plan"),
    ("model.onnx", "onnxruntime", "onnxruntime_onnx"),
    ("model.xml", "openvino", ""),
    ("model.pt", "pytorch", "pytorch_libtorch"),
    ("model.py", "python", ""),
)


def read_config(
    name: str, folder: Path, override: str, auto_complete: bool, path: Path
) -> ModelConfig:
    """Read and normalize a config, or raise what Triton's scan of the repository would.

    `override` is the JSON that came with a load request. If there is any, `path` is not read.
    """
    if override:
        config = _from_json(override, "Invalid config override: ")
    elif path.exists():
        config = parse_config_text(path)
    elif auto_complete:
        config = ModelConfig()
    else:
        raise unreadable(path)
    config.name = config.name or name
    check_entries(folder)
    infer_backend(config, folder)
    normalize(config)
    validate(config)
    if not auto_complete:
        validate_declarations(config)
    if config.name != name:
        raise invalid(
            f"unexpected directory name '{name}' for model '{config.name}', "
            "directory name must equal model name"
        )
    return config


def complete(config: ModelConfig, completed_json: str) -> None:
    """Take the few fields that `auto_complete_config` may change. Triton drops other edits."""
    # Python writes the first half of a surrogate pair by itself, which Triton's parser refuses.
    if re.search("[\ud800-\udbff]", json.dumps(json.loads(completed_json), ensure_ascii=False)):
        raise StatusError("INTERNAL", "Failed to parse auto-complete JSON.")
    completed = _from_json(completed_json, "")
    config.max_batch_size = completed.max_batch_size
    for side in ("input", "output"):
        config.ClearField(side)
        getattr(config, side).extend(getattr(completed, side))
    before, after = (each.WhichOneof("scheduling_choice") for each in (config, completed))
    if before is None and after is not None:
        getattr(config, after).CopyFrom(getattr(completed, after))
    elif before != after:
        raise StatusError(
            "INTERNAL",
            f"Cannot update scheduling choice from {before} to {after} when auto-completing.",
        )
    if completed.HasField("model_transaction_policy"):
        config.model_transaction_policy.CopyFrom(completed.model_transaction_policy)
    normalize(config)
    validate(config)
    refuse_unimplemented(config)


def normalize(config: ModelConfig) -> None:
    if not config.HasField("version_policy"):
        config.version_policy.latest.num_versions = 1
    normalize_scheduling(config)
    if config.HasField("ensemble_scheduling"):
        return
    for side in ("input_pinned_memory", "output_pinned_memory"):
        if not config.optimization.HasField(side):
            getattr(config.optimization, side).enable = True
    if not config.instance_group:
        config.instance_group.add(name=config.name)
    for index, group in enumerate(config.instance_group):
        group.name = group.name or f"{config.name}_{index}"
        group.count = max(group.count, 1)


def place_groups(config: ModelConfig, gpus: int) -> None:
    """Decide where each instance group runs on a machine with this many GPUs, and check it.

    A group of KIND_AUTO runs on GPUs if the machine has some, including all that the group lists.
    """
    for group in config.instance_group:
        if group.kind == group.KIND_AUTO:
            usable = gpus and all(gpu in range(gpus) for gpu in group.gpus)
            group.kind = group.KIND_GPU if usable else group.KIND_CPU
        if group.kind == group.KIND_GPU and not group.gpus:
            group.gpus.extend(range(gpus))
    validate_groups(config, gpus)


def _from_json(text: str, prefix: str) -> ModelConfig:
    try:
        return json_format.Parse(text, ModelConfig())
    except (json_format.ParseError, TypeError) as error:
        raise invalid(f"{prefix}{error}") from None


def infer_backend(config: ModelConfig, folder: Path) -> None:
    """Fill in the backend, platform and file name from each other, or from the model's files."""
    # Triton looks in the first subfolder by name, whether or not it is a version.
    first = min((child for child in folder.iterdir() if child.is_dir()), default=None)
    is_unspecified = not (config.platform or config.default_model_filename)
    for file, backend, platform in _KNOWN_BACKENDS:
        if not config.backend and (
            config.default_model_filename == file
            or (platform and config.platform == platform)
            or (is_unspecified and first and (first / file).exists())
        ):
            config.backend = backend
        if config.backend == backend:
            config.platform = config.platform or platform
            config.default_model_filename = config.default_model_filename or file
            return
    if is_unspecified and not config.backend:
        _, dot, config.backend = config.name.partition(".")
        if not dot:
            raise invalid(
                f"Invalid model name: Could not determine backend for model '{config.name}' with "
                "no backend in model configuration. Expected model name of the form "
                "'model.<backend_name>'."
            )
        config.default_model_filename = f"model.{config.backend}"
