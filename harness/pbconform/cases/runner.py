"""Runs cases against a target. Whatever a case does to the target, the next one starts clean.

Starting a server is slow, so consecutive cases share one where they can. After each case the runner
ends the open calls, restores the loaded models, and requires that the server holds no more shared
memory, processes or descriptors than before. A server that crashed, hung or could not be restored
is killed, and the next case gets a new one. Any other is stopped in good order when no longer
needed, and that stop is judged too, unless a case has failed on the server.

An instrumented server is never just killed, since it writes its counts and reports its leaks only
as it exits. A report of a memory error fails the case during which it comes. What shows only at a
stop or an unload may be the doing of any case that the server has run, so it is handed back apart,
as `Trouble`, for `blame.py` to trace.

The rules are the same for every target. Where a known defect would break one of them through no
fault of the case, the target says so in its session's `Workarounds`.
"""

import time
import traceback
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from msgspec.structs import replace

from pbconform.cases.case_models import write_model
from pbconform.cases.loading import Case
from pbconform.cases.model_tests import check_after_stop, judged
from pbconform.cases.names import check_names
from pbconform.cases.scene import Failed, Scene, Unsupported, require
from pbconform.cases.scripts import ScriptError
from pbconform.cases.servers import RunningServer, ServerKey, server_key
from pbconform.cases.steps import all_steps, run_steps
from pbconform.cases.steps.base import SETTLE_SECONDS
from pbconform.cases.steps.processes import left_behind
from pbconform.cases.steps.requests import check_all_read, check_companions
from pbconform.protocol.errors import CrashError, DeadlineError, LoadError, StatusError, TargetError
from pbconform.protocol.results import Attempt, MemoryReport, Mismatch
from pbconform.targets.interface import Session, Target, wait_until
from pbconform.targets.parts import Levels
from pbconform.text.yaml_files import Mistake

_LOG_LIMIT = 100_000
# A server may end a model's stubs one by one, and a stub that has used CUDA takes seconds to exit.
_UNLOAD_SECONDS = 30.0
_CLEAN_STOP = {"status": 0, "regions": [], "processes": 0}
_STOP = "the server's stop"
_NO_UNLOAD = "did not unload within"


class Trouble(NamedTuple):
    """Something that went wrong on a server, and that any of its cases may have caused."""

    history: list[tuple[Case, Attempt]]
    signs: dict[str, Attempt]
    """Each thing that went wrong, under a name that it would have again in a replay."""
    victim: Case | None = None
    """The case in which a model did not unload. It is not in the history."""


class Runner:
    def __init__(self, target: Target, is_known: Callable[[str], bool] = lambda _: False) -> None:
        """`is_known` says of a report's summary whether the report may come in any case."""
        self._target = target
        self._is_known = is_known
        self._servers: dict[ServerKey, RunningServer] = {}
        self._cannot_start: dict[ServerKey, Exception] = {}

    def run(self, case: Case, following: Case | None, races: bool = False) -> Attempt:
        """Like `run_apart`, but trouble at a stop makes this case an error, whatever its cause."""
        attempt, troubles = self.run_apart(case, following, races)
        late = [shown for each in troubles if not each.victim for shown in each.signs.values()]
        return replace(late[0], observed="error", seconds=attempt.seconds) if late else attempt

    def run_apart(
        self, case: Case, following: Case | None, races: bool = False
    ) -> tuple[Attempt, list[Trouble]]:
        """Run a case, then stop and check the servers that the following case will not use.

        `races` says that the target is known to race or crash in this case. Even a pass may then
        hide damage that would show in a later case or at the stop, so the server is discarded.
        """
        start, troubles = time.monotonic(), list[Trouble]()
        attempt = self._attempt(case, races, troubles)
        for key, running in list(self._servers.items()):
            if following is None or not (running.is_shared or key == server_key(following)):
                troubles += self._end(key, case.line, is_judged=not running.is_tainted)
        attempt.seconds = round(time.monotonic() - start, 4)
        return attempt, troubles

    def close(self, hurry: bool = True) -> None:
        while self._servers:
            with closing(self._servers.popitem()[1]) as running:
                if not hurry:
                    running.session.let_end()

    def _attempt(self, case: Case, races: bool, troubles: list[Trouble]) -> Attempt:
        if missing := case.needs - self._target.capabilities:
            return Attempt(observed="unsupported", problem=f"needs {', '.join(sorted(missing))}")
        key = server_key(case)
        try:
            running = self._server_for(case, key)
        except (TargetError, LoadError, DeadlineError, OSError) as error:
            problem = f"the server did not start: {error}"
            return Attempt(observed="error", problem=problem, problem_line=case.line)
        running.allowed.update(case.spec.allow)
        attempt, reusable = _CaseRun(case, running, self._new_reports).run()
        if attempt.observed == "timeout" and _NO_UNLOAD in attempt.problem:
            troubles.append(Trouble(running.history.copy(), {_NO_UNLOAD: attempt}, case))
        running.history.append((case, attempt))
        if races or not reusable:
            troubles += self._end(key, case.line, is_judged=False)
        elif attempt.observed != "passed":
            running.is_tainted = True
        return attempt

    def _new_reports(self, session: Session) -> list[MemoryReport]:
        """One report for each summary. A known one is left out, unless it has ended a process."""
        found = {r.summary: r for r in session.process.new_reports()} if session.process else {}
        # A server that gives up or dies, and the stubs that it leaves, end with threads running.
        is_broken = bool(session.exit_status())
        return [
            report
            for report in found.values()
            if report.kind == "fatal"
            or not (self._is_known(report.summary) or (is_broken and report.kind == "race"))
        ]

    def _server_for(self, case: Case, key: ServerKey) -> RunningServer:
        # If a start has failed once, later cases do not wait for it to fail again.
        if key in self._cannot_start:
            raise self._cannot_start[key]
        is_new = key not in self._servers
        try:
            if is_new:
                self._servers[key] = RunningServer(self._target, case)
            running = self._servers[key]
            if running.is_shared and case.uses_zoo:
                running.load_zoo_models(case)
        except Exception as error:
            if is_new:
                self._cannot_start[key] = error
            if failed := self._servers.pop(key, None):
                failed.close()
            raise
        return running

    def _end(self, key: ServerKey, line: int, is_judged: bool) -> list[Trouble]:
        """End a server. Its stop may go unjudged, but what it reports as it exits never does."""
        with closing(self._servers.pop(key)) as running:
            stopped = _guarded(lambda: _check_end(running, line) if is_judged else None, line)
            running.session.let_end()
            reports = self._new_reports(running.session)
        unknown = [report for report in reports if not self._is_known(report.summary)]
        signs = {report.summary: Attempt(observed="passed") for report in unknown}
        for report in unknown:
            _add_reports(signs[report.summary], [report], line)
        # A fatal report is itself the reason for an unclean stop.
        if stopped.observed != "passed" and all(report.kind != "fatal" for report in reports):
            signs[stopped.mismatches[0].what if stopped.mismatches else _STOP] = stopped
        return [Trouble(running.history, signs)] if signs else []


def _check_end(running: RunningServer, line: int) -> None:
    _check_stop(running.session, line)
    if running.setup:
        check_after_stop(running.server, running.allowed, line)


def _check_stop(session: Session, line: int) -> None:
    """Stop a server that we have started, and fail if it leaves anything behind."""
    if session.process is None:
        return
    status, left = session.stop(), left_behind(session.process)
    if left != _CLEAN_STOP and not session.workarounds.excuses_stop(status, set(left["regions"])):
        seen = f"{left}\n{session.logs()[-2000:]}"
        raise Failed([Mismatch(line, _STOP, str(_CLEAN_STOP), seen)])


class _CaseRun:
    def __init__(
        self,
        case: Case,
        running: RunningServer,
        new_reports: Callable[[Session], list[MemoryReport]],
    ) -> None:
        self._new_reports = new_reports
        self._case = case
        self._running = running
        self._session = running.session
        self._process = running.session.process
        self._scene = Scene(running, case.spec.timeout, case.on_device)
        self._before: Levels | None = None
        self._stubs_before: set[str] = set()

    def run(self) -> tuple[Attempt, bool]:
        """Return the attempt, and whether the server is fit for another case."""
        scene, line = self._scene, self._case.line
        attempt = _guarded(self._play, lambda: scene.line or line)
        if attempt.mismatches:
            # A script's exception reaches us on the board and as a wrong reply, in either order.
            attempt.problem = scene.script_failure()
        passed = attempt.observed == "passed"
        # Only the shared server is worth trying to keep after a wrong answer.
        reusable = passed or (attempt.observed == "failed" and self._running.is_shared)
        reusable &= not scene.ended_server
        if reusable:
            restored = _guarded(lambda: self._restore(passed), line)
            reusable = restored.observed == "passed" and not self._case.spec.keeps
            # A dead stub is never restarted, and would fail every later case.
            reusable = reusable and self._stubs_before <= self._instances()
            attempt = restored if passed else attempt
        reports = self._new_reports(self._session)
        if attempt.observed != "passed" or reports:
            self._explain(attempt)
        _add_reports(attempt, reports, line)
        return attempt, reusable and attempt.observed != "crashed"

    def _play(self) -> None:
        spec = self._case.spec
        self._before = self._process.levels() if self._process else None
        self._stubs_before = self._instances()
        check_names(self._case)
        self._scene.model_names.update(spec.models, spec.unknown_models)
        if self._case.predates_kinds:
            named = (name for step in all_steps(self._case.steps) for name in step.models())
            self._scene.model_names.update(named, spec.server.load if spec.server else ())
        if spec.server:
            self._scene.require_models(spec.server.load, self._case.line)
        for name, model in spec.models.items():
            try:
                write_model(self._running.scratch / name, model, self._case.repository, self._scene)
            except ValueError as error:
                raise Mistake(self._case.line, f"model '{name}': {error}") from None
        with judged(self._case, self._scene):
            run_steps(self._case.steps, self._scene)
        check_companions(self._scene)
        self._scene.check_health()
        if not self._case.predates_kinds:
            check_all_read(self._scene)

    def _restore(self, passed: bool) -> None:
        scene, running = self._scene, self._running
        # After a failure, leftovers need not be waited for: the server is just replaced.
        patience = SETTLE_SECONDS if passed else 1
        scene.wind_down()
        if scene.loaded or scene.unloaded or self._case.spec.models:
            # The index also has models that a model or an ensemble loaded.
            ready = running.ready_models()
            extra = ready - running.models - running.foreign
            for name in sorted(extra, key=lambda name: name not in scene.loaded):
                running.server.unload(name, timeout=_UNLOAD_SECONDS if passed else SETTLE_SECONDS)
            running.clear_scratch()
            running.server.load(*((running.models | running.foreign) - ready))
        # The levels cannot be compared if one of the server's own models has been reloaded.
        comparable = scene.levels_hold and not scene.unloaded & running.models
        if comparable and not wait_until(lambda: not self._leaks(), patience):
            require(self._leaks())

    def _instances(self) -> set[str]:
        return {stub.instance for stub in self._process.stubs()} if self._process else set()

    def _leaks(self) -> list[Mismatch]:
        if not (self._process and self._before):
            return []
        kept_per_stub = self._session.workarounds.kept_per_stub
        memory = self._before.shared_memory + kept_per_stub * self._before.processes
        memory += self._case.spec.server.shm_slack if self._case.spec.server else 0
        allowed = self._before._replace(shared_memory=memory)
        levels = zip(Levels._fields, allowed, self._process.levels(), strict=True)
        return [
            Mismatch(
                self._case.line,
                f"{name.replace('_', ' ')} after the case",
                f"at most {before}",
                f"{after} ({after - before} more)",
            )
            for name, before, after in levels
            if after > before and name not in self._case.spec.keeps
        ]

    def _explain(self, attempt: Attempt) -> None:
        session = self._session
        if attempt.observed == "crashed":
            wait_until(lambda: session.exit_status() is not None, 1)
        status = session.exit_status()
        if status is not None and not self._scene.ended_server and attempt.observed != "error":
            attempt.observed, attempt.problem = "crashed", f"the server ended with status {status}"
        attempt.log = session.logs(self._scene.log_start)[-_LOG_LIMIT:]
        attempt.timeline = self._scene.timeline.events()


def _add_reports(attempt: Attempt, reports: list[MemoryReport], line: int) -> None:
    if not reports:
        return
    fatal = next((report for report in reports if report.kind == "fatal"), None)
    if fatal and attempt.observed != "error":
        # Whatever else went wrong follows from the death of that process.
        attempt.observed, attempt.problem, attempt.mismatches = "crashed", fatal.summary, []
    elif attempt.observed in ("passed", "unsupported"):
        attempt.observed, attempt.problem = "failed", ""
    attempt.problem_line = attempt.problem_line or line
    attempt.mismatches = [*attempt.mismatches, *(report.as_mismatch(line) for report in reports)]


def _guarded(work: Callable[[], None], line: int | Callable[[], int]) -> Attempt:
    """Run the work, and sort any failure by whose fault it is: the target, the case or us."""
    try:
        work()
    except Failed as failed:
        first = failed.mismatches[0].line
        return Attempt(observed="failed", mismatches=failed.mismatches, problem_line=first)
    except Mistake as mistake:
        problem = f"mistake in the case: {mistake.text}"
        return Attempt(observed="error", problem=problem, problem_line=mistake.line)
    except Unsupported as lack:
        return Attempt(observed="unsupported", problem=str(lack))
    except (ScriptError, StatusError) as error:
        attempt = Attempt(observed="failed", problem=str(error))
    except DeadlineError as error:
        attempt = Attempt(observed="timeout", problem=str(error))
    except CrashError as error:
        attempt = Attempt(observed="crashed", problem=str(error))
    except Exception:
        attempt = Attempt(
            observed="error", problem=f"fault in pbconform:\n{traceback.format_exc()}"
        )
    else:
        return Attempt(observed="passed")
    attempt.problem_line = line if isinstance(line, int) else line()
    return attempt
