"""Runs the code of a `python` action.

The code becomes the body of a coroutine function, whose arguments are the script's names and whose
variables become the script's names afterwards. So they behave as a model's local variables do:
`del` frees a tensor at once, and the rest are freed when the script ends. As a module's globals
they would form a cycle with any function that the code defines, and a request would hold its shared
memory until the garbage collector ran.
"""

import ast
import keyword

_FUNCTION = """
async def script({parameters}):
    try:
        pass
    finally:
        _keep_names(locals())
"""


async def run(code, source, given, names, get_sender):
    """`given` are the code's globals, and `names` the script's own, which this updates."""
    body = ast.parse(code)
    ast.increment_lineno(body, source["line"] - 1)
    scope = {**given, "_keep_names": names.update}
    if any(isinstance(node, ast.Name) and node.id == "sender" for node in ast.walk(body)):
        scope["sender"] = get_sender()
    parameters = [name for name in names if name.isidentifier() and not keyword.iskeyword(name)]
    module = ast.parse(_FUNCTION.format(parameters=", ".join(parameters)))
    attempt = module.body[0].body[0]
    attempt.body = body.body or attempt.body
    exec(compile(module, source["file"], "exec"), scope)
    try:
        # The names are moved, so that the function's variables hold the only references.
        await scope.pop("script")(*[names.pop(name) for name in parameters])
    finally:
        # A function that the code defined refers to the scope, and the names refer to the function.
        del scope["_keep_names"]
