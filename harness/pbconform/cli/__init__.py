"""The `pbconform` command. Each public module here is a subcommand, with `main(arguments)`."""

import argparse
import pkgutil
import re
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from itertools import pairwise

from pbconform.cli._output import discard_output
from pbconform.system.interrupts import repeating_dropped_interrupts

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
        discard_output()
        return 128 + signal.SIGPIPE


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
    """An unset variable leaves one, which as a path would mean the working directory."""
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
