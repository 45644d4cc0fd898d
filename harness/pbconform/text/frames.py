"""Shows lines of model code as Python's tracebacks do, so that editors and terminals link them."""

import linecache
import os
import sys
import sysconfig
import textwrap
from collections.abc import Iterable

Site = tuple[str, int, str]
"""A file, a line and a function."""

# Only the layers that a stub runs count as ours, because in a wheel the package also holds models.
_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_STUB_LAYERS = ("stub", "ipc", "protocol", "system", "text")
_OWN_CODE = tuple(os.path.join(_PACKAGE, layer, "") for layer in _STUB_LAYERS)
_STANDARD_LIBRARY = os.path.join(sysconfig.get_path("stdlib"), "")


def is_own(file: str) -> bool:
    """Return whether this is the stub's code, which on Triton is compiled and has no frames."""
    return file.startswith(_OWN_CODE)


def is_model_code(file: str) -> bool:
    """Return whether this is a model's file or a package's, and not Python's own or the stub's."""
    standard = file.startswith(_STANDARD_LIBRARY) and "site-packages" not in file
    return not (standard or is_own(file) or file.startswith("<"))


def show(sites: Iterable[Site]) -> str:
    shown = [
        f'File "{file}", line {line}, in {name}\n{_source(file, line)}'
        for file, line, name in sites
    ]
    return "\n".join(each.rstrip() for each in shown)


def show_thread(title: str, sites: list[Site]) -> str:
    """Show a thread's stack from its outermost line of model code inwards, or "" if it has none.

    `sites` has the innermost frame first.
    """
    outermost_first = [site for site in reversed(sites) if not is_own(site[0])]
    for index, (file, _, _) in enumerate(outermost_first):
        if is_model_code(file):
            return f"{title}:\n  " + show(outermost_first[index:]).replace("\n", "\n  ")
    return ""


def _source(file: str, line: int) -> str:
    """Return the line or, if it begins by closing a bracket, all lines since that was opened."""
    # A test may have rewritten the model since it was last read.
    linecache.checkcache(file)
    lines = linecache.getlines(file)[:line]
    if len(lines) != line or not lines:
        return ""
    first = line - 1
    if lines[first].lstrip().startswith((")", "]", "}")):
        depth = _indentation(lines[first])
        first = next((i for i in range(first - 1, 0, -1) if _indentation(lines[i]) <= depth), 0)
    return textwrap.indent(textwrap.dedent("".join(lines[first:])), "  ")


def _indentation(line: str) -> int:
    return len(line) - len(line.lstrip(" \t")) if line.strip() else sys.maxsize
