"""The `pbconform` command."""

import argparse
import os
from collections.abc import Sequence
from importlib.metadata import version

from pbconform.bundled import bundled


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="pbconform", allow_abbrev=False)
    parser.add_argument("--version", action="version", version=version("pbconform"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="command")
    commands.add_parser(
        "run",
        add_help=False,
        help="run the bundled matrix, or the case files given; takes pytest's options",
    )
    _, for_pytest = parser.parse_known_args(arguments)
    return _run(for_pytest)


def _run(arguments: list[str]) -> int:
    import pytest

    # The working directory's pytest settings and conftest are another project's.
    isolation = [
        "-c",
        os.devnull,
        f"--rootdir={bundled('.')}",
        "--noconftest",
        "-pno:cacheprovider",
    ]
    return int(pytest.main(["--pb-matrix", *isolation, *arguments]))
