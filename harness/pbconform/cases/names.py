"""Finds names in a case that lead nowhere. A misspelt one would pass any test of absence."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from pbconform.cases.loading import Case
from pbconform.cases.python_actions import noted_by
from pbconform.cases.steps import Probe, all_steps
from pbconform.cases.steps.notes import Noted
from pbconform.text.yaml_files import Mistake, nearest


def check_names(case: Case) -> None:
    """Raises Mistake for a value that is saved in vain, and for a note that nothing could post."""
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
    written = [case.spec.steps, msgspec.to_builtins(case.spec.models)]
    posted = {text for key, text in _texts(written) if key in ("note", "signal")}
    posted |= {name for key, text in _texts(written) if key == "python" for name in noted_by(text)}
    patterns = (".+".join(map(re.escape, name.split("{instance}"))) for name in posted)
    if not any(re.fullmatch(pattern, step.noted) for pattern in patterns):
        hint = nearest(step.noted, sorted(posted))
        raise Mistake(step.line(), f"no script of this case notes '{step.noted}'; {hint}")


def _texts(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Every text within the value, with the nearest key above it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        members: Iterable[tuple[str, Any]]
        members = value.items() if isinstance(value, dict) else ((key, item) for item in value)
        for inner_key, item in members:
            yield from _texts(item, inner_key)
