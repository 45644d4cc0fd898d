"""Traces an error that leaves the model back to what caused it, and tells the host.

The cause is often not the error itself. A model may catch an exception, notice a missing tensor or
get a failed BLS response, and then report that in words of its own. The cause that we look for is
either a flaw in the model, as `flaws` judges it, or the error of a model that it called.

A model may also recover from any of those events, and later reject the data for an unrelated
reason. So an earlier event counts as the cause only if the error quotes it, or if the source shows
that the error is made in the branch that deals with that event.

This code runs inside the model's own calls, and looks at the model's objects. It must never change
what the model does, so any exception that it meets is suppressed, and the cause is then unknown.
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
from pbconform.stub.diagnostics import flaws, source
from pbconform.stub.diagnostics.flaws import TraceEntry, place_of, trace_of
from pbconform.text.frames import is_model_code, is_own

Cause = Flaw | str | None
"""A flaw in this model, the text of a BLS call's error, or None if no cause is known."""

# If None lacks one of these, the model expected a tensor. `shape` and `name` are not listed,
# because it could have expected those of an image or a file that could not be read.
_ONLY_TENSORS_HAVE = ("as_numpy", "to_dlpack", "is_cpu")
_LOOKUPS = ("get_input_tensor_by_name", "get_output_tensor_by_name", "output_tensors")
_LONGEST_CHAIN = 16


class _FailedLookup(NamedTuple):
    """The model asked for a tensor and got None, or asked for the tensors of a failed response."""

    batch: int
    code: CodeType
    line: int
    name: object
    """The tensor's name, or None if the model asked for all of them."""
    error: str | None
    """None for an input. For an output, the callee's error, which is empty if there was none."""


_failed_lookups: deque[_FailedLookup] = deque(maxlen=256)


def note_failed_lookup(name: object, response: object = None) -> None:
    """Remember a failed lookup. The function that the model has called must call this directly."""
    frame = sys._getframe(1).f_back
    if frame is not None and context.batch:
        error = None if response is None else _callee_error(response)
        _failed_lookups.append(
            _FailedLookup(context.batch, frame.f_code, frame.f_lineno, name, error)
        )


def report_exception(error: BaseException) -> str:
    """Return Triton's text for an exception that left `execute`, and tell the host its origin."""
    text, cause = describe_exception(error), None
    with suppress(Exception):
        cause = _cause_of(error)
    _post(text, full_traceback(error), cause)
    return text


def report_worker(error: BaseException, is_final: bool) -> None:
    """Tell the host the cause of an exception that has ended a worker.

    Unless the exception `is_final`, it is kept in a future or a task, and the model may yet quote
    it in an error. Its text is then sent too, so that the host can recognize it.
    """
    with suppress(Exception):
        if cause := _cause_of(error):
            _post("" if is_final else str(error) or repr(error), full_traceback(error), cause)


def report_error(text: str) -> None:
    """Tell the host the cause of an error that the model is making, or of an empty answer.

    `text` is the error's message, and is empty for an answer that has nothing in it.
    """
    handled, cause = sys.exc_info()[1], None
    # Most errors have no earlier cause, and these cheap tests spare them the walk along the stack.
    is_suspect = text and (_failed_lookups or "no attribute" in text or _may_keep_an_exception())
    if not (handled or context.call_has_failed or is_suspect):
        return
    with suppress(Exception):
        trace = (TraceEntry(frame, line) for frame, line in walk_stack(sys._getframe()))
        theirs = [entry for entry in trace if is_model_code(entry.file)]
        # A helper without branches only builds the error. The line that decided on it is in a
        # caller.
        choosing = (s for s in theirs if not source.is_in_plain_function(s.file, s.line))
        entry = next(choosing, theirs[0])
        if handled and (found := _cause_of(handled)):
            cause = found if _quotes(text, handled) or _deals_with(handled, entry) else None
        cause = cause or (flaws.flaw_quoted(text) if text else _cause_in_failed_call(theirs))
        cause = cause or _cause_among(source.tested_for(entry.file, entry.line), [entry])
    if cause or (handled and text):
        _post(text, full_traceback(handled) if handled else "", cause)


def report_logged(handled: BaseException, frame: FrameType) -> None:
    """Tell the host the cause of an exception that a handler only logs, if the client lost by it.

    A handler may log an exception just to say that it has taken another way. So this counts only a
    handler that catches everything, and then only for a NameError or for a stream that it cuts
    short.
    """
    with suppress(Exception):
        entry = TraceEntry(frame, frame.f_lineno)
        if not (_deals_with(handled, entry) and source.is_in_catch_all(entry.file, entry.line)):
            return
        # Code that probes for a name on purpose catches NameError, and not everything.
        counts = isinstance(handled, NameError) or source.cuts_stream_short(entry.file, entry.line)
        if counts and (cause := _cause_of(handled)):
            _post("", full_traceback(handled), cause)


def _may_keep_an_exception() -> bool:
    """Whether the function that makes an error, or its caller, saves an exception in a variable."""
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
        if cause := flaws.flaw_in(error) or _cause_in_variables(error):
            return cause
        errors += [each for each in _underlying(error) if len(errors) < _LONGEST_CHAIN]
    return None


def _underlying(error: BaseException) -> Iterator[BaseException]:
    """The exceptions that this one passes on: a group's members, its cause, or one it reports."""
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
    """Whether this line is how a handler reports the exception, and not part of a fallback."""
    catcher = handled.__traceback__ and handled.__traceback__.tb_frame
    return entry.frame is catcher and source.is_in_handler(entry.file, entry.line)


def _cause_in_variables(error: BaseException) -> Cause:
    """Look for the cause among the values that the failing line has tested or used."""
    if not (trace := [entry for entry in trace_of(error) if not is_own(entry.file)]):
        return None
    failed = trace[0]
    if failed.operation == "raise":
        tested = source.tested_for(failed.file, failed.line)
        settings = (flaws.flaw_in_setting(n.id, trace) for n in tested if isinstance(n, ast.Name))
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
        # The None came through a helper, so we cannot tell from which lookup. There is a cause only
        # if every recent lookup has one.
        lookups = [lookup for lookup in _recent_lookups() if lookup.name is not None]
        causes = [_cause_of_lookup(lookup, trace) for lookup in lookups]
        return causes[-1] if causes and all(causes) else None
    return cause


def _cause_in_failed_call(trace: list[TraceEntry]) -> Cause:
    """The callee's error, if the statement uses the tensors of a BLS call that has failed."""
    lookups = [lookup for lookup in _recent_lookups() if lookup.name is None]
    nodes = list(source.nodes_in(trace[0].statement)) if lookups else []
    return _lookup_among(nodes, lookups, trace)


def _cause_among(values: Sequence[ast.AST], trace: list[TraceEntry]) -> Cause:
    """The cause, if one of these values is a failed call, a saved exception or a missing tensor."""
    names = [value.id for value in values if isinstance(value, ast.Name)]
    if names and not context.call_has_failed:
        # Reading a frame's variables makes the frame keep a copy of them, which delays the release
        # of the model's objects. So only likely ones are read.
        names = [n for n in names if n in source.set_by_handlers(trace[0].file, trace[0].line)]
    for name in names:
        held = trace[0].frame.f_locals.get(name)
        for each in held if type(held) is list else [held]:
            if isinstance(each, BaseException) and (flaw := flaws.flaw_in(each)):
                return flaw
            if text := _callee_error(each):
                return text
    return _lookup_among(values, _recent_lookups(), trace)


def _lookup_among(
    values: Sequence[ast.AST], lookups: list[_FailedLookup], trace: list[TraceEntry]
) -> Cause:
    """The cause, if one of these values is a failed lookup or the variable that it was put in."""
    frame, file = trace[0].frame, trace[0].file
    for lookup in (lookup for lookup in reversed(lookups) if lookup.code is frame.f_code):
        statement = source.statement_at(file, lookup.line)
        assigned = source.names_in(statement, ast.Store)
        for value in values:
            name = source.name_of(value)
            if isinstance(value, ast.Name) and name in assigned:
                held = frame.f_locals.get(name, True)
                if held is None or (type(held) is list and not held):
                    return _cause_of_lookup(lookup, trace)
            elif name in _LOOKUPS and source.spans(value, lookup.line):
                return _cause_of_lookup(lookup, trace)
    return None


def _cause_of_lookup(lookup: _FailedLookup, trace: list[TraceEntry]) -> Cause:
    if lookup.error is not None:
        text = f"the response has no output {lookup.name!r}, which is used{place_of(trace)}"
        return lookup.error or Flaw(text, "values", (str(lookup.name), frozenset(context.callees)))
    if lookup.name in context.inputs:
        return None
    text = f"config.pbtxt has no input {lookup.name!r}, which is needed{place_of(trace)}"
    return Flaw(text, "values")


def _recent_lookups() -> list[_FailedLookup]:
    return [lookup for lookup in _failed_lookups.copy() if lookup.batch == context.batch]


def _callee_error(value: object) -> str:
    error: Any = issubclass(type(value), Native) and getattr(value, "_error", None)
    return error.message() if error and error._from_callee else ""
