"""A script's side of the board model."""

import json
import socket

from . import values


class CaseOver(Exception):
    """The case has ended, so the signal that a script waits for will not come."""


class Page:
    def __init__(self, envelope, instance):
        self._instance = instance
        self._address = envelope["board"]
        self._page = envelope["page"]

    def note(self, name, value):
        self._ask(operation="post", name=self._filled(name), value=values.describe(value))

    def report_failure(self, error):
        summary = f"a script raised {type(error).__name__}: {error}"
        # A baseline matches only the text before the empty line, so it needs no line numbers.
        places = "".join(f"\n  at {place}" for place in _places_in_case(error))
        self._ask(operation="fail", value=f"{summary}\n{places}" if places else summary)

    def wait(self, name):
        """The latest value under a name, as soon as there is one."""
        answer = self._ask(operation="read", name=self._filled(name), count=1, timeout=3600)
        if not answer["values"]:
            raise CaseOver(name)
        return answer["values"][-1]

    def pause(self, seconds):
        if self._ask(operation="read", name="", count=1, timeout=seconds)["closed"]:
            raise CaseOver

    def _filled(self, name):
        return name.replace("{instance}", self._instance)

    def _ask(self, **order):
        with socket.socket(socket.AF_UNIX) as board:
            board.connect(self._address)
            board.sendall(json.dumps({"page": self._page, **order}).encode() + b"\n")
            with board.makefile("rb") as answer:
                return json.loads(answer.readline())


class NotedException:
    """Notes what its `with` block raises, or None if that raises nothing. The script goes on.

    This is a class because a `contextmanager` leaves the exception in a reference cycle on Python
    3.12. Its traceback would then hold the request, and the request its shared memory.
    """

    def __init__(self, page, name):
        self._page, self._name = page, name

    def __enter__(self):
        pass

    def __exit__(self, kind, error, traceback):
        self._page.note(self._name, error)
        return True


def _places_in_case(error):
    """The lines of the case's own Python that the exception passed through, outermost first."""
    entry = error.__traceback__
    while entry:
        if (file := entry.tb_frame.f_code.co_filename).endswith(".yaml"):
            yield f"{file}:{entry.tb_lineno}"
        entry = entry.tb_next
