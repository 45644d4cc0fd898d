"""The reference behind the fronts of `pbconform serve`.

Requests go over the network, yet a test should get the same findings as without the fronts. For
that, a call must know whether the host has lost it, and when its cancellation has arrived. Neither
protocol can tell. So the client marks each call with a header, and asks the host about that mark.
"""

import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent import futures
from dataclasses import replace
from functools import partial

from pbconform.host.server import Host
from pbconform.kserve.client.base import QUERY_SECONDS
from pbconform.kserve.fronts import Fronts
from pbconform.kserve.marks import MARK_HEADER, Fate, with_marks
from pbconform.kserve.settings import LOOPBACK, Address, FrontSettings, header_pattern
from pbconform.protocol.client import Request
from pbconform.protocol.errors import DeadlineError
from pbconform.system import clock
from pbconform.system.threads import in_thread
from pbconform.targets.interface import Call, wait_until
from pbconform.targets.wire import WireCall, WireClient


def open_fronts(host: Host, fronts: Sequence[str], header_forward_pattern: str) -> Fronts:
    pattern = header_pattern(with_marks(header_forward_pattern))
    addresses = dict.fromkeys(fronts, (LOOPBACK, 0))
    settings = FrontSettings(addresses, pattern, pattern, allow_client_shm=True, follows_calls=True)
    return Fronts(host, settings)


class ServedClient(WireClient):
    def __init__(self, addresses: Mapping[str, Address], fate_of: Callable[[str], Fate]) -> None:
        super().__init__(addresses)
        self.fate_of = fate_of
        # This connects now, or the first case would seem to leak the connection's descriptors.
        self.main.is_live()

    def submit(self, request: Request) -> Call:
        return _MarkedCall(self, request)

    def load(self, model: str, timeout: float) -> None:
        # The deadline is kept by our clock, which stands still while a model is in a debugger.
        loading = in_thread(lambda: self.main.load(model, clock.NO_LIMIT))
        if not clock.wait(lambda seconds: futures.wait([loading], seconds).done, timeout):
            raise DeadlineError(f"'{model}' did not load within {timeout:g} s")
        loading.result()


class _MarkedCall(WireCall):
    def __init__(self, client: ServedClient, request: Request) -> None:
        mark = uuid.uuid4().hex
        marked = replace(request, headers={**request.headers, MARK_HEADER: mark})
        super().__init__(client, partial(client.main.submit, marked), request.model)
        self._fate = partial(client.fate_of, mark)
        # Triton takes no notice of an HTTP client that hangs up, and neither does the reference.
        self._host_sees_cancel = "grpc" in client.addresses

    def cancel(self) -> None:
        """Return only once the host has acted on the cancellation, and made any finding."""
        if self._host_sees_cancel:
            # A call is also absent before it arrives, which the wait below would take for its end.
            wait_until(lambda: self._ended.is_set() or self._fate() != "absent", QUERY_SECONDS)
        super().cancel()
        if self._host_sees_cancel:
            wait_until(lambda: self._fate() == "absent", QUERY_SECONDS)

    def is_lost(self) -> bool:
        return self._fate() == "lost" and self._replies.empty()
