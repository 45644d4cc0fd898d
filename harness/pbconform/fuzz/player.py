"""Runs programs on one target, and records what each step observed, in the form of an `expect`."""

from typing import Any, NamedTuple

from pbconform.cases.loading import Case
from pbconform.cases.scene import Scene
from pbconform.cases.scripts import ScriptError
from pbconform.cases.servers import RunningServer
from pbconform.cases.steps.base import Step
from pbconform.cases.steps.notes import Noted
from pbconform.cases.steps.requests import Receive
from pbconform.fuzz.case_text import expected_reply, expected_value
from pbconform.protocol.errors import CrashError, DeadlineError, StatusError
from pbconform.targets.interface import Target, wait_until


class Transcript(NamedTuple):
    expected: list[Any]
    """The `expect` of each step that ran, or None for a step that observes nothing."""
    problem: str = ""
    """Why the program did not reach its end."""
    log: str = ""


class Player:
    def __init__(self, target: Target) -> None:
        self.target = target
        self._running: RunningServer | None = None

    def play(self, case: Case) -> Transcript:
        if self._running is None:
            self._running = RunningServer(self.target, case)
        # Models are loaded only when needed, since shrinking a crash restarts the server each try.
        self._running.load_zoo_models(case)
        session, expected = self._running.session, []
        scene = Scene(self._running, case.spec.timeout)
        try:
            for step in case.steps:
                expected.append(_observe(step, scene))
            scene.check_health()
            scene.wind_down()
        except (CrashError, DeadlineError, ScriptError, StatusError) as error:
            ended = wait_until(lambda: session.exit_status() is not None, 1)
            how = f"crashed: status {session.exit_status()}" if ended else f"got stuck: {error}"
            log = session.logs(scene.log_start)
            self.close()
            return Transcript(expected, f"{self.target.name} {how}", log)
        return Transcript(expected)

    def close(self) -> None:
        """The next program gets a new server."""
        running, self._running = self._running, None
        if running is not None:
            running.close()


def _observe(step: Step, scene: Scene) -> Any:
    if isinstance(step, Noted):
        return expected_value(step.observe(scene))
    if not isinstance(step, Receive):
        step.run(scene)
        return None
    replies: list[Any] = []
    while step.then == "end" or len(replies) < len(step.written["expect"]):
        reply = scene.next_reply(scene.calls[step.receive], f"the end of '{step.receive}'")
        if reply is None:
            break
        replies.append(expected_reply(reply))
    return replies
