"""The server log, in Triton's format."""

import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from pbconform.host.core.terminal import flush_relays, guarded
from pbconform.protocol.log_format import iso_line, log_line
from pbconform.protocol.messages import Level

Setting = bool | int | str

FORMATS = {"default": log_line, "ISO8601": iso_line}
_SWITCHES: dict[Level, str] = {
    "INFO": "log_info",
    "WARNING": "log_warning",
    "ERROR": "log_error",
    "VERBOSE": "log_verbose_level",
}
# A script may read a pipe only until the server has started, and the server outlives that.
_READER_MAY_LEAVE = suppress(BrokenPipeError)


class Log:
    def __init__(self, fd: int, verbose: int) -> None:
        self.settings: dict[str, Setting] = {
            "log_file": "",
            "log_info": True,
            "log_warning": True,
            "log_error": True,
            "log_verbose_level": verbose,
            "log_format": "default",
        }
        """By the names of Triton's logging extension."""
        self.change({})
        self._pid = os.getpid()
        self._file = open(os.dup(guarded(fd)), "ab")  # noqa: SIM115
        self._files = dict.fromkeys(_SWITCHES, self._file)
        self._latest = self._file
        """The only file that may hold records which have not been flushed."""
        self.fd = self._file.fileno()

    def send_info_to(self, fd: int) -> None:
        """As Triton does with standard output. Warnings and errors stay where they were."""
        file = open(os.dup(guarded(fd)), "ab")  # noqa: SIM115
        self._files["INFO"] = self._files["VERBOSE"] = file

    def close(self) -> None:
        for file in self._files.values():
            with _READER_MAY_LEAVE:
                file.close()
        flush_relays()

    def change(self, settings: Mapping[str, Setting]) -> None:
        self.settings |= settings
        self._levels = {level for level, key in _SWITCHES.items() if self.settings[key]}
        self._line = FORMATS[str(self.settings["log_format"])]

    def flush(self) -> None:
        if not self._latest.closed:
            with _READER_MAY_LEAVE:
                self._latest.flush()

    def write(self, level: Level, text: str) -> None:
        """A record of the host's own."""
        frame = sys._getframe(1)
        self.record(level, frame.f_code.co_filename, frame.f_lineno, text)
        self.flush()

    def record(self, level: Level, file: str, line: int, text: str) -> None:
        # A load that outlasted its deadline may still be failing after the host has closed.
        if level not in self._levels or (destination := self._files[level]).closed:
            return
        if destination is not self._latest:
            # The two may lead to one terminal, where records must keep their order.
            self.flush()
            self._latest = destination
        with _READER_MAY_LEAVE:
            destination.write(self._line(time.time(), self._pid, level, file, line, text))
