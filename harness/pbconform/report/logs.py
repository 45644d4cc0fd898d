"""Finds the line of a log at which a reader should start."""

import re

# A dying process says why before it prints its stack, so the first such line is the cause.
# Triton also announces SIGINT and SIGTERM, which only ask it to stop.
_DEATH = re.compile(
    r"""
      (ERROR|WARNING):\ \w+Sanitizer
    | Signal\ \((?!2\)|15\))\d+\)\ received
    | Fatal\ Python\ error
    | terminate\ called
    | Assertion\ .*\ failed
    | Segmentation\ fault
    | \*\*\*\ .*\ \*\*\*:\ terminated                                  # glibc's checks of buffers
    | ^(double\ free|corrupted\ (size|double-linked))                   # and of the heap
    | ^(free|malloc|realloc|munmap_chunk|malloc_consolidate)\(\):
    | ^F\d{4}\ [\d:.]+\                                                 # a fatal log record
    """,
    re.VERBOSE,
)


def cause_in(lines: list[str]) -> int | None:
    """The index of the line that says why a process died, if one does."""
    return next((index for index, line in enumerate(lines) if _DEATH.search(line)), None)
