"""Repeats a Ctrl-C that Python has dropped because it fell in a destructor or a callback.

Tensors have destructors and Hypothesis has a callback in the collector, so that is not rare.
"""

import os
import signal
import sys
import threading
from typing import Any

# Long enough for the main thread to have left the place where it cannot be interrupted.
_DELAY_SECONDS = 0.05


class _Hook:
    def __init__(self) -> None:
        self._earlier = sys.unraisablehook

    def __call__(self, unraisable: Any) -> None:
        if unraisable.exc_type is KeyboardInterrupt:
            threading.Timer(_DELAY_SECONDS, os.kill, (os.getpid(), signal.SIGINT)).start()
        else:
            self._earlier(unraisable)


def repeat_dropped_interrupts() -> None:
    if not isinstance(sys.unraisablehook, _Hook):
        sys.unraisablehook = _Hook()
