"""Traces an error that leaves the model back to what caused it.

A model may catch an exception, or notice a missing tensor or a failed BLS call, and report that in
words of its own. It may also get over any of them, and then reject the data for another reason. So
an earlier event counts only if the error quotes it, or is made in the branch that deals with it.
"""

import ast
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from traceback import walk_stack
from types import CodeType, FrameType
from typing import Any, NamedTuple

from pbconform.protocol import messages as m
from pbconform.protocol.findings import Flaw, Origin
from pbconform.stub.core.binding import Native
from pbconform.stub.core.context import context
from pbconform.stub.core.tracebacks import describe_exception, full_traceback
from pbconform.stub.diagnostics import source
from pbconform.stub.diagnostics.flaws import (
    TraceEntry,
    flaw_in,
    flaw_in_setting,
    flaw_quoted,
    place_of,
    trace_of,
)
from pbconform.text.frames import is_model_code, is_own

Cause = Flaw | str | None
"""Text is the error of a BLS call."""

# Not `shape` or `name`, which an image or a file that could not be read would have had too.
_ONLY_TENSORS_HAVE = ("as_numpy", "to_dlpack", "is_cpu")
_LOOKUPS = ("get_input_tensor_by_name", "get_output_tensor_by_name", "output_tensors")
_LONGEST_CHAIN = 16


class _Miss(NamedTuple):
    """The model looked for a tensor and got None, or for those of a failed call and got none."""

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


def report_exception(error: BaseException) -> str:
    """Return Triton's text for an exception that left `execute`, and tell the host its origin."""
    text, cause = describe_exception(error), None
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
    """The model is making an error, or with no text an answer that has nothing in it."""
    handled, cause = sys.exc_info()[1], None
    # Most have nothing behind them, and are spared the walk along the stack.
    is_suspect = text and (_misses or "no attribute" in text or _may_keep_an_exception())
    if not (handled or context.call_has_failed or is_suspect):
        return
    with suppress(Exception):
        trace = (TraceEntry(frame, line) for frame, line in walk_stack(sys._getframe()))
        theirs = [entry for entry in trace if is_model_code(entry.file)]
        # The line that has chosen to make an error lies past any helper that builds it.
        choosing = (s for s in theirs if not source.is_in_plain_function(s.file, s.line))
        entry = next(choosing, theirs[0])
        if handled and (found := _cause_of(handled)):
            cause = found if _quotes(text, handled) or _deals_with(handled, entry) else None
        cause = cause or (flaw_quoted(text) if text else _cause_in_failed_call(theirs))
        cause = cause or _cause_among(source.tested_for(entry.file, entry.line), [entry])
    if cause or (handled and text):
        _post(text, full_traceback(handled) if handled else "", cause)


def report_logged(handled: BaseException, frame: FrameType) -> None:
    """A handler logs its exception, perhaps only to say that it has taken another way."""
    with suppress(Exception):
        entry = TraceEntry(frame, frame.f_lineno)
        if not (_deals_with(handled, entry) and source.is_in_catch_all(entry.file, entry.line)):
            return
        # Nobody tries whether a name is defined and then catches everything.
        counts = isinstance(handled, NameError) or source.cuts_stream_short(entry.file, entry.line)
        if counts and (cause := _cause_of(handled)):
            _post("", full_traceback(handled), cause)


def _may_keep_an_exception() -> bool:
    """Of the function that makes an error, or of its caller, since it may be only a helper."""
    maker = sys._getframe(2).f_back
    for frame in (maker, maker and maker.f_back):
        if frame and source.set_by_handlers(frame.f_code.co_filename, frame.f_lineno):
            return True
    return False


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
        raised = [entry for entry in trace_of(error)[:1] if entry.operation == "raise"]
        if _quotes(str(error), handled) or (raised and _deals_with(handled, raised[0])):
            yield handled


def _quotes(text: str, error: BaseException) -> bool:
    return bool(str(error)) and (str(error) in text or repr(error) in text)


def _deals_with(handled: BaseException, entry: TraceEntry) -> bool:
    """Whether this entry is a handler's report of the exception, and not its way around it."""
    catcher = handled.__traceback__ and handled.__traceback__.tb_frame
    return entry.frame is catcher and source.is_in_handler(entry.file, entry.line)


def _cause_in_variables(error: BaseException) -> Cause:
    if not (trace := [entry for entry in trace_of(error) if not is_own(entry.file)]):
        return None
    failed = trace[0]
    if failed.operation == "raise":
        tested = source.tested_for(failed.file, failed.line)
        settings = (flaw_in_setting(n.id, trace) for n in tested if isinstance(n, ast.Name))
        return _cause_among(tested, trace) or next(filter(None, settings), None)
    if isinstance(error, IndexError | ValueError):
        return _cause_in_failed_call(trace)
    if str(error).endswith("should not be empty."):
        lists = [n for n in source.nodes_in(failed.statement) if isinstance(n, ast.List)]
        return _cause_among([each for given in lists for each in given.elts], trace)
    if not (isinstance(error, AttributeError) and "NoneType" in str(error)):
        return None
    cause = _cause_among(source.owners_of(str(error.name), failed.statement), trace)
    if not cause and error.name in _ONLY_TENSORS_HAVE:
        # It came through a helper, so it is known only if every miss would be a mistake.
        misses = [miss for miss in _recent_misses() if miss.name is not None]
        causes = [_cause_of_miss(miss, trace) for miss in misses]
        return causes[-1] if causes and all(causes) else None
    return cause


def _cause_in_failed_call(trace: list[TraceEntry]) -> Cause:
    """The statement uses the tensors of a call that has failed."""
    misses = [miss for miss in _recent_misses() if miss.name is None]
    nodes = list(source.nodes_in(trace[0].statement)) if misses else []
    return _miss_among(nodes, misses, trace)


def _cause_among(values: Sequence[ast.AST], trace: list[TraceEntry]) -> Cause:
    """A failed call, a kept exception or a missing tensor that is one of these values."""
    names = [value.id for value in values if isinstance(value, ast.Name)]
    if names and not context.call_has_failed:
        # A frame keeps a copy of its variables once they have been read, so that needs a reason.
        names = [n for n in names if n in source.set_by_handlers(trace[0].file, trace[0].line)]
    for name in names:
        held = trace[0].frame.f_locals.get(name)
        for each in held if type(held) is list else [held]:
            if isinstance(each, BaseException) and (flaw := flaw_in(each)):
                return flaw
            if text := _callee_error(each):
                return text
    return _miss_among(values, _recent_misses(), trace)


def _miss_among(values: Sequence[ast.AST], misses: list[_Miss], trace: list[TraceEntry]) -> Cause:
    frame, file = trace[0].frame, trace[0].file
    for miss in (miss for miss in reversed(misses) if miss.code is frame.f_code):
        lookup = source.statement_at(file, miss.line)
        assigned = source.names_in(lookup, ast.Store)
        for value in values:
            name = source.name_of(value)
            if isinstance(value, ast.Name) and name in assigned:
                held = frame.f_locals.get(name, True)
                if held is None or (type(held) is list and not held):
                    return _cause_of_miss(miss, trace)
            elif name in _LOOKUPS and source.spans(value, miss.line):
                return _cause_of_miss(miss, trace)
    return None


def _cause_of_miss(miss: _Miss, trace: list[TraceEntry]) -> Cause:
    if miss.error is not None:
        text = f"the response has no output {miss.name!r}, which is used{place_of(trace)}"
        return miss.error or Flaw(text, "values", (str(miss.name), frozenset(context.callees)))
    if miss.name in context.inputs:
        return None
    text = f"config.pbtxt has no input {miss.name!r}, which is needed{place_of(trace)}"
    return Flaw(text, "values")


def _recent_misses() -> list[_Miss]:
    return [miss for miss in _misses.copy() if miss.batch == context.batch]


def _callee_error(value: object) -> str:
    error: Any = issubclass(type(value), Native) and getattr(value, "_error", None)
    return error.message() if error and error._from_callee else ""
