"""What a stub writes to its report file: its stacks when asked, and where it crashed.

Python's own signal handler says the most, but needs the interpreter. `faulthandler` does not.
"""

import _signal  # type: ignore[import-not-found]
import faulthandler
import os
import signal

from pbconform.stub.diagnostics import cpython as activity
from pbconform.system.linux import DUMP_STACKS, SHOW_STACKS


class _ShowStacks(int):
    """A handler that equals SIG_DFL, which is what `signal.getsignal` gives a model on Triton."""

    fd: int

    def __call__(self, *_: object) -> None:
        os.write(self.fd, activity.stacks().lstrip().encode() + b"\0")


def report_to(fd: int) -> None:
    handler = _ShowStacks(signal.SIG_DFL)
    handler.fd = fd
    # The public function would turn the handler into the plain number.
    _signal.signal(SHOW_STACKS, handler)
    faulthandler.register(DUMP_STACKS, fd)
    faulthandler.enable(fd)
