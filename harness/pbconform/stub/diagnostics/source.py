"""Reads a model's source, to learn why a line was reached and what a request could change.

`flaws` and `origins` ask these questions inside a stub, and `pbconform check` asks them of models
that ran on another target. So nothing here looks at live objects. The answers come from the syntax
tree alone, and match variables and functions by name without following scopes or types. Where that
leaves a doubt, the answer is the one that does not blame the model.
"""

import ast
import linecache
from collections.abc import Collection, Iterator
from functools import lru_cache

Files = frozenset[str]

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DECISIONS = (ast.If, ast.IfExp, ast.Try, ast.While, ast.For, ast.Match, ast.BoolOp)
_JUMPS = (ast.Return, ast.Continue, ast.Break)
_SET_ANY_ATTRIBUTE = ("setattr", "__setattr__", "__dict__", "vars")


def statement_at(file: str, line: int) -> ast.AST | None:
    """The innermost statement at a line. For an `if`, this is only its test."""
    innermost = next(iter(_around(file, line)), None)
    return innermost.test if isinstance(innermost, ast.If) else innermost


def all_at(file: str, line: int) -> ast.AST | None:
    """The statement of a line, or all that share it, as in `for a in b: c; d`."""
    shared = [n for n in _around(file, line) if isinstance(n, ast.stmt) and n.lineno == line]
    return ast.Module(shared, []) if len(shared) > 1 else statement_at(file, line)


def nodes_in(node: ast.AST | None) -> Iterator[ast.AST]:
    return ast.walk(node) if node else iter(())


def name_of(node: ast.AST | None) -> str:
    """The name of a variable, an attribute or a called function. Other nodes give no text."""
    node = node.func if isinstance(node, ast.Call) else node
    return getattr(node, "id", "") or getattr(node, "attr", "")


def names_in(node: ast.AST | None, use: type[ast.AST] = ast.expr_context) -> set[str]:
    return {n.id for n in nodes_in(node) if isinstance(n, ast.Name) and isinstance(n.ctx, use)}


def calls_in(node: ast.AST | None) -> list[ast.Call]:
    return [each for each in nodes_in(node) if isinstance(each, ast.Call)]


def owners_of(attribute: str, node: ast.AST | None) -> list[ast.expr]:
    """The expressions that stand before `.attribute`."""
    return [n.value for n in nodes_in(node) if isinstance(n, ast.Attribute) and n.attr == attribute]


def spans(node: ast.AST, line: int) -> bool:
    return getattr(node, "lineno", 0) <= line <= getattr(node, "end_lineno", 0)


def is_in_handler(file: str, line: int) -> bool:
    """Whether an `except` or `finally` block, once entered, is sure to come to this line."""
    branch, block = _branch_to(file, line)
    return isinstance(branch, ast.ExceptHandler) or block is getattr(branch, "finalbody", None)


def is_in_catch_all(file: str, line: int) -> bool:
    """Whether the line is in a handler that catches everything, and so expects nothing special."""
    handler = next((n for n in _around(file, line) if isinstance(n, ast.ExceptHandler)), None)
    return handler is not None and (
        handler.type is None or name_of(handler.type) in ("Exception", "BaseException")
    )


def is_guarded_against(file: str, line: int, exceptions: tuple[str, ...]) -> bool:
    """Whether the line is in the body of a `try` that names one of these exceptions."""
    return any(
        names_in(handler.type).intersection(exceptions)
        for node in _around(file, line)
        if isinstance(node, ast.Try) and any(spans(statement, line) for statement in node.body)
        for handler in node.handlers
    )


@lru_cache(maxsize=256)
def cuts_stream_short(file: str, line: int) -> bool:
    """Whether the handler at this line skips a `send`, after which only the final flag is sent."""
    around = _around(file, line)
    index = next(i for i, node in enumerate(around) if isinstance(node, ast.ExceptHandler))
    handler, attempt = around[index : index + 2]
    calls = calls_in(_function_at(file, line))
    sends = [call for call in calls if name_of(call) == "send"]
    later = [send for send in sends if send.lineno >= handler.lineno]
    is_skipped = any(spans(vars(attempt)["body"][-1], send.lineno) for send in sends)
    return is_skipped and bool(later) and all(_has_no_response(send) for send in later)


@lru_cache(maxsize=256)
def set_by_handlers(file: str, line: int) -> set[str]:
    """The variables in which the function around a line may keep an exception."""
    handlers = (n for n in nodes_in(_function_at(file, line)) if isinstance(n, ast.ExceptHandler))
    return {name for handler in handlers for name in names_in(handler, ast.Store)}


@lru_cache(maxsize=256)
def tested_for(file: str, line: int) -> list[ast.expr]:
    """The values whose test leads to this line, such as `x` in `if x is None` or `x.has_error()`.

    Of a test with `and` or `or`, the values count only if each one alone is enough to lead here.
    """
    if isinstance(statement := statement_at(file, line), ast.Assert):
        test, has_held = statement.test, False
    else:
        branch, block = _branch_to(file, line)
        if not isinstance(branch, ast.If):
            return []
        test, has_held = branch.test, block is branch.body
    if not isinstance(test, ast.BoolOp):
        return [_subject(test)]
    each_is_enough = isinstance(test.op, ast.Or if has_held else ast.And)
    return [_subject(value) for value in test.values if each_is_enough]


@lru_cache(maxsize=256)
def is_in_plain_function(file: str, line: int) -> bool:
    """Whether the line's function has no branch, so that its caller decides what it does."""
    function = _function_at(file, line)
    return function is not None and not any(isinstance(n, _DECISIONS) for n in ast.walk(function))


@lru_cache(maxsize=256)
def is_unavoidable(file: str, line: int) -> bool:
    """Whether every request must pass this line before its function can give an answer.

    An earlier exit that only refuses a request, or that drops a cancelled one, is no way around the
    line.
    """
    function = _function_at(file, line)
    refusals = [n.body[-1] for n in nodes_in(function) if isinstance(n, ast.If) and _refuses(n)]
    exits = (n for n in nodes_in(function) if isinstance(n, _JUMPS) and n not in refusals)
    if any((each.end_lineno or 0) < line for each in exits):
        return False
    data = _locals_of(function) - {"self"}
    for node in (*_around(file, line), *nodes_in(statement_at(file, line))):
        if isinstance(node, ast.ExceptHandler | ast.Match | ast.IfExp | ast.BoolOp):
            return False
        if isinstance(node, ast.If | ast.While) and names_in(node.test) & data:
            return False
    return True


def is_fixed(value: ast.AST, file: str, line: int, files: Files) -> bool:
    """Whether an expression stands for the same object in every request."""
    if isinstance(value, ast.Attribute):
        return is_fixed(value.value, file, line, files) and not may_set_later(files, value.attr)
    if not isinstance(value, ast.Name):
        return False
    functions = [node for node in _around(file, line) if isinstance(node, _FUNCTIONS)]
    is_local = any(value.id in _locals_of(function) for function in functions)
    return value.id == "self" or not (is_local or may_set_later(files, value.id, is_global=True))


@lru_cache(maxsize=256)
def may_set_later(files: Files, name: str, is_global: bool = False) -> bool:
    """Whether this global or attribute could be given a value once `initialize` has returned."""
    for function in _run_later(files):
        nodes = list(ast.walk(function))
        # `self.count += 1` changes an attribute, but cannot be what creates it.
        updated = [node.target for node in nodes if isinstance(node, ast.AugAssign)]
        for node in nodes:
            is_store = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
            if (
                (isinstance(node, ast.Global) and name in node.names)
                or (is_store and name_of(node) == name and node not in updated)
                or name_of(node) in (("globals",) if is_global else _SET_ANY_ATTRIBUTE)
            ):
                return True
    return False


def nodes_of(files: Collection[str]) -> list[ast.AST]:
    return [node for file in files for node in ast.walk(tree(file))]


@lru_cache(maxsize=64)
def tree(file: str) -> ast.Module:
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        # The file has been edited since it was imported.
        return ast.Module([], [])


@lru_cache(maxsize=4)
def _run_later(files: Files) -> list[ast.AST]:
    """The functions that may run after `initialize` has returned.

    That leaves out `initialize` itself, the functions that only it calls, and those that nothing
    names.
    """
    nodes = nodes_of(files)
    functions = [node for node in nodes if isinstance(node, _FUNCTIONS)]
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    called = {call.func for call in calls}
    # A function that is passed as a value may run at any time, and so may any function if the model
    # uses `getattr`.
    handed_on = [n for n in nodes if isinstance(n, ast.Name | ast.Attribute) and n not in called]
    names = {"execute", "is_ready", *map(name_of, handed_on)}
    any_name = any(name_of(call) == "getattr" for call in calls)
    # A base class, whose source we may not have, could call any method.
    classes = [node for node in nodes if isinstance(node, ast.ClassDef)]
    overriding = {method for each in classes if each.bases for method in each.body}
    later: list[ast.AST] = []
    while found := [
        each
        for each in functions
        if each not in later
        and (
            each.name in names
            or each.name.startswith("__")
            or each.decorator_list
            or isinstance(each, ast.AsyncFunctionDef)
            or ((any_name or each in overriding) and each.name != "initialize")
        )
    ]:
        later += found
        names |= {name_of(call) for each in found for call in calls_in(each)}
    return [*later, *(node for node in nodes if isinstance(node, ast.Lambda))]


def _refuses(guard: ast.If) -> bool:
    """Whether this `if` answers with an error, or deals with a cancelled request."""
    plain = (each for each in guard.body if isinstance(each, ast.Expr | ast.Assign | ast.Return))
    makes_error = any(name_of(call) == "TritonError" for each in plain for call in calls_in(each))
    return makes_error or name_of(guard.test) == "is_cancelled"


def _has_no_response(send: ast.Call) -> bool:
    given = [*send.args[:1], *(each.value for each in send.keywords if each.arg != "flags")]
    return all(isinstance(value, ast.Constant) for value in given)


def _subject(test: ast.expr) -> ast.expr:
    """The value that a test is about, without the `not`, `is None` or `has_error()` around it."""
    match test:
        case (
            ast.UnaryOp(op=ast.Not(), operand=inner)
            | ast.Compare(left=inner, comparators=[ast.Constant(value=None)])
            | ast.Call(func=ast.Attribute(value=inner, attr="has_error" | "error"))
        ):
            return _subject(inner)
        case ast.Call(
            func=ast.Name(id="any"), args=[ast.GeneratorExp(elt=each, generators=[loop])]
        ):
            return loop.iter if name_of(each) == "has_error" else test
    return test.target if isinstance(test, ast.NamedExpr) else test


def _locals_of(function: ast.AST | None) -> set[str]:
    arguments = {node.arg for node in nodes_in(function) if isinstance(node, ast.arg)}
    return arguments | names_in(function, ast.Store)


def _function_at(file: str, line: int) -> ast.AST | None:
    return next((node for node in _around(file, line) if isinstance(node, _FUNCTIONS)), None)


@lru_cache(maxsize=256)
def _branch_to(file: str, line: int) -> tuple[ast.AST | None, list[ast.stmt]]:
    """The innermost branching statement around a line, and the block of it that holds the line.

    There is none if the block can be left before the line, since entering it then proves nothing.
    """
    for node in _around(file, line):
        if not isinstance(node, (*_DECISIONS, ast.ExceptHandler)) or isinstance(node, ast.For):
            continue
        for block in (getattr(node, part, []) for part in ("body", "orelse", "finalbody")):
            if any(spans(statement, line) for statement in block):
                inner = (each for statement in block for each in ast.walk(statement))
                exits = [each for each in inner if isinstance(each, (*_JUMPS, ast.Raise))]
                is_sure = all((each.end_lineno or 0) >= line for each in exits)
                return (node, block) if is_sure else (None, [])
    return None, []


@lru_cache(maxsize=256)
def _around(file: str, line: int) -> list[ast.stmt | ast.ExceptHandler]:
    """The statements and handlers that hold a line, innermost first."""
    blocks = (n for n in ast.walk(tree(file)) if isinstance(n, ast.stmt | ast.ExceptHandler))
    return [node for node in blocks if spans(node, line)][::-1]
