"""Tells an exception that shows a mistake in a model from one that the data may have caused.

`pbconform check` sends a model made-up data, which the model is free to reject with any exception
at all. So an exception is a flaw only if the way in which it was raised points at the code. We go
by the operation that failed, the object that it failed on, and the model's source. A misspelt
method of a tensor is a flaw, for example, because no data could have made it exist. A KeyError is
not.

Each flaw carries an `Excuse`, which says how far the data might still be to blame, and from which
`check` decides. When in doubt we give the more lenient excuse, or report no flaw.

Throughout, a trace is a list of the entries of a traceback or a stack, innermost first.
"""

import ast
import os
import re
import sys
from types import BuiltinFunctionType, FrameType, FunctionType, MethodType, ModuleType
from typing import NamedTuple

import numpy as np

from pbconform.protocol.findings import Excuse, Flaw
from pbconform.stub.core.binding import Native
from pbconform.stub.core.context import context
from pbconform.stub.diagnostics import source
from pbconform.stub.diagnostics.cpython import Operation, operation_at
from pbconform.stub.diagnostics.references import module_globals
from pbconform.text.frames import is_model_code, is_own

# Python gives these TypeErrors no fields, so only their text tells them apart.
_WRONG_ARGUMENTS = re.compile(r"([\w.<>]+)\(\) (takes|missing|got) ")
_WRONG_OBJECT = re.compile(r"'(Tensor|TritonError|Inference\w+|ResponseIterator|method|module)'")
# A value that is None, zero or empty may be the result of finding nothing in the data.
_NOTHING_GIVEN = re.compile(r"NoneType|should not be empty\.$|with \w+: (0|0\.0|\[\]|b?'')$")
# The type of a parsed value depends on the data, but no parser gives one of these in place of
# another type. So an attribute that one of them lacks is a mistake in the code.
_NEVER_PARSED = (Native, np.ndarray, np.generic, FunctionType, MethodType, BuiltinFunctionType)
# A model might pass on a parsed value for an argument of `pb_utils` that has one of these types.
_PLAIN_ARGUMENTS = ("a str", "an int", "a float", "a bool", "a list")
_RANGE = "an int from"


class TraceEntry(NamedTuple):
    frame: FrameType
    line: int
    operation: Operation = "other"

    @property
    def file(self) -> str:
        return self.frame.f_code.co_filename

    @property
    def statement(self) -> ast.AST | None:
        return source.all_at(self.file, self.line)


def trace_of(error: BaseException) -> list[TraceEntry]:
    """The exception's traceback, innermost first."""
    trace, entry = [], error.__traceback__
    while entry is not None:
        trace.append(TraceEntry(entry.tb_frame, entry.tb_lineno, operation_at(entry)))
        entry = entry.tb_next
    return trace[::-1]


def flaw_in(error: BaseException) -> Flaw | None:
    """The flaw that this exception shows by itself, without the exceptions that caused it."""
    # When `__getattr__` raises, the mistake is in the line that asked for the attribute.
    trace = [entry for entry in trace_of(error) if entry.frame.f_code.co_name != "__getattr__"]
    if not trace or not (excuse := _excuse(error, trace)):
        return None
    text = str(error).strip().partition("\n")[0]
    if (mismatch := getattr(error, "_mismatch", None)) and not mismatch[0].startswith(_RANGE):
        # The value is left out, because it may differ from request to request.
        text = "pb_utils expects {}, and was given {}".format(*mismatch)
    return Flaw(f"{type(error).__name__}: {text}{place_of(trace)}", excuse)


def flaw_quoted(text: str) -> Flaw | None:
    """The flaw in an error text that quotes an AttributeError about the model object.

    The exception is gone by now, but the source still shows whether anything sets that attribute.
    """
    pattern = rf"'{type(context.model).__name__}' object has no attribute '(\w+)'"
    if not (found := re.search(pattern, text)):
        return None
    files = _model_files()
    # A name that the source does not spell out was made from the data.
    is_written = any(source.owners_of(found[1], source.tree(file)) for file in files)
    is_lacking = is_written and not source.may_set_later(files, found[1])
    return Flaw(found[0], "path") if is_lacking else None


def flaw_in_setting(name: str, trace: list[TraceEntry]) -> Flaw | None:
    """The flaw in raising because a global is None or False, as after a failed optional import."""
    entry = trace[0]
    value = entry.frame.f_globals.get(name, True)
    if (value is None or value is False) and _is_fixed(ast.Name(name), entry) and _all_reach(trace):
        return Flaw(f"{name} is {value}, so every request fails{place_of(trace)}", "path")
    return None


def place_of(trace: list[TraceEntry]) -> str:
    """Name the innermost line of the model's own files or, failing that, of a library it uses."""
    places = [entry for entry in trace if is_model_code(entry.file)]
    places = [entry for entry in places if entry.file.startswith(_repository())] or places
    return f" at {os.path.basename(places[0].file)} line {places[0].line}" if places else ""


def _excuse(error: BaseException, trace: list[TraceEntry]) -> Excuse | None:
    """How far the data might be to blame, or None if the exception shows no flaw at all."""
    failed = trace[0]
    # Code without a file may be the request's own text, given to `eval`.
    written = [entry for entry in trace if not entry.file.startswith("<")]
    if imports := [entry for entry in written if entry.operation == "import"]:
        # A module that only some requests need may be an optional dependency.
        return "none" if _all_reach(trace[trace.index(imports[-1]) :]) else "data"
    if failed not in written:
        return "data"
    if isinstance(error, NameError):
        is_global = failed.operation == "load global"
        files = _model_files() | {failed.file}
        may_be_set = source.may_set_later(files, str(error.name), is_global=True)
        return "none" if is_global and not may_be_set else "data"
    if isinstance(error, TypeError) and (found := _WRONG_ARGUMENTS.match(str(error))):
        # The data may have supplied starred arguments or chosen the function, so the statement must
        # call the function by name and without a star.
        named = {*map(source.name_of, source.calls_in(failed.statement))} & {*found[1].split(".")}
        is_plain = named and failed.operation != "call with star"
        return "none" if is_plain or is_own(failed.file) else None
    if is_own(failed.file):
        return _excuse_in_pb_utils(error, trace)
    if isinstance(error, AttributeError) and failed.operation == "load attribute":
        return _excuse_for_attribute(error.obj, str(error.name), trace)
    is_misused = isinstance(error, TypeError | AttributeError) and _WRONG_OBJECT.search(str(error))
    return "values" if is_misused and "NoneType" not in str(error) else None


def _excuse_in_pb_utils(error: BaseException, trace: list[TraceEntry]) -> Excuse | None:
    """For an exception that `pb_utils` raised about its arguments."""
    parses = any(entry.frame.f_code.co_name == "deserialize_bytes_tensor" for entry in trace)
    if parses or isinstance(error, StopIteration) or _NOTHING_GIVEN.search(str(error)):
        return None
    expected, given = getattr(error, "_mismatch", (_PLAIN_ARGUMENTS[0], ""))
    is_plain = expected in _PLAIN_ARGUMENTS or expected.startswith(_RANGE)
    return "values" if is_plain and given != "Omitted" else "none"


def _excuse_for_attribute(owner: object, name: str, trace: list[TraceEntry]) -> Excuse | None:
    """For an attribute that `owner` lacks, which is a mistake if it would lack it for any data."""
    kind, failed = type(owner), trace[0]
    if issubclass(kind, _NEVER_PARSED):
        return "none"
    if type(owner) is list and owner and issubclass(type(owner[0]), Native):
        return "none"
    written = source.owners_of(name, failed.statement)
    if type(owner) is str and "parameters" in map(source.name_of, written):
        # The model has taken `parameters()` for a dict, but it is JSON text.
        return "values"
    is_fixed = bool(written) and all(_is_fixed(each, failed) for each in written)
    if owner is None:
        return "none" if is_fixed and _all_reach(trace) else None
    files = _model_files()
    # We can see all that sets the attributes of a built-in type or of the model's own classes. A
    # library's object may gain an attribute at any time, though hardly a method.
    is_closed = kind.__module__ == "builtins" or (
        _files_of(kind) <= files and not hasattr(kind, "__getattr__")
    )
    is_called = name in map(source.name_of, source.calls_in(failed.statement))
    is_known = (is_fixed or issubclass(kind, ModuleType)) and (is_closed or is_called)
    return "none" if is_known and not source.may_set_later(files | {failed.file}, name) else "data"


def _is_fixed(value: ast.AST, entry: TraceEntry) -> bool:
    return source.is_fixed(value, entry.file, entry.line, _model_files() | {entry.file})


def _all_reach(trace: list[TraceEntry]) -> bool:
    """Whether every request that gets an answer must pass through the lines of this trace.

    The traceback of an exception that is being handled stops at the handler, so the frames above
    that are taken from the stack.
    """
    places = [(entry.file, entry.line) for entry in trace]
    frame = trace[-1].frame
    while frame := frame.f_back:  # type: ignore[assignment]
        places.append((frame.f_code.co_filename, frame.f_lineno))
    return all(source.is_unavoidable(*place) for place in places if is_model_code(place[0]))


def _model_files() -> source.Files:
    """The files that the model has imported from its repository, and those of its base classes."""
    files = (str(names.get("__file__")) for names in module_globals())
    ours = {file for file in files if file.startswith(_repository()) and file.endswith(".py")}
    return frozenset(ours | _files_of(type(context.model)))


def _files_of(kind: type) -> set[str]:
    modules = (sys.modules.get(base.__module__) for base in kind.__mro__[:-1])
    return {getattr(module, "__file__", None) or "<compiled>" for module in modules}


def _repository() -> str:
    return os.path.dirname(os.path.dirname(context.model_directory))
