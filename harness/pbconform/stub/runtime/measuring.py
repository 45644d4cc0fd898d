"""Measures a model's coverage into a data file of its own, which the caller's report combines.

The data is also saved when the stub ends abruptly: when something calls `os._exit`, or when the
host sends `SAVE_AND_DIE` to a stub that it must kill.
"""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from pbconform.protocol import messages as m
from pbconform.system.linux import SAVE_AND_DIE


@contextmanager
def measuring(settings: m.Measure | None) -> Iterator[None]:
    if settings is None:
        yield
        return
    # An execution environment need not have coverage.py installed.
    sys.path.append(settings.library)
    import coverage

    sys.path.pop()
    here = os.getcwd()
    # The settings name files relative to the directory that the caller started in, which a test may
    # have left.
    os.chdir(settings.directory)
    measurement = coverage.Coverage(config_file=settings.config_file or False, data_suffix=True)
    for name, value in settings.options.items():
        measurement.set_option(name, value)
    measurement.start()
    os.chdir(here)
    stub, leave = os.getpid(), os._exit

    def save_and_die(*_: object) -> None:
        measurement.save()
        signal.raise_signal(signal.SIGKILL)

    def save_and_leave(status: int) -> NoReturn:
        if os.getpid() == stub:
            measurement.save()
        leave(status)

    signal.signal(SAVE_AND_DIE, save_and_die)
    os._exit = save_and_leave
    try:
        yield
    finally:
        signal.signal(SAVE_AND_DIE, signal.SIG_IGN)
        os._exit = leave
        measurement.stop()
        measurement.save()
