"""Triton's log line."""

import time
from functools import lru_cache
from json.encoder import encode_basestring

from pbconform.protocol.messages import Level

_MARKS: dict[Level, str] = {"INFO": "I", "WARNING": "W", "ERROR": "E", "VERBOSE": "I"}


def log_line(now: float, pid: int, level: Level, file: str, line: int, text: str) -> bytes:
    second = int(now)
    return (
        f"{_MARKS[level]}{_clock(second)}.{int((now - second) * 1e6):06d} {pid} "
        f"{file}:{line}] {encode_basestring(text)}\n"
    ).encode(errors="backslashreplace")


@lru_cache(maxsize=1)
def _clock(second: int) -> str:
    return time.strftime("%m%d %H:%M:%S", time.gmtime(second))
