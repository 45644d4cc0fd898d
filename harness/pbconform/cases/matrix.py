"""Expands a case over its axes."""

import re
from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any

from pbconform.cases.schema import Axis
from pbconform.yaml_files import Map, Mistake, Seq, convert, line_of, nearest

MAX_VARIANTS = 10_000

_PLACEHOLDER = re.compile(r"\$(?:\$|([a-z_][a-z0-9_]*(?:\.[a-z_][a-z0-9_]*)?)|\{([\w.]+)\})")


def expand(case: Any, shared: dict[str, Axis], line: int) -> Iterator[tuple[dict[str, str], Any]]:
    """Each variant's labels by axis, and the case with its placeholders filled."""
    if not isinstance(case, dict) or not case.get("matrix"):
        yield {}, case
        return
    line = line_of(case, "matrix", line)
    axes = {
        name: _labelled(axis, line) for name, axis in _axes(case["matrix"], shared, line).items()
    }
    if prod(map(len, axes.values())) > MAX_VARIANTS:
        raise Mistake(line, f"the matrix has more than the limit of {MAX_VARIANTS} variants")
    for labels in product(*axes.values()):
        chosen = dict(zip(axes, labels, strict=True))
        filler = _Filler({name: axes[name][label] for name, label in chosen.items()})
        filled = filler.fill(case, line)
        for name in axes.keys() - filler.used:
            raise Mistake(line, f"the axis '{name}' is never used as ${name}")
        yield chosen, filled


def _axes(matrix: Any, shared: dict[str, Axis], line: int) -> dict[str, Axis]:
    axes: dict[str, Axis] = {}
    for entry in matrix if isinstance(matrix, list) else [matrix]:
        if not isinstance(entry, str):
            axes |= convert(entry, dict[str, Axis], line, "matrix")
        elif entry in shared:
            axes[entry] = shared[entry]
        else:
            raise Mistake(line, f"unknown axis '{entry}'; {nearest(entry, shared)}")
    return axes


def _labelled(axis: Axis, line: int) -> dict[str, Any]:
    if isinstance(axis, dict):
        return axis
    if any(isinstance(value, list | dict) for value in axis):
        raise Mistake(line, "an axis of lists or mappings needs a name for each value")
    labelled = {_text(value): value for value in axis}
    if len(labelled) != len(axis):
        raise Mistake(line, "an axis repeats a value")
    return labelled


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class _Filler:
    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values
        self.used: set[str] = set()

    def fill(self, value: Any, line: int) -> Any:
        if isinstance(value, str):
            return self._fill_text(value, line) if "$" in value else value
        copy: Map | Seq
        if isinstance(value, Map):
            copy = Map()
            copy.lines = {}
            for key, item in value.items():
                where = value.lines[key]
                if key != "matrix":
                    name = _text(self.fill(key, where))
                    copy[name], copy.lines[name] = self.fill(item, where), where
        elif isinstance(value, Seq):
            copy = Seq(self.fill(item, value.lines[index]) for index, item in enumerate(value))
            copy.lines = value.lines
        else:
            return value
        copy.line = value.line
        return copy

    def _fill_text(self, text: str, line: int) -> Any:
        # A placeholder that stands alone keeps its value's type.
        if (whole := _PLACEHOLDER.fullmatch(text)) and text != "$$":
            return self._look_up(whole, line)
        return _PLACEHOLDER.sub(
            lambda found: "$" if found[0] == "$$" else _text(self._look_up(found, line)), text
        )

    def _look_up(self, found: re.Match[str], line: int) -> Any:
        name, _, member = (found[1] or found[2]).partition(".")
        if name not in self._values:
            raise Mistake(line, f"unknown axis '{name}'; {nearest(name, self._values)}")
        self.used.add(name)
        value = self._values[name]
        if not member:
            return value
        if not isinstance(value, dict) or member not in value:
            raise Mistake(line, f"a value of the axis '{name}' has no '{member}'")
        return value[member]
