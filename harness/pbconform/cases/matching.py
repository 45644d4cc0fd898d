"""Compares what was observed with what a case expects.

An expected value matches itself, with types kept apart: 1, 1.0 and true all differ. A mapping whose
keys are all operators is a test instead.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import permutations
from typing import Any

from pbconform.protocol.results import Mismatch
from pbconform.yaml_files import line_of, nearest

_Test = Callable[[Any, Any], object]


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


_TESTS: dict[str, _Test] = {
    "contains": lambda parts, seen: all(part in seen for part in _each(parts)),
    "lacks": lambda parts, seen: all(part not in seen for part in _each(parts)),
    "starts_with": lambda start, seen: seen.startswith(start),
    "ends_with": lambda end, seen: seen.endswith(end),
    "matches": lambda pattern, seen: re.search(pattern, seen),
    "at_least": lambda bound, seen: seen >= bound,
    "at_most": lambda bound, seen: seen <= bound,
}
_NESTED = ("json", "has", "length", "each", "any_order", "one_of", "is", "same_as", "differs_from")
OPERATORS = frozenset((*_TESTS, *_NESTED))


def show(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= 1200 else f"{text[:1200]}... ({len(text)} characters)"


class Matcher:
    def __init__(self, saved: Mapping[str, Any]) -> None:
        self._saved = saved

    def compare(self, expected: Any, seen: Any, what: str, line: int) -> list[Mismatch]:
        return list(self._compare(expected, seen, what, line))

    def _compare(self, expected: Any, seen: Any, what: str, line: int) -> Iterator[Mismatch]:
        if isinstance(expected, dict) and expected and expected.keys() <= OPERATORS:
            for operator, operand in expected.items():
                yield from self._test(
                    operator, operand, seen, what, line_of(expected, operator, line)
                )
        else:
            yield from self._literal(expected, seen, what, line)

    def _literal(self, expected: Any, seen: Any, what: str, line: int) -> Iterator[Mismatch]:
        if isinstance(expected, dict) and isinstance(seen, dict) and expected.keys() == seen.keys():
            yield from self._members(expected, seen, what, line)
        elif isinstance(expected, list) and isinstance(seen, list) and len(expected) == len(seen):
            for index, (wanted, item) in enumerate(zip(expected, seen, strict=True)):
                where = line_of(expected, index, line)
                yield from self._compare(wanted, item, f"{what}[{index}]", where)
        # By repr, so that NaN equals itself.
        elif type(expected) is not type(seen) or repr(expected) != repr(seen):
            hint = ""
            if isinstance(expected, dict) and isinstance(seen, str | int | float):
                for key in sorted(expected.keys() - OPERATORS)[:1]:
                    hint = f"  ('{key}' is no operator; {nearest(key, sorted(OPERATORS))})"
            yield Mismatch(line, what, show(expected) + hint, show(seen))

    def _members(self, expected: Any, seen: Any, what: str, line: int) -> Iterator[Mismatch]:
        for key, wanted in expected.items():
            yield from self._compare(
                wanted, seen[key], f"{what}.{key}", line_of(expected, key, line)
            )

    def _test(self, name: str, operand: Any, seen: Any, what: str, line: int) -> Iterator[Mismatch]:
        def fits(wanted: Any, item: Any) -> bool:
            return not self.compare(wanted, item, what, line)

        try:
            if name == "is":
                yield from self._literal(operand, seen, what, line)
            elif name == "json":
                yield from self._compare(operand, json.loads(seen), what, line)
            elif name == "length":
                if not fits(operand, len(seen)):
                    raise ValueError
            elif name == "has":
                if not operand.keys() <= seen.keys():
                    raise ValueError
                yield from self._members(operand, seen, what, line)
            elif name == "each":
                if not seen:
                    raise ValueError
                for index, item in enumerate(seen):
                    yield from self._compare(operand, item, f"{what}[{index}]", line)
            elif name == "any_order":
                orders = permutations(seen) if len(seen) == len(operand) <= 8 else ()
                if not any(all(map(fits, operand, order)) for order in orders):
                    raise ValueError
            elif name == "one_of":
                if not any(fits(wanted, seen) for wanted in operand):
                    raise ValueError
            elif name in ("same_as", "differs_from"):
                if (self._saved[operand] == seen) != (name == "same_as"):
                    yield Mismatch(line, what, f"{name} {show(self._saved[operand])}", show(seen))
            elif not _TESTS[name](operand, seen):
                raise ValueError
        except (ValueError, TypeError, AttributeError):
            # A value of the wrong kind fails the test like any other wrong value.
            yield Mismatch(line, what, f"{name.replace('_', ' ')} {show(operand)}", show(seen))
