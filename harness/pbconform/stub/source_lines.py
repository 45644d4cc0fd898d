"""Reads the statements around a line of a model, to learn why that line was reached."""

import ast
import linecache
from functools import lru_cache

_SET_UP = ("initialize", "__init__")
_DECISIONS = (ast.If, ast.IfExp, ast.Try, ast.While, ast.For, ast.Match, ast.BoolOp)
_WAYS_OUT = (ast.Return, ast.Continue, ast.Break, ast.Raise)


def statement_at(file: str, line: int) -> ast.AST | None:
    """For an `if`, only its test."""
    innermost = next(iter(_around(file, line)), None)
    return innermost.test if isinstance(innermost, ast.If) else innermost


def is_in_handler(file: str, line: int) -> bool:
    """Whether an `except` or `finally` block, once entered, is sure to come to this line."""
    branch, block = _branch_to(file, line)
    return isinstance(branch, ast.ExceptHandler) or block is getattr(branch, "finalbody", None)


def conditions_for(file: str, line: int) -> list[ast.expr]:
    """The tests of an `if`, of which each alone is sure to lead to this line."""
    branch, block = _branch_to(file, line)
    if not isinstance(branch, ast.If):
        return []
    if not isinstance(test := branch.test, ast.BoolOp):
        return [test]
    return test.values if isinstance(test.op, ast.Or if block is branch.body else ast.And) else []


@lru_cache(maxsize=256)
def is_in_plain_function(file: str, line: int) -> bool:
    """Whether its function makes no decision, so that whatever it does is its caller's choice."""
    function = _function_at(file, line)
    return function is not None and not any(isinstance(n, _DECISIONS) for n in ast.walk(function))


def names_in(node: ast.AST | None, use: type[ast.AST] = ast.expr_context) -> set[str]:
    nodes = ast.walk(node) if node else ()
    return {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, use)}


def spans(node: ast.AST, line: int) -> bool:
    return getattr(node, "lineno", 0) <= line <= getattr(node, "end_lineno", 0)


def may_set_later(file: str, name: str, failed_at: int) -> bool:
    """Whether a request could have made this global or attribute, by another line of the file."""
    for node in ast.walk(_tree(file)):
        if isinstance(node, ast.Global) and name in node.names:
            return True
        is_store = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if (is_store and getattr(node, "attr", "") == name) or getattr(node, "id", "") == "setattr":
            line = getattr(node, "lineno", 0)
            if line != failed_at and getattr(_function_at(file, line), "name", "") not in _SET_UP:
                return True
    return False


def _function_at(file: str, line: int) -> ast.AST | None:
    kinds = ast.FunctionDef | ast.AsyncFunctionDef
    return next((node for node in _around(file, line) if isinstance(node, kinds)), None)


@lru_cache(maxsize=256)
def _branch_to(file: str, line: int) -> tuple[ast.AST | None, list[ast.stmt]]:
    """The innermost branch that holds a line, and its block, unless that has an earlier way out."""
    for node in _around(file, line):
        if not isinstance(node, (*_DECISIONS, ast.ExceptHandler)) or isinstance(node, ast.For):
            continue
        for block in (getattr(node, part, []) for part in ("body", "orelse", "finalbody")):
            if any(spans(statement, line) for statement in block):
                inner = (each for statement in block for each in ast.walk(statement))
                exits = [each for each in inner if isinstance(each, _WAYS_OUT)]
                is_sure = all((each.end_lineno or 0) >= line for each in exits)
                return (node, block) if is_sure else (None, [])
    return None, []


@lru_cache(maxsize=256)
def _around(file: str, line: int) -> list[ast.stmt | ast.ExceptHandler]:
    """The statements and handlers that hold a line, innermost first."""
    blocks = (n for n in ast.walk(_tree(file)) if isinstance(n, ast.stmt | ast.ExceptHandler))
    return [node for node in blocks if spans(node, line)][::-1]


@lru_cache(maxsize=16)
def _tree(file: str) -> ast.Module:
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        # The file has been edited since it was imported.
        return ast.Module([], [])


def is_guarded_against(file: str, line: int, exceptions: tuple[str, ...]) -> bool:
    """Whether the line is in the body of a `try` that names one of these exceptions."""
    return any(
        names_in(handler.type).intersection(exceptions)
        for node in _around(file, line)
        if isinstance(node, ast.Try) and any(spans(statement, line) for statement in node.body)
        for handler in node.handlers
    )
