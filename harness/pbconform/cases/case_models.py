"""Writes the models that a case defines into the server's scratch repository."""

import json
import shutil
from pathlib import Path

from google.protobuf import text_format

from pbconform.bundled import bundled
from pbconform.cases.scene import Scene
from pbconform.cases.schema import ModelSpec
from pbconform.modelconfig import ModelConfig, parse_config_text
from pbconform.protocol.errors import StatusError
from pbconform.targets.staging import stage_model


def write_model(folder: Path, spec: ModelSpec, repository: Path, scene: Scene) -> None:
    """Write one model's folder, or raise ValueError if the case describes it wrongly."""
    if spec.source is None:
        folder.mkdir()
    else:
        places = [home / spec.source for home in (repository, bundled("fixtures/models"))]
        source = next((place for place in places if place.is_dir()), None)
        if source is None:
            raise ValueError(f"there is no model '{spec.source}' to copy")
        stage_model(source, folder)
    config = folder / "config.pbtxt"
    if spec.config or config.exists():
        _merge_config(config, spec.config)
    if spec.hooks:
        style = "async" if spec.async_hooks else "plain"
        hooks = scene.board.envelope(style=style, hooks=spec.hooks)
        _replace(folder / "hooks.json", json.dumps(hooks))
    for name, text in spec.files.items():
        path = folder / name
        if path.is_dir() and text is None:
            shutil.rmtree(path)
        elif name.endswith("/"):
            path.mkdir(parents=True, exist_ok=True)
        elif text is None:
            path.unlink(missing_ok=True)
        else:
            _replace(path, text)
            if text.startswith("#!"):
                path.chmod(0o755)
    for name, target in spec.links.items():
        _make_link(folder, name, target)


def _make_link(folder: Path, name: str, target: str) -> None:
    path = folder / name
    if not path.parent.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"links: '{name}' lies behind a link that leaves the model's folder")
    if path.is_dir():
        raise ValueError(f"links: '{name}' is a folder")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def _merge_config(path: Path, changes: str) -> None:
    config = ModelConfig()
    try:
        if path.exists():
            config = parse_config_text(path)
        # Without a name in its config, the copy takes the name of its new folder.
        config.ClearField("name")
        text_format.Merge(changes, config)
    except text_format.ParseError as error:
        raise ValueError(f"config: {error}") from None
    except StatusError as error:
        raise ValueError(error.message.replace(str(path), "its source's config.pbtxt")) from None
    _replace(path, text_format.MessageToString(config))


def _replace(path: Path, text: str) -> None:
    # The file is unlinked first, since a staged one may be a link to the user's own.
    path.unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
