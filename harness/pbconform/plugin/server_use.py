"""One test's use of a server, from the `pb_server` fixture's set-up to its teardown.

A test has a server of its own unless a wider scope was asked for. Then the server is kept with the
class, module, package or session, and is shared by the tests there that ask for the same options.
It is reset between tests. If a test leaves it in a state that a reset cannot mend, such as with a
hung or dead stub, it is closed, and the next test gets a new one.

Findings are checked after the load, after the test's body and after the teardown, so that each one
is reported for the test that caused it.
"""

from collections.abc import Generator
from contextlib import ExitStack, suppress
from typing import Any

import pytest

from pbconform.api import Server, start
from pbconform.api.server import DEAD_STUB
from pbconform.plugin.settings import Options, options_of
from pbconform.protocol.errors import DeadlineError, StatusError, TargetError
from pbconform.protocol.findings import FindingError
from pbconform.targets.interface import Target

__tracebackhide__ = True

_SHARED = pytest.StashKey[list[tuple[Options, Server]]]()
_SCOPES: dict[str, Any] = {
    "function": pytest.Item,
    "class": pytest.Class,
    "module": pytest.Module,
    "package": pytest.Package,
    "session": pytest.Session,
}


class ServerUse:
    def __init__(self, item: pytest.Item, target: Target) -> None:
        self.batched: dict[str, bool] = {}
        """Whether `execute` got a batch, for each model with a dynamic batcher that has run."""
        self.note = ""
        """How the models' Python or NumPy differs from that of their release's container."""
        self._item = item
        self._target = target
        self._server: Server | None = None
        self._owner: Any = item
        self._is_broken = False
        self._log_start = 0

    def begin(self) -> Server:
        item, options = self._item, options_of(self._item)
        allowed = [kind for marker in item.iter_markers("pb_allow") for kind in marker.args]
        allowed += options.pop("allow", ())
        self._owner = _owner_of(item, options.pop("scope"))
        if _SHARED not in self._owner.stash:
            self._owner.stash[_SHARED] = []
            self._owner.addfinalizer(self._close_all)
        shared = self._owner.stash[_SHARED]
        # Stand-ins are compared by identity, since `==` cannot compare the arrays in them.
        key = options | {"fakes": {model: id(f) for model, f in options.get("fakes", {}).items()}}
        server = next((server for its, server in shared if its == key), None)
        if server is None:
            server = start(target=self._target, allow=allowed, **options)
            shared.append((key, server))
        else:
            self._log_start = len(server.logs())
        self._server, self._fakes, self._timeout = server, server.fakes, server.timeout
        self.note = self._target.unlike_container(options["triton_version"])
        server.allow(*allowed)
        # A finding from the load, such as a NumPy that the release lacks, makes the test pointless.
        # If the check raises one, the server stays marked as broken, and `end` closes it.
        self._is_broken = True
        server.check()
        self._is_broken = False
        return server

    def judge(self) -> Generator[None, Any, Any]:
        """Wraps the test's body. A finding fails the test, or is shown beside its own failure."""
        assert self._server is not None
        try:
            outcome = yield
        except KeyboardInterrupt:
            raise
        except BaseException as failure:
            self._is_broken = isinstance(failure, DeadlineError)
            try:
                self._server.check()
            except FindingError as error:
                self._item.add_report_section("call", "findings", str(error))
            raise
        else:
            self._server.check()
            return outcome
        finally:
            self._attach_log(self._server, "call")

    def end(self) -> None:
        if (server := self._server) is None or self._is_interrupted():
            return
        try:
            self._note_batches(server)
            if self._owner is self._item or self._is_broken or not self._reset(server):
                shared = self._owner.stash[_SHARED]
                shared[:] = [entry for entry in shared if entry[1] is not server]
                server.close(force=self._is_broken)
            server.check()
        finally:
            self._attach_log(server, "teardown")

    def _reset(self, server: Server) -> bool:
        """Undoes what the test set up, but not the models' state. False if that is not enough."""
        if server.stuck or any(found.kind == "stub-died" for found in server.findings()):
            return False
        try:
            server.cancel_streams()
            server.timeout = self._timeout
            server.repository.reset_fakes(self._fakes)
            # Triton 2.51 stays ready when a stub has died, so only its log shows that.
            is_whole = server.is_ready() and not DEAD_STUB.search(server.logs())
            return is_whole and server.fakes == self._fakes
        except (TargetError, StatusError):
            return False

    def _close_all(self) -> None:
        servers = [server for _, server in self._owner.stash[_SHARED]]
        del self._owner.stash[_SHARED]
        interrupted = self._is_interrupted()
        with ExitStack() as closing:
            for server in servers:
                closing.callback(server.close, force=interrupted)
        for server in () if interrupted else servers:
            server.check()

    def _is_interrupted(self) -> bool:
        """After Ctrl-C, pytest tears down what is left, and nothing should wait for a model."""
        return self._item.session.exitstatus == pytest.ExitCode.INTERRUPTED

    def _note_batches(self, server: Server) -> None:
        self.batched |= dict.fromkeys(server.batched, True)
        with suppress(TargetError, StatusError):
            for entry in server.session.index():
                if entry.state == "READY" and "dynamic_batching" in server.config(entry.name):
                    counts = server.session.statistics(entry.name)
                    if executions := counts["execution_count"]:
                        requests = counts["inference_stats"]["success"]["count"]
                        self.batched.setdefault(entry.name, requests > executions)

    def _attach_log(self, server: Server, when: str) -> None:
        log = server.logs()
        self._item.add_report_section(when, "server log", log[self._log_start :])
        self._log_start = len(log)


def _owner_of(item: pytest.Item, scope: str) -> Any:
    """The node at whose end the server is closed."""
    if scope not in _SCOPES:
        raise ValueError(f"the scope must be one of {', '.join(_SCOPES)}, not {scope!r}")
    # A test outside any class or package gets the scope that pytest's own fixtures would have.
    return item.getparent(_SCOPES[scope]) or (item if scope == "class" else item.session)
