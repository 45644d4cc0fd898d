"""What a stub writes to its report file: its stacks when asked, and where it crashed.

Python's own signal handler says the most, but needs the interpreter. `faulthandler` does not.
"""

import faulthandler
import os
import signal

from pbconform.ipc.linux import DUMP_STACKS, SHOW_STACKS
from pbconform.stub import activity
from pbconform.stub.deaths import earlier_deaths


def report_to(fd: int) -> None:
    def show_stacks(*_: object) -> None:
        text = activity.stacks() + earlier_deaths()
        os.write(fd, text.lstrip().encode() + b"\0")

    os.set_inheritable(fd, False)
    signal.signal(SHOW_STACKS, show_stacks)
    faulthandler.register(DUMP_STACKS, fd)
    faulthandler.enable(fd)
