"""Searches the text of a case for the names that it uses.

This serves two purposes. A name that leads nowhere is a mistake, since a misspelt one would pass
any test of absence. And the shared server loads only the zoo models that a case names: it is
replaced after every crash or hang, and on a real server each model costs two interpreter starts.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec

from pbconform.bundled import bundled
from pbconform.cases.loading import Case
from pbconform.cases.python_actions import noted_by
from pbconform.cases.schema import CaseSpec
from pbconform.cases.scripts import BOARD
from pbconform.cases.steps import Probe, Step, all_steps
from pbconform.cases.steps.notes import Noted
from pbconform.system.folders import model_folders
from pbconform.text.yaml_files import Mistake, nearest


def check_names(case: Case) -> None:
    """Raise Mistake for a saved value that no step uses, and for a note that no script posts."""
    for step in all_steps(case.steps):
        if isinstance(step, Noted) and step.count == 0:
            _check_note(step, case)
        if isinstance(step, Probe) and step.expected() is ...:
            # A plugin's step may use the name under any key.
            used = (text for key, text in _texts(case.spec.steps) if key != "as")
            if step.save_as not in used:
                text = f"no step uses '{step.save_as}', so this one checks nothing"
                raise Mistake(step.line("as"), text)


def _check_note(step: Noted, case: Case) -> None:
    texts = _case_texts(case.spec)
    posted = {text for key, text in texts if key in ("note", "signal")}
    posted |= {name for key, text in texts if key == "python" for name in noted_by(text)}
    patterns = (".+".join(map(re.escape, name.split("{instance}"))) for name in posted)
    if not any(re.fullmatch(pattern, step.noted) for pattern in patterns):
        hint = nearest(step.noted, sorted(posted))
        raise Mistake(step.line(), f"no script of this case notes '{step.noted}'; {hint}")


def _case_texts(spec: CaseSpec) -> list[tuple[str, str]]:
    # An action's `source` holds the path of the case file, which names nothing in the case.
    return list(_texts([spec.steps, msgspec.to_builtins(spec.models)], skipped="source"))


def _texts(value: Any, key: str = "", skipped: str | None = None) -> Iterator[tuple[str, str]]:
    """Every text within the value, each with the nearest key above it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, key, skipped)
    elif isinstance(value, dict):
        for inner_key in value.keys() - {skipped}:
            yield from _texts(value[inner_key], inner_key, skipped)


def zoo_models_of(spec: CaseSpec, steps: list[Step]) -> set[str]:
    """The zoo models whose names occur in the case, or in a fixture that it copies."""
    texts = [BOARD, *(text for _, text in _case_texts(spec))]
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
