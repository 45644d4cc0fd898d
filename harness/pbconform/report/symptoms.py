"""Describes a failure in lines, each of which one of an entry's `looks_like` patterns must match.

A wrong answer has a line for each mismatch, or else one for the exception of the script that caused
them. For a hang, the line says what did not come. For a crash, it says how the server ended and, if
the server aborted, why.

A report of a memory error adds its summary to those lines. Only a pattern that begins with the
name of the report's tool can match that, so that no loose pattern excuses one by chance.

A pattern that is made from such a line must match the same failure in another run, and should match
no other failure. So `pattern_for` puts `*` in place of what varies, such as paths, pids and times,
and keeps the rest.
"""

import re
import sys
from fnmatch import fnmatchcase

from pbconform.protocol.results import MEMORY_REPORT, Attempt
from pbconform.report.text import one_line

# The C++ runtime prints this before it aborts.
_UNCAUGHT = re.compile(r"terminate called after throwing an instance of '(.*)'")
_TOOL = re.compile(r"(\w+Sanitizer|Python's debug allocator): ")
# These differ from run to run, or from machine to machine.
_VARYING = re.compile(
    r"""
      (?<![\w.])/(?!v2/)[\w.-]+/[^\s'",;:]*           # the path of a file
    | pbconform-\d+-[\w-]*                            # a name with our prefix
    | [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}       # a UUID
    | \b0x[0-9a-f]{6,}                                # an address
    | \b[IWE]\d{4}\ [\d:.]+\ \d+                      # the time and pid of a log record
    | \b\d{4,}\b                                      # a pid, a port or a count of bytes
    | (?<=within\ )\d+\.\d+                           # what was left of the case's time
    """,
    re.VERBOSE,
)
# Measured times and amounts of memory are never the same twice.
_MEASURED = re.compile(
    r"(seconds taken: expected .*, observed |.* after the case: |growth of .*?: ).*"
)
# The beginning of an expectation is enough to tell which one failed.
_LONG_EXPECTATION = re.compile(r"(?<=: expected .{50}).{20,}?(?=, observed )")
# If a tensor or a plain number is what came out wrong, its digits must stay in the pattern.
_WRONG_NUMBERS = re.compile(r", observed [A-Z]+\d* \[[\d, ]*\]: |expected -?\d+, observed -?\d+$")
# This holds the whole of Triton's longer messages, and cuts off a traceback that follows one.
_PATTERN_LENGTH = 300


def reports_in(attempt: Attempt) -> list[str]:
    """The summary of each report of a memory error."""
    quoted = (wrong.observed for wrong in attempt.mismatches if wrong.what == MEMORY_REPORT)
    return [text.partition("\n")[0] for text in quoted]


def names_a_report(pattern: str) -> bool:
    return bool(_TOOL.match(pattern))


def symptoms_of(attempt: Attempt) -> list[str]:
    if attempt.observed == "failed" and attempt.mismatches and not attempt.problem:
        lines = [
            f"{wrong.what}: expected {wrong.expected}, observed {wrong.observed}"
            for wrong in attempt.mismatches
            if wrong.what != MEMORY_REPORT
        ]
    elif attempt.observed == "crashed" and (uncaught := _UNCAUGHT.search(attempt.log)):
        lines = [f"{attempt.problem}, after an uncaught {uncaught[1]}"]
    else:
        # The stubs' stacks follow a timeout after an empty line.
        lines = [attempt.problem.partition("\n\n")[0]]
    lines += reports_in(attempt)
    return list(dict.fromkeys(one_line(line, sys.maxsize) for line in lines))


def looks_like(symptom: str, pattern: str) -> bool:
    """The whole line must match. `*` stands for any text, and `?` for any one character."""
    if names_a_report(symptom) and not names_a_report(pattern):
        return False
    return fnmatchcase(symptom, " ".join(pattern.split()).replace("[", "[[]"))


def pattern_for(symptom: str) -> str:
    """A pattern that the same failure will match in another run."""
    if measured := _MEASURED.fullmatch(symptom):
        return f"{measured[1]}*"
    pattern = _LONG_EXPECTATION.sub("*", symptom, count=1)
    if not _WRONG_NUMBERS.search(pattern):
        pattern = _VARYING.sub("*", pattern)
    if len(pattern) > _PATTERN_LENGTH:
        pattern = pattern[:_PATTERN_LENGTH].rstrip() + "*"
    return pattern or "*"
