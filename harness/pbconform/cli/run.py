"""Run the bundled matrix, or the case files given. Takes pytest's options.

A path under conformance/ that does not exist here is looked up in the bundled matrix.

This module is also a pytest plugin, which only this command loads. PYTEST_DONT_REWRITE, since it is
imported before pytest starts.
"""

import os
from contextlib import ExitStack
from typing import Any

from pbconform.system.interrupts import repeating_dropped_interrupts

_OWN_SETTINGS = [
    # The pytest settings and the conftest.py in the working directory are another project's.
    f"--config-file={os.devnull}",
    "--rootdir=.",
    "--noconftest",
    "-pno:cacheprovider",
    # Rewriting would put bytecode for every plugin into site-packages, and cases have no asserts.
    "--assert=plain",
    # pytest would replace the hook that repeats a Ctrl-C which Python has dropped.
    "-pno:unraisableexception",
    f"-p{__name__}",
]
_PATH_OPTIONS = ("--pb-backend-dir", "--pb-baseline", "--pb-report", "--pb-target")


def main(arguments: list[str]) -> int:
    import pytest

    return int(pytest.main(["--pb-matrix", *_OWN_SETTINGS, *_with_paths_joined(arguments)]))


def pytest_configure(config: Any) -> None:
    """Every command repeats a dropped Ctrl-C in its own process. This covers xdist's workers."""
    config.add_cleanup((undo := ExitStack()).close)
    undo.enter_context(repeating_dropped_interrupts())


def _with_paths_joined(arguments: list[str]) -> list[str]:
    """Writes `--pb-report out` as `--pb-report=out`.

    xdist takes every argument that names an existing file for a test path, and refuses to start a
    remote worker unless it can copy that path over.
    """
    joined: list[str] = []
    for word in arguments:
        if joined and joined[-1] in _PATH_OPTIONS and not word.startswith("-"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
