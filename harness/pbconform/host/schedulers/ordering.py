"""Holds responses back until every earlier request has had its final flag."""

from collections import deque

from pbconform.host.core.request import Deliver, Request
from pbconform.protocol import messages as m


class ResponseOrder:
    def __init__(self) -> None:
        self._turns: deque[tuple[Deliver, deque[tuple[m.Result | None, bool]]]] = deque()
        self._flushing = False

    def join(self, request: Request) -> None:
        held: deque[tuple[m.Result | None, bool]] = deque()
        self._turns.append((request.deliver, held))

        def hold(result: m.Result | None, final: bool) -> None:
            held.append((result, final))
            self._flush()

        request.deliver = hold

    def _flush(self) -> None:
        # A delivery may start an ensemble's next step on this very model.
        if self._flushing:
            return
        self._flushing = True
        try:
            while self._turns and self._turns[0][1]:
                deliver, held = self._turns[0]
                result, final = held.popleft()
                if final:
                    self._turns.popleft()
                deliver(result, final)
        finally:
            self._flushing = False
