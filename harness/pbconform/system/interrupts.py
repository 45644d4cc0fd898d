"""Repeats a Ctrl-C that Python has dropped.

Python cannot raise an exception out of a destructor, or out of a callback of the garbage
collector. When Ctrl-C arrives in one, it hands the `KeyboardInterrupt` to `sys.unraisablehook` and
carries on. Shared memory is released in destructors, and Hypothesis has such a callback, so a busy
run can miss a Ctrl-C.

That hook belongs to the whole interpreter, so only pbconform's own commands replace it. A program
that uses pbconform as a library keeps Python's behaviour, and its user presses Ctrl-C again.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# This is long enough for the main thread to have left the destructor.
_DELAY_SECONDS = 0.05


@contextmanager
def repeating_dropped_interrupts() -> Iterator[None]:
    earlier = sys.unraisablehook

    def repeat(unraisable: "sys.UnraisableHookArgs") -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(_DELAY_SECONDS, os.kill, (os.getpid(), signal.SIGINT)).start()
        else:
            earlier(unraisable)

    sys.unraisablehook = repeat
    try:
        yield
    finally:
        sys.unraisablehook = earlier
