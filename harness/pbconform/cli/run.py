"""Run the bundled matrix, or the case files given. Takes pytest's options."""

import os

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
    "-ppbconform.plugin.own_command",
]
_PATH_OPTIONS = ("--pb-backend-dir", "--pb-baseline", "--pb-report", "--pb-target")


def main(arguments: list[str]) -> int:
    import pytest

    return int(pytest.main(["--pb-matrix", *_OWN_SETTINGS, *_with_paths_joined(arguments)]))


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
