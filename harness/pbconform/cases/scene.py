"""What the steps of one running case share: its server, its open calls and its deadline.

A step should wait through `wait_for` or one of the methods built on it. These wait in short slices,
and between two slices they check whether the server has died or a script has failed. So a case
that can no longer pass ends at once and names the cause, instead of running into its timeout.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from pbconform.bundled import bundled
from pbconform.cases.matching import Matcher
from pbconform.cases.scripts import Board, ScriptError
from pbconform.cases.timeline import Timeline
from pbconform.protocol.client import Reply, SharedBytes
from pbconform.protocol.errors import CrashError, DeadlineError, TargetError
from pbconform.protocol.results import Mismatch
from pbconform.system import clock
from pbconform.system.threads import in_thread
from pbconform.targets.interface import Call, ProcessPart, wait_until
from pbconform.text.yaml_files import Mistake, nearest

if TYPE_CHECKING:
    from pbconform.cases.servers import RunningServer
    from pbconform.targets.wire import OpenStream, WireClient

T = TypeVar("T")

# This is how often a wait checks whether a script or the server has failed meanwhile.
_GLANCE_SECONDS = 0.05
# Cancelling a request to a user's model can cause a finding, which the next case would be blamed
# for. So a request that such a case has left open gets this long to end by itself.
_ENDING_SECONDS = 0.75


class Failed(Exception):
    def __init__(self, mismatches: list[Mismatch]) -> None:
        self.mismatches = mismatches


class Unsupported(Exception):
    """A step has found that the target lacks something, which no capability could say before."""


def require(mismatches: Iterable[Mismatch]) -> None:
    if found := list(mismatches):
        raise Failed(found)


class Scene:
    def __init__(self, running: "RunningServer", timeout: float, on_device: bool = False) -> None:
        self.server = running.server
        self.timeline = Timeline()
        self.session = session = self.timeline.watch(running.session)
        self.capabilities = running.target.capabilities
        self.start_another = running.start_another
        self.log_start = session.log_size()
        self.calls: dict[str, Call] = {}
        """Each call, under the name that a step gave it or else under a number."""
        self.streams: dict[str, OpenStream] = {}
        """The calls that `open` steps have started, on which further requests can be sent."""
        self.unread: dict[Call, tuple[str, int]] = {}
        """The calls that no step has read or cancelled, each with its name and line."""
        self.model_names = set(running.in_repository)
        """The models that a step may name, apart from any that only the server knows."""
        self.companions: list[tuple[Call, int]] = []
        """The extra requests that were sent to fill a batch, each with the line that asked."""
        self.regions: dict[str, SharedBytes] = {}
        self.cleanup = ExitStack()
        """Steps register here whatever must be undone before the server's next case."""
        self.saved: dict[str, Any] = {}
        self.compare = Matcher(self.saved).compare
        self.loaded: set[str] = set()
        self.unloaded: set[str] = set()
        self.ended_server = False
        self.discarded = False
        self.tests_models = False
        """Whether the case is about a user's models, in which case findings count."""
        self.levels_hold = True
        """Whether the server's `Levels` can be compared before and after the case."""
        self.abandoned = False
        """Whether a parallel branch has failed, so that the others should stop waiting."""
        self.line = 0
        self._timeout = timeout
        self._on_device = on_device
        self._deadline = clock.monotonic() + timeout
        self._board: Board | None = None
        self._opening = threading.Lock()

    @property
    def board(self) -> Board:
        with self._opening:
            if self._board is None:
                self._board = Board(self.session, self._timeout, self._on_device)
            return self._board

    @property
    def process(self) -> ProcessPart:
        """The session's process, for a step that needs `process-control`."""
        return self.session.require_process()

    @property
    def wire(self) -> "WireClient":
        """The client, for a step whose `needs` only a client on the network can meet."""
        from pbconform.targets.wire import WireClient

        if not isinstance(client := self.session.client, WireClient):
            raise TargetError("this step needs a target that is reached over the network")
        return client

    def remaining(self) -> float:
        return max(clock.seconds_until(self._deadline), 0.001)

    def require_models(self, names: Iterable[str], line: int) -> None:
        """Refuse a misspelt model, which would pass any step that expects an error or absence."""
        for name in names:
            if name in self.model_names or self._server_has(name):
                continue
            hint = nearest(name, sorted(self.model_names))
            if name.isidentifier() and (bundled("model_zoo") / name).is_dir():
                hint = "for the zoo's, a file says 'kind: conformance' and has no 'repository'"
            text = f"no repository has a model '{name}', and 'unknown_models' does not list it"
            raise Mistake(line, f"{text}; {hint}")

    def _server_has(self, name: str) -> bool:
        """Ask the server, which may have models of its own, or ones that a model has loaded."""
        if name in self.server.fakes or any(line.name == name for line in self.session.index()):
            return True
        # The index leaves out a model that was loaded from files in a request.
        return name.isidentifier() and self.session.is_ready(name, None)

    def check_health(self) -> None:
        """Raise if something has happened that makes waiting pointless."""
        if self.ended_server:
            return
        if (status := self.session.exit_status()) is not None:
            raise CrashError(f"the server ended with status {status}")
        if self.tests_models:
            self.server.check(hangs_only=True)
        if self._board is not None:
            self._board.read()

    def script_failure(self) -> str:
        """The exception that a script has raised unexpectedly, if the board can still be asked."""
        try:
            if self._board is not None and not self.ended_server:
                self._board.read()
        except Exception as error:
            # The case has failed already, and a broken server may garble the board's answer too.
            return str(error) if isinstance(error, ScriptError) else ""
        return ""

    def wait_for(self, attempt: Callable[[float], bool], what: str) -> None:
        """Call `attempt` with short timeouts until it succeeds."""
        while not attempt(min(_GLANCE_SECONDS, self.remaining())):
            self.check_health()
            if self.abandoned or clock.monotonic() > self._deadline:
                raise DeadlineError(f"{what} within the case's {self._timeout:g} s")

    def within_deadline(self, work: Callable[[float], T], what: str) -> T:
        """Run work under the case's deadline, which unlike a socket's pauses for a debugger."""
        outcome = in_thread(lambda: work(clock.NO_LIMIT))
        self.wait_for(lambda timeout: bool(wait([outcome], timeout).done), what)
        return outcome.result()

    def next_reply(self, call: Call, what: str) -> Reply:
        replies = []

        def attempt(timeout: float) -> bool:
            try:
                replies.append(call.next(timeout))
            except DeadlineError:
                return False
            return True

        self.wait_for(attempt, f"{what} did not come")
        return replies[0]

    def side_by_side(self, works: Sequence[Callable[[], object]]) -> None:
        """Run each function on a thread of its own. The first failure ends the others' waits."""
        with ThreadPoolExecutor(len(works)) as pool:
            try:
                for done in as_completed([pool.submit(work) for work in works]):
                    done.result()
            except BaseException:
                self.abandoned = True
                raise

    def eventually(self, check: Callable[[], list[Mismatch]], seconds: float) -> None:
        """Repeat a check until it passes, for a state that follows its cause by a moment."""
        if not wait_until(lambda: not check(), min(seconds, self.remaining())):
            require(check())

    def wind_down(self) -> None:
        """End what the case has left open, so that its server can go on to another case."""
        self.timeline.end()
        if self._board is not None:
            self._board.close()
        # An open stream ends only once our side is closed.
        while self.streams:
            self.streams.popitem()[1].send(None)
        grace = _ENDING_SECONDS if self.tests_models else 0
        deadline = clock.monotonic() + max(grace, self.session.workarounds.ending_seconds)
        endless = [c for c in list(self.timeline.unfinished.values()) if not _ends(c, deadline)]
        # The latest call is cancelled first, since it may be waiting only for an earlier one.
        for call in reversed(endless):
            call.cancel()
        # Replies that nobody read hold shared memory.
        self.timeline.unfinished.clear()
        self.calls.clear()
        self.unread.clear()
        self.companions.clear()
        self.cleanup.close()
        self.regions.clear()


def _ends(call: Call, deadline: float) -> bool:
    with suppress(DeadlineError):
        while (left := deadline - clock.monotonic()) > 0:
            if call.next(left) is None:
                return True
    return False
