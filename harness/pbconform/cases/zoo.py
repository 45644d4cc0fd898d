"""Finds the zoo models that a case uses.

The shared server loads them on demand: it is replaced after every crash or hang, and on real Triton
each model costs two interpreter starts.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec

from pbconform.bundled import bundled
from pbconform.cases.schema import CaseSpec
from pbconform.cases.scripts import BOARD
from pbconform.cases.steps import Step, all_steps
from pbconform.system.folders import model_folders


def zoo_models_of(spec: CaseSpec, steps: list[Step]) -> set[str]:
    """Every one whose name occurs in the case, or in a fixture that it copies."""
    texts = [BOARD, *_strings([spec.steps, msgspec.to_builtins(spec.models)])]
    texts += [name for step in all_steps(steps) for name in step.implied_models()]
    texts += [_fixture_text(model.source) for model in spec.models.values() if model.source]
    mentioned = "\n".join(texts)
    return {name for name in _zoo() if name in mentioned}


@cache
def _zoo() -> list[str]:
    return [folder.name for folder in model_folders([bundled("model_zoo")])]


@cache
def _fixture_text(name: str) -> str:
    files = (bundled("fixtures/models") / name).rglob("*")
    return "\n".join(file.read_text() for file in files if file.suffix in (".py", ".pbtxt"))


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        # An action's `source` is the path of the case file, which names no model.
        yield from _strings([item for key, item in value.items() if key != "source"])
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
