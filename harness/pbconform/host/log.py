"""The server log, in Triton's format."""

import os
import sys
import time

from pbconform.protocol.log_format import log_line
from pbconform.protocol.messages import Level


class Log:
    def __init__(self, fd: int, verbose: int) -> None:
        self.verbose = verbose
        self._pid = os.getpid()
        self._file = open(os.dup(fd), "ab")  # noqa: SIM115
        self.fd = self._file.fileno()
        self.close = self._file.close

    def flush(self) -> None:
        if not self._file.closed:
            self._file.flush()

    def write(self, level: Level, text: str) -> None:
        """A record of the host's own."""
        frame = sys._getframe(1)
        self.record(level, frame.f_code.co_filename, frame.f_lineno, text)
        self.flush()

    def record(self, level: Level, file: str, line: int, text: str) -> None:
        # A load that outlasted its deadline may still be failing after the host has closed.
        if (level != "VERBOSE" or self.verbose) and not self._file.closed:
            self._file.write(log_line(time.time(), self._pid, level, file, line, text))
