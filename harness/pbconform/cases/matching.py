"""Compares what was observed with what a case expects.

An expected value matches itself, with types kept apart: 1, 1.0 and true all differ. A mapping whose
keys are all operators is a test instead.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import permutations
from typing import Any

from pbconform.cases.operators import (
    is_number,
    is_test,
    kind_of,
    operator_hint,
    parts_of,
    show,
    why_unsuited,
)
from pbconform.protocol.results import Mismatch
from pbconform.text.yaml_files import Mistake, line_of, nearest

_Test = Callable[[Any, Any], object]


def _lacks(parts: Any, seen: Any) -> bool:
    return all(part not in seen for part in parts_of(parts))


def _is_json(_: Any, seen: str) -> bool:
    try:
        json.loads(seen)
    except ValueError:
        return False
    return True


_TESTS: dict[str, _Test] = {
    "contains": lambda parts, seen: all(part in seen for part in parts_of(parts)),
    "lacks": _lacks,
    "lacks_keys": _lacks,
    "starts_with": lambda start, seen: seen.startswith(start),
    "ends_with": lambda end, seen: seen.endswith(end),
    "matches": lambda pattern, seen: re.search(pattern, seen),
    "at_least": lambda bound, seen: seen >= bound,
    "at_most": lambda bound, seen: seen <= bound,
    "has": lambda members, seen: members.keys() <= seen.keys(),
    "each": lambda _, seen: len(seen) > 0,
    "json": _is_json,
}


class Matcher:
    def __init__(self, saved: Mapping[str, Any]) -> None:
        self._saved = saved

    def compare(self, expected: Any, seen: Any, what: str, line: int) -> list[Mismatch]:
        return list(self._compare(expected, seen, what, line))

    def _compare(self, expected: Any, seen: Any, what: str, line: int) -> Iterator[Mismatch]:
        if is_test(expected):
            for operator, operand in expected.items():
                where = line_of(expected, operator, line)
                yield from self._test(operator, operand, seen, what, where)
        else:
            yield from self._literal(expected, seen, what, line)

    def _literal(self, expected: Any, seen: Any, what: str, line: int) -> Iterator[Mismatch]:
        if isinstance(expected, dict) and isinstance(seen, dict) and expected.keys() == seen.keys():
            yield from self._members(expected, seen, what, line)
        elif isinstance(expected, list) and isinstance(seen, list) and len(expected) == len(seen):
            for index, (wanted, item) in enumerate(zip(expected, seen, strict=True)):
                where = line_of(expected, index, line)
                yield from self._compare(wanted, item, f"{what}[{index}]", where)
        # Values are compared by their repr, so that NaN equals itself.
        elif type(expected) is not type(seen) or repr(expected) != repr(seen):
            hint = operator_hint(expected) if isinstance(seen, str | int | float) else ""
            yield Mismatch(line, what, show(expected) + (hint and f"  ({hint})"), show(seen))

    def _members(self, expected: Any, seen: Any, what: str, line: int) -> Iterator[Mismatch]:
        for key, wanted in expected.items():
            where = line_of(expected, key, line)
            yield from self._compare(wanted, seen[key], f"{what}.{key}", where)

    def _test(self, name: str, operand: Any, seen: Any, what: str, line: int) -> Iterator[Mismatch]:
        def failure(hint: str = "") -> Mismatch:
            wanted = f"{name.replace('_', ' ')} {show(operand)}"
            return Mismatch(line, what, wanted + (hint and f"  ({hint})"), show(seen))

        # A value of the wrong kind may be the target's fault, so it fails like any wrong value.
        holds_numbers = isinstance(seen, list) and all(map(is_number, seen))
        if reason := why_unsuited(name, operand, kind_of(type(seen)), holds_numbers):
            yield failure(reason)
        elif name == "is":
            yield from self._literal(operand, seen, what, line)
        elif name in ("same_as", "differs_from"):
            yield from self._against_saved(name, operand, seen, what, line)
        elif not self._holds(name, operand, seen, line):
            yield failure()
        # The last three operators go on to compare what is inside the value.
        elif name == "json":
            yield from self._compare(operand, json.loads(seen), what, line)
        elif name == "has":
            yield from self._members(operand, seen, what, line)
        elif name == "each":
            for index, item in enumerate(seen):
                yield from self._compare(operand, item, f"{what}[{index}]", line)

    def _holds(self, name: str, operand: Any, seen: Any, line: int) -> object:
        def fits(wanted: Any, item: Any) -> bool:
            return not self.compare(wanted, item, "", line)

        if name == "length":
            return fits(operand, len(seen))
        if name == "one_of":
            return any(fits(wanted, seen) for wanted in operand)
        if name == "any_order":
            orders = permutations(seen) if len(seen) == len(operand) else ()
            return any(all(map(fits, operand, order)) for order in orders)
        return _TESTS[name](operand, seen)

    def _against_saved(
        self, name: str, saved_as: str, seen: Any, what: str, line: int
    ) -> Iterator[Mismatch]:
        if saved_as not in self._saved:
            hint = nearest(saved_as, self._saved)
            raise Mistake(line, f"no earlier step has saved '{saved_as}'; {hint}")
        saved = self._saved[saved_as]
        # Values of two kinds always differ, which would say nothing.
        if (kind := kind_of(type(saved))) != kind_of(type(seen)):
            yield Mismatch(line, what, f"{kind}, to compare with {show(saved)}", show(seen))
        elif (saved == seen) != (name == "same_as"):
            yield Mismatch(line, what, f"{name} {show(saved)}", show(seen))
