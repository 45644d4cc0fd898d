"""Formats log lines as Triton does."""

import time
from functools import lru_cache
from json.encoder import encode_basestring

from pbconform.protocol.messages import Level

_MARKS: dict[Level, str] = {"INFO": "I", "WARNING": "W", "ERROR": "E", "VERBOSE": "I"}


def log_line(now: float, pid: int, level: Level, file: str, line: int, text: str) -> bytes:
    """Format a line as the server does, which cuts the text at a NUL and quotes it."""
    return _line(now, pid, level, file, line, encode_basestring(text.partition("\0")[0]))


def iso_line(now: float, pid: int, level: Level, file: str, line: int, text: str) -> bytes:
    """Format a line as the server does when its log format is ISO8601."""
    stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now))
    rest = log_line(now, pid, level, file, line, text).split(b" ", 2)[2]
    return f"{stamp} {_MARKS[level]} ".encode() + rest


def stub_line(now: float, pid: int, level: Level, file: str, line: int, text: str) -> bytes:
    """Format a line as a stub does before it can reach the server's log, with the text as it is."""
    return _line(now, pid, level, file, line, " " + text)


def _line(now: float, pid: int, level: Level, file: str, line: int, shown: str) -> bytes:
    second = int(now)
    return (
        f"{_MARKS[level]}{_clock(second)}.{int((now - second) * 1e6):06d} {pid} "
        f"{file[file.rfind('/') + 1 :]}:{line}] {shown}\n"
    ).encode(errors="backslashreplace")


@lru_cache(maxsize=1)
def _clock(second: int) -> str:
    return time.strftime("%m%d %H:%M:%S", time.gmtime(second))
