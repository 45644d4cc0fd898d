"""The changes that a test can make to a model's config.

A user can fill in placeholders, set parameters and replace whole fields. We ourselves move GPU
instance groups to the CPU, and turn the config of a model that has a stand-in into that of a Python
model with the same inputs and outputs. Nothing here writes a file; `overlay` does that.
"""

from collections.abc import Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from google.protobuf import text_format

from pbconform.api.stand_in_model import FOLDER_PARAMETER
from pbconform.modelconfig import (
    PLACEHOLDER,
    ModelConfig,
    ModelInstanceGroup,
    config_from_json,
    fill_placeholders,
    parse_config_text,
    validate_declarations,
)
from pbconform.modelconfig.declarations import tensors_of
from pbconform.protocol.errors import StatusError
from pbconform.system.folders import CONFIG_FILE, model_folders
from pbconform.text.yaml_files import nearest

_INTERFACE = ("max_batch_size", "input", "output")
# A stand-in's instance serves one stream at a time, where a real engine interleaves many.
_CONCURRENT_STREAMS = 4
# Each test starts a server of its own on the same files. What this returns must not be changed.
_parse = lru_cache(maxsize=256)(parse_config_text)


@dataclass(frozen=True)
class Overrides:
    placeholders: Mapping[str, Any] = field(default_factory=dict)
    """The value of each placeholder. A model's name may map to values for that model alone."""
    parameters: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The parameters to set for each model. A value of None removes the parameter."""
    configs: Mapping[str, str] = field(default_factory=dict)
    """Config text for each model, whose fields replace those of the model's file."""

    def check(self, repository: Path, added: Iterable[str] = ()) -> None:
        """Raise ValueError for an override that would change nothing, as it is likely misspelt.

        `added` names the stand-ins, which need not be in the repository.
        """
        texts = {folder.name: _config_text(folder) for folder in model_folders([repository])}
        own = {key: value for key, value in self.placeholders.items() if isinstance(value, Mapping)}
        for what, models, kind in (
            ("placeholders", own, Mapping),
            ("parameters", self.parameters, Mapping),
            ("configs", self.configs, str),
        ):
            for model, value in models.items():
                if model not in (*texts, *added):
                    hint = nearest(model, texts)
                    raise ValueError(f"{what}: there is no model '{model}'; {hint}")
                if not isinstance(value, kind):
                    raise ValueError(f"{what}: '{model}' needs a {kind.__name__}, not {value!r}")
        _check_names(self.placeholders.keys() - own.keys(), b"\n".join(texts.values()), "no config")
        for model, values in own.items():
            _check_names(values, texts.get(model, b""), f"nothing in '{model}'")
        for text in self.configs.values():
            replace_fields(ModelConfig(), text)

    def read(self, folder: Path) -> tuple[ModelConfig, ModelConfig | None]:
        """Return a model's config with the overrides applied, and the config as it is on disk.

        The second is None if the file has placeholders that were filled. Raises StatusError.
        """
        name, path, written = folder.name, folder / CONFIG_FILE, _config_text(folder)
        own = self.placeholders.get(name)
        given = {**self.placeholders, **(own if isinstance(own, Mapping) else {})}
        values = {
            key: _text(value) for key, value in given.items() if not isinstance(value, Mapping)
        }
        filled, missing = fill_placeholders(written, values)
        if missing:
            listed = ", ".join(f"${{{key}}} (line {line})" for key, line in missing.items())
            raise UnfilledError("INVALID_ARG", f"{path} needs a value for {listed}")
        original = _parse(path, filled)
        config = deepcopy(original)
        if name in self.configs:
            replace_fields(config, self.configs[name])
        for key, value in self.parameters.get(name, {}).items():
            if value is not None:
                config.parameters[key].string_value = _text(value)
            elif key in config.parameters:
                del config.parameters[key]
        return config, original if filled == written else None

    def touches(self, folder: Path) -> bool:
        """Return whether an override may apply to the model in this folder."""
        named = folder.name in self.parameters or folder.name in self.configs
        return named or bool(self.placeholders and PLACEHOLDER.search(_config_text(folder)))


class UnfilledError(StatusError):
    """A config has a placeholder that was given no value."""


def replace_fields(config: ModelConfig, text: str) -> None:
    """Each field in the text replaces the config's. Parameters are replaced one by one."""
    try:
        for descriptor, _ in text_format.Parse(text, ModelConfig()).ListFields():
            if descriptor.name != "parameters":
                config.ClearField(descriptor.name)
        text_format.Merge(text, config)
    except text_format.ParseError as error:
        raise ValueError(f"the config text cannot be read: {error}") from None


def move_to_cpu(config: ModelConfig) -> None:
    """Keep the number of instances, because it decides whether BLS calls deadlock."""
    for group in config.instance_group:
        if group.kind == group.KIND_GPU or (group.kind == group.KIND_AUTO and group.gpus):
            group.kind = group.KIND_CPU
            group.count = max(group.count, 1) * max(len(group.gpus), 1)
            group.ClearField("gpus")


def make_stand_in(name: str, config: ModelConfig, streams: bool, overlay: Path) -> ModelConfig:
    """Return the config of a Python model that takes and gives the same tensors as this one.

    It gets no dynamic batcher: a stand-in answers one request at a time, so a call would wait out
    the queue's delay for nothing. Raises StatusError if the tensors are invalid.
    """
    stand_in = ModelConfig(
        name=name, backend="python", **{key: getattr(config, key) for key in _INTERFACE}
    )
    stand_in.version_policy.all.SetInParent()
    stand_in.model_transaction_policy.decoupled = streams
    stand_in.parameters[FOLDER_PARAMETER].string_value = str(overlay)
    count = sum(max(group.count, 1) for group in config.instance_group)
    count = max(count, _CONCURRENT_STREAMS if streams else 1)
    stand_in.instance_group.add(kind=ModelInstanceGroup.KIND_CPU, count=count)
    if config.HasField("sequence_batching"):
        stand_in.sequence_batching.CopyFrom(config.sequence_batching)
        for unwanted in ("state", "iterative_sequence"):
            stand_in.sequence_batching.ClearField(unwanted)
    for entry in tensors_of(stand_in):
        entry.is_shape_tensor = entry.is_non_linear_format_io = False
    for output in stand_in.output:
        output.label_filename = ""
    validate_declarations(stand_in)
    return stand_in


def served_versions(folder: Path, config: ModelConfig) -> list[int]:
    """Return the versions that the config's policy selects, or version 1 if there is no folder.

    A repository in Git often has none, because its engines are built elsewhere.
    """
    policy = config.version_policy
    if policy.specific.versions:
        return sorted(policy.specific.versions)
    present = sorted(int(child.name) for child in folder.glob("*") if child.name.isdecimal()) or [1]
    return present if policy.HasField("all") else present[-(policy.latest.num_versions or 1) :]


def interface_text(loaded: Mapping[str, Any]) -> str:
    """Return, as config text, the fields of a loaded model that auto-complete may have set."""
    fields = {key: loaded[key] for key in loaded.keys() & {*_INTERFACE, "model_transaction_policy"}}
    return text_format.MessageToString(config_from_json(fields))


def _check_names(names: Iterable[str], text: bytes, subject: str) -> None:
    known = dict.fromkeys(name.decode() for name in PLACEHOLDER.findall(text))
    for name in sorted(names):
        if name not in known:
            raise ValueError(f"placeholders: {subject} has ${{{name}}}; {nearest(name, known)}")


def _config_text(folder: Path) -> bytes:
    path = folder / CONFIG_FILE
    return path.read_bytes() if path.is_file() else b""


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
