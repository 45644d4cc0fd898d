"""Decides whether a model may run in a fork of the fork server, or needs a new interpreter.

On Triton every stub is a new interpreter. A fork starts some ten times sooner, but it shares its
hash seed with the other forks, and has imported NumPy and much of the standard library before the
model's first line runs. So a model is forked only if its source shows that it cannot tell: it is
one file, imports only the modules listed here, makes no set, takes no hash, and leaves the
environment and the import system alone. A model wrongly started afresh only loads more slowly, so
every doubt is settled that way.
"""

import ast
import os
import re
import threading
from collections.abc import Mapping
from functools import lru_cache
from importlib.machinery import PathFinder
from pathlib import Path

_DECLARATION = re.compile(rb"^# pbconform: may be forked\s*$", re.MULTILINE)

# Files beside the model that run although it does not name them as its own.
_RUN_UNASKED = (
    "__init__.py",
    "triton_python_backend_utils.py",
    "../triton_python_backend_utils.py",
)
# None of these hands a model a set of strings, or imports what the model names.
_PLAIN_MODULES = frozenset(
    """
    __future__ abc asyncio base64 bisect c_python_backend_utils collections concurrent contextlib
    copy csv dataclasses datetime enum functools hashlib heapq io itertools json logging math numpy
    os pathlib queue random re string struct sys threading time traceback
    triton_python_backend_utils typing uuid warnings
    """.split()  # noqa: SIM905
)
_PLAIN_PARTS_OF_SYS = ("exc_info", "exit", "stderr", "stdout")
_TELLING_BUILTINS = ("__builtins__", "__import__", "eval", "exec", "frozenset", "hash", "set")
_TELLING_ATTRIBUTES = (
    *("__hash__", "sys"),
    # A pickle can hold a set, and a logging config can import any module.
    *("allow_pickle", "dictConfig", "fileConfig"),
    # NumPy reads the environment, and counts the cores that it may use, as it is imported.
    *("environ", "environb", "putenv", "unsetenv", "sched_setaffinity"),
)
# Arithmetic on what these methods of a dict return makes a set. There is none where the result
# goes straight into one of these constructs, or one of these functions.
_VIEWS = ("items", "keys")
_CONSUMERS = (ast.For, ast.comprehension, ast.Compare, ast.Starred)
_COLLECTORS = ("dict", "enumerate", "len", "list", "sorted", "tuple", "zip")
# Models load on several threads. Python 3.11 keeps one depth counter for all calls of `ast.parse`,
# and raises SystemError if a finalizer lets another thread in during one.
_parsing = threading.Lock()


def can_be_forked(model_file: str, variables: Mapping[str, str]) -> bool:
    try:
        source = Path(model_file).read_bytes()
    except OSError:
        return False
    if _DECLARATION.search(source):
        return True
    imports, folder = _plain_imports(source), Path(model_file).parent
    if imports is None or any((folder / name).exists() for name in _RUN_UNASKED):
        return False
    # These come first on a model's path, ahead of the standard library.
    first = [os.getcwd(), *filter(None, variables.get("PYTHONPATH", "").split(os.pathsep))]
    return not any(PathFinder.find_spec(name, first) for name in imports)


@lru_cache(maxsize=256)
def _plain_imports(source: bytes) -> set[str] | None:
    """The modules that it imports, or None if it could tell a fork from a new interpreter."""
    try:
        with _parsing:
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    imports: set[str] = set()
    for parent in ast.walk(tree):
        for node in ast.iter_child_nodes(parent):
            if _could_tell(node, parent):
                return None
            if isinstance(node, ast.Import):
                imports.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imports.add(("." * node.level + (node.module or "")).partition(".")[0])
    return imports if imports <= _PLAIN_MODULES else None


def _could_tell(node: ast.AST, parent: ast.AST) -> bool:
    match node:
        case ast.Set() | ast.SetComp():
            return not isinstance(parent, ast.Compare)
        case ast.Name(id="sys"):
            return getattr(parent, "attr", None) not in _PLAIN_PARTS_OF_SYS
        case ast.Name(id=name):
            return name in _TELLING_BUILTINS
        case ast.Attribute(attr=name) | ast.keyword(arg=name):
            return name in _TELLING_ATTRIBUTES
        case ast.ImportFrom(module=module, names=names):
            return module == "sys" or any(a.name in (*_TELLING_ATTRIBUTES, "*") for a in names)
        case ast.alias(name="sys", asname=other_name):
            return other_name is not None
        case ast.Call(func=ast.Attribute(attr=method)) if method in _VIEWS:
            collector = getattr(getattr(parent, "func", None), "id", None)
            return not (isinstance(parent, _CONSUMERS) or collector in _COLLECTORS)
    return False
