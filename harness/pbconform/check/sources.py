"""Reads a model's source to judge the errors of which only the text is known.

The code is parsed and never run. Every question is answered on the side of the model: where the
source leaves doubt, no mistake is claimed.
"""

import ast
import os
import re
from pathlib import Path

from pbconform.stub.diagnostics import source
from pbconform.text.frames import is_model_code

_NOT_IMPORTED = re.compile(
    r"(?<=ModuleNotFoundError: )No module named '[\w.]+'|(?<=ImportError: )cannot import name '\w+'"
)
_UNDEFINED = re.compile(r"name '(\w+)' is not defined")
_LACKING = re.compile(r"(?:'TritonPythonModel' object|module '[\w.]+') has no attribute '(\w+)'")
_FRAME = re.compile(r"^  (.*)\((\d+)\): (?!__getattr__)", re.MULTILINE)
# A literal passed to one of these is often just a default, which a request can override.
_WITH_DEFAULTS = ("get", "pop", "setdefault", "getattr", "next")


class Sources:
    """The Python files of all versions of one model."""

    def __init__(self, folder: Path) -> None:
        self.files = frozenset(map(str, [*folder.glob("*/*.py"), *folder.glob("[0-9]*/*/*.py")]))
        self._nodes = source.nodes_of(self.files)
        self._calls = [node for node in self._nodes if isinstance(node, ast.Call)]

    def fixed_texts(self) -> set[object]:
        """Return the literals that it passes to functions, or assigns to a name just once."""
        nodes = self._nodes
        calls = [call for call in self._calls if source.name_of(call) not in _WITH_DEFAULTS]
        values = [v for call in calls for v in (*call.args, *(k.value for k in call.keywords))]
        stored = [source.name_of(n) for n in nodes if type(getattr(n, "ctx", 0)) is ast.Store]
        values += [
            node.value
            for node in nodes
            if isinstance(node, ast.Assign) and stored.count(source.name_of(node.targets[0])) == 1
        ]
        return {value.value for value in values if isinstance(value, ast.Constant)}

    def never_makes(self, output: str) -> bool:
        """Return whether every tensor that it builds has a literal name, and none has this one."""
        if any(isinstance(n, ast.Constant) and n.value == output for n in self._nodes):
            return False
        if {*map(source.name_of, self._calls)} & {"output_tensors", "exec", "async_exec"}:
            return False
        makers = [c for c in self._calls if source.name_of(c) in ("Tensor", "from_dlpack")]
        return bool(makers) and all(c.args and isinstance(c.args[0], ast.Constant) for c in makers)

    def mistake_in(self, text: str) -> str | None:
        """Return the part of an error that names a missing module, name or attribute.

        Returns None if there is no such part, or if some other request might avoid the error.
        """
        frames = _FRAME.findall(text.partition("\nAt:\n")[2])
        places = [(f, int(line)) for f, line in frames if os.path.isfile(f) and is_model_code(f)]
        files = self.files | {file for file, _ in places[:1]}
        if found := _UNDEFINED.search(text):
            # It may be a name in the request's own text, given to `eval`.
            is_written = any(found[1] in source.names_in(source.tree(file)) for file in files)
            is_lacking = is_written and not source.may_set_later(files, found[1], is_global=True)
            return found[0] if is_lacking else None
        if not places:
            return None
        statement = source.statement_at(*places[0])
        if found := _LACKING.search(text):
            is_written = bool(source.owners_of(found[1], statement))
            return found[0] if is_written and not source.may_set_later(files, found[1]) else None
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        if is_import and (found := _NOT_IMPORTED.search(text)):
            return found[0] if all(source.is_unavoidable(*place) for place in places) else None
        return None
