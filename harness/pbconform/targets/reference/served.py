"""The reference behind the fronts of `pbconform serve`.

Requests go over the wire. What no protocol shows, such as stubs and findings, comes from the host.
"""

import uuid
from collections.abc import Callable, Sequence
from concurrent import futures
from dataclasses import replace

from pbconform.host.process.launcher import Launcher
from pbconform.kserve.client.base import QUERY_SECONDS
from pbconform.kserve.fronts import Fronts
from pbconform.kserve.marks import MARK_HEADER, Fate, with_marks
from pbconform.kserve.settings import (
    LOOPBACK,
    Address,
    FrontSettings,
    header_pattern,
)
from pbconform.protocol.client import Reply, Request
from pbconform.protocol.errors import CrashError, DeadlineError
from pbconform.protocol.options import ServerOptions
from pbconform.system import clock
from pbconform.system.threads import in_thread
from pbconform.targets.interface import Call, Session, wait_until
from pbconform.targets.reference.child import ChildSession, run_child
from pbconform.targets.reference.in_process import ReferenceSession, ReferenceTarget
from pbconform.targets.wire import WIRE_CAPABILITIES, WireCall, WireSession


class ServedTarget(ReferenceTarget):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.capabilities |= WIRE_CAPABILITIES
        self._fronts = ["http", "metrics"]
        if name == "reference:grpc":
            self._fronts.append("grpc")
        else:
            self.capabilities -= {"grpc", "grpc-rules", "streaming"}

    def in_process(self, options: ServerOptions, launcher: Launcher) -> ReferenceSession:
        return _ServedHere(options, launcher, self._fronts)

    def in_child(self, options: ServerOptions) -> Session:
        return _ServedInChild(options, self._fronts)


class _FollowedCall(Call):
    """Knows what a call in the host's own process knows, so that findings come out the same."""

    def __init__(self, call: WireCall, fate: Callable[[], Fate], reaches_host: bool) -> None:
        self._call = call
        self._fate = fate
        self._reaches_host = reaches_host
        """Whether a cancellation does. Triton takes no notice of an HTTP client that hangs up."""

    def next(self, timeout: float) -> Reply:
        return self._call.next(timeout)

    def cancel(self) -> None:
        """Returns once the host has acted on it, with any finding that this brings."""
        call = self._call
        if self._reaches_host:
            wait_until(lambda: call.has_ended or self._fate() != "absent", QUERY_SECONDS)
        call.cancel()
        if self._reaches_host:
            wait_until(lambda: self._fate() == "absent", QUERY_SECONDS)

    def is_lost(self) -> bool:
        return self._fate() == "lost" and not self._call.has_replies()


class _Following(WireSession):
    fate_of: Callable[[str], Fate]

    def submit(self, request: Request) -> Call:
        mark = uuid.uuid4().hex
        call = self.start_call(replace(request, headers={**request.headers, MARK_HEADER: mark}))
        return _FollowedCall(call, lambda: self.fate_of(mark), "grpc" in self.addresses)


class _Listening(ReferenceSession):
    _fronts: Fronts | None = None

    def listen(self, fronts: Sequence[str]) -> dict[str, Address]:
        pattern = header_pattern(with_marks(self.options.header_forward_pattern))
        addresses = dict.fromkeys(fronts, (LOOPBACK, 0))
        # As a Triton target does, it lets cases use shared memory.
        settings = FrontSettings(
            addresses, pattern, pattern, allow_client_shm=True, follows_calls=True
        )
        self._fronts = Fronts(self.host, settings)
        return self._fronts.addresses

    def fate_of(self, mark: str) -> Fate:
        return self._fronts.fate_of(mark) if self._fronts else "absent"

    def shut_down(self) -> bool:
        return self._fronts.shut_down() if self._fronts else super().shut_down()

    def release(self) -> None:
        if self._fronts is not None:
            self._fronts.close()
        super().release()


# Its `submit_batch` may give None, as any session's may.
class _ServedHere(_Following, _Listening):  # type: ignore[misc]
    def __init__(self, options: ServerOptions, launcher: Launcher, fronts: Sequence[str]) -> None:
        super().__init__(options, launcher)
        self._wanted = fronts

    def load_at_start(self) -> bool:
        if started := super().load_at_start():
            self.connect(self.listen(self._wanted))
            self.client.is_live()
        return started

    def load(self, model: str, timeout: float) -> None:
        """The model may stop at a debugger's prompt, and that time does not count."""
        loading = in_thread(lambda: self.client.load(model, clock.NO_LIMIT))
        if not clock.wait(lambda seconds: futures.wait([loading], seconds).done, timeout):
            raise DeadlineError(f"'{model}' did not load within {timeout:g} s")
        loading.result()

    def stop(self) -> int:
        self.hang_up()
        return super().stop()

    def release(self) -> None:
        self.hang_up()
        super().release()


class _ServedInChild(_Following, ChildSession):
    main_module = __name__

    def __init__(self, options: ServerOptions, fronts: Sequence[str]) -> None:
        super().__init__(options)
        try:
            self.connect(self.ask("listen", fronts))
            self.client.is_live()
        except BaseException:
            self.close()
            raise

    def fate_of(self, mark: str) -> Fate:
        try:
            fate: Fate = self.ask("fate_of", mark)
        except CrashError:
            return "absent"
        return fate

    def hang_up(self) -> None:
        super().hang_up()
        ChildSession.hang_up(self)

    def release(self) -> None:
        super().hang_up()
        super().release()


if __name__ == "__main__":
    run_child(_Listening)
