"""Runs the code of a `python` action.

The code becomes the body of a coroutine function, whose arguments are the script's names and whose
variables become the script's names afterwards. So they behave as a model's local variables do:
`del` frees a tensor at once, and the rest are freed when the script ends. As a module's globals
they would form a cycle with any function that the code defines, and a request would hold its shared
memory until the garbage collector ran.
"""

import ast
import keyword


async def run(code, source, given, names, get_sender):
    """`given` has the code's globals. `names` are the script's own, which this updates."""
    tree = ast.increment_lineno(ast.parse(code), source["line"] - 1)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    # Only what is used, or a task that outlives the script would keep its request alive unasked.
    scope = {name: given[name] for name in used & given.keys()}
    if "sender" in used:
        scope["sender"] = get_sender()
    parameters = [name for name in names if name.isidentifier() and not keyword.iskeyword(name)]
    module = ast.parse(f"async def script({', '.join(parameters)}): return locals()")
    module.body[0].body[:0] = tree.body
    exec(compile(module, source["file"], "exec"), scope)
    try:
        # The names are moved, so that the function's variables hold the only references.
        names.update(await scope.pop("script")(*[names.pop(name) for name in parameters]))
    except BaseException as error:
        # The script goes on if the action has a `note`. A `finally` within the function would be
        # simpler, but then a backend would report the line of that `finally` for the exception.
        if error.__traceback__.tb_next:
            names.update(error.__traceback__.tb_next.tb_frame.f_locals)
        raise
