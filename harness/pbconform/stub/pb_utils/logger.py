"""`pb_utils.Logger`, through which the stub also logs its own messages."""

import os
import sys
import time

from pbconform.protocol import messages as m
from pbconform.protocol.log_format import stub_line
from pbconform.stub.core.binding import Enumeration, Native, mismatch, text
from pbconform.stub.core.context import context


class LogLevel(Enumeration):
    __slots__ = ()


_LEVELS: tuple[m.Level, ...] = ("INFO", "WARNING", "ERROR", "VERBOSE")


class Logger(Native):
    __slots__ = ()

    INFO, WARNING, ERROR, VERBOSE = map(LogLevel, range(len(_LEVELS)), _LEVELS)

    @staticmethod
    def log(message: str, level: LogLevel = INFO) -> None:
        if not isinstance(level, LogLevel):
            raise mismatch("log", "one of Logger's levels", level)
        record(_LEVELS[level.value], text("log", message), 2)

    @staticmethod
    def log_info(message: str) -> None:
        record("INFO", text("log_info", message), 2)

    @staticmethod
    def log_warn(message: str) -> None:
        record("WARNING", text("log_warn", message), 2)

    @staticmethod
    def log_error(message: str) -> None:
        record("ERROR", text("log_error", message), 2)

    @staticmethod
    def log_verbose(message: str) -> None:
        record("VERBOSE", text("log_verbose", message), 2)


Logger.LogLevel = LogLevel  # type: ignore[attr-defined]


def record(level: m.Level, message: str, depth: int = 1) -> None:
    """Log a message under the file and line of the frame that is `depth` calls up."""
    frame = sys._getframe(depth)
    file, line = frame.f_code.co_filename, frame.f_lineno
    if context.phase == "importing":
        # At this stage Triton's stub writes to stderr itself, and not to the server's log.
        os.write(2, stub_line(time.time(), os.getpid(), level, file, line, message))
        return
    context.link.post(m.LogRecord(level, file, line, message))
    if (handled := sys.exc_info()[1]) is not None and context.phase == "serving":
        # That module needs NumPy, which a stub must not import before its model does.
        from pbconform.stub.diagnostics.origins import report_logged

        report_logged(handled, frame)
