"""Test-time changes to configs: placeholders, parameters, whole fields and GPU instance groups."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from google.protobuf import text_format

from pbconform.modelconfig import (
    ModelConfig,
    ModelInstanceGroup,
    fill_placeholders,
    parse_config_text,
)
from pbconform.modelconfig.parsing import PLACEHOLDER
from pbconform.protocol.errors import StatusError
from pbconform.system.folders import CONFIG_FILE, model_folders
from pbconform.text.yaml_files import nearest


@dataclass(frozen=True)
class Overrides:
    placeholders: Mapping[str, Any] = field(default_factory=dict)
    """Values by name. Under a model's name, a mapping of values for that model alone."""
    parameters: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By model. None removes a parameter."""
    configs: Mapping[str, str] = field(default_factory=dict)
    """By model, config text whose fields replace the file's."""

    def check(self, repository: Path, added: Iterable[str] = ()) -> None:
        """Raises ValueError for what would change nothing, which is most likely misspelt."""
        texts = {folder.name: _config_text(folder) for folder in model_folders([repository])}
        own = {key: value for key, value in self.placeholders.items() if isinstance(value, Mapping)}
        for what, models, kind in (
            ("placeholders", own, Mapping),
            ("parameters", self.parameters, Mapping),
            ("configs", self.configs, str),
        ):
            for model, value in models.items():
                if model not in (*texts, *added):
                    raise ValueError(
                        f"{what}: there is no model '{model}'; {nearest(model, texts)}"
                    )
                if not isinstance(value, kind):
                    raise ValueError(f"{what}: '{model}' needs a {kind.__name__}, not {value!r}")
        _check_names(self.placeholders.keys() - own.keys(), b"\n".join(texts.values()), "no config")
        for model, values in own.items():
            _check_names(values, texts.get(model, b""), f"nothing in '{model}'")
        for text in self.configs.values():
            replace_fields(ModelConfig(), text)

    def read(self, folder: Path) -> tuple[ModelConfig, ModelConfig | None]:
        """A model's config with the overrides, and as it is on disk unless that is a template.

        Raises StatusError.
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
        original, config = _parse(path, filled), ModelConfig()
        config.CopyFrom(original)
        if name in self.configs:
            replace_fields(config, self.configs[name])
        for key, value in self.parameters.get(name, {}).items():
            if value is not None:
                config.parameters[key].string_value = _text(value)
            elif key in config.parameters:
                del config.parameters[key]
        return config, original if filled == written else None

    def touches(self, folder: Path) -> bool:
        named = folder.name in self.parameters or folder.name in self.configs
        return named or bool(self.placeholders and PLACEHOLDER.search(_config_text(folder)))


class UnfilledError(StatusError):
    """A config is a template that lacks values."""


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
    """As many instances as before, since their number decides whether BLS calls deadlock."""
    for group in config.instance_group:
        is_auto = group.kind == ModelInstanceGroup.KIND_AUTO
        if group.kind == ModelInstanceGroup.KIND_GPU or (is_auto and group.gpus):
            group.kind = ModelInstanceGroup.KIND_CPU
            group.count = max(group.count, 1) * max(len(group.gpus), 1)
            group.ClearField("gpus")


def _check_names(names: Iterable[str], text: bytes, subject: str) -> None:
    known = dict.fromkeys(name.decode() for name in PLACEHOLDER.findall(text))
    for name in sorted(names):
        if name not in known:
            raise ValueError(f"placeholders: {subject} has ${{{name}}}; {nearest(name, known)}")


def _config_text(folder: Path) -> bytes:
    path = folder / CONFIG_FILE
    return path.read_bytes() if path.is_file() else b""


@lru_cache(maxsize=256)
def _parse(path: Path, text: bytes) -> ModelConfig:
    # Cached, because each test starts a server of its own on the same files.
    config = ModelConfig()
    parse_config_text(path, config, text)
    return config


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
