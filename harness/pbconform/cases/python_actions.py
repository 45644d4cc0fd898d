"""Checks the Python in a case's scripts, without running it.

Only a stub runs a `python` action. Here it is compiled, so that a syntax error is a mistake in the
case file. Each action is also told where it was written, and the stub compiles it under that file
name and line number, so a traceback leads to the case.
"""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import UNSET

from pbconform.cases.schema import CaseSpec
from pbconform.cases.scripts import Script, Source
from pbconform.cases.steps import Step, all_steps
from pbconform.cases.steps.requests import Sending
from pbconform.text.yaml_files import Mistake, block_line_of, line_of


def check_python(spec: CaseSpec, steps: list[Step], written: Any, path: Path) -> None:
    """Raises Mistake for code that does not compile, and sets the `source` of the rest."""
    for name, model in spec.models.items():
        for hook, script in model.hooks.items():
            _check_script(script, written["models"][name]["hooks"][hook], path)
    for step in all_steps(steps):
        if isinstance(step, Sending) and step.script:
            _check_script(step.script, step.written["script"], path)


def _check_script(script: Script, written: Any, path: Path) -> None:
    for action, entry in zip(script, written, strict=True):
        if action.python is not UNSET:
            action.source = Source(str(path), _first_line(entry))
            _compile(action.python, action.source)
        for key in ("do", "background"):
            if key in entry:
                _check_script(getattr(action, key), entry[key], path)
        for key in ("request", "bls"):
            if "script" in entry.get(key, ()):
                _check_script(getattr(action, key).script, entry[key]["script"], path)
        for index, branch in enumerate(action.together or ()):
            _check_script(branch, entry["together"][index], path)


def _first_line(entry: Any) -> int:
    if line := block_line_of(entry, "python"):
        return line
    line = line_of(entry, "python", 0)
    # No other way of writing several lines keeps their numbers.
    if "\n" in entry["python"].rstrip():
        text = "write several lines as 'python: |'; to share them, put an anchor on the action"
        raise Mistake(line, text)
    return line


def _compile(code: str, source: Source) -> None:
    try:
        # As a module, the code may not `return`. As the function that the stub makes of it, it may
        # not `import *`.
        compile(code, "<python>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        module: Any = ast.parse("async def script(): pass")
        module.body[0].body += ast.parse(code).body
        compile(module, "<python>", "exec", dont_inherit=True)
    except SyntaxError as error:
        raise Mistake(source.line + (error.lineno or 1) - 1, f"python: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        # The compiler answers so for a NUL, and for code that is nested too deeply.
        raise Mistake(source.line, f"python: does not compile: {error!r}") from None


def noted_by(code: str) -> Iterator[str]:
    """The names that the code spells out for its notes. An f-string keeps its braces."""
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):
        # The key `python` of a tensor or a parameter holds no code.
        return
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name("note" | "note_exception"), [ast.Constant(str(name)), *_]):
                yield name
            case ast.Call(ast.Name("note" | "note_exception"), [ast.JoinedStr(parts), *_]):
                yield "".join(
                    str(part.value) if isinstance(part, ast.Constant) else ast.unparse(part)
                    for part in parts
                )
