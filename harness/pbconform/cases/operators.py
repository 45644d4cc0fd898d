"""What each operator of a test takes, and the values that it suits.

A test that no value can fail, or that does not suit what its step sees, is refused when its file is
read. `matching` applies the tests.
"""

import json
import re
from collections.abc import Callable
from math import isfinite
from typing import Any, NamedTuple, get_args, get_origin

from pbconform.text.yaml_files import Mistake, line_of, nearest

TEXT, NUMBER, LIST, MAPPING = "text", "a number", "a list", "a mapping"

_KINDS: dict[type, str] = {str: TEXT, int: NUMBER, float: NUMBER, list: LIST, dict: MAPPING}
_KINDS |= {bool: "true or false", type(None): "null"}
# Every order is tried, and eight items have 40,320.
_MOST_IN_ANY_ORDER = 8
_ANCHOR = re.compile(r"[$^]|\\[AbBZz]|\(\?<?[=!]")
_INSTEAD = {
    ("lacks", LIST): "; to look inside each item, write {each: {lacks: ...}}",
    ("lacks", MAPPING): "; use 'lacks_keys', or 'has' with a test of one member",
}


def show(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= 1200 else f"{text[:1200]}... ({len(text)} characters)"


def parts_of(operand: Any) -> list[Any]:
    return operand if isinstance(operand, list) else [operand]


def kind_of(cls: type) -> str:
    return next((_KINDS[base] for base in cls.__mro__ if base in _KINDS), cls.__name__)


def is_number(value: Any) -> bool:
    return kind_of(type(value)) == NUMBER


def _is_text(operand: Any) -> bool:
    return isinstance(operand, str) and operand != ""


def _is_bound(operand: Any) -> bool:
    return is_number(operand) and (isinstance(operand, int) or isfinite(operand))


def _some(fits: Callable[[Any], bool]) -> Callable[[Any], bool]:
    return lambda operand: operand != [] and all(map(fits, parts_of(operand)))


class _Operator(NamedTuple):
    suits: tuple[str, ...] = ()
    """The kinds of value that it can test. This is empty if it can test any."""
    takes: str = ""
    can_take: Callable[[Any], bool] = lambda operand: True


_SOME_TEXT = "text that is not empty"
_BOUND = _Operator((NUMBER,), "a finite number", _is_bound)
_SAVED = _Operator((), "the name that a step gave in 'as'", _is_text)
_OPERATORS = {
    "contains": _Operator(
        (TEXT, LIST, MAPPING),
        "one or more parts, and no empty text",
        lambda operand: operand is not None and _some(lambda part: part != "")(operand),
    ),
    # In a list of anything but numbers, a part could mean a whole item or a piece of one. The
    # first reading would pass whenever the second was meant.
    "lacks": _Operator(
        (TEXT, LIST),
        "one or more numbers, or texts that are not empty",
        _some(lambda part: _is_text(part) or _is_bound(part)),
    ),
    "lacks_keys": _Operator((MAPPING,), "one or more keys", _some(_is_text)),
    "starts_with": _Operator((TEXT,), _SOME_TEXT, _is_text),
    "ends_with": _Operator((TEXT,), _SOME_TEXT, _is_text),
    "matches": _Operator((TEXT,), _SOME_TEXT, _is_text),
    "at_least": _BOUND,
    "at_most": _BOUND,
    "has": _Operator(
        (MAPPING,),
        "a mapping with one or more members",
        lambda operand: isinstance(operand, dict) and bool(operand),
    ),
    "length": _Operator((TEXT, LIST, MAPPING)),
    "each": _Operator((LIST,)),
    "any_order": _Operator(
        (LIST,),
        f"a list of at most {_MOST_IN_ANY_ORDER} items",
        lambda operand: isinstance(operand, list) and len(operand) <= _MOST_IN_ANY_ORDER,
    ),
    "one_of": _Operator(
        (),
        "a list of one or more tests",
        lambda operand: isinstance(operand, list) and bool(operand),
    ),
    "json": _Operator((TEXT,)),
    "same_as": _SAVED,
    "differs_from": _SAVED,
    "is": _Operator(),
}
OPERATORS = frozenset(_OPERATORS)


class Amount(float):
    """What a step sees when that is a length or a duration, and so is never negative."""


def is_test(expected: Any) -> bool:
    return isinstance(expected, dict) and bool(expected) and expected.keys() <= OPERATORS


def operator_hint(expected: Any) -> str:
    """Name the misspelt operator, for a mapping that stands where only a test makes sense."""
    if not isinstance(expected, dict) or not (strangers := expected.keys() - OPERATORS):
        return ""
    return f"'{min(strangers)}' is no operator; {nearest(min(strangers), sorted(OPERATORS))}"


def why_unsuited(name: str, operand: Any, kind: str, holds_numbers: bool) -> str:
    """Why the operator cannot be applied to a value of this kind, or nothing if it can."""
    suits = _OPERATORS[name].suits
    if name == "lacks" and kind != TEXT:
        if kind == LIST and holds_numbers and all(map(is_number, parts_of(operand))):
            return ""
        advice = _INSTEAD.get((name, kind), "")
        return f"'lacks' is for text or a list of numbers, and this is {kind}{advice}"
    if suits and kind not in suits:
        return f"'{name}' is for {' or '.join(suits)}, and this is {kind}"
    is_searched_as_text = name in ("contains", "lacks") and kind != LIST
    if is_searched_as_text and not all(isinstance(part, str) for part in parts_of(operand)):
        return f"in {kind}, '{name}' looks for text; put {show(operand)} in quotes"
    return ""


def check_test(expected: Any, sees: Any, line: int) -> None:
    """Raise Mistake for a test that cannot fail, or that does not suit the type `sees`.

    That is a type such as `list[str]`, or Any if only a run can tell.
    """
    if not is_test(expected):
        _check_literal(expected, sees, line)
        return
    for name, operand in expected.items():
        where = line_of(expected, name, line)
        if problem := _problem(name, operand, sees):
            raise Mistake(where, problem)
        if name == "is":
            _check_literal(operand, sees, where)
        elif name in ("has", "any_order"):
            _check_members(operand, _item_type(sees), where)
        elif name == "one_of":
            _check_members(operand, sees, where)
        elif name in ("json", "length", "each"):
            inner = {"json": Any, "length": Amount, "each": _item_type(sees)}[name]
            check_test(operand, inner, where)


def _problem(name: str, operand: Any, sees: Any) -> str:
    operator = _OPERATORS[name]
    if not operator.can_take(operand):
        return f"'{name}' takes {operator.takes}, not {show(operand)}"
    if name == "matches" and (problem := _pattern_problem(operand)):
        return problem
    if name == "at_least" and sees is Amount and operand <= 0:
        return f"this is never less than {operand}, so 'at_least' checks nothing"
    if sees is Any:
        return ""
    holds_numbers = _item_type(sees) in (Any, int, float)
    return why_unsuited(name, operand, kind_of(get_origin(sees) or sees), holds_numbers)


def _pattern_problem(pattern: str) -> str:
    try:
        matches_nothing = re.search(pattern, "")
    except (re.error, OverflowError, RecursionError) as error:
        return f"{show(pattern)} is no regular expression: {error}"
    # Every text has an empty piece at each end, so only a second anchor could make this fail.
    bare = (pattern, pattern.removeprefix("^"), pattern.removesuffix("$"))
    if matches_nothing and not all(map(_ANCHOR.search, bare)):
        return f"{show(pattern)} matches every text, so it checks nothing"
    return ""


def _check_literal(expected: Any, sees: Any, line: int) -> None:
    if sees is not Any and (kind := kind_of(get_origin(sees) or sees)) != kind_of(type(expected)):
        text = f"this is {kind}, so it is never {show(expected)}"
        raise Mistake(line, operator_hint(expected) or text)
    if isinstance(expected, dict | list):
        _check_members(expected, _item_type(sees), line)


def _check_members(members: Any, sees: Any, line: int) -> None:
    for key in members if isinstance(members, dict) else range(len(members)):
        check_test(members[key], sees, line_of(members, key, line))


def _item_type(sees: Any) -> Any:
    return get_args(sees)[-1] if get_args(sees) else Any
