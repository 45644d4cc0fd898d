"""Expands a case over its axes.

A case is compiled once into a function of the axes' values. Its variants share every part that has
no placeholder, so nothing may change what a case has written.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from math import prod
from typing import Any

from pbconform.cases.schema import Axis
from pbconform.text.yaml_files import (
    CHARACTERS_PER_VALUE,
    Map,
    Mistake,
    Seq,
    convert,
    line_of,
    nearest,
)

MAX_VARIANTS = 10_000

_PLACEHOLDER = re.compile(r"\$(?:\$|([a-z_][a-z0-9_]*(?:\.[a-z_][a-z0-9_]*)?)|\{([\w.]+)\})")

_Fill = Callable[[dict[str, Any]], Any]


class Matrix:
    """A case's variants, whose number and size are known before any is made."""

    def __init__(self, case: Any, shared: dict[str, Axis], line: int) -> None:
        self._case = case
        self._axes: dict[str, dict[str, Any]] = {}
        self._uses: Counter[tuple[str, str]] = Counter()
        """How often the case uses each placeholder, by its axis and member."""
        self._fill: _Fill | None = None
        self.count = 1
        self.values = 0
        """The size of all variants together, or 0 for a case without axes."""
        if isinstance(case, Map) and case.get("matrix"):
            self._plan(case, shared, line_of(case, "matrix", line))

    def variants(self) -> Iterator[tuple[dict[str, str], Any]]:
        """Yield each variant's labels by axis, and the case with its placeholders filled."""
        axes = self._axes
        for labels in product(*axes.values()):
            chosen = dict(zip(axes, labels, strict=True))
            values = {name: axes[name][label] for name, label in chosen.items()}
            yield chosen, self._fill(values) if self._fill else self._case

    def _plan(self, case: Map, shared: dict[str, Axis], line: int) -> None:
        for name, axis in _axes(case["matrix"], shared, line).items():
            self._axes[name] = _labelled(axis, line)
        self.count = prod(map(len, self._axes.values()))
        if self.count > MAX_VARIANTS:
            raise Mistake(line, f"the matrix has more than the limit of {MAX_VARIANTS:,} variants")
        self._case = _placed(Map({key: case[key] for key in case if key != "matrix"}), case)
        self._fill = self._compile(self._case, line)
        for name in self._axes.keys() - {name for name, _ in self._uses}:
            raise Mistake(line, f"the axis '{name}' is never used as ${name}")
        self.values = self.count * _size(self._case)
        for (name, member), uses in self._uses.items():
            choices = self._axes[name].values()
            once_each = sum(_size(value[member] if member else value) for value in choices)
            self.values += uses * once_each * self.count // len(choices)

    def _compile(self, value: Any, line: int, is_python: bool = False) -> _Fill | None:
        """A function that fills in the value's placeholders, or None if it has none."""
        if isinstance(value, str):
            return self._compile_text(value, line, is_python) if "$" in value else None
        if not isinstance(value, (Map, Seq)):
            return None
        places = list(value) if isinstance(value, Map) else range(len(value))
        fills = {
            place: fill
            for place in places
            if (fill := self._compile(value[place], line_of(value, place, line), place == "python"))
        }
        keys = {
            key: self._compile_text(key, line_of(value, key, line))
            for key in places
            if isinstance(key, str) and "$" in key
        }

        def filled(values: dict[str, Any]) -> Any:
            copy = _placed(type(value)(value), value)
            for place, fill in fills.items():
                copy[place] = fill(values)
            return _renamed(copy, keys, values) if keys else copy

        return filled if fills or keys else None

    def _compile_text(self, text: str, line: int, is_python: bool = False) -> _Fill:
        spell = str if is_python else _text
        look_ups = {
            found[0]: self._look_up(found[1] or found[2], line) if found[0] != "$$" else _dollar
            for found in _PLACEHOLDER.finditer(text)
        }
        # A placeholder that stands alone keeps its value's type.
        return look_ups.get(text) or (
            lambda values: _PLACEHOLDER.sub(lambda found: spell(look_ups[found[0]](values)), text)
        )

    def _look_up(self, placeholder: str, line: int) -> _Fill:
        name, _, member = placeholder.partition(".")
        if name not in self._axes:
            raise Mistake(line, f"unknown axis '{name}'; {nearest(name, self._axes)}")
        self._uses[name, member] += 1
        if not member:
            return lambda values: values[name]
        for value in self._axes[name].values() if self._uses[name, member] == 1 else ():
            if not isinstance(value, dict) or member not in value:
                raise Mistake(line, f"a value of the axis '{name}' has no '{member}'")
        return lambda values: values[name][member]


def _dollar(values: dict[str, Any]) -> str:
    return "$"


def _placed(copy: Any, original: Map | Seq) -> Any:
    copy.line, copy.lines = original.line, original.lines
    return copy


def _renamed(entries: Map, keys: dict[str, _Fill], values: dict[str, Any]) -> Map:
    renamed = Map()
    renamed.line, renamed.lines = entries.line, {}
    for key, item in entries.items():
        name, line = _text(keys[key](values)) if key in keys else key, line_of(entries, key, 0)
        if name in renamed:
            raise Mistake(line, f"the key '{name}' is repeated once the matrix is filled in")
        renamed[name], renamed.lines[name] = item, line
    return renamed


def _size(value: Any) -> int:
    """How many values this counts as, by the rule that limits the size of a YAML file."""
    if isinstance(value, dict):
        return 1 + sum(map(len, value)) // CHARACTERS_PER_VALUE + sum(map(_size, value.values()))
    if isinstance(value, list):
        return 1 + sum(map(_size, value))
    return 1 + len(value) // CHARACTERS_PER_VALUE if isinstance(value, str) else 1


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
