"""Tells an exception that shows a mistake in a model from one that the data may have caused.

It goes by the instruction that failed and the object that it failed on. When in doubt there is no
flaw, since a model may reject data with any exception at all.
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
# None, zero or something empty may come from anything that found nothing in the data.
_NOTHING_GIVEN = re.compile(r"NoneType|should not be empty\.$|with \w+: (0|0\.0|\[\]|b?'')$")
# No parser turns a request's data into one of these in place of something else.
_NEVER_PARSED = (Native, np.ndarray, np.generic, FunctionType, MethodType, BuiltinFunctionType)
# Arguments of `pb_utils` for which a model might pass on what it has parsed.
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
    """Its traceback, innermost first."""
    trace, entry = [], error.__traceback__
    while entry is not None:
        trace.append(TraceEntry(entry.tb_frame, entry.tb_lineno, operation_at(entry)))
        entry = entry.tb_next
    return trace[::-1]


def flaw_in(error: BaseException) -> Flaw | None:
    """Of this exception alone, without its causes."""
    # A module or an object that makes up its attributes raises from a function of its own.
    trace = [entry for entry in trace_of(error) if entry.frame.f_code.co_name != "__getattr__"]
    if not trace or not (excuse := _excuse(error, trace)):
        return None
    text = str(error).strip().partition("\n")[0]
    if (mismatch := getattr(error, "_mismatch", None)) and not mismatch[0].startswith(_RANGE):
        # Without the value, which may differ from request to request.
        text = "pb_utils expects {}, and was given {}".format(*mismatch)
    return Flaw(f"{type(error).__name__}: {text}{place_of(trace)}", excuse)


def flaw_quoted(text: str) -> Flaw | None:
    """For an error text that has outlived its exception, where the stub can still tell more."""
    pattern = rf"'{type(context.model).__name__}' object has no attribute '(\w+)'"
    if not (found := re.search(pattern, text)):
        return None
    files = _model_files()
    # A name that the source does not spell out was made from the data.
    is_written = any(source.owners_of(found[1], source.tree(file)) for file in files)
    is_lacking = is_written and not source.may_set_later(files, found[1])
    return Flaw(found[0], "path") if is_lacking else None


def flaw_in_setting(name: str, trace: list[TraceEntry]) -> Flaw | None:
    """For an error that is made because of a global, as after an optional import has failed."""
    entry = trace[0]
    value = entry.frame.f_globals.get(name, True)
    if (value is None or value is False) and _is_fixed(ast.Name(name), entry) and _all_reach(trace):
        return Flaw(f"{name} is {value}, so every request fails{place_of(trace)}", "path")
    return None


def place_of(trace: list[TraceEntry]) -> str:
    """The model's own line says more to an author than one deep inside a library."""
    places = [entry for entry in trace if is_model_code(entry.file)]
    places = [entry for entry in places if entry.file.startswith(_repository())] or places
    return f" at {os.path.basename(places[0].file)} line {places[0].line}" if places else ""


def _excuse(error: BaseException, trace: list[TraceEntry]) -> Excuse | None:
    failed = trace[0]
    # Code without a file may be the request's own text, given to `eval`.
    written = [entry for entry in trace if not entry.file.startswith("<")]
    if imports := [entry for entry in written if entry.operation == "import"]:
        # What only some requests need may be optional.
        return "none" if _all_reach(trace[trace.index(imports[-1]) :]) else "data"
    if failed not in written:
        return "data"
    if isinstance(error, NameError):
        is_global = failed.operation == "load global"
        files = _model_files() | {failed.file}
        may_be_set = source.may_set_later(files, str(error.name), is_global=True)
        return "none" if is_global and not may_be_set else "data"
    if isinstance(error, TypeError) and (found := _WRONG_ARGUMENTS.match(str(error))):
        # The data may be the arguments after a star, or may have chosen the function.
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
    parses = any(entry.frame.f_code.co_name == "deserialize_bytes_tensor" for entry in trace)
    if parses or isinstance(error, StopIteration) or _NOTHING_GIVEN.search(str(error)):
        return None
    expected, given = getattr(error, "_mismatch", (_PLAIN_ARGUMENTS[0], ""))
    is_plain = expected in _PLAIN_ARGUMENTS or expected.startswith(_RANGE)
    return "values" if is_plain and given != "Omitted" else "none"


def _excuse_for_attribute(owner: object, name: str, trace: list[TraceEntry]) -> Excuse | None:
    kind, failed = type(owner), trace[0]
    if issubclass(kind, _NEVER_PARSED):
        return "none"
    if type(owner) is list and owner and issubclass(type(owner[0]), Native):
        return "none"
    written = source.owners_of(name, failed.statement)
    if type(owner) is str and "parameters" in map(source.name_of, written):
        # A request's parameters come as JSON text.
        return "values"
    is_fixed = bool(written) and all(_is_fixed(each, failed) for each in written)
    if owner is None:
        return "none" if is_fixed and _all_reach(trace) else None
    files = _model_files()
    # Any method of a library's object may give it more data, but hardly a new method.
    is_closed = kind.__module__ == "builtins" or (
        _files_of(kind) <= files and not hasattr(kind, "__getattr__")
    )
    is_called = name in map(source.name_of, source.calls_in(failed.statement))
    is_known = (is_fixed or issubclass(kind, ModuleType)) and (is_closed or is_called)
    return "none" if is_known and not source.may_set_later(files | {failed.file}, name) else "data"


def _is_fixed(value: ast.AST, entry: TraceEntry) -> bool:
    return source.is_fixed(value, entry.file, entry.line, _model_files() | {entry.file})


def _all_reach(trace: list[TraceEntry]) -> bool:
    """The traceback of an exception that is being handled lacks the frames above the handler."""
    places = [(entry.file, entry.line) for entry in trace]
    frame = trace[-1].frame
    while frame := frame.f_back:  # type: ignore[assignment]
        places.append((frame.f_code.co_filename, frame.f_lineno))
    return all(source.is_unavoidable(*place) for place in places if is_model_code(place[0]))


def _model_files() -> source.Files:
    """What the model has imported from its repository, and the files of its base classes."""
    files = (str(names.get("__file__")) for names in module_globals())
    ours = {file for file in files if file.startswith(_repository()) and file.endswith(".py")}
    return frozenset(ours | _files_of(type(context.model)))


def _files_of(kind: type) -> set[str]:
    modules = (sys.modules.get(base.__module__) for base in kind.__mro__[:-1])
    return {getattr(module, "__file__", None) or "<compiled>" for module in modules}


def _repository() -> str:
    return os.path.dirname(os.path.dirname(context.model_directory))
