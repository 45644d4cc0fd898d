"""Tells an exception that shows a mistake in a model from one that the data may have caused.

It goes by the instruction that failed and the object that it failed on. When in doubt there is no
flaw, since a model may reject data with any exception at all.
"""

import dis
import os
import re
from types import BuiltinFunctionType, FrameType, FunctionType, MethodType, ModuleType
from typing import NamedTuple

import numpy as np

from pbconform.frames import is_model_code, is_own
from pbconform.protocol.origins import Excuse, Flaw
from pbconform.stub.binding import Native
from pbconform.stub.context import context
from pbconform.stub.source_lines import may_set_later

# Python gives these TypeErrors no fields, so only their text tells them apart.
_WRONG_ARGUMENTS = re.compile(r"[\w.<>]+\(\) (takes|missing|got) ")
_WRONG_OBJECT = re.compile(r"'(Tensor|TritonError|Inference\w+|ResponseIterator|method|module)'")
# No parser turns a request's data into one of these in place of something else.
_NEVER_PARSED = (
    Native,
    np.ndarray,
    np.generic,
    bytes,
    FunctionType,
    MethodType,
    BuiltinFunctionType,
)
# Arguments of `pb_utils` for which a model might pass on what it has parsed.
_PLAIN_ARGUMENTS = ("a str", "an int", "a float", "a bool", "a list")
_RANGE = "an int from"


class Step(NamedTuple):
    frame: FrameType
    line: int
    instruction: str

    @property
    def file(self) -> str:
        return self.frame.f_code.co_filename


def steps_of(error: BaseException) -> list[Step]:
    """Its traceback, innermost first."""
    steps, entry = [], error.__traceback__
    while entry is not None:
        instruction = dis.opname[entry.tb_frame.f_code.co_code[entry.tb_lasti]]
        steps.append(Step(entry.tb_frame, entry.tb_lineno, instruction))
        entry = entry.tb_next
    return steps[::-1]


def flaw_in(error: BaseException) -> Flaw | None:
    """Of this exception alone, without its causes."""
    # A module or an object that makes up its attributes raises from a function of its own.
    steps = [step for step in steps_of(error) if step.frame.f_code.co_name != "__getattr__"]
    if not steps or not (excuse := _excuse(error, steps)):
        return None
    text = str(error).strip().partition("\n")[0]
    if (mismatch := getattr(error, "_mismatch", None)) and not mismatch[0].startswith(_RANGE):
        # Without the value, which may differ from request to request.
        text = "pb_utils expects {}, and was given {}".format(*mismatch)
    return Flaw(f"{type(error).__name__}: {text}{place_of(steps)}", excuse)


def flaw_quoted(text: str, step: Step) -> Flaw | None:
    """For an error text that has outlived its exception, where the stub can still tell more."""
    pattern = rf"'{type(context.model).__name__}' object has no attribute '(\w+)'"
    if (found := re.search(pattern, text)) and not _may_be_set(found[1], step):
        # The name may have been made from the data.
        return Flaw(found[0], "values")
    return None


def place_of(steps: list[Step]) -> str:
    """The model's own line says more to an author than one deep inside a library."""
    repository = os.path.dirname(os.path.dirname(context.model_directory))
    places = [step for step in steps if is_model_code(step.file)]
    places = [step for step in places if step.file.startswith(repository)] or places
    return f" at {os.path.basename(places[0].file)} line {places[0].line}" if places else ""


def is_about_none(error: BaseException) -> bool:
    """A None may come from anything that found nothing in the data."""
    return "NoneType" in str(error) or str(error).endswith("should not be empty.")


def _excuse(error: BaseException, steps: list[Step]) -> Excuse | None:
    failed = steps[0]
    # Code without a file may be the request's own text, given to `eval`.
    if any(s.instruction.startswith("IMPORT_") and not s.file.startswith("<") for s in steps):
        return "none"
    if isinstance(error, ImportError):
        return "values"
    if isinstance(error, NameError):
        is_global = failed.instruction == "LOAD_GLOBAL" and not failed.file.startswith("<")
        return "none" if is_global and not _may_be_set(str(error.name), failed) else "data"
    if isinstance(error, TypeError) and _WRONG_ARGUMENTS.match(str(error)):
        # The arguments after a star may be the data.
        is_spread = failed.instruction == "CALL_FUNCTION_EX" and is_model_code(failed.file)
        return None if is_spread or failed.file.startswith("<") else "none"
    if is_about_none(error):
        return None
    if is_own(failed.file):
        return _excuse_in_pb_utils(error, steps)
    if isinstance(error, AttributeError) and failed.instruction in ("LOAD_ATTR", "LOAD_METHOD"):
        return _excuse_for_attribute(error.obj, str(error.name), failed)
    is_misused = isinstance(error, TypeError | AttributeError) and _WRONG_OBJECT.search(str(error))
    return "values" if is_misused else None


def _excuse_in_pb_utils(error: BaseException, steps: list[Step]) -> Excuse | None:
    parses = any(step.frame.f_code.co_name == "deserialize_bytes_tensor" for step in steps)
    if parses or isinstance(error, StopIteration):
        return None
    expected, given = getattr(error, "_mismatch", (_PLAIN_ARGUMENTS[0], ""))
    is_plain = expected in _PLAIN_ARGUMENTS or expected.startswith(_RANGE)
    return "values" if is_plain and given != "Omitted" else "none"


def _excuse_for_attribute(owner: object, name: str, failed: Step) -> Excuse | None:
    kind = type(owner)
    if failed.file.startswith("<"):
        return "data"
    if issubclass(kind, _NEVER_PARSED):
        return "none"
    if type(owner) is list and owner and issubclass(type(owner[0]), Native):
        return "none"
    if type(owner) is str and owner.startswith("{"):
        # A request's parameters, and the model's config, come as JSON text.
        return "values"
    held = [context.model, *getattr(context.model, "__dict__", {}).values()]
    is_held = kind.__module__ != "builtins" and any(owner is each for each in held)
    if is_held or issubclass(kind, ModuleType | type):
        return "data" if _may_be_set(name, failed) else "none"
    return None


def _may_be_set(name: str, failed: Step) -> bool:
    """Another kind of request may be meant to come first."""
    execute = getattr(getattr(context.model, "execute", None), "__code__", failed.frame.f_code)
    return any(may_set_later(f, name, failed.line) for f in {failed.file, execute.co_filename})
