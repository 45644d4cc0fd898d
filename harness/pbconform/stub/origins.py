"""Traces an error that leaves the model back to what caused it.

A model may catch an exception, or notice a missing tensor or a failed BLS call, and report that in
words of its own. It may also get over any of them, and then reject the data for another reason. So
an earlier event counts only if the error quotes it, or is made in the branch that deals with it.
"""

import ast
import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from traceback import walk_stack
from types import CodeType
from typing import Any, NamedTuple

from pbconform.frames import is_own
from pbconform.protocol import messages as m
from pbconform.protocol.origins import Flaw, Origin
from pbconform.stub import source_lines as source
from pbconform.stub.binding import Native
from pbconform.stub.context import context
from pbconform.stub.flaws import Step, flaw_in, flaw_quoted, is_about_none, place_of, steps_of
from pbconform.stub.tracebacks import full_traceback

Cause = Flaw | str | None
"""Text is the error of a BLS call."""

# Not `shape` or `name`, which an image or a file that could not be read would have had too.
_ONLY_TENSORS_HAVE = ("as_numpy", "to_dlpack", "is_cpu")
_LONGEST_CHAIN = 16


class _Miss(NamedTuple):
    """A tensor was looked up by name, and the model got None."""

    batch: int
    code: CodeType
    line: int
    name: object
    error: str | None
    """For an output, its response's error from a callee, or else no text."""


_misses: deque[_Miss] = deque(maxlen=256)


def note_miss(name: object, response: object = None) -> None:
    """Called by the function that the model has called."""
    frame = sys._getframe(1).f_back
    if frame is not None and context.batch:
        error = None if response is None else _callee_error(response)
        _misses.append(_Miss(context.batch, frame.f_code, frame.f_lineno, name, error))


def report_exception(text: str, error: BaseException) -> str:
    """Tell the host of the exception behind an error text, which is returned."""
    cause = None
    # The model's own error must get through, whatever its objects do when they are looked at.
    with suppress(Exception):
        cause = _cause_of(error)
    _post(text, full_traceback(error), cause)
    return text


def report_worker(error: BaseException, is_final: bool) -> None:
    """An exception has ended a worker. Unless that `is_final`, someone may yet quote it."""
    with suppress(Exception):
        if cause := _cause_of(error):
            _post("" if is_final else str(error) or repr(error), full_traceback(error), cause)


def report_error(text: str) -> None:
    """The model is making an error, or with no text is ending a stream that had no response."""
    handled, cause = sys.exc_info()[1], None
    # Most errors have nothing behind them, and are spared the reading of any source.
    if not (handled or _misses or context.call_has_failed or "has no attribute" in text):
        return
    with suppress(Exception):
        step = _deciding_step()
        if handled and (found := _cause_of(handled)):
            cause = found if _quotes(text, handled) or _deals_with(handled, step) else None
        cause = cause or _cause_among(source.conditions_for, [step]) or flaw_quoted(text, step)
    if cause or (handled and text):
        _post(text, full_traceback(handled) if handled else "", cause)


def _deciding_step() -> Step:
    """The line of the model that has chosen to make an error, past any helper that builds it."""
    steps = (Step(frame, line, "") for frame, line in walk_stack(sys._getframe(1)))
    return next(
        step
        for step in steps
        if not (is_own(step.file) or source.is_in_plain_function(step.file, step.line))
    )


def _post(text: str, traceback: str, cause: Cause) -> None:
    flaw, callee_error = (None, cause) if isinstance(cause, str) else (cause, "")
    context.link.post(m.Raised(Origin(text, traceback, flaw, callee_error)))


def _cause_of(outermost: BaseException) -> Cause:
    errors = [outermost]
    for error in errors:
        if cause := flaw_in(error) or _cause_in_variables(error):
            return cause
        errors += [each for each in _behind(error) if len(errors) < _LONGEST_CHAIN]
    return None


def _behind(error: BaseException) -> Iterator[BaseException]:
    """The exceptions that this one stands for."""
    if type(error).__name__.endswith("ExceptionGroup"):
        yield from getattr(error, "exceptions", ())
    if error.__cause__ is not None:
        yield error.__cause__
    elif (handled := error.__context__) is not None:
        raised = [step for step in steps_of(error)[:1] if step.instruction == "RAISE_VARARGS"]
        if _quotes(str(error), handled) or (raised and _deals_with(handled, raised[0])):
            yield handled


def _quotes(text: str, error: BaseException) -> bool:
    return bool(str(error)) and (str(error) in text or repr(error) in text)


def _deals_with(handled: BaseException, step: Step) -> bool:
    """Whether this step is a handler's report of the exception, and not its way around it."""
    catcher = handled.__traceback__ and handled.__traceback__.tb_frame
    return step.frame is catcher and source.is_in_handler(step.file, step.line)


def _cause_in_variables(error: BaseException) -> Cause:
    steps = [step for step in steps_of(error) if not is_own(step.file)]
    if steps and steps[0].instruction == "RAISE_VARARGS":
        return _cause_among(source.conditions_for, steps)
    wanted_a_tensor = getattr(error, "name", None) in _ONLY_TENSORS_HAVE
    # An attribute that no tensor has was not meant for one.
    if isinstance(error, AttributeError) and not (wanted_a_tensor or error.name == "shape"):
        return None
    if not steps or not (is_about_none(error) or isinstance(error, LookupError | ValueError)):
        return None
    cause = _cause_among(_statement, steps, with_misses=is_about_none(error))
    if not cause and wanted_a_tensor:
        # It came through a helper, so it is known only if every miss would be a mistake.
        causes = [_cause_of_miss(miss, steps) for miss in _recent_misses()]
        return causes[-1] if causes and all(causes) else None
    return cause


def _statement(file: str, line: int) -> list[ast.AST]:
    return list(filter(None, [source.statement_at(file, line)]))


def _cause_among(
    read: Callable[[str, int], Sequence[ast.AST]], steps: list[Step], with_misses: bool = True
) -> Cause:
    """A failed call or a missing tensor that the code which `read` gives has in hand."""
    frame, line, file = steps[0].frame, steps[0].line, steps[0].file
    misses = [miss for miss in _recent_misses() if with_misses and miss.code is frame.f_code]
    for node in read(file, line) if misses or context.call_has_failed else ():
        # Only now, since a frame keeps a copy of its variables once they have been read.
        used = {name: frame.f_locals.get(name, True) for name in source.names_in(node)}
        if text := next(filter(None, map(_callee_error, used.values())), None):
            return text
        for miss in reversed(misses):
            assigned = source.names_in(source.statement_at(file, miss.line), ast.Store)
            if source.spans(node, miss.line) or any(used.get(n, True) is None for n in assigned):
                return _cause_of_miss(miss, steps)
    return None


def _cause_of_miss(miss: _Miss, steps: list[Step]) -> Cause:
    if miss.error is not None:
        text = f"the response has no output {miss.name!r}, which is used{place_of(steps)}"
        return miss.error or Flaw(text, "values")
    if miss.name in context.inputs:
        return None
    text = f"config.pbtxt has no input {miss.name!r}, which is needed{place_of(steps)}"
    return Flaw(text, "values")


def _recent_misses() -> list[_Miss]:
    return [miss for miss in _misses.copy() if miss.batch == context.batch]


def _callee_error(value: object) -> str:
    error: Any = issubclass(type(value), Native) and getattr(value, "_error", None)
    return error.message() if error and error._from_callee else ""
