"""Calls functions in forked children of the stub, and brings their results back."""

import json
import os

from . import values


def in_children(*functions):
    """Calls each in a child of its own, all at once, and lists what they returned or raised.

    A result has the form that a note gives it. It is None if the child died.
    """
    children = [_fork(function) for function in functions]
    results = []
    for pid, pipe in children:
        with open(pipe) as report:
            results.append(json.loads(report.read() or "null"))
        os.waitpid(pid, 0)
    return results


def _fork(function):
    read_end, write_end = os.pipe()
    if pid := os.fork():
        os.close(write_end)
        return pid, read_end
    try:
        with open(write_end, "w") as report:
            try:
                json.dump(values.describe(function()), report)
            except Exception as error:
                json.dump(values.describe(error), report)
    finally:
        os._exit(0)
