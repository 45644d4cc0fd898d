"""A script's side of the board model."""

import json
import socket


class CaseOver(Exception):
    """The case has ended, so the signal that a script waits for will not come."""


class Page:
    def __init__(self, envelope):
        self._address = envelope["board"]
        self._page = envelope["page"]

    def post(self, name, value):
        self._ask(operation="post", name=name, value=value)

    def report_failure(self, text):
        self._ask(operation="fail", value=text)

    def wait(self, name):
        """The latest value under a name, as soon as there is one."""
        answer = self._ask(operation="read", name=name, count=1, timeout=3600)
        if not answer["values"]:
            raise CaseOver(name)
        return answer["values"][-1]

    def pause(self, seconds):
        if self._ask(operation="read", name="", count=1, timeout=seconds)["closed"]:
            raise CaseOver

    def _ask(self, **order):
        with socket.socket(socket.AF_UNIX) as board:
            board.connect(self._address)
            board.sendall(json.dumps({"page": self._page, **order}).encode() + b"\n")
            with board.makefile("rb") as answer:
                return json.loads(answer.readline())
