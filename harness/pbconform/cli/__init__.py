"""The `pbconform` command. Each public module here is a subcommand, with `main(arguments)`."""

import argparse
import os
import pkgutil
import re
import signal
import sys
from collections.abc import Iterable, Sequence
from importlib import import_module
from itertools import pairwise

from pbconform.system.interrupts import repeating_dropped_interrupts
from pbconform.text.control_characters import escape_controls

# These take the arguments of pytest and of tritonserver, to which some empty values mean something.
_WITH_FOREIGN_ARGUMENTS = ("run", "serve")


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        try:
            with repeating_dropped_interrupts():
                return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


def new_parser(command: str, description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(f"pbconform {command}", None, description, allow_abbrev=False)


def show(lines: Iterable[str], *, is_styled: bool = False) -> None:
    """Print a command's result. No trouble with the output may change the command's exit status.

    Styled lines have colour codes of our own, so the caller must have escaped their text already.
    """
    text, encoding = "\n".join(lines), sys.stdout.encoding
    if not is_styled:
        text = escape_controls(text)
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except BrokenPipeError:
        _discard_output()


def _discard_output() -> None:
    """The reader has gone, as `head` does. Python would fail again when it flushes at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(words: list[str]) -> int:
    names = [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]
    if not words or words[0] not in names:
        _explain(names, words)
    if words[0] not in _WITH_FOREIGN_ARGUMENTS and (empty := _empty_argument(words)):
        print(f"pbconform {words[0]}: {empty} is empty", file=sys.stderr)
        return 2
    status: int = import_module(f"{__name__}.{words[0]}").main(words[1:])
    return status


def _empty_argument(words: list[str]) -> str | None:
    """Describe the first empty argument, if there is one.

    An unset shell variable leaves one behind, and as a path it would mean the working directory.
    """
    for before, word in pairwise(words):
        if not word:
            return f"the argument after {before}"
        if re.fullmatch(r"--?[\w-]+=", word):
            return f"the value of {word[:-1]}"
    return None


def _explain(names: list[str], words: list[str]) -> None:
    """Print the help, the version or what is wrong, and exit. Only this imports every command."""
    from importlib.metadata import version

    parser = argparse.ArgumentParser(prog="pbconform", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=version("pbconform"))
    commands = parser.add_subparsers(required=True, metavar="command")
    for name in names:
        summary = (import_module(f"{__name__}.{name}").__doc__ or "").partition("\n")[0]
        commands.add_parser(name, help=summary)
    parser.parse_args(words)
