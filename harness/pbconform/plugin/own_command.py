"""Changes to the interpreter that only `pbconform run` makes, since the process is its own.

That command names this module with `-p`, which xdist passes on to its workers. A project's own
`pytest` never loads it.
"""

import gc
from collections.abc import Generator
from typing import Any

import pytest

from pbconform.system.interrupts import repeating_dropped_interrupts


@pytest.hookimpl(wrapper=True)
def pytest_collection() -> Generator[None, Any, Any]:
    # The cases are many small objects, none of them garbage, which the collector would search
    # again and again while they are read.
    gc.disable()
    try:
        return (yield)
    finally:
        # This moves them all to the oldest generation, without a search in each younger one.
        gc.freeze()
        gc.unfreeze()
        gc.enable()


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop() -> Generator[None, Any, Any]:
    # The command has done this in its own process, but not in those of xdist's workers.
    with repeating_dropped_interrupts():
        return (yield)
