"""Finds models and their versions on disk."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pbconform.folders import model_folders
from pbconform.protocol.errors import StatusError


def find_model(repositories: Sequence[str], name: str) -> Path:
    if not name.strip():
        raise StatusError("INVALID_ARG", "model name cannot be empty")
    if name == ".." or "/" in name:
        raise StatusError("INVALID_ARG", "model name must not contain path traversal characters")
    found = [folder for folder in model_folders(repositories) if folder.name == name]
    if len(found) != 1:
        raise StatusError(
            "INTERNAL",
            f"failed to poll model '{name}': "
            + ("not unique across all model repositories" if found else "no such model"),
        )
    return found[0]


def choose_versions(folder: Path, policy: Any) -> list[int]:
    present = sorted(
        int(child.name)
        for child in folder.iterdir()
        if re.fullmatch(r"0|[1-9][0-9]*", child.name) and child.is_dir()
    )
    if policy.HasField("specific"):
        chosen = [version for version in present if version in policy.specific.versions]
    elif policy.HasField("latest"):
        chosen = present[::-1][: policy.latest.num_versions]
    else:
        chosen = present
    if not chosen:
        raise StatusError(
            "INVALID_ARG",
            "at least one version must be available under the version policy of model "
            f"'{folder.name}'",
        )
    return sorted(chosen)
