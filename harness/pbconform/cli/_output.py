"""Printing for commands whose exit status is a verdict, which no trouble with output may change."""

import os
import sys
from collections.abc import Iterable

from pbconform.text.control_characters import escape_controls


def show(lines: Iterable[str], *, is_styled: bool = False) -> None:
    """Styled lines have colours of our own, so their text must have been escaped before that."""
    text, encoding = "\n".join(lines), sys.stdout.encoding
    if not is_styled:
        text = escape_controls(text)
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:
        discard_output()


def discard_output() -> None:
    """For when `head` has seen enough. Python would otherwise complain again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
