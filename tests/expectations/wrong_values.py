"""Makes a step's expectations wrong, one at a time.

Each function takes what a case has written, and yields copies that differ from it in one place and
that the value which passed the original must fail.
"""

import string
from typing import Any, NamedTuple

from pbconform.cases.operators import is_test, parts_of, show
from pbconform.cases.steps import Probe
from pbconform.cases.steps.models import Refusable

# No model says this.
NONSENSE = "~wrong~"
_HUGE = 2**70
# It suits text, lists and mappings alike.
_ANY_ITEM = {"length": 1}


class Wrong(NamedTuple):
    keys: tuple[str | int, ...]
    """Where in the value the change is."""
    change: str
    value: Any
    """The whole value, with the change."""


def wrong_steps(step):
    """Each value is the step's YAML."""
    written = step.written
    if "takes" in written:
        yield from _within(written, "takes", _of_test)
    if step.verb in ("server_ready", "escaped"):
        yield from _within(written, step.verb, _of_test)
    elif step.verb == "ready":
        yield _with(written, "expect", not step.expect)
    elif isinstance(step, Probe) and "expect" in written:
        yield from _within(written, "expect", _of_test)
    elif step.verb == "logged":
        yield from _of_logged(written)
    elif step.verb == "crowd":
        yield from _of_crowd(written)
    elif isinstance(step, Refusable) or step.verb == "start":
        yield from _of_refusal(written)
    elif step.verb == "infer" and not step.name:
        yield from _within(
            _with(written, "expect", written.get("expect", {})).value, "expect", _of_reply
        )
    elif step.verb in ("stream", "receive") and "expect" in written:
        yield from _of_replies(written)
    elif "expect" in written:
        raise NotImplementedError(f"nothing makes the expectation of '{step.verb}' wrong")


def replaced(container, key, value):
    """A copy that keeps the container's line numbers."""
    copy = type(container)(container)
    if hasattr(container, "lines"):
        copy.line, copy.lines = container.line, container.lines
    copy[key] = value
    return copy


def _with(container, key, value):
    return Wrong((key,), f"to {show(value)[:80]}", replaced(container, key, value))


def _within(container, key, make_wrong):
    for keys, change, value in make_wrong(container[key]):
        yield Wrong((key, *keys), change, replaced(container, key, value))


def _in_each(container, make_wrong):
    for key in container if isinstance(container, dict) else range(len(container)):
        yield from _within(container, key, make_wrong)


def _instead(value):
    return Wrong((), f"to {show(value)[:80]}", value)


def _of_test(test):
    if not is_test(test):
        yield from _of_literal(test)
        return
    for name in test:
        if name == "lacks_keys" or (
            name == "lacks" and not isinstance(parts_of(test[name])[0], str)
        ):
            yield from _of_absence(test, name)
        elif name in ("same_as", "differs_from"):
            opposite = "same_as" if name == "differs_from" else "differs_from"
            yield _instead({opposite: test[name]})
        else:
            yield from _within(test, name, _OF_OPERAND[name])


def _of_absence(test, name):
    """What is there instead is not known, so the test is turned round."""
    for part in parts_of(test[name]):
        yield Wrong((name,), f"to contains {part}", {"contains": part})


def _of_literal(value):
    if isinstance(value, list):
        yield Wrong((), "with one more item", [*value, value[-1] if value else _ANY_ITEM])
        if value:
            yield Wrong((), "without its last item", value[:-1])
        yield from _in_each(value, _of_test)
    elif isinstance(value, dict):
        yield _with(value, NONSENSE, NONSENSE)
        yield from _in_each(value, _of_test)
    else:
        yield _instead(_another(value))


def _another(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + 1
    if isinstance(value, float):
        return value + 1 if abs(value) < 2**52 else 0.0
    return f"{value or ''}{NONSENSE}"


def _of_parts(operand):
    if isinstance(operand, list):
        return _in_each(operand, lambda part: [_instead(NONSENSE)])
    return [_instead(NONSENSE)]


def _of_alternatives(tests):
    """Only one of them passed, and it is not known which."""
    wrong = [list(_of_test(test))[-1].value for test in tests]
    yield Wrong((), "in every alternative", wrong)


_OF_OPERAND = {
    "contains": _of_parts,
    # Any text that is worth testing has one of these.
    "lacks": lambda parts: [Wrong((), "to every letter", list(string.ascii_letters))],
    "starts_with": lambda text: [_instead(text + NONSENSE)],
    "ends_with": lambda text: [_instead(NONSENSE + text)],
    "matches": lambda pattern: [_instead(f"(?:{pattern}){NONSENSE}")],
    "at_least": lambda bound: [_instead(_HUGE)],
    "at_most": lambda bound: [_instead(-_HUGE)],
    "has": lambda members: _in_each(members, _of_test),
    "length": _of_test,
    "each": _of_test,
    "json": _of_test,
    "any_order": lambda items: _in_each(items, _of_test),
    "one_of": _of_alternatives,
    "is": _of_literal,
}


def _of_logged(written):
    count = written.get("count")
    if count is not None:
        yield _with(written, "count", count + 1)
    if count != 0:
        is_list = isinstance(written["logged"], list)
        make_wrong = (lambda tests: _in_each(tests, _of_test)) if is_list else _of_test
        yield from _within(written, "logged", make_wrong)


def _of_crowd(written):
    def of_member(member):
        return _within(member, "expect", _of_last_element)

    yield from _within(written, "requests", lambda members: _in_each(members, of_member))


def _of_last_element(elements):
    return _within(elements, len(elements) - 1, _of_test)


def _of_refusal(written):
    if "expect" not in written:
        yield _with(written, "expect", {"error": {}})
        return
    if "start" not in written:
        success = replaced(written, "expect", None)
        del success["expect"]
        yield Wrong(("expect",), "to success", success)
    yield from _within(written, "expect", lambda expect: _within(expect, "error", _of_error))


def _of_replies(written):
    expect, then = written["expect"], written.get("then", "end")
    if then != "more":
        yield _with(written, "then", "silence" if then == "end" else "end")
    if not isinstance(expect, list):
        yield from _within(written, "expect", _of_reply)
        return
    if then != "more":
        yield Wrong(("expect",), "with one more reply", replaced(written, "expect", [*expect, {}]))
    if then != "more" and expect:
        yield Wrong(("expect",), "without its last reply", replaced(written, "expect", expect[:-1]))
    yield from _within(written, "expect", lambda replies: _in_each(replies, _of_reply))


def _of_reply(reply):
    yield _instead({} if "error" in reply else {"error": {}})
    for key in reply:
        yield from _within(reply, key, _OF_REPLY_KEY.get(key, _of_test))


def _of_error(error):
    for key, value in error.items():
        if key == "code":
            # Over HTTP, several codes share a status. NOT_FOUND and UNAVAILABLE have their own.
            yield _with(error, key, "UNAVAILABLE" if value == "NOT_FOUND" else "NOT_FOUND")
        else:
            yield from _within(error, key, _OF_OPERAND.get(key, _of_test))


def _of_tensor(tensor):
    if not isinstance(tensor, dict):
        yield from _of_data(tensor, 0)
        return
    for key, value in tensor.items():
        if key == "data":
            yield from _within(tensor, key, lambda data: _of_data(data, tensor.get("tolerance", 0)))
        elif key == "dtype":
            yield _with(tensor, key, "INT16" if value == "INT8" else "INT8")
        elif key == "shape":
            yield _with(tensor, key, [*value, 1])
        elif key == "ramp":
            yield _with(tensor, key, value + 1)
        elif key == "raw":
            yield _with(
                tensor, key, value[:-1] + ("1" if value[-1] == "0" else "0") if value else "00"
            )


def _of_data(data, tolerance):
    """The first element and the last stand for all."""
    if isinstance(data, list):
        if not data:
            yield _instead([0])
        for index in sorted({0, len(data) - 1}) if data else ():
            yield from _within(data, index, lambda item: _of_data(item, tolerance))
    elif isinstance(data, dict):
        yield _with(data, "hex", data["hex"] + "00")
    elif isinstance(data, bool | str):
        yield _instead(_another(data))
    elif tolerance:
        yield _instead(data + 2.5 * tolerance)
    else:
        # These two fit every type, and no rounding turns another value into them.
        yield _instead(0 if data else 1)


_OF_REPLY_KEY = {
    "outputs": lambda outputs: _in_each(outputs, _of_tensor),
    "output_names": lambda names: [_instead([*names, NONSENSE])],
    "error": _of_error,
}
